qmsg(1) "Quiver"

# NAME

qmsg - write a line into the output of running jobs

# SYNOPSIS

*qmsg* [*-O*] [*-E*] _text_ _id_...

# DESCRIPTION

Adds the text to each job's output, as a line of its own.

# OPTIONS

*-O*
	Into standard output.

*-E*
	Into standard error, which is the default.

# EXIT STATUS

Every id is tried, and the last failure sets the status: 1 for a malformed id, 2
for a bad option, 35 if the job has finished, 153 if it is unknown, 159 if this
is not yours to do, 168 if its state forbids it, and 255 if the server cannot be
reached.

# SEE ALSO

*qpeek*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
