/* The requests that several programs make: to list jobs, and to read and change the configuration.
 */
#pragma once

#include "common/client/client.h"
#include "common/pbs/resource.h"

struct job_query {
    strings ids, users, attributes; /* each may be empty, for all */
    const char *queue;
    const char *states; /* NULL, or the letters to list, unless there are ids */
    bool history, any_history, subjobs, members, outcomes, own; /* as in job.status */
    struct writer where; /* empty, or a whole list of conditions */
    size_t batch_rows;   /* pages are joined until they have this many jobs */
};

void job_query_free(struct job_query *query);

/* Calls `visit` with each batch of jobs, while the server makes the next page: so it must not use
 * the client. False if the server refuses the query as a whole, or cannot be reached. */
bool job_query_run(struct client *client, const struct job_query *query,
                   void (*visit)(void *context, wire_list jobs), void *context, struct error *err);

/* Adds a condition of docs/protocol/search.md to an open list. */
void put_text_condition(struct writer *out, const char *column, const strings *one_of);

struct change {
    char *name;
    const char *how; /* "=", "+=" or "-="; NULL, like `value`, for an attribute named alone */
    char *value;
    size_t column; /* in qmgr's statement, just after the name and the operator */
};

typedef VEC(struct change) change_list;

/* Each begins a request, for client_call. No `names` stands for all of the kind. */
void begin_config_list(struct client *client, struct config_list_request asked,
                       const strings *names);
void begin_config_change(struct client *client, const char *verb, const char *kind,
                         const char *name, const change_list *changes);

/* Adds `changes` to an open config_change_request. */
void put_attribute_changes(struct writer *out, const change_list *changes);

/* Lists objects a page at a time, and calls `visit` with each `listed_object`. No `names` stands
 * for all of the kind, less any that is deleted meanwhile. False as for job_query_run. */
bool config_list_run(struct client *client, struct config_list_request asked, const strings *names,
                     void (*visit)(void *context, const wire_value *object), void *context,
                     struct error *err);

/* The objects in the reply to a config.list. NULL has none. */
wire_list listed_objects(const struct message *reply);

/* Adds the resources in the reply to a config.list of that kind. */
void define_listed_resources(const struct message *reply, resource_table *table);
