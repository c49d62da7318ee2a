/* Gathers changes into the next batch. A job or an object is encoded when the batch is taken, so
 * one that changes many times in between is written once. */
#pragma once

#include "db/rows.h"
#include "server/model/event.h"
#include "server/model/job.h"

struct journal {
    struct counters counters; /* `sequence` is that of the last batch taken */
    int64_t committed;
    struct batch *next; /* NULL while nothing has changed */
    VEC(struct job *) jobs;
    VEC(struct run *) subjobs;
    props objects;
    size_t content_bytes; /* in `next` */
    struct retiree *retirees;
    size_t longest_list; /* that is kept in a job's own record */
};

void journal_job(struct server *server, struct job *job);
void journal_run(struct server *server, struct run *run);

/* Also for an object that was deleted. */
void journal_object(struct server *server, enum object_kind kind, const char *name);

/* Marks the record under `prefix` and `name` as changed or deleted. `prefix` ends in a slash. */
void journal_key(struct server *server, const char *prefix, const char *name);

/* Takes the row's blobs. */
void journal_row(struct server *server, enum table table, struct row row);

/* Calls for a batch even if it has no rows, since the counters have changed. */
void journal_touch(struct server *server);

/* A finished job, or an ended run of a subjob, stays in memory until every reader is sure to find
 * it in the database. One of the two is NULL. */
void journal_retire(struct server *server, struct job *job, struct run *run);

/* Frees those that were committed with batch `seen_by_all` or earlier. */
void journal_sweep(struct server *server, int64_t seen_by_all);

/* The batch after which every change so far is durable. */
int64_t journal_covering_sequence(const struct journal *journal);

/* Writes the record under a key that journal_key was given, or nothing if that has gone. */
typedef void (*record_writer)(const struct server *server, const char *key, struct writer *out);

/* NULL if nothing has changed, or the batch before is not committed yet. */
struct batch *journal_take(struct server *server, record_writer put_record);
void journal_free(struct journal *journal);

/* Stores what qmgr manages as it changes. */
void journal_on_event(struct server *server, const struct event *event);

/* Stores a record that is encoded already. An empty one deletes the key. */
void journal_record(struct server *server, const char *key, struct bytes record);
