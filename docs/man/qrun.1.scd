qrun(1) "Quiver"

# NAME

qrun - start jobs now

# SYNOPSIS

*qrun* [*-a*] [*-H* _nodes_] _id_...

# DESCRIPTION

Starts jobs whatever their holds, their turn and the run limits. For operators
and managers.

# OPTIONS

*-H* _nodes_
	Where: a node's name, or *(NODE:ncpus=N)+(NODE:ncpus=N)...*

*-a*
	Do not wait for the job's node, which qrun never does.

# EXIT STATUS

2 for a bad option or any refusal.

# SEE ALSO

*qrerun*(1), *qalter*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
