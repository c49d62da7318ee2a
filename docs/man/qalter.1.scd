qalter(1) "Quiver"

# NAME

qalter - change jobs

# SYNOPSIS

*qalter* _option_... _id_...

# DESCRIPTION

Changes each job wholly, or not at all. An empty value unsets, as in *-l
walltime=*.

Of a running job it can change the name, output paths, mail, priority, holds,
*-r* and *-R*. Its owner can shorten its walltime, and an operator can lengthen
it.

# OPTIONS

*-a*, *-A*, *-c*, *-e*, *-j*, *-k*, *-m*, *-M*, *-N*, *-o*, *-p*, *-P*, *-r*, *-R*, *-S*, *-u*, *-W*
	As for *qsub*(1).

*-h* _holds_
	Set the holds: *n*, or any of *u*, *o* and *s*.

*-l* _list_
	Change these resources, in every member of a set. Refused if that would erase a
	difference between members.

*-L* _list_, *-l 'select=A||B'*
	Replace the members.

*--member* _number_
	Change one member alone.

*-W front=true*
	Put the job ahead of all others. For operators.

# EXIT STATUS

Every id is tried, and the last failure sets the status: 1 for a malformed id, 2
for a bad option, 35 if the job has finished, 153 if it is unknown, 159 if this
is not yours to do, 168 if its state forbids it, and 255 if the server cannot be
reached.

# SEE ALSO

*qsub*(1), *qmove*(1), *qhold*(1), *quiver-attributes*(7)

_submitting.md_, _job-sets.md_, in _/usr/share/doc/quiver/docs_
