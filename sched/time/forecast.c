#include "sched/time/forecast.h"

#include <sys/param.h>

#include "sched/cluster/placer.h"
#include "sched/time/turn.h"

enum {
    /* Room can add up and still be of no use, as for place=pack. Once the attempts that failed have
     * visited this many nodes, each next one waits twice as long, and the start may be found late.
     */
    VISITS_UNMETERED = 100000,

    /* On a larger cluster than this, a node is left unseen until the horizon passes the time of
     * its outlooks. Most searches end before most nodes are seen. */
    NODES_SEEN_AT_ONCE = 128,
    REACH_GROWTH = 4,

    /* Past this many, asking the nodes that gained room is no quicker than a search. */
    MAX_GAINS = 64,

    /* For the calendar's `visits`. */
    VISITS_FOR_A_SEARCH = 50,
    BOOKINGS_FOR_A_VISIT = 32,
};

/* One node, for one part. The rank of its turn is when it may next gain room. */
struct watch {
    struct turn_item item;
    size_t part, node;
    bool rough;  /* that time is only that of its outlooks */
    size_t room; /* when it was last looked at; since then it can only have shrunk */
};

struct sweep {
    struct window window;
    const struct request *request;
    int64_t duration, before;
    int64_t horizon;       /* no node that is unseen has room sooner */
    int64_t reach;         /* how far past it the next widening looks */
    struct watch *watches; /* with room for all, since the heap points into it */
    size_t watch_count;
    turn_heap pending;
    struct bitmap *unseen, *open; /* these four are by part */
    size_t *room;
    outlook_list *outlooks;

    struct placement_sets *sets; /* may be NULL */
    size_t *room_in_sets;        /* a row of parts for each */
    size_t ample_sets;           /* in how many of them the room adds up */

    size_t looks, visits, next_attempt, patience;
};

/* The first start within the span at which the node's own load leaves room for a chunk. */
static int64_t first_chance(const struct calendar *calendar, const struct request *request,
                            const struct part *part, size_t node, int64_t duration,
                            struct span within)
{
    const int64_t *available = cluster_row(calendar->cluster, calendar->cluster->available, node);
    uint64_t *ceiling = calendar->load;
    for (size_t slot = 0; slot < calendar->cluster->consumables.count; slot++)
        ceiling[LOAD_SLOTS + slot] = UINT64_MAX;
    enum sharing sharing = sharing_at(calendar->cluster, request->place.word, node);
    ceiling[LOAD_CHUNKS] = sharing == SHARING_SHARED ? UINT64_MAX : 0;
    ceiling[LOAD_EXCLUSIVE] = ceiling[LOAD_HOST_EXCLUSIVE] = 0;
    vec_each(claim, &part->claims) {
        if (claim->amount > available[claim->slot])
            return END_OF_TIME;
        ceiling[LOAD_SLOTS + claim->slot] = (uint64_t)(available[claim->slot] - claim->amount);
    }
    return timeline_earliest(&calendar->nodes[node], ceiling, duration, within);
}

static int64_t next_chance(const struct sweep *sweep, const struct watch *watch, int64_t from)
{
    int64_t time = first_chance(sweep->window.calendar, sweep->request,
                                &sweep->request->parts.items[watch->part], watch->node,
                                sweep->duration, (struct span){from, sweep->before});
    return time < sweep->before ? time : END_OF_TIME;
}

/* Makes the watch's time exact, and drops the watch if that is too late. */
static void sharpen(struct sweep *sweep, struct watch *watch)
{
    watch->rough = false;
    watch->item.turn.rank = next_chance(sweep, watch, sweep->window.span.start);
    if (watch->item.turn.rank < sweep->before)
        turn_heap_put(&sweep->pending, &watch->item);
    else
        turn_heap_remove(&sweep->pending, &watch->item);
}

/* Most watches never come first, so a rough time serves until then, unless it has come already. */
static void watch_node(struct sweep *sweep, size_t part_at, size_t node, int64_t time)
{
    struct watch *watch = &sweep->watches[sweep->watch_count++];
    *watch = (struct watch){.item.turn.rank = time, .part = part_at, .node = node, .rough = true};
    if (time > sweep->window.span.start)
        turn_heap_put(&sweep->pending, &watch->item);
    else
        sharpen(sweep, watch);
}

/* Of the unseen nodes in one word of the set, watches those that may have room before `until`. */
static void watch_word(struct sweep *sweep, size_t part_at, size_t word, int64_t until)
{
    struct bitmap *unseen = &sweep->unseen[part_at];
    for (uint64_t left = unseen->words[word]; left; left &= left - 1) {
        size_t node = word * 64 + (size_t)__builtin_ctzll(left);
        int64_t time = 0;
        vec_each(outlook, &sweep->outlooks[part_at])
            time = MAX(time, (*outlook)->times[node]);
        if (time >= until) {
            sweep->horizon = MIN(sweep->horizon, time);
        } else {
            bitmap_put(unseen, node, false);
            watch_node(sweep, part_at, node, time);
        }
    }
}

static void watch_nodes(struct sweep *sweep, size_t part_at, int64_t until)
{
    const struct bitmap *unseen = &sweep->unseen[part_at];
    for (size_t word = 0; word < bitmap_words(unseen); word++) {
        int64_t time = unseen->words[word] ? 0 : END_OF_TIME;
        vec_each(outlook, &sweep->outlooks[part_at])
            time = MAX(time, (*outlook)->earliest[word]);
        if (time >= until)
            sweep->horizon = MIN(sweep->horizon, time);
        else
            watch_word(sweep, part_at, word, until);
    }
}

static void widen_horizon(struct sweep *sweep)
{
    bool last = sweep->reach >= (sweep->before - sweep->horizon) / REACH_GROWTH;
    int64_t until = last ? sweep->before : sweep->horizon + sweep->reach;
    sweep->reach *= last ? 1 : REACH_GROWTH;
    sweep->horizon = sweep->before;
    for (size_t i = 0; i < sweep->request->parts.count; i++)
        watch_nodes(sweep, i, until);
}

/* `room` has a number for each part. */
static bool suffices(const struct request *request, const size_t *room)
{
    for (size_t i = 0; i < request->parts.count; i++)
        if (room[i] < request->parts.items[i].count)
            return false;
    return true;
}

static void count_in_sets(struct sweep *sweep, const struct watch *watch, size_t before)
{
    vec_each(number, &sweep->sets->of_node[watch->node]) {
        size_t *room = &sweep->room_in_sets[*number * sweep->request->parts.count];
        sweep->ample_sets -= suffices(sweep->request, room);
        room[watch->part] += watch->room - before;
        sweep->ample_sets += suffices(sweep->request, room);
    }
}

static void look(struct sweep *sweep, struct watch *watch)
{
    size_t before = watch->room;
    watch->room =
        window_room(&sweep->window, &sweep->request->parts.items[watch->part], watch->node);
    sweep->room[watch->part] += watch->room - before;
    if (sweep->sets)
        count_in_sets(sweep, watch, before);
    bitmap_put(&sweep->open[watch->part], watch->node, watch->room > 0);
}

static int64_t next_release(const struct calendar *calendar, size_t node, int64_t time)
{
    const struct cluster *cluster = calendar->cluster;
    int64_t next = END_OF_TIME;
    vec_each(sibling, &cluster->hosts->items[cluster->nodes.items[node]->host]) {
        int64_t release = timeline_next_release(&calendar->nodes[*sibling], time);
        next = release < next ? release : next;
    }
    return next;
}

static int64_t first_pending(struct sweep *sweep)
{
    struct watch *first = NULL;
    while ((first = (struct watch *)turn_heap_first(&sweep->pending)) && first->rough)
        sharpen(sweep, first);
    return first ? first->item.turn.rank : END_OF_TIME;
}

static int64_t next_event(struct sweep *sweep)
{
    while (first_pending(sweep) >= sweep->horizon && sweep->horizon < sweep->before)
        widen_horizon(sweep);
    return first_pending(sweep);
}

static void catch_up(struct sweep *sweep)
{
    int64_t time = sweep->window.span.start;
    while (sweep->horizon <= time)
        widen_horizon(sweep);
    while (first_pending(sweep) <= time) {
        struct watch *watch = (struct watch *)turn_heap_first(&sweep->pending);
        look(sweep, watch);
        sweep->looks++;
        int64_t release = next_release(sweep->window.calendar, watch->node, time);
        watch->item.turn.rank = watch->room ? release : next_chance(sweep, watch, release);
        turn_heap_put(&sweep->pending, &watch->item);
    }
}

static bool adds_up(const struct sweep *sweep)
{
    return sweep->sets ? sweep->ample_sets > 0 : suffices(sweep->request, sweep->room);
}

static bool attempt(struct sweep *sweep, node_list *nodes)
{
    if (!adds_up(sweep) || (sweep->looks < sweep->next_attempt && next_event(sweep) < END_OF_TIME))
        return false;
    for (size_t i = 0; i < sweep->watch_count; i++)
        if (sweep->watches[i].room)
            look(sweep, &sweep->watches[i]);
    sweep->visits += sweep->watch_count;
    if (sweep->visits > VISITS_UNMETERED) {
        sweep->patience = 2 * sweep->patience + 1;
        sweep->next_attempt = sweep->looks + sweep->patience;
    }
    return adds_up(sweep) && place_chunks(sweep->request, sweep->window.calendar->view, sweep->open,
                                          NULL, NULL, nodes);
}

static struct sweep sweep_begin(struct calendar *calendar, struct fit_cache *fit, int64_t duration,
                                int64_t before)
{
    size_t part_count = fit->request->parts.count, watches = 0;
    struct sweep sweep = {
        .window = {.calendar = calendar, .fit = fit},
        .request = fit->request,
        .duration = duration,
        .before = before,
        .horizon = calendar->now,
        .reach = calendar->cluster->size <= NODES_SEEN_AT_ONCE ? END_OF_TIME : 2,
        .unseen = fit_cache_eligible(fit),
        .open = xcalloc(part_count, sizeof *sweep.open),
        .room = xcalloc(part_count, sizeof *sweep.room),
        .outlooks = xcalloc(part_count, sizeof *sweep.outlooks),
        .sets = request_binding_sets(fit->request),
    };
    if (sweep.sets) {
        placement_sets_update(sweep.sets);
        sweep.room_in_sets = xcalloc(sweep.sets->sets.count * part_count, sizeof(size_t));
    }
    for (size_t i = 0; i < part_count; i++) {
        sweep.open[i] = bitmap_empty(calendar->cluster->nodes.count);
        bitmap_intersect(&sweep.unseen[i], &calendar->present->usable);
        sweep.outlooks[i] =
            outlooks_for(&calendar->outlooks, fit->request, &fit->request->parts.items[i]);
        watches += bitmap_count(&sweep.unseen[i]);
    }
    sweep.watches = xmalloc(watches * sizeof *sweep.watches);
    return sweep;
}

static void sweep_end(struct sweep *sweep)
{
    struct calendar *calendar = sweep->window.calendar;
    calendar->visits += VISITS_FOR_A_SEARCH + bitmap_words(&calendar->cluster->all) +
                        calendar->bookings.count / BOOKINGS_FOR_A_VISIT + sweep->watch_count +
                        sweep->looks;
    vec_free(&sweep->pending);
    free(sweep->watches);
    bitmaps_free(sweep->unseen, sweep->request->parts.count);
    bitmaps_free(sweep->open, sweep->request->parts.count);
    free(sweep->room);
    free(sweep->room_in_sets);
    for (size_t i = 0; i < sweep->request->parts.count; i++)
        vec_free(&sweep->outlooks[i]);
    free(sweep->outlooks);
}

int64_t forecast_start(struct calendar *calendar, struct fit_cache *fit, const draw_list *draws,
                       int64_t duration, struct span within, node_list *nodes)
{
    int64_t before = within.end, overrun = fit->request->overrun;
    int64_t time = draws_earliest(draws, within.start, duration, overrun);
    if (time >= before)
        return END_OF_TIME;
    struct sweep sweep = sweep_begin(calendar, fit, duration, before);
    for (; time < before; time = draws_earliest(draws, next_event(&sweep), duration, overrun)) {
        sweep.window.span = span_needed(time, duration);
        catch_up(&sweep);
        if (attempt(&sweep, nodes))
            break;
    }
    sweep_end(&sweep);
    return time < before ? time : END_OF_TIME;
}

bool forecast_may_improve(const struct calendar *calendar, const struct request *request,
                          int64_t duration, struct span within, uint64_t gains_seen)
{
    size_t gains = 0;
    change_each(change, &calendar->gained, gains_seen) {
        size_t node = change_node(&calendar->gained, change);
        if (++gains > MAX_GAINS)
            return true;
        vec_each(part, &request->parts)
            if (part_is_eligible(request, part, node) &&
                first_chance(calendar, request, part, node, duration, within) < within.end)
                return true;
    }
    return false;
}
