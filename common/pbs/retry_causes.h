/* The ends of a run after which a job may have another: a member's `on=`, and `-W retry=`. A list
 * such as `mem:exit:42` has them, separated by `:` or `+`. Numbers after `exit` narrow it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Records store the numbers: add only at the end. */
enum retry_cause {
    RETRY_NONE,
    RETRY_MEM,
    RETRY_WALLTIME,
    RETRY_NODE,
    RETRY_PREEMPT,
    RETRY_EXIT,
};

#define NO_RETRY "none"

const char *retry_cause_name(enum retry_cause cause);

/* The cause that an end on the run's own node is, if any. `exceeded` is a resource, or NULL. */
enum retry_cause retry_cause_of_end(int64_t exit_status, const char *exceeded);

/* Whether another run after it asks for more. */
bool retry_cause_grows(enum retry_cause cause);

/* `list` may be NULL. An `exit_status` of 0 stands for any. */
bool retry_list_has(const char *list, enum retry_cause cause, int64_t exit_status);

/* Each gives NULL if the text is fine, or else what it should have been. */
const char *check_fallback_causes(const char *text);
const char *check_retry(const char *text);
const char *check_retry_limit(const char *text);
const char *check_retry_factor(const char *text);
