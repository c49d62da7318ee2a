#include "sched/time/calendar.h"

/* A booking with this many holds is worth a set of the nodes that it fills. */
enum {
    WIDE = 32
};

static size_t width_of(const struct calendar *calendar)
{
    return LOAD_SLOTS + calendar->cluster->consumables.count;
}

struct calendar *calendar_create(const struct occupancy *present)
{
    struct calendar *calendar = NEW(struct calendar);
    calendar->cluster = present->cluster;
    calendar->present = present;
    calendar->era = 1;
    calendar->view = occupancy_create(present->cluster);
    calendar->view->sort = present->sort;
    calendar->nodes = xcalloc(calendar->cluster->nodes.count, sizeof *calendar->nodes);
    calendar->outlooks = outlooks_create(calendar->cluster, calendar->nodes);
    calendar->gained = change_list_create(calendar->cluster->nodes.count);
    calendar->cpu_slot =
        cluster_slot(calendar->cluster, resource_find(&calendar->cluster->resources, "ncpus"));
    size_t width = width_of(calendar);
    for (size_t i = 0; i < calendar->cluster->nodes.count; i++)
        calendar->nodes[i].width = width;
    calendar->load = xcalloc(2 * width, sizeof *calendar->load);
    calendar->other_load = calendar->load + width;
    return calendar;
}

struct calendar *calendar_copy(const struct calendar *calendar)
{
    struct calendar *copy = calendar_create(calendar->present);
    copy->now = calendar->now;
    copy->era = calendar->era + 1;
    for (size_t i = 0; i < calendar->cluster->nodes.count; i++)
        copy->nodes[i] = timeline_copy(&calendar->nodes[i]);
    return copy;
}

void calendar_free(struct calendar *calendar)
{
    if (!calendar)
        return;
    for (size_t i = 0; i < calendar->view->usable.size; i++)
        timeline_free(&calendar->nodes[i]);
    free(calendar->nodes);
    outlooks_free(&calendar->outlooks);
    free(calendar->gained.nodes);
    free(calendar->load);
    occupancy_free(calendar->view);
    vec_free(&calendar->bookings);
    free(calendar);
}

/* It lies in the calendar's scratch. */
static uint64_t *no_load(struct calendar *calendar)
{
    return memset(calendar->load, 0, width_of(calendar) * sizeof *calendar->load);
}

static uint64_t *load_of(struct calendar *calendar, const struct request *request,
                         const struct stretch *chunks)
{
    const struct part *part = chunks->part;
    uint64_t *load = no_load(calendar), count = chunks->count;
    struct tenancy tenancy = {0};
    tenancy_add(&tenancy, sharing_at(calendar->cluster, request->place.word, chunks->node),
                part->suspended ? 0 : (int64_t)count);
    load[LOAD_CHUNKS] = (uint64_t)tenancy.chunks;
    load[LOAD_EXCLUSIVE] = (uint64_t)tenancy.excl;
    load[LOAD_HOST_EXCLUSIVE] = (uint64_t)tenancy.exclhost;
    vec_each(claim, &part->claims)
        load[LOAD_SLOTS + claim->slot] = (uint64_t)claim->amount * count;
    return load;
}

/* What is on one node of a host can keep a job off the others. */
static void note_gain(struct calendar *calendar, size_t node)
{
    const struct cluster *cluster = calendar->cluster;
    if (bitmap_has(&cluster->all, node))
        vec_each(sibling, &cluster->hosts->items[cluster->nodes.items[node]->host])
            change_list_note(&calendar->gained, *sibling);
}

void calendar_touch(struct calendar *calendar, size_t node)
{
    calendar->nodes[node].digest++;
    change_list_note(&calendar->outlooks.changes, node);
    note_gain(calendar, node);
    calendar->era++;
}

void calendar_count_run(struct calendar *calendar, const struct request *request,
                        const struct stretch *chunks, int sign, int64_t end,
                        const struct bitmap *reserved)
{
    uint64_t *load = load_of(calendar, request, chunks);
    if (reserved)
        bitmap_each(slot, reserved)
            load[LOAD_SLOTS + slot] = 0;
    timeline_count_run(&calendar->nodes[chunks->node], end, load, sign);
    change_list_note(&calendar->outlooks.changes, chunks->node);
    if (sign < 0)
        note_gain(calendar, chunks->node);
    calendar->era += sign < 0;
}

static void add_line(struct booking *booking, struct timeline *line, const uint64_t *load,
                     bool reads_load)
{
    vec_push(
        &booking->lines,
        (struct hold){.line = line, .load_at = booking->loads.count, .reads_load = reads_load});
    for (size_t i = 0; i < line->width; i++)
        vec_push(&booking->loads, load[i]);
}

static void add_node(struct booking *booking, struct calendar *calendar, size_t node,
                     const uint64_t *load, bool reads_load)
{
    add_line(booking, &calendar->nodes[node], load, reads_load);
    booking->node_holds++;
}

static size_t node_of(const struct calendar *calendar, const struct hold *hold)
{
    return (size_t)(hold->line - calendar->nodes);
}

void booking_add_chunks(struct booking *booking, struct calendar *calendar,
                        const struct request *request, const node_list *nodes, bool reads_load)
{
    for (struct stretch stretch = {0}; request_next_stretch(request, nodes, &stretch);)
        add_node(booking, calendar, stretch.node, load_of(calendar, request, &stretch), reads_load);
}

void booking_add_whole_node(struct booking *booking, struct calendar *calendar, size_t node)
{
    uint64_t *load = no_load(calendar);
    load[LOAD_CHUNKS] = load[LOAD_EXCLUSIVE] = 1;
    add_node(booking, calendar, node, load, false);
}

void booking_add_draws(struct booking *booking, const draw_list *draws)
{
    vec_each(draw, draws)
        add_line(booking, &draw->pool->line, &draw->amount, false);
}

static void list_at(struct calendar *calendar, size_t slot, struct booking *booking)
{
    calendar->bookings.items[slot] = booking;
    booking->slot = slot;
}

static void trade_slots(struct calendar *calendar, struct booking *booking, size_t slot)
{
    list_at(calendar, booking->slot, calendar->bookings.items[slot]);
    list_at(calendar, slot, booking);
}

static void count_reservation(struct booking *booking, int sign)
{
    if (booking->reserves)
        vec_each(hold, &booking->lines)
            timeline_count_reservation(hold->line, booking->span.start, sign);
}

void calendar_lay(struct calendar *calendar, struct booking *booking)
{
    if (booking->laid)
        return;
    booking->laid = true;
    count_reservation(booking, 1);
    booking->slot = calendar->bookings.count;
    vec_push(&calendar->bookings, booking);
    if (booking->node_holds >= WIDE)
        trade_slots(calendar, booking, calendar->wide_count++);
    vec_each(hold, &booking->lines)
        hold_lay(hold, booking->span, &booking->loads.items[hold->load_at]);
}

void calendar_lift(struct calendar *calendar, struct booking *booking)
{
    if (!booking->laid)
        return;
    booking->laid = false;
    count_reservation(booking, -1);
    calendar->era++;
    if (booking->node_holds >= WIDE)
        trade_slots(calendar, booking, --calendar->wide_count);
    trade_slots(calendar, booking, --calendar->bookings.count);
    vec_each(hold, &booking->lines)
        hold_lift(hold);
}

void calendar_note_gain(struct calendar *calendar, const struct booking *booking)
{
    for (size_t i = 0; i < booking->node_holds; i++)
        note_gain(calendar, node_of(calendar, &booking->lines.items[i]));
}

void booking_free(struct booking *booking)
{
    vec_each(hold, &booking->lines)
        hold_forget(hold);
    vec_free(&booking->lines);
    vec_free(&booking->loads);
    bitmap_free(&booking->filled);
    *booking = (struct booking){0};
}

void booking_note_fit(struct booking *booking)
{
    vec_each(hold, &booking->lines)
        hold->fitted = hold->line->digest;
}

bool calendar_still_fits(const struct calendar *calendar, const struct hold *hold)
{
    return hold->fitted == hold->line->digest &&
           !bitmap_has(calendar->cluster->sharing_hosts, node_of(calendar, hold));
}

static int64_t cpus_of(const struct calendar *calendar, const struct part *part)
{
    vec_each(claim, &part->claims)
        if (claim->slot == calendar->cpu_slot)
            return claim->amount;
    return 0;
}

static const struct bitmap *filled_by(const struct calendar *calendar, struct booking *booking)
{
    const struct cluster *cluster = calendar->cluster;
    size_t cpus = calendar->cpu_slot;
    if (booking->filled.size &&
        booking->filled_at >= cluster->changed_at[cluster->consumables.items[cpus]->index])
        return &booking->filled;
    bitmap_free(&booking->filled);
    booking->filled = bitmap_empty(cluster->nodes.count);
    booking->filled_at = cluster->stamp;
    for (size_t i = 0; i < booking->node_holds; i++) {
        const uint64_t *load = booking->lines.items[i].load;
        size_t node = node_of(calendar, &booking->lines.items[i]);
        if (load[LOAD_EXCLUSIVE] || load[LOAD_HOST_EXCLUSIVE] ||
            load[LOAD_SLOTS + cpus] >=
                (uint64_t)cluster_row(cluster, cluster->available, node)[cpus])
            bitmap_put(&booking->filled, node, true);
    }
    return &booking->filled;
}

void calendar_drop_filled(const struct calendar *calendar, const struct part *part,
                          struct span span, struct bitmap *nodes)
{
    if (!cpus_of(calendar, part))
        return;
    for (size_t i = 0; i < calendar->wide_count; i++)
        if (spans_overlap(calendar->bookings.items[i]->span, span))
            bitmap_subtract(nodes, filled_by(calendar, calendar->bookings.items[i]));
}

int64_t calendar_start_before(const struct calendar *calendar, int64_t time)
{
    int64_t last = 0;
    vec_each(booking, &calendar->bookings)
        if ((*booking)->span.start < time && (*booking)->span.start > last)
            last = (*booking)->span.start;
    return last;
}
