#include "sched/time/timeline.h"

#include <sys/param.h>

enum {
    MAX_MISSES = 32,
    LONG_SEARCH = 16, /* steps without room */
};

/* Nothing that lasts this long has a start in the span with the load within the ceiling. */
struct miss {
    struct span span;
    int64_t duration;
    uint64_t ceiling[];
};

void timeline_free(struct timeline *line)
{
    vec_each(hold, &line->pending)
        (*hold)->pending = false;
    vec_each(hold, &line->holds)
        (*hold)->counted = false;
    vec_free(&line->pending);
    vec_free(&line->holds);
    vec_free(&line->runs.words);
    vec_free(&line->planned.words);
    vec_free(&line->misses);
    vec_free(&line->reserved_from);
}

/* Changes. */

static uint64_t mix(uint64_t digest, uint64_t word)
{
    uint64_t mixed = (digest ^ word) * 0x9e3779b97f4a7c15 + 1;
    mixed = (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9;
    return mixed ^ mixed >> 29;
}

static uint64_t digest_of(const struct timeline *line, struct span span, const uint64_t *load)
{
    uint64_t digest = mix(mix(0, (uint64_t)span.start), (uint64_t)span.end);
    for (size_t i = 0; i < line->width; i++)
        digest = mix(digest, load[i]);
    return digest;
}

static void forget_misses(struct timeline *line)
{
    line->misses.count = line->next_miss = 0;
}

void timeline_count_run(struct timeline *line, int64_t end, const uint64_t *load, int sign)
{
    size_t last = steps_open(&line->runs, line->width, end);
    step_at(&line->runs, last)->edges += (uint32_t)sign;
    steps_add(&line->runs, 0, last, load, sign);
    steps_close(&line->runs, last);
    line->digest += (uint64_t)sign * digest_of(line, (struct span){-1, end}, load);
    if (sign < 0)
        forget_misses(line);
}

static void count_hold(struct steps *planned, const struct hold *hold, int sign)
{
    if (hold->span.end <= hold->span.start)
        return;
    size_t first = steps_open(planned, hold->line->width, hold->span.start),
           last = steps_open(planned, hold->line->width, hold->span.end);
    step_at(planned, first)->edges += (uint32_t)sign;
    step_at(planned, first)->readers += (uint64_t)sign * hold->reads_load;
    step_at(planned, last)->edges += (uint32_t)sign;
    step_at(planned, last)->ends += (uint32_t)sign;
    steps_add(planned, first + 1, last, hold->load, sign);
    steps_close(planned, last);
    steps_close(planned, first);
}

static void unlist(struct timeline *line, const struct hold *hold)
{
    struct hold *last = line->holds.items[--line->holds.count];
    line->holds.items[hold->slot] = last;
    last->slot = hold->slot;
}

/* The last to be marked go first, since a pass lifts its holds about in the order of time. */
static void count_pending(struct timeline *line)
{
    while (line->pending.count) {
        struct hold *hold = line->pending.items[--line->pending.count];
        hold->pending = false;
        if (hold->counted == hold->laid)
            continue;
        hold->counted = hold->laid;
        count_hold(&line->planned, hold, hold->laid ? 1 : -1);
        if (hold->laid) {
            hold->slot = line->holds.count;
            vec_push(&line->holds, hold);
        } else {
            unlist(line, hold);
            forget_misses(line);
        }
    }
}

static void mark(struct hold *hold, bool laid)
{
    struct timeline *line = hold->line;
    hold->laid = laid;
    line->digest += laid ? hold->digest : -hold->digest;
    if (!hold->pending)
        vec_push(&line->pending, hold);
    hold->pending = true;
}

void hold_forget(struct hold *hold)
{
    if (hold->pending)
        count_pending(hold->line);
    if (hold->counted)
        unlist(hold->line, hold);
}

void hold_lay(struct hold *hold, struct span span, const uint64_t *load)
{
    if (hold->load != load || hold->span.start != span.start || hold->span.end != span.end) {
        hold_forget(hold);
        hold->span = span;
        hold->load = load;
        hold->digest = mix(digest_of(hold->line, span, load), hold->reads_load);
    }
    mark(hold, true);
}

void hold_lift(struct hold *hold)
{
    mark(hold, false);
}

void timeline_count_reservation(struct timeline *line, int64_t start, int sign)
{
    size_t at = 0;
    if (sign > 0) {
        vec_push(&line->reserved_from, start);
        return;
    }
    while (line->reserved_from.items[at] != start)
        at++;
    vec_remove(&line->reserved_from, at);
}

struct timeline timeline_copy(const struct timeline *line)
{
    struct timeline copy = {.width = line->width,
                            .runs = steps_copy(&line->runs),
                            .planned = steps_copy(&line->planned)};
    vec_each(start, &line->reserved_from)
        vec_push(&copy.reserved_from, *start);
    for (size_t i = line->pending.count; i-- > 0;) {
        const struct hold *hold = line->pending.items[i];
        if (hold->counted != hold->laid)
            count_hold(&copy.planned, hold, hold->laid ? 1 : -1);
    }
    return copy;
}

static int latest_first(const void *left, const void *right)
{
    const struct hold *a = *(struct hold *const *)left, *b = *(struct hold *const *)right;
    return (a->span.start < b->span.start) - (a->span.start > b->span.start);
}

void timeline_close_gaps(struct timeline *line, size_t most, int64_t latest)
{
    hold_list *holds = &line->holds;
    count_pending(line);
    if (holds->count <= most)
        return;
    qsort(holds->items, holds->count, vec_item_size(holds), latest_first);
    int64_t time = MIN(holds->items[most / 2]->span.start, latest);
    while (holds->count && holds->items[holds->count - 1]->span.start <= time)
        holds->items[--holds->count]->counted = false;
    for (size_t i = 0; i < holds->count; i++)
        holds->items[i]->slot = i;
    /* One step that leaves no room stands for all up to that time. */
    steps_remove(&line->runs, 0, steps_find(&line->runs, time));
    size_t first = steps_open(&line->runs, line->width, time);
    for (size_t i = 0; i < line->width; i++)
        step_at(&line->runs, first)->load[i] = INT64_MAX / 2;
}

/* Questions. */

/* A time, by the steps that have the load then. */
struct cursor {
    const struct timeline *line;
    size_t run, plan;
};

static struct cursor cursor_at(struct timeline *line, int64_t time)
{
    count_pending(line);
    return (struct cursor){line, steps_find(&line->runs, time), steps_find(&line->planned, time)};
}

static uint64_t load_at(const struct cursor *at, size_t column)
{
    const struct steps *runs = &at->line->runs, *planned = &at->line->planned;
    return (at->run < runs->count ? step_at(runs, at->run)->load[column] : 0) +
           (at->plan < planned->count ? step_at(planned, at->plan)->load[column] : 0);
}

static int64_t time_of(const struct steps *steps, size_t index)
{
    return index < steps->count ? step_at(steps, index)->time : END_OF_TIME;
}

/* Moves to the next change of the load, and gives its time. */
static int64_t advance(struct cursor *at)
{
    int64_t run = time_of(&at->line->runs, at->run), plan = time_of(&at->line->planned, at->plan);
    at->run += run <= plan;
    at->plan += plan <= run;
    return MIN(run, plan);
}

struct steps timeline_planned(struct timeline *line)
{
    count_pending(line);
    return line->planned;
}

const hold_list *timeline_holds(struct timeline *line)
{
    count_pending(line);
    return &line->holds;
}

void timeline_load(struct timeline *line, int64_t time, int64_t now, uint64_t *load)
{
    struct cursor at = cursor_at(line, time);
    at.run = time > now ? at.run : 0;
    for (size_t i = 0; i < line->width; i++)
        load[i] = load_at(&at, i);
}

bool timeline_raise(struct timeline *line, struct span span, uint64_t *load)
{
    struct cursor at = cursor_at(line, span.start);
    bool undisturbed = true;
    while (time_of(&line->planned, at.plan) < span.end) {
        const struct step *step = step_at(&line->planned, at.plan++);
        if (step->ends == step->edges)
            continue;
        undisturbed &= !step->readers;
        at.run = steps_find(&line->runs, step->time);
        for (size_t i = 0; i < line->width; i++)
            load[i] = MAX(load[i], load_at(&at, i));
    }
    return undisturbed;
}

int64_t timeline_guard(const struct timeline *line, int64_t end, int64_t overrun)
{
    int64_t guarded = end;
    if (overrun)
        vec_each(start, &line->reserved_from)
            if (*start >= guarded && *start - end < overrun)
                guarded = *start + 1;
    return guarded;
}

int64_t timeline_falls_to(const struct timeline *line, size_t column, uint64_t most)
{
    size_t low = 0, high = line->runs.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (step_at(&line->runs, middle)->load[column] <= most)
            high = middle;
        else
            low = middle + 1;
    }
    return low ? step_at(&line->runs, low - 1)->time : 0;
}

static size_t miss_words(const struct timeline *line)
{
    return sizeof(struct miss) / sizeof(uint64_t) + line->width;
}

static int64_t skip_misses(const struct timeline *line, const uint64_t *ceiling, int64_t duration,
                           int64_t start)
{
    for (size_t at = 0; at < line->misses.count; at += miss_words(line)) {
        const struct miss *miss = (const struct miss *)(line->misses.items + at);
        bool holds =
            miss->span.start <= start && start < miss->span.end && miss->duration <= duration;
        for (size_t i = 0; holds && i < line->width; i++)
            holds = ceiling[i] <= miss->ceiling[i];
        start = holds ? miss->span.end : start;
    }
    return start;
}

static void note_miss(struct timeline *line, const uint64_t *ceiling, int64_t duration,
                      struct span span)
{
    size_t at = line->next_miss++ % MAX_MISSES * miss_words(line);
    while (line->misses.count < at + miss_words(line))
        vec_push(&line->misses, 0);
    struct miss *miss = (struct miss *)(line->misses.items + at);
    *miss = (struct miss){span, duration};
    memcpy(miss->ceiling, ceiling, line->width * sizeof *ceiling);
}

static bool is_within(const struct cursor *at, const uint64_t *ceiling)
{
    for (size_t i = at->line->width; i-- > 0;)
        if (ceiling[i] != UINT64_MAX && load_at(at, i) > ceiling[i])
            return false;
    return true;
}

int64_t timeline_earliest(struct timeline *line, const uint64_t *ceiling, int64_t duration,
                          struct span within)
{
    count_pending(line);
    int64_t start = within.start;
    for (size_t i = 0; i < line->width; i++) {
        int64_t fallen = ceiling[i] == UINT64_MAX ? 0 : timeline_falls_to(line, i, ceiling[i]);
        start = MAX(start, fallen);
    }
    start = skip_misses(line, ceiling, duration, start);
    struct cursor at = cursor_at(line, start);
    size_t failures = 0;
    /* Past the last hold, the runs alone are left, which only fall. */
    while (start < within.end && at.plan < line->planned.count) {
        bool fits = is_within(&at, ceiling);
        int64_t next = advance(&at);
        if (fits && next >= span_needed(start, duration).end)
            break;
        start = fits ? start : next;
        failures += !fits;
    }
    if (failures > LONG_SEARCH)
        note_miss(line, ceiling, duration, (struct span){within.start, start});
    return start;
}

int64_t timeline_next_release(struct timeline *line, int64_t time)
{
    struct cursor at = cursor_at(line, time);
    int64_t run = time_of(&line->runs, at.run);
    for (; time_of(&line->planned, at.plan) < run; at.plan++) {
        const struct step *step = step_at(&line->planned, at.plan);
        if (step->ends || step->readers)
            return step->time;
    }
    return run;
}
