pbs_server(8) "Quiver"

# NAME

pbs_server - the server of a Quiver cluster

# SYNOPSIS

*pbs_server* *--name* _NAME_ [*--personal*] [*--programs* _FOLDER_] [*--listen* _ADDRESS_:_PORT_]
\[*--lease*] [*--host* _NAME_] [*--cluster* _FINGERPRINT_] [*--again*[=_FD_]]

# DESCRIPTION

The server holds the cluster's jobs, queues and nodes, and answers the commands.
It commits each change to PostgreSQL before it reports or acts on it. So it may be
killed at any moment: no job is lost, and running jobs go on.

*quiver up* starts it as the service account, in the cluster's folder. It stays
in the foreground and logs to standard error. *qmgr*(1) changes its settings.

It starts three other programs, and replaces any that ends. *pbs_sched*(8) schedules,
*pbs_checker*(8) checks users' node filters, and *pbs_hook_worker* runs the site's hooks.

# OPTIONS

*--name* _NAME_
	The server's name in job ids.

*--personal*
	Run a personal cluster, which accepts only the user that it runs as.

*--programs* _FOLDER_
	Where the programs that it starts are. The default is its own folder.

*--listen* _ADDRESS_:_PORT_
	Accept other hosts at this address, over TLS.

*--lease*
	Share the database with another server. This one is active while it holds the
	lease in the database, and is the standby otherwise.

*--host* _NAME_, *--cluster* _FINGERPRINT_
	For a server on a joined host. _NAME_ is the name in the host's certificate.
	_FINGERPRINT_ identifies the certificate authority that the database must hold.

*--again*[=_FD_]
	Wait for a database that is down. The server adds this option when it restarts
	itself to change between active and standby. _FD_ is the descriptor of its pid
	file, which stays locked meanwhile.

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
