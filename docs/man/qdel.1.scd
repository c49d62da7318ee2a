qdel(1) "Quiver"

# NAME

qdel - delete jobs

# SYNOPSIS

*qdel* [*-W force*] [*-W suppress\_email=*_count_] [*-x*] [*--member* _member_] _id_...

# DESCRIPTION

Deletes jobs, job sets, arrays or subjobs:

```
qdel 11 '12[50-60]'
```

A running job gets SIGTERM, and then SIGKILL after its queue's *kill\_delay*.

# OPTIONS

*-W force*
	Kill the job at once. If its node is down, the job ends without waiting for
	the node.

*-W suppress\_email=*_count_
	Send mail only for the first _count_ jobs. If _count_ is negative, send none.

*-x*
	Also erase the jobs from the history.

*--member* _number_|_name_
	Delete only this member of a set. Deleting the last member deletes the job.

# EXIT STATUS

Every id is tried. The last failure sets the exit status.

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
	The job's state does not allow the request.

*255*
	The server cannot be reached.

# SEE ALSO

*qsub*(1), *qselect*(1), *qsig*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
