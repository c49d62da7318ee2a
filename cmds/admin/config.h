/* The requests with which the server's configuration is read and changed. */
#pragma once

#include "cmds/admin/command.h"
#include "cmds/cli/cli.h"

/* One attribute, or one resource of a group such as resources_max.mem. */
struct setting {
    char *name;
    strings values; /* one, unless it is a list */
};

struct object {
    char *name;
    VEC(struct setting) settings;
};

typedef VEC(struct object) object_list;

#define AUTO_OBJECTS __attribute__((cleanup(objects_free)))

enum detail {
    ALL_ATTRIBUTES,
    ALL_AS_SET, /* a node's state and comment are those that an admin gave it */
    SETTABLE_ATTRIBUTES,
};

/* Adds the object of that name to `objects`, or every one of its kind if the name is "". */
bool config_list(struct client *client, enum object_kind kind, const char *name, enum detail detail,
                 object_list *objects, struct error *err);

bool config_change(struct client *client, enum verb verb, enum object_kind kind, const char *name,
                   const change_list *changes, struct error *err);

/* The arguments of one config_change. */
struct config_step {
    enum verb verb;
    enum object_kind kind;
    const char *name;
    change_list changes;
};

enum {
    MOST_STEPS_AT_ONCE = 200
};

typedef VEC(struct config_step) step_list;
typedef VEC(struct error) error_list;

/* Takes the first of `steps` in one request and one commit, and as many more as the server will.
 * Gives an error for each that was taken, with E_NONE if it was made. The caller frees the list. */
error_list config_take_steps(struct client *client, const step_list *steps, bool stop_at_refusal);

/* Drops each setting that `wanted` names neither itself nor by its group. */
void object_keep(struct object *object, const change_list *wanted);

/* Cuts all of a node's attributes down to those that can be set. Unlike SETTABLE_ATTRIBUTES, that
 * includes what its agent reported. */
void node_keep_settable(struct object *node);

/* NULL if there is none. */
const struct setting *object_setting(const struct object *object, const char *name);

void objects_free(object_list *objects);
