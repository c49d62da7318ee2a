/* The resources of server_dyn_res: when their commands run, and what is free of each.
 *
 * A command reports what is free, and knows nothing of a job that has yet to check its share out.
 * So a start's share is pending, and is subtracted, until a reading has fallen by as much or the
 * job has run for server_dyn_res_grace. Nothing here is stored. */
#pragma once

#include "server/model/event.h"
#include "server/model/shape.h"
#include "server/store/effects.h"

struct readings {
    struct reading *by_name;
    VEC(char *) dropped; /* names whose commands must stop */
    int64_t serial, alarm;
    bool changed; /* since readings_put */
};

/* Once the runs are restored. */
void readings_open(struct server *server);
void readings_free(struct readings *readings);

void readings_on_event(struct server *server, const struct event *event);

/* Asks for the commands that are due. Gives when the next is, or 0. */
int64_t readings_collect(struct server *server, struct effects *effects);

/* A command's first line of output; or, unless that is NULL, why it failed, as in "exited with 1".
 */
void server_has_read(struct server *server, const struct read_order *order, const char *line,
                     const char *failure);

/* Whether enough is free for one more run. */
bool readings_allow_run(const struct server *server, const struct shape *shape);

/* Writes the scheduler's message. */
void readings_put(struct server *server, struct writer *out);
