qsub(1) "Quiver"

# NAME

qsub - submit a job, or a set of alternatives

# SYNOPSIS

*qsub* [_option_]... [_script_ [_argument_]...]

*qsub* [_option_]... *--* _command_ [_argument_]...

# DESCRIPTION

Submits a job and prints its id:

```
qsub -l ncpus=8,mem=16gb,walltime=4:00:00 job.sh
```

Without a script, or with *-*, qsub reads the script from standard input. A
command after *--* is run directly, with no shell.

Put options before the script. They may also be on *#PBS* lines, before the
script's first command. qsub reads those lines first, and then the command line.

If an option is repeated, the last value wins. Lists and filters are the
exception: repeated values of *-v*, *-M*, *-W depend* and the like are joined.
An empty value clears the earlier ones.

A job set is one job that lists alternative requests, called members. One member
runs, under the id that qsub prints.

# OPTIONS

*-l* _resource_=_value_,...
	The resources that the job needs, as in
	*select=2:ncpus=8:mem=4gb,walltime=1:00:00*. A size needs its unit. If *select*
	has one chunk, *mem=*_size_ and the like change that chunk.

*-l nfilter=*_expression_
	Use only the nodes for which this Python expression is true.

*-l 'select=A||B'*
	Make a job set, with a member for each side. A range of chunks, such as
	*select=2-16x2*, or of an amount, such as *select=1:ncpus=4-32x2*, also makes
	a set.

*-L* _list_
	One member of a set: its resources, *queue=*_name_, *after=*_duration_,
	*name=*_word_, and *v=*_name_*=*_value_ for each variable of its own.
	With *on=*_cause_[*+*_cause_] it is a fallback, which takes over when a run
	ends for *mem*, *walltime*, *node*, *preempt*, *exit* or *exit:*_status_.
	*-W retry=*_cause_[*:*_cause_] runs the job again where no fallback does.

*-n*
	Give the job its hosts to itself. It needs *select* or *nodes*.

*-N* _name_
	The job's name.

*-q* _queue_
	The job's queue.

*-A* _account_, *-P* _project_
	Labels for accounting and limits.

*-o* _path_, *-e* _path_
	The files for standard output and error. The defaults are _NAME.oN_ and
	_NAME.eN_ in the current directory. *$PBS\_JOBID*, *$PBS\_JOBNAME* and
	*$PBS\_ARRAY\_INDEX* in a path are filled in. If subjobs share a file, each
	appends its output.

*-j* *oe*|*eo*
	Write both streams to the output file (*oe*), or to the error file (*eo*).

*-k* *oe*|*oed*
	Write the output while the job runs: in your home (*oe*), or at its final path
	(*oed*).

*-R* *o*|*e*|*oe*
	Remove the output file, the error file or both if the job succeeds.

*-d* _directory_
	The directory in which the job starts. The default is your home.

*-S* _path_
	The shell to use in place of your login shell.

*-v* _name_[=_value_],...
	Pass these variables to the job.

*-V*
	Pass the whole environment to the job.

*-h*
	Hold the job until *qrls*(1) releases it.

*-a* [[[[CC]YY]MM]DD]hhmm[.SS]
	Start no sooner than this time.

*-p* _priority_
	The priority among your own jobs, from -1024 to 1023.

*-r* *y*|*n*
	Whether the job is rerunnable.

*-m* _letters_
	When to send mail: on abort (*a*, the default), on begin (*b*), on end (*e*),
	or never (*n*). Add *j* to include subjobs.

*-M* _addresses_
	Where to send mail.

*-J* _indices_
	Make an array, as in *1-100*, *1-100:2* or *1,5,9-12*. A final *%4* runs four
	subjobs at a time.

*-I*
	Make an interactive job. It gives you a shell on the job's first node, on this
	terminal.

*-W depend=*_list_
	Wait for other jobs, as in *afterok:12:13,afterany:14*. With
	*aftercorr:*_array_, each subjob waits for the one with its index to succeed.

*-W signal=*_signal_*@*_duration_
	Send the job this signal that long before its walltime ends, as in
	*USR1@5:00*.

*-W block=true*
	Wait for the job, and exit with its status.

*-W job\_set=*_id_
	Add a member to a job that has not started.

*-W* _attribute_=_value_,...
	Set other attributes, such as *job\_set\_pick*, *walltime\_formula*,
	*run\_criteria*, *umask* and *stagein*. See *quiver-attributes*(7).

*-C* _prefix_
	The text that marks a directive, in place of *#PBS*.

*--dry-run*
	Submit nothing, and say when and where the job would start. qsub exits 1 if
	the job can never run. Without this option, qsub accepts such a job, and says
	on standard error why it cannot run.

*-z*
	Do not print the id.

*-u* _user_
	Accepted only if _user_ is you.

*-c* *n*|*u*, *-f*
	Accepted, and change nothing: Quiver takes no checkpoints, and qsub stays in
	the foreground.

# EXIT STATUS

*1*
	There is an error in the script or its directives.

*2*
	An option is wrong.

*166*
	A value is wrong.

*170*
	The queue is unknown.

*187*
	A resource is unknown.

*255*
	The server cannot be reached.

For any other refusal, the status is PBS's error number modulo 256.

# ENVIRONMENT

*PBS\_CONF\_FILE*
	The path of the cluster's _pbs.conf_. *quiver env* sets it.

*PBS\_CONNECT\_TIMEOUT*
	How many seconds to keep trying a server that cannot be reached. The default
	is 30.

*PBS\_DPREFIX*
	The default for *-C*.

# EXAMPLE

```
qsub -l 'select=1:ncpus=64||2:ncpus=32' -l walltime=4:00:00 job.sh
qsub -l select=4:ncpus=8 -l nfilter="mem >= 256gb" job.sh
```

# SEE ALSO

*qstat*(1), *qalter*(1), *qdel*(1), *qpeek*(1), *quiver-attributes*(7)

_submitting.md_, _job-sets.md_, _nfilter.md_, _running-jobs.md_, in _/usr/share/doc/quiver/docs_
