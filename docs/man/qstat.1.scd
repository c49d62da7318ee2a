qstat(1) "Quiver"

# NAME

qstat - show jobs, queues or the server

# SYNOPSIS

*qstat* [_option_]... [_id_ | _queue_]...

*qstat* *-Q*|*-q* [_option_]... [_queue_]...

*qstat* *-B* [_option_]...

# DESCRIPTION

Lists the jobs that have not finished, in OpenPBS's layouts:

```
qstat              # every job that has not finished
qstat -xf 12       # all about job 12, even if it has finished
qstat --why 12     # why job 12 waits
```

A job set is one row. Times are in the time zone of *TZ*.

# OPTIONS

*-f*
	Show every attribute. With *-w* or *-1*, each stays on one line.

*-F* *json*|*dsv*
	Show every attribute, in a format for programs.

*-D* _delimiter_
	The text between attributes in *dsv*.

*--members*
	Show a row for each member of a set, with why it waits or was deleted.

*--why*
	Say why a job waits, and when it is expected to start.

*--summary*
	Count the subjobs of an array by how they ended, with the indices of each kind
	of failure, and the peak memory and walltime. Without ids, count your own jobs,
	or those of *-u*. Finished jobs always count.

*--script*
	Print the stored script of one of your jobs, even if it has finished.

*--columns* _list_
	Show only these columns: *id*, *name*, *user*, *state*, *exit*, *cause*,
	*outcome*, *nodes*, *ncpus*, the *mem*, *cput* and *walltime* that were used, or
	any attribute, such as *queue* or *Resource\_List.mem*.

*-x*
	List finished jobs too.

*-H*
	List only finished jobs.

*-i*
	List only waiting jobs.

*-r*
	List only running jobs.

*-u* _user_,...
	List only the jobs of these users.

*-t*
	List subjobs too.

*-J*
	List only arrays.

*-a*
	Show a wider table, with each job's request and elapsed time.

*-n*
	Add a line with each job's nodes.

*-s*
	Add a line with each job's comment.

*-1*
	Put the first line that *-n* or *-s* adds on the job's own line.

*-T*
	Show estimated start times, and sort by them.

*-G*, *-M*
	Show sizes in gigabytes (*-G*), or in megawords (*-M*).

*-p*
	Show what per cent of each job is done.

*-w*
	Use wider columns.

*-E*
	List the given ids in ascending order.

*-Q*
	Show queues, with their counts of jobs.

*-q*
	Show queues, with their limits.

*-B*
	Show the server.

# EXIT STATUS

If some operands fail, qstat still lists the others.

*1*
	An id is malformed.

*2*
	The command line is wrong.

*35*
	A job has finished. Add *-x* to see it.

*153*
	A job is unknown.

*170*
	A queue is unknown.

*255*
	The server cannot be reached.

# SEE ALSO

*qselect*(1), *pbsnodes*(1), *tracejob*(1), *quiver-attributes*(7)

_watching.md_, _sweeps.md_, in _/usr/share/doc/quiver/docs_
