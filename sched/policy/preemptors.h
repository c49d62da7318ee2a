/* When a pass lets a job preempt.
 *
 * The index rules out the jobs that would lack nodes whatever they stopped. One that it lets
 * through may fail all the same, as for a limit. Its lane then rests: it preempts only in a pass
 * that retries, and such passes are as frequent as their cost allows. */
#pragma once

#include "sched/policy/victims.h"

/* Zeroed, with the attempt's mirror, is ready for a pass. */
struct preemptors {
    struct attempt attempt;
    int64_t attempts;
    size_t refiled; /* lanes */
};

enum preempt_verdict {
    PREEMPTS,         /* as the attempt says */
    PREEMPTS_NOT,     /* nor would the rest of its lane */
    PREEMPTS_NOT_YET, /* for a reason of its own */
};

void preemptors_begin(struct preemptors *preemptors, struct mirror *mirror);
void preemptors_end(struct preemptors *preemptors);

/* For the member whose turn it is, and the later ones that share its turn. */
enum preempt_verdict preemptors_weigh(struct preemptors *preemptors, struct member *first);

/* Whether no stop can get the member past that run limit. */
bool limit_binds_preemptor(struct mirror *mirror, const struct member *member,
                           const struct limit_breach *breach);
