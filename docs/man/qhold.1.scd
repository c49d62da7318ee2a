qhold(1) "Quiver"

# NAME

qhold, qrls - hold jobs, and release them

# SYNOPSIS

*qhold* [*-h* _holds_] _id_...

*qrls* [*-h* _holds_] _id_...

# DESCRIPTION

*qhold* keeps jobs from starting, and *qrls* releases them:

```
qhold 12
qrls 12
```

A job that is already running keeps running. A hold applies to a whole job set.
In an array, the id may also name one subjob or a range, as in *qhold '7[3]'*.

If a subjob cannot start, Quiver holds only that subjob. To release it, give
*qrls* the id of the subjob or of its array.

# OPTIONS

*-h* _holds_
	Which holds to set or release. *u* is the user hold, and the default. *o* is
	for operators. *s* is the system hold, for managers.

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

*qsub*(1), *qalter*(1)

_submitting.md_, in _/usr/share/doc/quiver/docs_
