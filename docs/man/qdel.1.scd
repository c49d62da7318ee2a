qdel(1) "Quiver"

# NAME

qdel - delete jobs

# SYNOPSIS

*qdel* [*-W force*] [*-W suppress\_email=*_count_] [*-x*] [*--member* _number_] _id_...

# DESCRIPTION

Deletes jobs, sets, arrays or subjobs, such as *12[50-60]*. A running job gets
SIGTERM, and SIGKILL after its queue's *kill\_delay*.

# OPTIONS

*-W force*
	Kill at once. A job on a node that is down ends without waiting for it.

*-W suppress\_email=*_count_
	Send mail for that many jobs alone, or for none if it is negative.

*-x*
	Erase the jobs from history too.

*--member* _number_
	Delete one member of a set. Deleting the last deletes the job.

# EXIT STATUS

Every id is tried, and the last failure sets the status: 1 for a malformed id, 2
for a bad option, 35 if the job has finished, 153 if it is unknown, 159 if this
is not yours to do, 168 if its state forbids it, and 255 if the server cannot be
reached.

# SEE ALSO

*qsub*(1), *qselect*(1), *qsig*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
