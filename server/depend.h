/* Dependencies between jobs. A job stores what it still waits for; who waits for it is worked out
 * from that. A `before` is stored as the other job's `after`. */
#pragma once

#include "server/job.h"

/* Records store these numbers. */
enum depend_kind {
    DEPEND_AFTER,
    DEPEND_AFTER_OK,
    DEPEND_AFTER_NOT_OK,
    DEPEND_AFTER_ANY,
    DEPEND_RUN_ONE,
};

struct dependency {
    enum depend_kind kind;
    int64_t job, index; /* a subjob's index, INDEX_NONE or INDEX_ARRAY */
    int64_t subjob;     /* among dependents: which subjob of this job the other waits for */
    bool blocks;
};

typedef VEC(struct dependency) dependency_list;

struct depends {
    dependency_list needs, dependents;
    int64_t expected; /* `on`: how many jobs have yet to name this one with a `before` */
};

enum verdict {
    VERDICT_OPEN,
    VERDICT_MET,
    VERDICT_HOPELESS,
};

/* How a need stands. `run` is that of the subjob, if the need names one. */
enum verdict depend_verdict(const struct dependency *need, const struct job *parent,
                            const struct run *run);

/* Adds a need that is still open, on a live job. */
void depend_link(struct job *job, struct job *parent, struct dependency need);
struct depends *depends_of(struct job *job);

/* Drops every need. The caller then refreshes the job. */
void depends_clear(struct server *server, struct job *job);

/* Rebuilds the parents' lists for a job that was just loaded. */
void depends_restore(struct server *server, struct job *job);

bool depends_block(const struct job *job);

/* The job, or that subjob, has started or ended, or is waiting again. */
void depend_notify(struct server *server, const struct job *job, int64_t index);

/* Deletes a job whose need can never be met. */
void depend_abort(struct server *server, struct job *job, const struct dependency *need);

/* The `depend` attribute, or NULL. The caller frees it. */
char *depends_format(const struct server *server, const struct job *job, bool with_dependents);

/* `after`, `afterok` and so on; with `before`, as the other job shows it. */
const char *depend_kind_name(enum depend_kind kind, bool before);

void put_depends(struct writer *out, const char *key, const struct job *job);
struct depends *as_depends(const wire_value *map);
void depends_free(struct depends *depends);
