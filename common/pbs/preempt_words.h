/* The words of preempt_prio, preempt_order and preempt_targets. */
#pragma once

#include "common/base/props.h"
#include "common/pbs/resource.h"

/* What a level asks of a job. That of normal_jobs asks nothing. */
enum preempt_condition {
    IN_EXPRESS_QUEUE = 1,
    OVER_SHARE = 2,
    OVER_QUEUE_SOFT_LIMIT = 4,
    OVER_SERVER_SOFT_LIMIT = 8,
    SOFT_LIMIT_CONDITIONS = OVER_QUEUE_SOFT_LIMIT | OVER_SERVER_SOFT_LIMIT,
    ALL_PREEMPT_CONDITIONS = 15,
};

/* The highest first. normal_jobs is the last if the text leaves it out. */
struct preempt_levels {
    unsigned conditions[ALL_PREEMPT_CONDITIONS + 1];
    size_t count;
};

bool preempt_levels_parse(const char *text, struct preempt_levels *levels);

/* The place of a job that meets these conditions: of the levels that fit it, the one that asks the
 * most, and of those the highest. */
size_t preempt_level_of(const struct preempt_levels *levels, unsigned met);

/* Whether ranks depend on fairshare, by the scheduler's attributes. */
bool preemption_reads_shares(const props *sched);

enum {
    MAX_PREEMPT_STAGES = 20
};

/* "SCR 80 SC 50 S" has three stages. */
struct preempt_order {
    struct preempt_stage {
        char letters[5];
        int above; /* it is for a job that has more than this percentage of its time left */
    } stages[MAX_PREEMPT_STAGES];
    size_t count;
};

bool preempt_order_parse(const char *text, struct preempt_order *order);

/* The stage of a job that has used this much of `limit`, which is 0 if it has none. `lasts_until`
 * is the use at which the next begins, or INT64_MAX. */
const struct preempt_stage *preempt_stage_at(const struct preempt_order *order, int64_t used,
                                             int64_t limit, int64_t *lasts_until);

struct preempt_target {
    const struct resource *resource; /* NULL if `value` names a queue */
    char *value;                     /* canonical */
};

/* It is empty for NONE. */
typedef VEC(struct preempt_target) preempt_targets;

/* On an error it goes on, and has the items that are good. Always free `targets`. */
bool preempt_targets_parse(const char *text, const resource_table *resources,
                           preempt_targets *targets, struct error *err);
void preempt_targets_free(preempt_targets *targets);

bool preempt_targets_check(const char *text, const resource_table *resources, struct error *err);

/* Whether any item names this queue, or a value that this Resource_List has. */
bool preempt_targets_match(const preempt_targets *targets, const char *queue, const props *list);
