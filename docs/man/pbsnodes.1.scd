pbsnodes(1) "Quiver"

# NAME

pbsnodes - show nodes, or change their state

# SYNOPSIS

*pbsnodes* [_option_]... *-a* | *-l* | *--filter* _expression_ | _node_...

*pbsnodes* *--summary* [*-F* *json*] [*--filter* _expression_ | _node_...]

*pbsnodes* [*-o* | *-r*] [*-C* _comment_] _node_...

*pbsnodes* *--dead* _node_...

# DESCRIPTION

Shows the attributes of nodes, takes nodes offline, and puts them back in service.
Only operators and managers may change a node.

# OPTIONS

*-a*
	Show every node.

*-l*
	List the nodes that are down or offline.

*--filter* _expression_
	Print the names of the nodes that pass a node filter. With *-a*, *-l*, *-S* or
	*-F*, show them in that option's layout.

*--summary*
	Print one line for each kind of node: how many there are, what is free on them,
	and the values that a filter can test. It covers all nodes, or those that are
	named or pass *--filter*.

*-S*, *-Sj*, *-L*
	Print one line for each node. *-S* shows what it offers. *-Sj* shows its jobs
	and what is free. *-L* keeps long values whole.

*-F* *json*|*dsv*, *-D* _delimiter_
	Print JSON or delimiter-separated values, for a program to read. *-D* sets the
	delimiter.

*-v*, *-H*
	In PBS, these show vnodes and hosts. Here both show nodes, since a node is one
	vnode.

*-o*
	Take the nodes offline, to drain them. No more jobs start there. Running jobs
	go on.

*-r*, *-c*
	Undo *-o*. If only hooks have taken a node offline, undo that instead. A node
	that rests after failed starts is tried again at once.

*-C* _comment_
	Set the nodes' comment. An empty _comment_ removes it.

*--dead*
	Declare that a node which is down runs nothing, so that its jobs are requeued.
	Make sure that it is off first. If its jobs still run, they can run twice at once.

*-s* _server_
	The server to ask. It must be this cluster's.

# EXIT STATUS

1 on any failure.

# EXAMPLE

Drain a node for repair, and later put it back in service:

```
pbsnodes -o -C 'bad disk' n7
pbsnodes -r -C '' n7
```

# SEE ALSO

*qmgr*(1), *qstat*(1), *quiver-attributes*(7)

_watching.md_, _nfilter.md_, _failover.md_, in _/usr/share/doc/quiver/docs_
