qacct(1) "Quiver"

# NAME

qacct - report on accounting records

# SYNOPSIS

*qacct* [_filters_] [*--usage* | *--by* _keys_ | *--sets* | *--html* _page_] [*--format* _format_] [_id_...] [_file_...]

# DESCRIPTION

Reports who used what. It lists the runs that have ended, or adds them up:

```
qacct --by account --since 2026-12
```

Given only job ids, it prints the events of those jobs and of their members,
with why each run ended and what it used.

By default, qacct reads the server's records. A manager sees all of them.
Everyone else sees only their own.

If you name files or folders, qacct reads those instead. They may be accounting
logs of Quiver, OpenPBS or PBS Pro, plain or gzipped. *-* is standard input. An
operand is a file if a file has that name. Otherwise it is a job id.

A job set counts as one job. Each subjob counts, and its array does not. Every
run of a requeued job is charged, at the time when that run ended.

# OPTIONS

*--usage*
	Print the memory, cpus and time that each run asked for and used.

*--by* _keys_
	Print totals: jobs, runs, cpu-hours, GPU-hours, wait, and cpu and memory
	efficiency. The keys are *user*, *group*, *account*, *project*, *queue*,
	*name*, *exit*, *node*, *day* and *month*. Put commas between several. By
	*node*, a run's hours are split among its nodes, and the run itself counts on
	the first.

*--sets*
	Print how often each member won, and how long sets waited compared with plain
	jobs.

*--html* _page_
	Write one self-contained web page of charts to that file. It includes failures
	by cause, the hours that they lost, and the most wasteful jobs.

*--format* table|csv|json|swf
	The output format. *swf* is a trace for *quiver simulate*. In *csv*, a ' is put
	before any text that a spreadsheet would evaluate or change, such as =A1 or 007.

# FILTERS

These options choose which runs are reported. A _list_ has commas between its
values.

*--since* _time_, *--until* _time_
	Bounds on when a run ended: 2026-12, 2026-12-31, '2026-12-31 10:05', or 7d for
	seven days ago. Both include the whole month or day that you name.

*--user*, *--group*, *--account*, *--project*, *--queue* _list_
	A list of names.

*--name* _list_
	A list of jobs' names, or of shell patterns for them.

*--set* _list_
	A list of the ids of sets, or *any*, or *none*.

*--exit* _list_
	A list of exit statuses (_N_ or *exit:*_N_), *failed* for every status but 0, or
	causes: *ok*, *mem*, *walltime*, *cput*, *node*, *preempt*, *exit*, *hook* and
	*rerun*.

*--job* _id_
	A job id, even if a file has the same name.

# EXIT STATUS

*1*
	A line was damaged, a file could not be read or is a copy of another, or a job
	was not found. Everything else is still counted.

*2*
	The command line is wrong.

*255*
	The server cannot be reached.

# SEE ALSO

*qstat*(1), *tracejob*(1), *quiver-simulate*(1)

_qacct.md_, _accounting.md_, in _/usr/share/doc/quiver/docs_
