#include "sched/time/calendar.h"

/* Of `cpu_times`: for 0, 1, 2, 4, ... 128 cpus. */
enum {
    CPU_ROWS = 9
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
    calendar->cpu_times = xcalloc(CPU_ROWS * calendar->cluster->nodes.count, sizeof(int64_t));
    calendar->changed = bitmap_copy(&calendar->cluster->all);
    calendar->gained = change_list_create(calendar->cluster->nodes.count);
    calendar->cpu_slot =
        cluster_slot(calendar->cluster, resource_find(&calendar->cluster->resources, "ncpus"));
    size_t width = width_of(calendar);
    for (size_t i = 0; i < calendar->cluster->nodes.count; i++)
        calendar->nodes[i].width = width;
    calendar->load = xcalloc(3 * width, sizeof *calendar->load);
    calendar->other_load = calendar->load + width;
    calendar->spare_load = calendar->load + 2 * width;
    return calendar;
}

struct calendar *calendar_copy(const struct calendar *calendar)
{
    struct calendar *copy = calendar_create(calendar->present);
    copy->now = calendar->now;
    copy->era = calendar->era + 1;
    for (size_t i = 0; i < calendar->cluster->nodes.count; i++)
        copy->nodes[i] = timeline_copy(&calendar->nodes[i]);
    vec_each(booking, &calendar->bookings)
        vec_push(&copy->bookings, *booking);
    return copy;
}

void calendar_free(struct calendar *calendar)
{
    if (!calendar)
        return;
    for (size_t i = 0; i < calendar->view->usable.size; i++)
        timeline_free(&calendar->nodes[i]);
    free(calendar->nodes);
    free(calendar->cpu_times);
    bitmap_free(&calendar->changed);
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
                         const struct part *part, uint64_t count)
{
    uint64_t *load = no_load(calendar);
    struct tenancy tenancy = {0};
    tenancy_add(&tenancy, request->place.sharing, part->suspended ? 0 : (int64_t)count);
    load[LOAD_CHUNKS] = (uint64_t)tenancy.chunks;
    load[LOAD_EXCLUSIVE] = (uint64_t)tenancy.excl;
    load[LOAD_HOST_EXCLUSIVE] = (uint64_t)tenancy.exclhost;
    vec_each(claim, &part->claims)
        load[LOAD_SLOTS + claim->slot] = (uint64_t)claim->amount * count;
    return load;
}

/* What is on one node of a host can keep a job off the others. */
void calendar_touch(struct calendar *calendar, size_t node)
{
    const struct cluster *cluster = calendar->cluster;
    bitmap_put(&calendar->changed, node, true);
    if (bitmap_has(&cluster->all, node))
        vec_each(sibling, &cluster->hosts->items[cluster->nodes.items[node]->host])
            change_list_note(&calendar->gained, *sibling);
    calendar->era++;
}

void calendar_count_run(struct calendar *calendar, const struct request *request,
                        const struct stretch *chunks, int sign, int64_t end,
                        const struct bitmap *reserved)
{
    uint64_t *load = load_of(calendar, request, chunks->part, chunks->count);
    if (reserved)
        bitmap_each(slot, reserved)
            load[LOAD_SLOTS + slot] = 0;
    timeline_count_run(&calendar->nodes[chunks->node], end, load, sign);
    bitmap_put(&calendar->changed, chunks->node, true);
    if (sign < 0)
        calendar_touch(calendar, chunks->node);
}

static void add_line(struct booking *booking, struct timeline *line, const uint64_t *load,
                     bool reads_load)
{
    vec_push(&booking->lines, (struct booking_line){line, booking->loads.count, reads_load});
    for (size_t i = 0; i < line->width; i++)
        vec_push(&booking->loads, load[i]);
}

static int64_t cpus_on(const struct calendar *calendar, size_t node)
{
    return cluster_row(calendar->cluster, calendar->cluster->available, node)[calendar->cpu_slot];
}

static void add_node(struct booking *booking, struct calendar *calendar, size_t node,
                     const uint64_t *load, bool reads_load)
{
    add_line(booking, &calendar->nodes[node], load, reads_load);
    if (!booking->filled.size) {
        booking->filled = bitmap_empty(calendar->cluster->nodes.count);
        booking->filled_at = calendar->cluster->stamp;
    }
    if (load[LOAD_EXCLUSIVE] || load[LOAD_HOST_EXCLUSIVE] ||
        load[LOAD_SLOTS + calendar->cpu_slot] >= (uint64_t)cpus_on(calendar, node))
        bitmap_put(&booking->filled, node, true);
}

void booking_add_chunks(struct booking *booking, struct calendar *calendar,
                        const struct request *request, const node_list *nodes, bool reads_load)
{
    for (struct stretch stretch = {0}; request_next_stretch(request, nodes, &stretch);)
        add_node(booking, calendar, stretch.node,
                 load_of(calendar, request, stretch.part, stretch.count), reads_load);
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

void calendar_lay(struct calendar *calendar, struct booking *booking)
{
    if (booking->laid)
        return;
    booking->laid = true;
    vec_push(&calendar->bookings, booking);
    vec_each(entry, &booking->lines)
        vec_push(
            &entry->line->holds,
            (struct hold){booking->span, &booking->loads.items[entry->load_at], entry->reads_load});
}

void calendar_lift(struct calendar *calendar, struct booking *booking)
{
    if (!booking->laid)
        return;
    booking->laid = false;
    calendar->era++;
    struct booking **slot = calendar->bookings.items;
    while (*slot != booking)
        slot++;
    *slot = calendar->bookings.items[--calendar->bookings.count];
    vec_each(entry, &booking->lines)
        timeline_drop_hold(entry->line, &booking->loads.items[entry->load_at]);
}

void booking_free(struct booking *booking)
{
    vec_free(&booking->lines);
    vec_free(&booking->loads);
    bitmap_free(&booking->filled);
    *booking = (struct booking){0};
}

static int64_t cpus_of(const struct calendar *calendar, const struct part *part)
{
    vec_each(claim, &part->claims)
        if (claim->slot == calendar->cpu_slot)
            return claim->amount;
    return 0;
}

static void renew_cpu_times(struct calendar *calendar, size_t node)
{
    const struct cluster *cluster = calendar->cluster;
    uint64_t *ceiling = memset(calendar->load, UINT8_MAX, width_of(calendar) * sizeof *ceiling);
    for (size_t row = 1; row < CPU_ROWS; row++) {
        int64_t spare = cpus_on(calendar, node) - (1 << (row - 1));
        ceiling[LOAD_SLOTS + calendar->cpu_slot] = (uint64_t)spare;
        calendar->cpu_times[row * cluster->nodes.count + node] =
            spare < 0 ? END_OF_TIME : timeline_falls_to(&calendar->nodes[node], ceiling);
    }
}

const int64_t *calendar_cpu_times(struct calendar *calendar, const struct part *part)
{
    bitmap_each(node, &calendar->changed) {
        renew_cpu_times(calendar, node);
        bitmap_put(&calendar->changed, node, false);
    }
    size_t row = 0;
    while (row + 1 < CPU_ROWS && 1 << row <= cpus_of(calendar, part))
        row++;
    return calendar->cpu_times + row * calendar->cluster->nodes.count;
}

void calendar_drop_filled(const struct calendar *calendar, const struct part *part,
                          struct span span, struct bitmap *nodes)
{
    const struct cluster *cluster = calendar->cluster;
    uint64_t resized_at =
        cluster->changed_at[cluster->consumables.items[calendar->cpu_slot]->index];
    bool needs_cpus = cpus_of(calendar, part) > 0;
    vec_each(booking, &calendar->bookings)
        if (needs_cpus && (*booking)->filled.size && (*booking)->filled_at >= resized_at &&
            spans_overlap((*booking)->span, span))
            bitmap_subtract(nodes, &(*booking)->filled);
}

int64_t calendar_start_before(const struct calendar *calendar, int64_t time)
{
    int64_t last = 0;
    vec_each(booking, &calendar->bookings)
        if ((*booking)->span.start < time && (*booking)->span.start > last)
            last = (*booking)->span.start;
    return last;
}
