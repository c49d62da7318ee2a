/* Why a request does not fit, in the words that PBS puts in a job's comment. */
#pragma once

#include "sched/vacancy.h"

#define NOT_RUNNING "Not Running: "
#define NEVER_RUNS "Can Never Run: "

/* For a request that has just failed to fit. It visits every node. The caller frees the text. */
char *explain(struct vacancy *vacancy, struct usage *idle);

/* The same without its opening, which is one of the two above. */
char *explain_cause(struct vacancy *vacancy, struct usage *idle);
