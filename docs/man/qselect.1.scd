qselect(1) "Quiver"

# NAME

qselect - print the ids of chosen jobs

# SYNOPSIS

*qselect* [_option_]...

# DESCRIPTION

Prints the ids of the jobs that meet every option, and exits 0 even if there are
none.

_OP_ is *eq* (the default), *ne*, *lt*, *le*, *gt* or *ge*. A _time_ is
\[[CC]YY]MMDDhhmm[.SS].

# OPTIONS

*-s* _states_, *-h* _holds_
	Any of these states; exactly these holds.

*-u* _user_,..., *-q* _queue_
	The owner; the queue.

*-N* _name_, *-A* _account_, *-P* _project_, *-r* *y*|*n*
	The name; the account; the project; whether it may be rerun.

*-l* _resource_._OP_._value_,...
	The request. Sizes and durations compare as amounts.

*-p* [._OP_.]_priority_, *-c* [._OP_.]_value_
	*Priority*; *Checkpoint*.

*-a* [._OP_.]_time_
	*Execution\_Time*.

*-t* _letter_[._OP_.]_time_
	*a* is the same; *c*, *e*, *m*, *q* and *s* are *ctime*, *etime*, *mtime*,
	*qtime* and *stime*; *t* is the estimated start.

*-x*, *-H*
	Finished jobs too, or only those.

*-J*, *-T*
	Only arrays; subjobs in place of their arrays.

*-W job\_set*
	Only job sets.

# EXAMPLE

```
qdel $(qselect -u "$USER" -s QH -l ncpus.gt.64)
```

# SEE ALSO

*qstat*(1), *qdel*(1)

_watching.md_, in _/usr/share/doc/quiver/docs_
