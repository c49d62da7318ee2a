/* The text of `-W depend=`: checked against the jobs that it names, and then applied. */
#pragma once

#include "server/jobs/depend.h"
#include "server/request/request.h"

struct planned_link {
    struct dependency need; /* names the other job */
    struct job *other;
    bool before;
    enum verdict verdict;
    rangeset open,
        failed; /* for aftercorr: the counterparts that have not succeeded, and never will */
};

struct depend_plan {
    VEC(struct planned_link) links;
    struct mention *mentions; /* by job: what the links so far ask of each */
    int64_t expected;
    size_t arrays; /* that aftercorr names */
};

/* `job` may be a new one, which has no id yet. Free the plan either way. */
bool depend_plan_make(struct request *request, const struct job *job, const char *text,
                      struct depend_plan *plan, struct error *err);

/* Links the job, which the caller then refreshes. Gives a need that can never be met, or NULL. */
const struct dependency *depend_plan_apply(struct server *server, struct job *job,
                                           const struct depend_plan *plan);

/* After that refresh: deletes the subjobs whose counterparts have failed already. */
void depend_plan_abort_subjobs(struct server *server, struct job *job,
                               const struct depend_plan *plan);
void depend_plan_free(struct depend_plan *plan);
