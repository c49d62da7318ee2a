qstat(1) "Quiver"

# NAME

qstat - show jobs, queues or the server

# SYNOPSIS

*qstat* [_option_]... [_id_ | _queue_]...

*qstat* *-Q*|*-q* [_option_]... [_queue_]...

*qstat* *-B* [_option_]...

# DESCRIPTION

Lists the jobs that have not finished, in OpenPBS's layouts. A job set is one
row. Times are in the zone of *TZ*.

# OPTIONS

*-f*
	Every attribute. *-w* or *-1* keeps each on one line.

*-F* *json*|*dsv*, *-D* _delimiter_
	The same for a program.

*--members*
	A row for each member of a set, with why it waits or went.

*--why*
	What a waiting job waits for, and when it is expected to start.

*-x*, *-H*
	Finished jobs too, or only those.

*-i*, *-r*
	Only jobs that wait, or only those that run.

*-u* _user_,...
	Only these users' jobs.

*-t*, *-J*
	Subjobs too; only arrays.

*-a*
	A table with requests and elapsed time.

*-n*, *-s*, *-1*
	With nodes; with comments; the first of them on the job's own line.

*-T*
	With estimated start times, and in their order.

*-G*, *-M*
	Sizes in gigabytes, or in megawords.

*-p*
	How much of each job is done.

*-w*
	Wider columns.

*-E*
	The given ids in ascending order.

*-Q*, *-q*, *-B*
	Queues with their counts; queues with their limits; the server.

# EXIT STATUS

1 for a malformed id, 2 for bad usage, 35 if a job has finished (add *-x*), 153
for an unknown job, 170 for an unknown queue, and 255 if the server cannot be
reached. What is found is listed all the same.

# SEE ALSO

*qselect*(1), *pbsnodes*(1), *tracejob*(1), *quiver-attributes*(7)

_watching.md_, in _/usr/share/doc/quiver/docs_
