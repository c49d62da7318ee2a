qorder(1) "Quiver"

# NAME

qorder - swap the places of two jobs

# SYNOPSIS

*qorder* _id_ _id_

# DESCRIPTION

Swaps two jobs that have not started in the order of submission. A user must own
both. Queues' priorities and the server's *job\_sort\_formula* still come first.

# SEE ALSO

*qalter*(1), *qmove*(1)

_submitting.md_, _scheduling.md_, in _/usr/share/doc/quiver/docs_
