#include "sched/forecast.h"

#include "sched/heap.h"
#include "sched/placer.h"

/* Room can add up and still be of no use, as for place=pack. Once the attempts that failed have
 * visited this many nodes, each next one waits twice as long, and the start may be found late. */
enum {
    VISITS_UNMETERED = 100000
};

/* One node, for one part. The rank of its turn is when it may next gain room. */
struct watch {
    struct heap_item item;
    size_t part, node;
    size_t room; /* when it was last looked at; since then it can only have shrunk */
};

struct sweep {
    struct window window;
    const struct request *request;
    VEC(struct watch) watches;
    heap pending;
    struct bitmap *open; /* these two are by part */
    size_t *room;
    size_t looks, visits, next_attempt, patience;
};

/* The soonest that the runs alone leave room for a chunk. */
static int64_t first_chance(const struct sweep *sweep, const struct part *part, size_t node)
{
    const struct calendar *calendar = sweep->window.calendar;
    const int64_t *available = cluster_row(calendar->cluster, calendar->cluster->available, node);
    uint64_t *ceiling = calendar->load;
    vec_each(claim, &part->claims) {
        if (claim->amount > available[claim->slot])
            return END_OF_TIME;
        ceiling[LOAD_SLOTS + claim->slot] = (uint64_t)(available[claim->slot] - claim->amount);
    }
    return timeline_falls_to(&calendar->nodes[node], ceiling);
}

static void watch_nodes(struct sweep *sweep, size_t part_at, int64_t before)
{
    const struct calendar *calendar = sweep->window.calendar;
    const struct part *part = &sweep->request->parts.items[part_at];
    uint64_t *ceiling = calendar->load;
    for (size_t slot = 0; slot < calendar->cluster->consumables.count; slot++)
        ceiling[LOAD_SLOTS + slot] = UINT64_MAX;
    ceiling[LOAD_CHUNKS] = sweep->request->place.sharing == SHARING_SHARED ? UINT64_MAX : 0;
    ceiling[LOAD_EXCLUSIVE] = ceiling[LOAD_HOST_EXCLUSIVE] = 0;
    sweep->open[part_at] = bitmap_empty(calendar->cluster->nodes.count);
    bitmap_each(node, &sweep->window.vacancy->eligible[part_at]) {
        int64_t time = first_chance(sweep, part, node);
        if (time < before && bitmap_has(&calendar->present->usable, node))
            vec_push(&sweep->watches,
                     (struct watch){.item.turn.rank = time, .part = part_at, .node = node});
    }
}

static void look(struct sweep *sweep, struct watch *watch)
{
    sweep->room[watch->part] -= watch->room;
    watch->room =
        window_room(&sweep->window, &sweep->request->parts.items[watch->part], watch->node);
    sweep->room[watch->part] += watch->room;
    bitmap_put(&sweep->open[watch->part], watch->node, watch->room > 0);
}

static int64_t next_release(const struct calendar *calendar, size_t node, int64_t time)
{
    const struct cluster *cluster = calendar->cluster;
    int64_t next = END_OF_TIME;
    vec_each(fellow, &cluster->hosts->items[cluster->nodes.items[node]->host]) {
        int64_t release = timeline_next_release(&calendar->nodes[*fellow], time);
        next = release < next ? release : next;
    }
    return next;
}

static int64_t next_event(const struct sweep *sweep)
{
    return sweep->pending.count ? heap_first(&sweep->pending)->turn.rank : END_OF_TIME;
}

static void catch_up(struct sweep *sweep)
{
    int64_t time = sweep->window.span.start;
    while (next_event(sweep) <= time) {
        struct watch *watch = (struct watch *)heap_first(&sweep->pending);
        look(sweep, watch);
        sweep->looks++;
        watch->item.turn.rank = next_release(sweep->window.calendar, watch->node, time);
        heap_put(&sweep->pending, &watch->item);
    }
}

static bool adds_up(const struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->request->parts.count; i++)
        if (sweep->room[i] < sweep->request->parts.items[i].count)
            return false;
    return true;
}

static bool attempt(struct sweep *sweep, node_list *nodes)
{
    if (!adds_up(sweep) || (sweep->looks < sweep->next_attempt && next_event(sweep) < END_OF_TIME))
        return false;
    vec_each(watch, &sweep->watches)
        if (watch->room)
            look(sweep, watch);
    sweep->visits += sweep->watches.count;
    if (sweep->visits > VISITS_UNMETERED) {
        sweep->patience = 2 * sweep->patience + 1;
        sweep->next_attempt = sweep->looks + sweep->patience;
    }
    return adds_up(sweep) &&
           place_chunks(sweep->request, sweep->window.calendar->view, sweep->open, nodes);
}

int64_t forecast_start(struct calendar *calendar, struct vacancy *vacancy, const draw_list *draws,
                       int64_t duration, int64_t before, node_list *nodes)
{
    int64_t time = draws_earliest(draws, calendar->now + 1, duration, calendar->now);
    if (time >= before)
        return END_OF_TIME;
    size_t part_count = vacancy->request->parts.count;
    struct sweep sweep = {
        .window = {.calendar = calendar, .vacancy = vacancy},
        .request = vacancy->request,
        .open = xcalloc(part_count, sizeof *sweep.open),
        .room = xcalloc(part_count, sizeof *sweep.room),
    };
    for (size_t i = 0; i < part_count; i++)
        watch_nodes(&sweep, i, before);
    vec_each(watch, &sweep.watches)
        heap_put(&sweep.pending, &watch->item);
    for (; time < before;
         time = draws_earliest(draws, next_event(&sweep), duration, calendar->now)) {
        sweep.window.span = span_needed(time, duration);
        catch_up(&sweep);
        if (attempt(&sweep, nodes))
            break;
    }
    vec_free(&sweep.pending);
    vec_free(&sweep.watches);
    bitmaps_free(sweep.open, part_count);
    free(sweep.room);
    return time < before ? time : END_OF_TIME;
}
