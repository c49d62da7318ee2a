qresub(1) "Quiver"

# NAME

qresub - submit a job again

# SYNOPSIS

*qresub* [*--failed*[=_cause_]] _id_ [_qsub option_]...

# DESCRIPTION

Submits one of your jobs again, and prints the new id. This runs again the subjobs
that ran out of memory, with more:

```
qresub --failed=mem 12 -l mem=16gb
```

The new job has the stored script, arguments, variables, members and attributes. It
has none of the old one's holds, dependencies or start time. It passes hooks and
limits like any other.

The options of *qsub*(1) change the request, as they would a script's directives.
If _id_ names subjobs, only those are submitted.

# OPTIONS

*--failed*[=_cause_,...]
	Submit only the subjobs that have failed, or a plain job only if it has. A
	_cause_ is *mem*, *walltime*, *cput*, *node*, *preempt*, *hook*, *exit*,
	*exit:*_N_ or *deleted*. Without one, all but *deleted* count.

# EXIT STATUS

As for *qsub*(1). It is 1 if *--failed* finds nothing to submit, and 153 if the job
is unknown.

# SEE ALSO

*qsub*(1), *qstat*(1), *qwait*(1)

_sweeps.md_, in _/usr/share/doc/quiver/docs_
