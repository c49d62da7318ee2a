qsig(1) "Quiver"

# NAME

qsig - signal running jobs

# SYNOPSIS

*qsig* [*-s* _signal_] _id_...

# DESCRIPTION

Sends a signal to every process of each job, on all of its nodes:

```
qsig -s USR1 12
```

The exception is a script's top process, *pbs_start*(8). It gets only TERM, KILL,
STOP and CONT. So a script can trap USR1 and keep running.

# OPTIONS

*-s* _signal_
	A name such as USR1 or SIGUSR1, or a number. The default is TERM.

*-s suspend*, *-s resume*
	Suspend the job and free its cpus, or resume it and take them back. A
	suspended job keeps its memory and GPUs. If other jobs or a reservation need its
	resources, it resumes once there is room. Only operators may do this.

*-s admin-suspend*, *-s admin-resume*
	Suspend the job and also keep other jobs off its nodes, or undo that. Only
	operators may do this.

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

*qdel*(1)

_submitting.md_, _running-jobs.md_, in _/usr/share/doc/quiver/docs_
