qbudget(1)

# NAME

qbudget - show and grant the budgets of projects

# SYNOPSIS

*qbudget* [*-F* json] [_project_]

*qbudget grant* _project_ _amount_ [*--from* _date_] [*--until* _date_]

*qbudget revoke* _project_ _number_

*qbudget users* _project_ +_name_|-_name_|+@_group_|-@_group_...

# DESCRIPTION

Shows what each project was *granted*, has *spent*, has *reserved* for running
jobs, and has *left*. The first is the sum of the other three. With a
_project_, it also shows that project's grants and users.

A user sees the projects that they may use. Operators and managers see all.
Only a manager may change one.

Jobs are charged once a manager has run *qmgr -c 'set server budgets = true'*.
Amounts are in the unit of *charge_formula*, which is cpu hours by default.
They have up to six decimals.

# COMMANDS

*grant*
	Adds a grant to the project, which is created if need be. Of the grants
	that are open, the one that ends first pays first.

*revoke*
	Ends the grant with that number. Running jobs keep what they have reserved
	of it.

*users*
	Adds users and groups to the project's list, or removes them. A project
	that lists none is open to all.

# OPTIONS

*-F* json
	Print an object with a key for each project.

*--from* _date_
	The grant begins with that month, day or minute, as in *2027-01*,
	*2027-01-31* or *'2027-01-31 08:00'*, in your time zone.

*--until* _date_
	The grant ends with that month, day or minute, which it includes.

*--*
	What follows is a project, even if it is named like a command.

# EXIT STATUS

0 on success, 1 for a bad amount or date, 2 for bad usage, and otherwise the
server's error number modulo 256.

# SEE ALSO

*qsub*(1), *qacct*(1), *qmgr*(1), *quiver-attributes*(7)
