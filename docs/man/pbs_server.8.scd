pbs_server(8) "Quiver"

# NAME

pbs_server - the server of a Quiver cluster

# SYNOPSIS

*pbs_server* *--name* _NAME_ [*--personal*] [*--programs* _FOLDER_] [*--listen* _ADDRESS_:_PORT_]
\[*--lease*] [*--host* _NAME_] [*--cluster* _FINGERPRINT_] [*--again*]

# DESCRIPTION

The server holds the cluster's jobs, queues and nodes, and answers the commands.
It commits each change to PostgreSQL before it speaks of it, so it may be killed
at any moment: no job is lost, and running jobs go on.

*quiver up* starts it as the service account, in the cluster's folder. It stays
in the foreground and logs to standard error. It starts *pbs_sched*(8),
*pbs_checker*, which vets users' filters, and *pbs_hook_worker*, which runs the
site's hooks, and replaces any of them that ends. *qmgr* changes its settings.

# OPTIONS

*--name* _NAME_
	The server's name in job ids.

*--personal*
	Accepts only the user that it runs as.

*--programs* _FOLDER_
	Where the programs that it starts are. The default is its own folder.

*--listen* _ADDRESS_:_PORT_
	Accepts other hosts there, over TLS.

*--lease*
	Shares the database: it serves while it holds the lease there, and otherwise
	stands by.

*--host* _NAME_, *--cluster* _FINGERPRINT_
	On a joined host, its certified name, and the authority that the database
	must have.

*--again*
	Waits for a database that is down. The server adds it when it starts itself
	anew, to change between serving and standing by.

# SIGNALS

*TERM*, *INT*
	Finishes the commit that is under way, and exits.

# FILES

These are in the cluster's folder.

_run/server.sock_
	Where commands and this host's agents connect.

_server\_priv/db.conninfo_
	The libpq connection string of its database.

_server\_priv/accounting/YYYYMMDD_
	The accounting log.

_logs/server.log_
	Its log, which it rotates.

# SEE ALSO

*quiver*(1), *pbs_mom*(8), *pbs_sched*(8)

_installing.md_, _failover.md_, in _/usr/share/doc/quiver/docs_
