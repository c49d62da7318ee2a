qpeek(1) "Quiver"

# NAME

qpeek - print a job's output so far

# SYNOPSIS

*qpeek* [*-f*] [*-e*] _id_

# DESCRIPTION

Prints what a job has written, from any host. A finished job's output is read
from its file.

# OPTIONS

*-e*
	Its standard error instead of its standard output.

*-f*
	Wait for it to start, and follow it until it ends.

# SEE ALSO

*qsub*(1), *qmsg*(1)

_submitting.md_, _running-jobs.md_, in _/usr/share/doc/quiver/docs_
