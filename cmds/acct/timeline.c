#include "cmds/acct/timeline.h"

#include <sys/param.h>

/* The slots are a ring, so that runs may come in any order. */
static size_t slot_of(const struct timeline *timeline, int64_t time)
{
    return (size_t)(time / timeline->width % TIMELINE_SLOTS);
}

int64_t timeline_slot_end(const struct timeline *timeline, int64_t time)
{
    return MIN((time / timeline->width + 1) * timeline->width, timeline->last);
}

static void widen(struct timeline *timeline)
{
    struct timeline wider = {timeline->first, timeline->last, timeline->width * 2, {{0}}};
    for (int64_t at = timeline->first; at < timeline->last; at = timeline_slot_end(timeline, at))
        for (size_t series = 0; series < SERIES_COUNT; series++)
            wider.seconds[slot_of(&wider, at)][series] +=
                timeline->seconds[slot_of(timeline, at)][series];
    *timeline = wider;
}

static void cover(struct timeline *timeline, int64_t start, int64_t end)
{
    if (!timeline->width) {
        timeline->first = timeline->last = start;
        timeline->width = 1;
    }
    int64_t first = MIN(start, timeline->first), last = MAX(end, timeline->last);
    while (last / timeline->width - first / timeline->width >= TIMELINE_SLOTS)
        widen(timeline);
    timeline->first = first;
    timeline->last = last;
}

void timeline_add(struct timeline *timeline, const struct charge *charge)
{
    int64_t end = MAX(charge->end, charge->start + 1);
    const double amounts[SERIES_COUNT] = {
        [SERIES_HELD_CPUS] = (double)charge->ncpus * (double)charge->elapsed,
        [SERIES_BUSY_CPUS] = (double)MAX(charge->cput, 0),
        [SERIES_GPUS] = (double)charge->ngpus * (double)charge->elapsed,
    };
    cover(timeline, charge->start, end);
    for (int64_t at = charge->start, next = 0; at < end; at = next) {
        next = MIN(timeline_slot_end(timeline, at), end);
        double share = (double)(next - at) / (double)(end - charge->start);
        for (size_t series = 0; series < SERIES_COUNT; series++)
            timeline->seconds[slot_of(timeline, at)][series] += share * amounts[series];
    }
}

double timeline_level(const struct timeline *timeline, enum series series, int64_t time)
{
    int64_t start = MAX(time - time % timeline->width, timeline->first);
    return timeline->seconds[slot_of(timeline, time)][series] /
           (double)(timeline_slot_end(timeline, time) - start);
}
