/* From what a user asked for to a job's Resource_List: checks, defaults, sums and limits. */
#pragma once

#include "server/model/object.h"
#include "server/model/shape.h"

/* Checks one value, and sets it in canonical form. */
bool asked_set(const struct server *server, enum role role, const struct resource *resource,
               const char *text, props *asked, struct error *err);

/* Reads a message's {name: text} as changes for props_apply, in canonical form. "" unsets. */
bool asked_read_changes(const struct server *server, enum role role, const wire_value *resources,
                        props *changes, struct error *err);

/* As asked_read_changes, for what a person typed, in which a size needs its unit. */
bool asked_read_typed(const struct server *server, enum role role, const wire_value *resources,
                      props *changes, struct error *err);

bool is_of_hosts(const struct server *server, const char *name);

/* Whether it is `select`, `nodes`, or something that they could ask for. */
bool describes_chunks(const struct server *server, const char *resource);

/* What `asked` comes to in that queue. The caller holds the shape. */
struct shape *shape_for_queue(struct server *server, const props *asked, const struct queue *queue,
                              struct error *err);

/* As shape_for_queue, without the default totals of one job, since a reservation holds many. */
struct shape *shape_for_reservation(struct server *server, const props *asked,
                                    const struct queue *queue, struct error *err);

/* Against the resources_min and resources_max of its queue and of the server. */
bool shape_within_limits(struct server *server, struct shape *shape, struct error *err);
