qmove(1) "Quiver"

# NAME

qmove - move jobs to another queue

# SYNOPSIS

*qmove* [*--member* _number_] _destination_ _id_...

# DESCRIPTION

Moves jobs that have not started to _queue_, _queue_@_server_, or @_server_ for
the default queue. They must pass its bounds, access lists and limits.

# OPTIONS

*--member* _number_
	Move one member of a set.

# EXIT STATUS

Every id is tried, and the last failure sets the status: 1 for a malformed id, 2
for a bad option, 35 if the job has finished, 153 if it is unknown, 159 if this
is not yours to do, 168 if its state forbids it, and 255 if the server cannot be
reached.

# SEE ALSO

*qalter*(1), *qorder*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
