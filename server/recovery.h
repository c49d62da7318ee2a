/* After `quiver restore`, the server's state is older than what its nodes have done. So nothing
 * starts until every node has reported, a job that may have run meanwhile is held, and a run that
 * the backup does not know, a stray, goes on and keeps its node to itself. See docs/backup.md. */
#pragma once

#include "server/job.h"

#define RECOVERY_KEY "restore/"

struct node;

struct node_recovery {
    bool awaited; /* it has not reported since the restore */
    bool is_new;  /* its latest hello was its first; not stored */
    VEC(struct run_key) strays;
};

struct recovery {
    bool due;          /* this is the first server since the restore */
    int64_t first_job; /* the first id after the latest restore, or 0 */

    /* Not stored. */
    size_t awaited_nodes;
    props ended_strays; /* by key: their parts on nodes that have yet to report must end too */
};

/* The record under RECOVERY_KEY, and a node's fields. */
void recovery_put_record(const struct server *server, struct writer *out);
void recovery_restore(struct server *server, const wire_value *record);
void recovery_put_node(const struct node *node, struct writer *out);
void recovery_restore_node(struct node *node, const wire_value *record);

/* Once everything is loaded, and before any job is routed or started. */
void recovery_open(struct server *server);

/* Whether it keeps jobs from starting on that node. */
bool recovery_closes(const struct server *server, const struct node *node);

/* The node's hello lists a run that is not under way there. False if that is to be killed. */
bool recovery_spares(struct server *server, struct node *node, struct run_key key);

/* The node has said which runs it has. With none, also for a node that is dead or deleted. */
void recovery_settle(struct server *server, struct node *node, wire_list runs);

/* A node has reported the end of a run that is not under way there. */
void recovery_note_end(struct server *server, struct node *node, const wire_value *report);

/* For a run that is missing from a node. If it may have ended since the backup, this holds its job
 * and gives true. */
bool recovery_doubts(struct server *server, struct run *run);

bool job_is_held_by_recovery(const struct job *job);
