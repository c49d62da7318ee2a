qrerun(1) "Quiver"

# NAME

qrerun - end running jobs and queue them again

# SYNOPSIS

*qrerun* [*-W force*] _id_...

# DESCRIPTION

For operators and managers. The output of the run that is ended goes to
_PATH.runN_. Of a set, the member that won runs again, unless it has
*run\_criteria=finish\_one*.

# OPTIONS

*-W force*
	Even a job that was submitted with *-r n*.

# EXIT STATUS

Every id is tried, and the last failure sets the status: 1 for a malformed id, 2
for a bad option, 35 if the job has finished, 153 if it is unknown, 159 if this
is not yours to do, 168 if its state forbids it, and 255 if the server cannot be
reached.

# SEE ALSO

*qrun*(1), *qdel*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
