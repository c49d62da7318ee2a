qalter(1) "Quiver"

# NAME

qalter - change jobs

# SYNOPSIS

*qalter* _option_... _id_...

# DESCRIPTION

Changes jobs that you have submitted:

```
qalter -l walltime=8:00:00 -N longer 12
```

qalter makes all of the changes to a job, or none. An empty value unsets a value,
as in *-l walltime=*.

While a job runs, you can change its name, output paths, mail, priority, holds,
*-r* and *-R*. The owner can shorten its walltime, and an operator can lengthen
it.

# OPTIONS

*-a*, *-A*, *-c*, *-e*, *-j*, *-k*, *-m*, *-M*, *-N*, *-o*, *-p*, *-P*, *-r*, *-R*, *-S*, *-u*, *-W*
	These mean what they do for *qsub*(1).

*-h* _holds_
	Set the holds: any of *u* (user), *o* (operator) and *s* (system), or *n* for
	none.

*-l* _list_
	Change these resources. In a job set, this changes every member. It is refused
	if it would erase a difference between members. *after=*_duration_ changes
	how long a member stays out of play.

*-L* _list_, *-l 'select=A||B'*
	Replace the job's members.

*--member* _number_|_name_
	Change only this member of a set.

*-W front=true*
	Put the job ahead of all others. Only operators may do this.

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

*qsub*(1), *qmove*(1), *qhold*(1), *quiver-attributes*(7)

_submitting.md_, _job-sets.md_, in _/usr/share/doc/quiver/docs_
