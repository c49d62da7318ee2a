/* What a job waits for, and who waits for it. server/jobs/depend.h acts on that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uthash.h>

#include "common/base/vec.h"

/* Records store the numbers of these two enums. */
enum depend_kind {
    DEPEND_AFTER,
    DEPEND_AFTER_OK,
    DEPEND_AFTER_NOT_OK,
    DEPEND_AFTER_ANY,
    DEPEND_RUN_ONE,
    DEPEND_AFTER_CORR, /* see server/jobs/counterparts.h */
};

enum need_state {
    NEED_IDLE, /* on a rival that has not started, or on counterparts */
    NEED_BLOCKS,
    NEED_ORPHANED, /* it blocks, and its job's record is damaged or gone */
    NEED_MET,
};

/* One end of an edge. Among a job's needs it names the parent, and among its dependents the child.
 */
struct dependency {
    int64_t job;
    int32_t index; /* a subjob's index, INDEX_NONE or INDEX_ARRAY */
    enum depend_kind kind : 3;
    enum need_state state : 2; /* of a need */
    unsigned seat : 27;        /* where the other end is in its list */
};

typedef VEC(struct dependency) dependency_list;

/* What a dependent waits for. */
enum depend_stage {
    STAGE_START,
    STAGE_END,
    STAGE_RIVAL, /* the end, and each start and requeue */
    STAGE_EACH,  /* the end of each subjob. It is never told for good */
    STAGE_COUNT,
};

/* Those of one job or subjob. Once a stage is told, its list is only for show. */
struct dependents {
    dependency_list of[STAGE_COUNT];
    bool told[STAGE_COUNT];
};

struct subjob_dependents {
    int64_t index;
    struct dependents dependents;
    UT_hash_handle hh;
};

struct depends {
    dependency_list needs; /* one that is met keeps its seat, until all are */
    uint32_t open, blocking;
    int64_t expected; /* `on`: how many jobs have yet to name this one with a `before` */
    struct dependents dependents;
    struct subjob_dependents *subjobs; /* by index */

    /* For server/store/job_lists.h: how many needs are stored apart, and whether wrongly. */
    uint32_t apart;
    bool outdated;

    bool exact; /* it was loaded from a record that has no need that is met */
};

enum {
    MAX_SHOWN_DEPENDENTS = 20000,
};

static inline bool need_blocks(const struct dependency *need)
{
    return need->state == NEED_BLOCKS || need->state == NEED_ORPHANED;
}

enum depend_stage depend_stage_of(enum depend_kind kind);

/* Until `list` has `most`. */
void dependencies_append(dependency_list *list, const dependency_list *more, size_t most);

/* Gives its seat. */
uint32_t depends_add_need(struct depends *depends, struct dependency need);
void depends_set_state(struct depends *depends, struct dependency *need, enum need_state state);
void depends_drop_needs(struct depends *depends);

/* The last takes the whole list with it. */
void depends_meet(struct depends *depends, struct dependency *need);

/* Of a subjob, or with a negative index of the job. The first gives NULL if there are none. */
struct dependents *dependents_find(struct depends *depends, int64_t index);
struct dependents *dependents_open(struct depends *depends, int64_t index);

/* Up to `most` of the dependents of a job and its subjobs, by id. The caller frees the list. */
dependency_list dependents_list(const struct depends *depends, size_t most);

/* `after`, `afterok` and so on; with `before`, as the other job shows it. */
const char *depend_kind_name(enum depend_kind kind, bool before);

void depends_free(struct depends *depends);
