/* The load on one node or pool over time: runs, which only end, and holds, which are planned.
 *
 * Laying or lifting a hold only marks it, and the next question counts it. So a hold that each pass
 * lifts and lays again costs next to nothing, unless its node is looked at meanwhile. */
#pragma once

#include "common/pbs/duration.h"
#include "sched/time/steps.h"

/* What a job without a walltime is taken to last. A time from here on is not known, but such times
 * still have an order: the job that started first is expected to end first. */
#define INDEFINITE (4 * DURATION_MAX)
#define END_OF_TIME INT64_MAX

/* From `start` until just before `end`. */
struct span {
    int64_t start, end;
};

static inline bool spans_overlap(struct span a, struct span b)
{
    return a.start < b.end && b.start < a.end;
}

/* What must be free for a job to start. One without a walltime may never be in anyone's way. */
static inline struct span span_needed(int64_t start, int64_t duration)
{
    return (struct span){start, duration == INDEFINITE ? END_OF_TIME : start + duration};
}

/* Zeroed but for the first three, it has never been laid. Once it has, it must stay where it is. */
struct hold {
    struct timeline *line;
    size_t load_at;  /* where its owner has the load */
    bool reads_load; /* its filter read the load at its start, which must therefore stay as it is */

    bool laid;
    bool pending, counted; /* it is among the line's `pending`; among its `holds` */
    uint64_t digest;
    uint64_t fitted; /* the line's digest when it was last found to fit there */
    struct span span;
    const uint64_t *load;
    size_t slot; /* in the line's `holds` */
};

typedef VEC(struct hold *) hold_list;
typedef VEC(int64_t) time_list;

/* Zeroed, with a width, is empty. */
struct timeline {
    size_t width; /* of a load */
    /* Of its runs and of the holds that are laid: equal digests stand for equal loads. */
    uint64_t digest;
    hold_list pending; /* were laid or lifted since the last question */
    hold_list holds;   /* are counted in `planned` */
    struct steps runs, planned;
    time_list reserved_from; /* see timeline_guard */
    VEC(uint64_t) misses;    /* see timeline_earliest */
    size_t next_miss;
};

/* The holds that are laid count in the copy for good, whatever becomes of them. */
struct timeline timeline_copy(const struct timeline *line);
void timeline_free(struct timeline *line);

/* At how many different times runs end. */
static inline size_t timeline_step_count(const struct timeline *line)
{
    return line->runs.count;
}

/* Changes. */

/* `sign` is 1 to add a run and -1 to take it out. */
void timeline_count_run(struct timeline *line, int64_t end, const uint64_t *load, int sign);

/* The load must stay as it is, and where it is, until hold_forget. */
void hold_lay(struct hold *hold, struct span span, const uint64_t *load);
void hold_lift(struct hold *hold);

/* Notes the start of a reservation, or forgets it if `sign` is negative. */
void timeline_count_reservation(struct timeline *line, int64_t start, int sign);

/* Before it is freed. It is lifted, unless its line goes too. */
void hold_forget(struct hold *hold);

/* If it has more than `most` holds, gives up all room before the start of the middle one, or before
 * `latest`, so that searches stay cheap. Those that start by then cannot be lifted any more. */
void timeline_close_gaps(struct timeline *line, size_t most, int64_t latest);

/* Questions. */

/* Those that are laid. */
const hold_list *timeline_holds(struct timeline *line);

/* The load of those, lent until the line next changes. */
struct steps timeline_planned(struct timeline *line);

/* A run that is past its end counts at `now`, and is expected to be gone a second later. */
void timeline_load(struct timeline *line, int64_t time, int64_t now, uint64_t *load);

/* Raises `load`, that at the span's start, to the peak within the span. False if a hold that
 * reads_load begins there. */
bool timeline_raise(struct timeline *line, struct span span, uint64_t *load);

/* Until when something counts that is expected to end at `end`, but may go on for `overrun` more:
 * past the start of each reservation that it could reach. */
int64_t timeline_guard(const struct timeline *line, int64_t end, int64_t overrun);

/* The time from which the runs alone have at most that much in one column; 0 if they do already. */
int64_t timeline_falls_to(const struct timeline *line, size_t column, uint64_t most);

/* The first start, in a span that begins after the present, from which the load stays within
 * `ceiling` for that long; or a time past the span. A long search is remembered until the load
 * falls, so that one for as much or more goes on from where that ended. */
int64_t timeline_earliest(struct timeline *line, const uint64_t *ceiling, int64_t duration,
                          struct span within);

/* The first time after `time` at which something gets out of the way, or END_OF_TIME. */
int64_t timeline_next_release(struct timeline *line, int64_t time);
