qstart(1) "Quiver"

# NAME

qstart, qstop, qenable, qdisable - switch queues on and off

# SYNOPSIS

*qstart*|*qstop*|*qenable*|*qdisable* _queue_[@_server_]...

# DESCRIPTION

For operators and managers. *@default* stands for every queue.

*qstart*
	Lets the queue's jobs start, or be routed.

*qstop*
	Keeps them waiting. Running ones go on.

*qenable*
	Lets the queue accept jobs.

*qdisable*
	Makes it refuse new ones.

# EXIT STATUS

2 on any failure.

# SEE ALSO

*qmgr*(1), *qstat*(1)

_configuring.md_, in _/usr/share/doc/quiver/docs_
