/* After `quiver restore`, the server's state is older than what its nodes have done. So nothing
 * starts until every node has reported, a job that may have run meanwhile is held, and a run that
 * the backup does not know, a stray, goes on and keeps its node to itself. See docs/backup.md. */
#pragma once

#include "server/model/vnode.h"

#define RESTORE_KEY "restore/"

struct after_restore {
    bool due;          /* this is the first server since the restore */
    int64_t first_job; /* the first id after the latest restore, or 0 */

    /* Not stored. */

    props ended_strays; /* by key: their parts on nodes that have yet to report must end too */
};

/* The record under RESTORE_KEY. */
void restore_put_record(const struct server *server, struct writer *out);
void restore_load_record(struct server *server, const wire_value *record);

/* Once everything is loaded, and before any job is routed or started. */
void restore_open(struct server *server);

/* The host's hello lists a run that is not under way there. False if that is to be killed. */
bool restore_spares_run(struct server *server, struct host *host, struct run_key key);

/* The host has said which runs it has. With none, also for a host that is dead or deleted. */
void restore_settle(struct server *server, struct host *host, wire_list runs);

/* A host has reported the end of a run that is not under way there. */
void restore_note_end(struct server *server, struct host *host, const struct message *report);
