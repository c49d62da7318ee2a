#include "sched/calendar.h"

static size_t width_of(const struct calendar *calendar)
{
    return LOAD_SLOTS + calendar->cluster->consumables.count;
}

struct calendar *calendar_create(const struct usage *present)
{
    struct calendar *calendar = NEW(struct calendar);
    calendar->cluster = present->cluster;
    calendar->present = present;
    calendar->view = usage_create(present->cluster);
    calendar->view->ranking = present->ranking;
    calendar->nodes = xcalloc(calendar->cluster->nodes.count, sizeof *calendar->nodes);
    size_t width = width_of(calendar);
    for (size_t i = 0; i < calendar->cluster->nodes.count; i++)
        calendar->nodes[i].width = width;
    calendar->load = xcalloc(3 * width, sizeof *calendar->load);
    calendar->other_load = calendar->load + width;
    calendar->spare_load = calendar->load + 2 * width;
    return calendar;
}

void calendar_free(struct calendar *calendar)
{
    if (!calendar)
        return;
    for (size_t i = 0; i < calendar->view->usable.size; i++)
        timeline_free(&calendar->nodes[i]);
    free(calendar->nodes);
    free(calendar->load);
    usage_free(calendar->view);
    vec_free(&calendar->bookings);
    free(calendar);
}

/* It lies in the calendar's scratch. */
static uint64_t *no_load(struct calendar *calendar)
{
    return memset(calendar->load, 0, width_of(calendar) * sizeof *calendar->load);
}

static const uint64_t *load_of(struct calendar *calendar, const struct request *request,
                               const struct part *part, uint64_t count)
{
    uint64_t *load = no_load(calendar);
    load[LOAD_CHUNKS] = count;
    load[LOAD_EXCLUSIVE] = request->place.sharing == SHARING_EXCL ? count : 0;
    load[LOAD_HOST_EXCLUSIVE] = request->place.sharing == SHARING_EXCLHOST ? count : 0;
    vec_each(claim, &part->claims)
        load[LOAD_SLOTS + claim->slot] = (uint64_t)claim->amount * count;
    return load;
}

void calendar_count_run(struct calendar *calendar, const struct request *request,
                        const struct part *part, size_t node, int64_t count, int64_t end)
{
    timeline_count_run(&calendar->nodes[node], end,
                       load_of(calendar, request, part, (uint64_t)llabs(count)),
                       count < 0 ? -1 : 1);
}

static void add_line(struct booking *booking, struct timeline *line, const uint64_t *load,
                     bool choosy)
{
    vec_push(&booking->lines, (struct booking_line){line, booking->loads.count, choosy});
    for (size_t i = 0; i < line->width; i++)
        vec_push(&booking->loads, load[i]);
}

void booking_add_chunks(struct booking *booking, struct calendar *calendar,
                        const struct request *request, const node_list *nodes, bool choosy)
{
    for (struct stretch stretch = {0}; request_next_stretch(request, nodes, &stretch);)
        add_line(booking, &calendar->nodes[stretch.node],
                 load_of(calendar, request, stretch.part, stretch.count), choosy);
}

void booking_add_whole_node(struct booking *booking, struct calendar *calendar, size_t node)
{
    uint64_t *load = no_load(calendar);
    load[LOAD_CHUNKS] = load[LOAD_EXCLUSIVE] = 1;
    add_line(booking, &calendar->nodes[node], load, false);
}

void booking_add_draws(struct booking *booking, const draw_list *draws)
{
    vec_each(draw, draws)
        add_line(booking, &draw->stock->line, &draw->amount, false);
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
            (struct hold){booking->span, &booking->loads.items[entry->load_at], entry->choosy});
}

void calendar_lift(struct calendar *calendar, struct booking *booking)
{
    if (!booking->laid)
        return;
    booking->laid = false;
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
    *booking = (struct booking){0};
}

int64_t calendar_start_before(const struct calendar *calendar, int64_t time)
{
    int64_t last = 0;
    vec_each(booking, &calendar->bookings)
        if ((*booking)->span.start < time && (*booking)->span.start > last)
            last = (*booking)->span.start;
    return last;
}
