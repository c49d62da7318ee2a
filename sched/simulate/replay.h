/* Runs a trace through the scheduler on a fake clock, which jumps from one event to the next. */
#pragma once

#include "common/proto/preempt_method.h"
#include "sched/simulate/progress.h"
#include "sched/simulate/variants.h"

struct experiment {
    const struct trace *trace;
    const struct site *site;
    const struct variants *variants;
};

struct scenario {
    double percent; /* of the jobs that are flexible */
    const char *pick;
    uint64_t seed;
};

/* What became of one job. */
struct outcome {
    bool flexible;
    const struct way *way; /* NULL if it never started */
    int64_t start, end;    /* of its last run */
    int preemptions[PREEMPT_METHOD_COUNT];
    int64_t uncounted; /* the seconds of its earlier runs, in which it did not wait */
    double lost;       /* the cpu seconds of its runs that were requeued or deleted */
};

/* An outcome for each job of the trace, which the caller frees. With one seed, a larger
 * share has all the flexible jobs of a smaller. */
struct outcome *replay(const struct experiment *experiment, const struct scenario *scenario,
                       struct progress *progress);
