pbsfs(1) "Quiver"

# NAME

pbsfs - show the fairshare tree

# SYNOPSIS

*pbsfs* [*-g* _name_ | *-s* _name_ _usage_]

# DESCRIPTION

Shows what each user, group or project is due, what it has used lately, and its
factor. That is 1 with no usage, 0.5 for using just what is due, and less for
using more. It orders jobs only where the server's *job\_sort\_formula* reads
*fairshare\_factor*.

# OPTIONS

*-g* _name_
	Only this one.

*-s* _name_ _usage_
	Set its usage, in resource-seconds. For managers.

# SEE ALSO

*qmgr*(1), *quiver-attributes*(7)

_limits.md_, in _/usr/share/doc/quiver/docs_
