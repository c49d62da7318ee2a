qacct(1) "Quiver"

# NAME

qacct - report on accounting records

# SYNOPSIS

*qacct* [_filters_] [*--by* _key_ | *--sets* | *--html* _page_] [*--format* _format_] [_id_...] [_file_...]

# DESCRIPTION

Lists the runs that have ended, or sums them. Given job ids and no filter, it
tells those jobs' stories, members included.

It reads the server's records: all for a manager, and your own otherwise. Given
files or folders, it reads those instead. They may be Quiver's, OpenPBS's or PBS
Pro's, plain or gzipped, and *-* is standard input. An operand is a file if
there is one of that name.

A set counts once. An array counts as its subjobs. Every run of a requeued job
is charged, at the time that it ended.

# OPTIONS

*--by* user|group|account|project|queue|day|month
	Totals: jobs, runs, cpu-hours, GPU-hours, wait, and cpu and memory efficiency.

*--sets*
	How often each member won, and how long sets waited beside plain jobs.

*--html* _page_
	Write one self-contained page of charts to that file.

*--format* table|csv|json|swf
	*swf* is a trace for *quiver simulate*. In *csv*, a text that a spreadsheet
	would run or change, such as =A1 or 007, has a ' before it.

# FILTERS

A _list_ has commas between its values.

*--since* _time_, *--until* _time_
	By a run's end: 2026-12, 2026-12-31, '2026-12-31 10:05', or 7d for that long
	ago. Both include the month or day named.

*--user*, *--group*, *--account*, *--project*, *--queue* _list_
	By name.

*--set* _list_
	Sets' ids, *any* or *none*.

*--exit* _list_
	Exit statuses, or *failed* for all but 0.

*--job* _id_
	That job, even if a file has the same name.

# EXIT STATUS

1 if a line was damaged, a file could not be read or is a copy of another, or a
job was not found; the rest is still counted. 2 for a wrong command line. 255 if
the server cannot be reached.

# SEE ALSO

*qstat*(1), *tracejob*(1), *quiver-simulate*(1)

_qacct.md_, _accounting.md_, in _/usr/share/doc/quiver/docs_
