/* How a run is made to give way. Records store these numbers: add to them only at the end. */
#pragma once

enum preempt_method {
    PREEMPT_NONE,
    PREEMPT_SUSPEND,
    PREEMPT_REQUEUE,
    PREEMPT_DELETE,
    PREEMPT_METHOD_COUNT,
};

/* As in "Job preempted by suspension". */
static inline const char *preempt_method_name(enum preempt_method method)
{
    static const char *const names[PREEMPT_METHOD_COUNT] = {
        [PREEMPT_NONE] = "none",
        [PREEMPT_SUSPEND] = "suspension",
        [PREEMPT_REQUEUE] = "requeuing",
        [PREEMPT_DELETE] = "deletion",
    };
    return names[method];
}
