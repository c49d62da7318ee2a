quiver-simulate(1) "Quiver"

# NAME

quiver-simulate - replay a trace of jobs through the scheduler

# SYNOPSIS

*quiver simulate* [_option_]... _trace_...

# DESCRIPTION

Prints how long the jobs of a trace would wait under a policy, or as job sets.
It needs no cluster. A trace is a PBS accounting log, a folder of them, or a
file in the Standard Workload Format, gzipped or not; *-* is standard input.

# OPTIONS

*--node* _name_:_resource_=_value_...
	Nodes, as in *n[01-48]:ncpus=12*. Repeat it. The default is what the trace
	shows.

*--set* [_queue_:]_attribute_=_value_
	Policy, as *qmgr*(1) takes it.

*--flexible* _percent_,...
	The share of the jobs that become sets (0).

*--pick* _pick_,...
	Their *job\_set\_pick*: *order* (the default) or *earliest\_finish*.

*--sizes* _multiple_,...
	Their members, in multiples of the recorded cpus (2,1,0.5,0.25).

*--serial* _share_
	The share of a run that more cpus do not shorten (0.2).

*--seed* _number_
	Chooses which jobs are flexible (1).

*--repeats* _count_
	Gives the means over so many seeds (1).

*--skip-damaged*
	Leaves out lines that cannot be read, instead of stopping.

*--json*
	Prints JSON.

# SEE ALSO

*quiver*(1)

_simulating.md_, in _/usr/share/doc/quiver/docs_
