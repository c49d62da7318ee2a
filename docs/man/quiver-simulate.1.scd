quiver-simulate(1) "Quiver"

# NAME

quiver-simulate - replay a trace of jobs through the scheduler

# SYNOPSIS

*quiver simulate* [_option_]... _trace_...

# DESCRIPTION

Replays a trace of jobs through the real scheduler, and prints how long the jobs
would wait. Use it to try another policy, other nodes or job sets. It needs no
cluster.

A _trace_ is a PBS accounting log, a folder of them, or a file in the Standard
Workload Format. It may be gzipped. *-* reads standard input.

# OPTIONS

*--node* _name_:_resource_=_value_...
	Describe nodes, as in *n[01-48]:ncpus=12*. Repeat it for each kind of node.
	By default, the nodes are inferred from the trace.

*--set* [_queue_:]_attribute_=_value_
	Set a scheduling attribute, with a value as in *qmgr*(1).

*--grant* _project_=_amount_
	Give a project a budget, with *--set budgets=true*. The project \* stands for
	each other one.

*--flexible* _percent_,...
	Turn this share of the jobs into job sets of several sizes. The default is 0.

*--pick* _pick_,...
	The sets' *job\_set\_pick*: *order* (the default), *earliest\_finish* or
	*least\_delay*.

*--sizes* _multiple_,...
	The sizes of a set's members, in multiples of the job's recorded cpus. The
	default is 2,1,0.5,0.25.

*--serial* _share_
	The fraction of the run time that more cpus do not shorten. The default is 0.2.

*--scavenge*
	Give each set also a member of the recorded size in a preemptible queue, and
	*retry=preempt*. *--set retry\_limit=*_number_ applies to it.

*--seed* _number_
	The seed that chooses which jobs become sets. The default is 1.

*--repeats* _count_
	Replay with this many seeds, and print the means. The default is 1.

*--skip-damaged*
	Leave out lines that cannot be read, instead of stopping.

*--json*
	Print JSON instead of a table.

# EXAMPLE

See what more top jobs would do for the jobs in a folder of accounting logs:

```
quiver simulate accounting/ --set backfill_depth=50
```

# SEE ALSO

*quiver*(1)

_simulating.md_, in _/usr/share/doc/quiver/docs_
