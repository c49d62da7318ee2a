pbs_mom(8) "Quiver"

# NAME

pbs_mom - the agent of a Quiver node

# SYNOPSIS

*pbs_mom* *--home* _FOLDER_ *--node* _NAME_ [*--offer* _RESOURCE_=_VALUE_]...

# DESCRIPTION

The agent tells the server what its node offers, and starts a *pbs_shepherd*(8)
for each job that it is sent. It may be stopped or killed at any moment: jobs go
on, and the next agent takes them over.

*quiver up* starts it. It stays in the foreground and logs to standard error. As
root it runs each job as its owner; as another user it runs only that user's.

A job is bound to its cpus, held to its memory and given GPUs of its own, by a
cgroup where the host has a usable one. The attribute *containment* in *pbsnodes*
says what is enforced.

# OPTIONS

*--home* _FOLDER_
	The cluster's folder.

*--node* _NAME_
	The node that it speaks for.

*--offer* _RESOURCE_=_VALUE_
	Offers this, in place of or besides the host's *ncpus*, *mem* and *ngpus*.

# ENVIRONMENT

*QUIVER_CGROUP*
	The cgroup beneath which jobs go, written as in _/proc/self/cgroup_. The
	default is the one in which the agent was started.

# FILES

These are in the cluster's folder.

_gpus_
	If it exists, the host's GPUs, one a line: an optional name for
	*CUDA_VISIBLE_DEVICES*, and then its device files.

_mom\_priv/NAME/_
	The records and the spooled output of the node's jobs.

_logs/mom.NAME.log_
	Its log, which it rotates.

# SEE ALSO

*quiver*(1), *pbs_server*(8), *pbs_shepherd*(8)

_agent.md_ and _containment.md_ in _/usr/share/doc/quiver/docs_
