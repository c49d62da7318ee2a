tracejob(1) "Quiver"

# NAME

tracejob - show what happened to jobs

# SYNOPSIS

*tracejob* [_option_]... _id_...

# DESCRIPTION

Prints two lines for each of a job's accounting records: an *S* line that says
what happened, and an *A* line with the record's fields. They come from the
server, so it works on any host.

# OPTIONS

*-a*, *-s*
	Leave out the *A* lines; the *S* lines.

*-n* _days_
	Only the last so many days, today being the first.

*-w* _columns_
	Break lines there, and not at the terminal's edge.

*-l*, *-m*, *-v*, *-z*
	Ask for what is already so: the daemons' logs are never shown, and no record is
	left out.

# SEE ALSO

*qstat*(1)

_watching.md_, _accounting.md_, in _/usr/share/doc/quiver/docs_
