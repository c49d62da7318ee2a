/* The latest changes of state, numbered, for clients that follow them. Only the next number is
 * stored. A reply waits for the commit, so no client sees an event or a number before that. */
#pragma once

#include "server/model/event.h"
#include "server/model/job.h"

enum {
    FEED_CAPACITY = 1 << 18
};

struct feed_entry {
    const char *kind, *state; /* as in common/proto/events.def */
    const char *name;         /* interned: the node, the reservation, or the job's owner */
    const char *host;         /* interned: the owner's */
    int64_t job, index;       /* 0 and 0 unless it is of a job; `index` may be INDEX_ARRAY */
    int64_t exit_status;
    uid_t uid;
    bool has_ended;
};

struct feed {
    VEC(struct feed_entry) ring;
    int64_t first;   /* the number of the first event since the server opened; 0 before that */
    int64_t awaited; /* the least number that a parked request waits for, or 0 */
};

/* Until then nothing is noted: every client lists afresh after a restart. */
void feed_open(struct server *server);
void feed_free(struct feed *feed);
void feed_on_event(struct server *server, const struct event *event);

/* The events that are kept have the numbers from the oldest to just below the next. */
int64_t feed_oldest(const struct server *server);
int64_t feed_next(const struct server *server);
const struct feed_entry *feed_entry(const struct feed *feed, int64_t number);
