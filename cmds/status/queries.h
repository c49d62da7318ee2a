/* The questions that the status commands put to the server. */
#pragma once

#include "cmds/cli/cli.h"
#include "common/client/requests.h"
#include "common/pbs/attribute.h"

/* job_query_run, which exits if the server cannot be reached. */
bool query_jobs(struct client *client, const struct job_query *query,
                void (*visit)(void *context, wire_list jobs), void *context, struct error *err);

/* The reply for the named object, or with NULL for all of the kind. NULL for a refusal. The caller
 * frees it. */
struct message *query_object(struct client *client, enum object_kind kind, const char *name,
                             struct error *err);

/* The queue of `QUEUE`, `QUEUE@SERVER` or `@SERVER`, or NULL if it names none. Exits if the server
 * is not this cluster's. The caller frees it. */
char *destination_queue(struct client *client, const char *destination);

/* Adds the names in `USER[@HOST],...`. An entry that is an account's whole name has no host. */
void add_user_names(strings *users, const char *list);

/* Whether `id` is in the tree `*seen`, which is NULL at first. If not, it is added. */
bool id_is_repeat(void **seen, const char *id);
void ids_forget(void *seen);
