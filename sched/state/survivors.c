#include "sched/state/survivors.h"

#include "common/base/intern.h"
#include "sched/cluster/placer.h"
#include "sched/state/bookings.h"
#include "sched/time/window.h"

enum {
    WORK_FOR_A_NODE = 2
};

struct survivors *survivors_create(const struct mirror *mirror, int64_t rank, const char *targets)
{
    struct survivors *survivors = NEW(struct survivors);
    struct error err;
    *survivors = (struct survivors){rank, intern(targets),
                                    .occupancy = occupancy_create(mirror->occupancy->cluster)};
    survivors->occupancy->sort = mirror->occupancy->sort;
    survivors->calendar = calendar_create(survivors->occupancy);
    preempt_targets_parse(targets, &mirror->cluster.resources, &survivors->targets, &err);
    return survivors;
}

void survivors_free(struct survivors *survivors)
{
    intern_release(survivors->targets_text);
    preempt_targets_free(&survivors->targets);
    calendar_free(survivors->calendar);
    occupancy_free(survivors->occupancy);
    free(survivors);
}

void survivors_follow(struct survivors *survivors, const struct mirror *mirror)
{
    const struct occupancy *present = mirror->occupancy;
    survivors->used_at = survivors->calendar->now = mirror->now;
    if (survivors->capacity_stamp == mirror->capacity_stamp)
        return;
    change_each(change, &present->changes, survivors->changes_seen) {
        size_t node = change_node(&present->changes, change);
        occupancy_set_usable(survivors->occupancy, node, bitmap_has(&present->usable, node));
        occupancy_touch(survivors->occupancy, node);
    }
    survivors->changes_seen = present->changes.stamp;
    survivors->capacity_stamp = mirror->capacity_stamp;
}

static enum preempt_method method_for(const struct survivors *survivors,
                                      const struct preemption *preemption,
                                      const struct counted_run *counted)
{
    if (counted->rank >= survivors->rank)
        return PREEMPT_NONE;
    struct stop_methods ever = {.strongest = strongest_method_ever(preemption, counted->run)};
    const preempt_targets *targets = survivors->targets_text ? &survivors->targets : NULL;
    return methods_within_targets(targets, counted->run, ever).strongest;
}

/* On the calendar, the reservation's booking stands for the runs within it. */
void survivors_count(struct survivors *survivors, struct mirror *mirror,
                     const struct counted_run *counted, int sign)
{
    const struct run *run = counted->run;
    enum preempt_method method = method_for(survivors, mirror->preemption, counted);
    if (method > PREEMPT_SUSPEND)
        return;
    const struct request *request = shape_request(mirror, run->shape);
    bool suspended = run->suspended || method;
    for (struct stretch at = {0}; request_next_stretch(request, &counted->nodes, &at);) {
        struct part part = suspended ? part_when_suspended(&mirror->cluster, at.part,
                                                           run_releases(mirror->preemption, run))
                                     : *at.part;
        occupancy_book(survivors->occupancy, request, &part, at.node, sign * (int64_t)at.count);
        if (!counted->is_reserved)
            calendar_count_run(survivors->calendar, request,
                               &(struct stretch){&part, at.node, at.count, at.next}, sign,
                               counted->end, NULL);
        if (suspended)
            vec_free(&part.claims);
    }
}

size_t survivors_room(struct survivors *survivors, const struct calendar *calendar,
                      const struct request *request, const struct part *part, size_t node,
                      struct span span)
{
    struct timeline *line = &survivors->calendar->nodes[node];
    struct fit_cache fit = {.request = request};
    survivors->work += WORK_FOR_A_NODE;
    if (calendar) {
        line->planned = timeline_planned(&calendar->nodes[node]);
        line->reserved_from = calendar->nodes[node].reserved_from;
    }
    size_t room = window_room(&(struct window){survivors->calendar, &fit, span}, part, node);
    line->planned = (struct steps){0};
    line->reserved_from = (time_list){0};
    return room;
}

struct bitmap *survivors_candidates(const struct survivors *survivors, const struct fit_cache *fit)
{
    struct bitmap *sets = fit_cache_reach(fit), *set = sets;
    vec_each(part, &fit->request->parts) {
        bitmap_intersect(set, &survivors->occupancy->admitting[fit->request->place.word]);
        occupancy_narrow(survivors->occupancy, part, set++);
    }
    return sets;
}

struct placing {
    struct survivors *survivors;
    const struct calendar *calendar;
    const struct request *request;
    struct span span;
};

/* It leaves the node's peak in the view that the placer is shown. */
static bool has_room(const void *context, const struct part *part, size_t node)
{
    const struct placing *placing = context;
    return survivors_room(placing->survivors, placing->calendar, placing->request, part, node,
                          placing->span) > 0;
}

bool survivors_place(struct survivors *survivors, const struct calendar *calendar,
                     const struct fit_cache *fit, struct span span, node_list *nodes)
{
    const struct request *request = fit->request;
    struct bitmap *sets = survivors_candidates(survivors, fit);
    for (size_t i = 0; calendar && i < request->parts.count; i++)
        calendar_drop_filled(calendar, &request->parts.items[i], span, &sets[i]);
    bool fits = place_chunks(request, survivors->calendar->view, sets, has_room,
                             &(struct placing){survivors, calendar, request, span}, nodes);
    bitmaps_free(sets, request->parts.count);
    return fits;
}
