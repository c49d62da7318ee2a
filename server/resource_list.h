/* From what a user asked for to a job's Resource_List: checks, defaults, sums and limits. */
#pragma once

#include "server/config.h"

/* Checks one value, and sets it in canonical form. */
bool asked_set(const struct server *server, enum role role, const struct resource *resource,
               const char *text, props *asked, struct error *err);

/* Lays a message's {name: text} over `asked`, in canonical form. "" unsets. */
bool asked_update(const struct server *server, enum role role, const wire_value *resources,
                  props *asked, struct error *err);

/* The same as changes for props_apply, which keep their "". */
bool asked_read_changes(const struct server *server, enum role role, const wire_value *resources,
                        props *changes, struct error *err);

/* Whether it is `select`, `nodes`, or something that they could ask for. */
bool describes_chunks(const struct server *server, const char *resource);

/* What `asked` comes to in that queue. The caller holds the shape. */
struct shape *shape_for_queue(struct server *server, const props *asked, const struct queue *queue,
                              struct error *err);

/* Against the resources_min and resources_max of its queue and of the server. */
bool shape_within_limits(const struct server *server, struct shape *shape, struct error *err);
