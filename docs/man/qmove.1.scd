qmove(1) "Quiver"

# NAME

qmove - move jobs to another queue

# SYNOPSIS

*qmove* [*--member* _member_] _destination_ _id_...

# DESCRIPTION

Moves jobs that have not started to another queue:

```
qmove gpu 12 13
```

The _destination_ is _queue_ or _queue_@_server_, or @_server_ for the default
queue. Each job must pass that queue's access lists and limits, including its
*resources\_min* and *resources\_max*.

# OPTIONS

*--member* _number_|_name_
	Move only this member of a set.

# EXIT STATUS

Every id is tried. The last failure sets the exit status.

*1*
	An id is malformed.

*2*
	An option is wrong.

*35*
	The job has finished.

*153*
	The job is unknown.

*159*
	Permission denied.

*168*
	The job's state does not allow the request.

*255*
	The server cannot be reached.

# SEE ALSO

*qalter*(1), *qorder*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
