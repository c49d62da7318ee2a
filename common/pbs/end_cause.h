/* Why a run ended: a name for options and records, and words for people. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum end_cause {
    END_OK,
    END_MEM,
    END_WALLTIME,
    END_CPUT,
    END_NODE,
    END_PREEMPT,
    END_EXIT, /* by itself with any status but 0, which includes a signal */
    END_HOOK,
    END_DELETED,
    END_RERUN,
    END_CAUSE_COUNT,
};

/* Only the status is needed. It does not tell a deletion or a preemption from a signal. */
struct end_facts {
    int64_t status;
    bool deleted, preempted;
    bool of_array;     /* whose status only says whether a subjob failed */
    const char *limit; /* the amount that it exceeded, or NULL */
};

struct end_words {
    char text[80];
};

enum end_cause end_cause_of(struct end_facts end);

/* "out of memory (50mb)", "killed by SIGSEGV", "exit status 3". */
struct end_words end_words_of(struct end_facts end);

/* Whether the status is the script's own, which needs no words beside it. */
bool end_status_is_plain(int64_t status);

/* "mem". */
const char *end_cause_name(enum end_cause cause);

/* False if no cause has that name. */
bool end_cause_parse(const char *name, enum end_cause *cause);

/* The resource whose limit a run with this status has reached, or NULL. */
const char *end_limited_resource(int64_t status);
