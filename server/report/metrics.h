/* What the server has timed and counted since it started, for `quiver metrics`. */
#pragma once

#include "common/proto/plan_answer.h"
#include "common/proto/preempt_method.h"
#include "server/model/event.h"
#include "server/model/server.h"

enum timing {
    TIMING_WAIT,
    TIMING_PASS,
    TIMING_COMMIT,
    TIMING_COUNT,
};

enum {
    HISTOGRAM_BOUNDS = 10
};

struct histogram {
    int64_t counts[HISTOGRAM_BOUNDS + 1]; /* the last is for what is above every bound */
    double sum;
};

struct metrics {
    struct histogram timings[TIMING_COUNT];
    int64_t refused_plans[PLAN_ANSWER_COUNT];
    int64_t preemptions[PREEMPT_METHOD_COUNT];
    int64_t queued_from; /* no job with a lower id is queued */
};

void metrics_observe(struct server *server, enum timing timing, double seconds);

void metrics_on_event(struct server *server, const struct event *event);

/* In Prometheus's text format. The caller frees it. */
char *metrics_format(const struct server *server);
