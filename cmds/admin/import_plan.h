/* Turns what OpenPBS's `print` wrote into steps that Quiver can take, in an order that works. */
#pragma once

#include "cmds/admin/command.h"
#include "cmds/admin/script.h"
#include "common/base/props.h"

/* OpenPBS prints a routing queue's destinations before it has created them. */
enum phase {
    PHASE_RESOURCES,
    PHASE_CREATE,
    PHASE_SET,
    PHASE_COUNT,
};

/* One attribute of one object at most, so that what Quiver lacks holds nothing else back. */
struct step {
    const struct statement *statement;
    enum phase phase;
    enum verb verb;
    enum object_kind kind;
    const char *name;
    struct change *change; /* NULL for `create` */
};

/* Something in the file that is not applied. */
struct omission {
    const struct statement *statement;
    bool failed; /* it should have worked, unlike something that Quiver does not have */
    char *reason;
};

struct parsed_statement {
    struct statement statement;
    struct command command;
};

/* Zeroed is empty. */
struct import_plan {
    VEC(struct parsed_statement *) statements;
    VEC(struct step) steps; /* in the file's order */
    VEC(struct omission) omissions;
    props offline_nodes; /* that a step so far has taken offline */
};

void import_plan_read(struct import_plan *plan, struct script *script);

/* Keeps the omissions in the file's order. */
void import_plan_omit(struct import_plan *plan, const struct statement *statement, bool failed,
                      const char *reason);
void import_plan_free(struct import_plan *plan);
