qwait(1) "Quiver"

# NAME

qwait - wait until jobs have ended

# SYNOPSIS

*qwait* [*--any*] [*--timeout* _duration_] _id_...

# DESCRIPTION

Returns when the jobs have ended, or at once if they already have:

```
qwait 12 && echo done
```

An _id_ is a job, an array, a subjob or a range of subjobs. qwait says on standard
error how each failed job ended. On a terminal it shows an array's progress.

It keeps waiting while the server restarts. It never deletes a job, not even when
it is interrupted.

# OPTIONS

*--any*
	Return as soon as one of the jobs has ended. Print the ids of those that have.

*--timeout* _duration_
	Give up after that long, such as *90s* or *2h*. With *0*, look once.

# EXIT STATUS

For one job, the status is that of *qsub -W block=true*: the job's own modulo 256,
or 3 if it was deleted. For an array or several jobs, it is 1 if any failed or was
deleted. One array that was deleted whole gives 3.

*2*
	The command line is wrong.

*124*
	The time ran out.

*153*
	A job is unknown. qwait then waits for none.

*255*
	The server could not be reached at the start.

# SEE ALSO

*qsub*(1), *qstat*(1)

_sweeps.md_, in _/usr/share/doc/quiver/docs_
