qrerun(1) "Quiver"

# NAME

qrerun - requeue running jobs

# SYNOPSIS

*qrerun* [*-W force*] _id_...

# DESCRIPTION

Ends each job's run, and puts the job back in its queue. The job's owner,
operators and managers may use it.

The output of the ended run goes to _PATH.runN_, where PATH is the usual output
file and N is the run's number.

In a job set, the member that won runs again. With *run\_criteria=finish\_one*,
any member may.

# OPTIONS

*-W force*
	Requeue a job even if it was submitted with *-r n*.

# EXIT STATUS

Every id is tried. The last failure sets the status.

*1*
	An id is malformed.

*2*
	An option is wrong.

*35*
	The job has finished.

*153*
	The job is unknown.

*159*
	Permission denied.

*168*
	The job's state does not allow it.

*255*
	The server cannot be reached.

# SEE ALSO

*qrun*(1), *qdel*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
