pbs_sched(8) "Quiver"

# NAME

pbs_sched - the scheduler of a Quiver cluster

# DESCRIPTION

The scheduler decides which job starts next, with which of its members, and on
which nodes. It follows the server's stream of changes and proposes starts,
which the server checks. It works when something changes, and never on a tick.

*pbs_server*(8) starts it, and starts another if it ends; nothing is lost by
that. It takes no options, and is not run by hand. Since it evaluates users'
node filters, it confines itself first: it can open no file, make no connection
and run no program. It writes to the server's log.

Its settings are the server's and the scheduler's attributes in *qmgr*. To pause
it:

	qmgr -c 'set server scheduling=false'

*quiver metrics* shows how long its passes take.

# SEE ALSO

*quiver*(1), *pbs_server*(8)

_scheduling.md_, in _/usr/share/doc/quiver/docs_
