/* A job's eligible_time and accrue_type, which it has while eligible_time_enable is set. */
#pragma once

#include "common/pbs/wait_clocks.h"
#include "server/model/event.h"
#include "server/model/job_walk.h"

#define CLOCK_KEY "clock/"

/* PBS's numbers. */
enum accrue_type {
    ACCRUE_INITIAL,
    ACCRUE_INELIGIBLE,
    ACCRUE_ELIGIBLE,
    ACCRUE_RUNNING,
    ACCRUE_EXITING,
};

struct accruals {
    bool open, enabled, has_threshold;
    bool restored_any;
    struct wait_clocks clocks;
    int64_t due_ms; /* of their next review */
    struct work review;
    struct job_walk walk;
};

/* Once the jobs and the limits have been restored. */
void accruals_open(struct server *server);
void accruals_review(struct server *server);

void accruals_put_record(const struct server *server, const char *name, struct writer *out);
void accruals_restore(struct server *server, const char *name, const wire_value *record);

/* `run` may be NULL. A subjob that has started keeps what its array had then. */
int64_t job_eligible_time(const struct server *server, const struct job *job,
                          const struct run *run);
enum accrue_type job_accrue_type(const struct server *server, const struct job *job,
                                 const struct run *run);

/* It must come before limits_on_event, which forgets what the limits were. */
void accruals_on_event(struct server *server, const struct event *event);
