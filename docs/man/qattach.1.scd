qattach(1) "Quiver"

# NAME

qattach - get a shell, or run a command, inside a running job

# SYNOPSIS

*qattach* _id_ [*--host* _node_] [*--* _command_ [_argument_...]]

# DESCRIPTION

Gives you a shell inside a running job or subjob of yours, or runs a command
there:

```
qattach 12
qattach '7[42]' -- nvidia-smi
```

It works from any host. Only the job's owner may use it.

What you start has the job's variables and folder, and shares its cpus, memory
and GPUs. It counts toward the job's limits. It ends when qattach or the job
does, with all that it has started.

It gets a terminal if your standard input, output and error are one. Otherwise
those three pass through unchanged.

# OPTIONS

*--host* _node_
	Enter the job on this node, in place of its first.

# EXIT STATUS

That of the command or the shell, or 128 plus the signal that ended it. 254 if
the command cannot be executed. 255 if qattach is refused, loses its
connection, or is cut short by the job's end. 2 for a mistake in its options.

# SEE ALSO

*qsub*(1), *qpeek*(1), *pbsdsh*(1)

_attaching.md_, in _/usr/share/doc/quiver/docs_
