qrun(1) "Quiver"

# NAME

qrun - start jobs now

# SYNOPSIS

*qrun* [*-a*] [*-H* _nodes_] _id_...

# DESCRIPTION

Starts jobs at once. It ignores their holds, their position in the queue and the
run limits. Only operators and managers may use it.

While *preemptive\_sched* is true, a job that has no room preempts others,
whatever their level. With *-H* it preempts none.

Jobs of a *preemptible* queue give way in any case. Such a job never preempts
another.

# OPTIONS

*-H* _nodes_
	Run the job on these nodes. Give a node's name, or
	*(NODE:ncpus=N)+(NODE:ncpus=N)...* This can overbook a node.

*-a*
	Accepted for PBS's sake, where it means not to wait for the job's node. Here
	*qrun* never waits for the node.

# EXIT STATUS

2 for a bad option or any refusal.

# EXAMPLE

```
qrun -H n7 12
```

# SEE ALSO

*qrerun*(1), *qalter*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
