pbs_rdel(1) "Quiver"

# NAME

pbs_rdel - delete reservations and maintenance windows

# SYNOPSIS

*pbs\_rdel* _id_...

# DESCRIPTION

For their owner and operators. The jobs in a reservation are deleted too,
running or not. A set that waits and also names another queue loses only its
members in the reservation.

# SEE ALSO

*pbs_rsub*(1), *pbs_rstat*(1)

_reservations.md_, in _/usr/share/doc/quiver/docs_
