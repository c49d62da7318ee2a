pbs_rstat(1) "Quiver"

# NAME

pbs_rstat - show reservations and maintenance windows

# SYNOPSIS

*pbs\_rstat* [*-S* | *-B* | *-f*] [_id_]...

# DESCRIPTION

Shows those that are named, or all. The states are UN (not yet confirmed), CO
(confirmed), RN (running) and BD (being deleted).

# OPTIONS

*-S*
	A table, which is the default.

*-B*
	Only the ids.

*-f*, *-F*
	Every attribute.

# SEE ALSO

*pbs_rsub*(1), *pbs_rdel*(1)

_reservations.md_, in _/usr/share/doc/quiver/docs_
