qselect(1) "Quiver"

# NAME

qselect - print the ids of chosen jobs

# SYNOPSIS

*qselect* [_option_]...

# DESCRIPTION

Picks jobs for another command. This deletes your queued and held jobs of more
than 64 cpus:

```
qdel $(qselect -u "$USER" -s QH -l ncpus.gt.64)
```

qselect prints the ids of the jobs that match all of its options. It exits 0 even
if there are none.

_OP_ is *eq* (the default), *ne*, *lt*, *le*, *gt* or *ge*. A _time_ is
\[[CC]YY]MMDDhhmm[.SS].

# OPTIONS

*-s* _states_
	Select jobs in any of these states.

*-h* _holds_
	Select jobs with exactly these holds.

*-u* _user_,..., *-q* _queue_
	Select by owner, or by queue.

*-N* _name_, *-A* _account_, *-P* _project_
	Select by name, account or project. The name may be a pattern, as in a shell.

*--exit* _cause_,...
	Select jobs that have ended for one of these causes: *mem*, *walltime*, *cput*,
	*node*, *preempt*, *hook*, *exit*, *exit:*_N_, *deleted* or *ok*. *failed*
	stands for all but the last two.

*-r* *y*|*n*
	Select jobs that are rerunnable, or that are not.

*-l* _resource_._OP_._value_,...
	Select by request. Sizes and durations are compared as amounts.

*-p* [._OP_.]_priority_
	Select by *Priority*.

*-c* [._OP_.]_value_
	Select by *Checkpoint*.

*-a* [._OP_.]_time_
	Select by *Execution\_Time*.

*-t* _letter_[._OP_.]_time_
	Select by the time that the letter names: *a* for *Execution\_Time*, *c* for
	*ctime*, *e* for *etime*, *m* for *mtime*, *q* for *qtime*, *s* for *stime*, or
	*t* for the estimated start.

*-x*
	Select finished jobs too.

*-H*
	Select only finished jobs.

*-J*
	Select only arrays.

*-T*
	Select subjobs in place of their arrays.

*-W job\_set*
	Select only job sets.

# SEE ALSO

*qstat*(1), *qdel*(1)

_watching.md_, in _/usr/share/doc/quiver/docs_
