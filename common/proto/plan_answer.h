/* What the server answers to one of the scheduler's plans. All but the first are refusals. */
#pragma once

enum plan_answer {
    PLAN_ACCEPTED,
    PLAN_STALE, /* the job has changed or gone since the scheduler heard of it */
    PLAN_NOT_SCHEDULING,
    PLAN_QUEUE_STOPPED,
    PLAN_OVER_LIMIT,
    PLAN_NO_FIT,     /* a node is unknown, is out of service or lacks room */
    PLAN_BAD_VICTIM, /* one has gone, or cannot be stopped by its method */
    PLAN_ANSWER_COUNT,
};

/* For metrics and the log. */
static inline const char *plan_answer_name(enum plan_answer answer)
{
    static const char *const names[PLAN_ANSWER_COUNT] = {
        [PLAN_ACCEPTED] = "accepted",
        [PLAN_STALE] = "stale",
        [PLAN_NOT_SCHEDULING] = "not_scheduling",
        [PLAN_QUEUE_STOPPED] = "queue_stopped",
        [PLAN_OVER_LIMIT] = "over_limit",
        [PLAN_NO_FIT] = "no_fit",
        [PLAN_BAD_VICTIM] = "bad_victim",
    };
    return names[answer];
}
