#include "sched/cluster/no_fit.h"

#include <sys/param.h>

#include "sched/cluster/node_sort.h"
#include "sched/cluster/placer.h"

#define INSUFFICIENT "Insufficient amount of resource: "
#define TOO_FEW_FREE "Not enough free nodes available"
#define TOO_FEW_IN_ALL "Not enough total nodes available"

/* Each explain_* function adds a cause to `text` and returns true, or finds none. */
struct inquiry {
    const struct request *request;
    const struct occupancy *occupancy;
    struct bitmap *sets; /* the nodes that each part is judged on */
    struct buf text;
};

struct shortage {
    int64_t requested, left, total;
};

static struct bitmap *nodes_of(const struct inquiry *inquiry, const struct part *part)
{
    return &inquiry->sets[part - inquiry->request->parts.items];
}

static bool say(struct inquiry *inquiry, const char *cause)
{
    buf_add_text(&inquiry->text, cause);
    return true;
}

static bool say_shortage(struct inquiry *inquiry, const struct resource *resource,
                         struct shortage shortage)
{
    AUTO_FREE char *requested = value_format(resource->type, shortage.requested);
    AUTO_FREE char *left = value_format(resource->type, shortage.left);
    AUTO_FREE char *total = value_format(resource->type, shortage.total);
    buf_printf(&inquiry->text, INSUFFICIENT "%s (R: %s A: %s T: %s)", resource->name, requested,
               left, total);
    vec_each(part, &inquiry->request->parts)
        if (part->filters.count)
            return say(inquiry, " on the nodes that satisfy nfilter");
    return true;
}

/* `nodes` is not empty, and none of them meets the condition. */
static bool say_unmet(struct inquiry *inquiry, const struct chunk_need *need,
                      const struct bitmap *nodes)
{
    const struct cluster *cluster = inquiry->occupancy->cluster;
    const struct resource *resource = need->resource;
    const char *example = NULL;
    int64_t most = 0;
    for (size_t at = 0, node = 0; node_sort_seek(inquiry->occupancy->sort, nodes, &at, &node);
         at++) {
        const struct expr_value *value = &cluster->nodes.items[node]->values[resource->index];
        most = MAX(most, value->amount);
        example = example ? example : value->text;
    }
    if (value_type_is_numeric(resource->type))
        return say_shortage(inquiry, resource, (struct shortage){need->amount, most, most});
    if (!example)
        example = resource->type == TYPE_BOOLEAN ? "False" : "\"\"";
    buf_printf(&inquiry->text, INSUFFICIENT "%s (%.200s != %.200s)", resource->name, need->value,
               example);
    return true;
}

static bool say_unsatisfied(struct inquiry *inquiry, struct filter *filter)
{
    say(inquiry, bitmap_is_empty(filter_reach(filter))
                     ? "No node satisfies nfilter"
                     : "No node satisfies nfilter together with the queue and the rest of select");
    if (filter_last_error(filter))
        buf_printf(&inquiry->text, " (%s)", filter_last_error(filter));
    return true;
}

/* Applies a part's tests one by one, and names the one that leaves no node. */
static bool explain_no_node(struct inquiry *inquiry, const struct part *part)
{
    AUTO_BITMAP struct bitmap set = request_allowed(inquiry->request);
    if (bitmap_is_empty(&set))
        return say(inquiry, TOO_FEW_IN_ALL);
    vec_each(condition, &part->conditions) {
        AUTO_BITMAP struct bitmap before = bitmap_copy(&set);
        bitmap_intersect(&set, condition_nodes(*condition));
        if (bitmap_is_empty(&set))
            return say_unmet(inquiry, &(*condition)->need, &before);
    }
    vec_each(filter, &part->filters) {
        bitmap_intersect(&set, filter_reach(*filter));
        if (bitmap_is_empty(&set))
            return say_unsatisfied(inquiry, *filter);
    }
    return false;
}

/* All the chunks that claim a consumable, against all the nodes that they could use. */
static bool explain_total(struct inquiry *inquiry, size_t slot)
{
    const struct cluster *cluster = inquiry->occupancy->cluster;
    AUTO_BITMAP struct bitmap nodes = bitmap_empty(cluster->nodes.count);
    struct shortage sum = {0};
    vec_each(part, &inquiry->request->parts) {
        vec_each(claim, &part->claims) {
            if (claim->slot == slot) {
                amount_add_capped(&sum.requested, claim->amount, part->count);
                bitmap_unite(&nodes, nodes_of(inquiry, part));
            }
        }
    }
    bitmap_each(node, &nodes) {
        amount_add_capped(&sum.left, occupancy_left(inquiry->occupancy, node, slot), 1);
        amount_add_capped(&sum.total, cluster_row(cluster, cluster->available, node)[slot], 1);
        if (sum.left >= sum.requested)
            return false;
    }
    return sum.requested > sum.left && say_shortage(inquiry, cluster->consumables.items[slot], sum);
}

/* One chunk against the best node. */
static bool explain_claim(struct inquiry *inquiry, const struct claim *claim,
                          const struct bitmap *nodes)
{
    const struct cluster *cluster = inquiry->occupancy->cluster;
    AUTO_BITMAP struct bitmap likely = bitmap_copy(nodes);
    struct claim only = *claim;
    occupancy_narrow(inquiry->occupancy, &(struct part){.claims = {&only, 1, 1}}, &likely);
    bitmap_each(node, &likely)
        if (occupancy_left(inquiry->occupancy, node, claim->slot) >= claim->amount)
            return false;
    struct shortage best = {.requested = claim->amount};
    bitmap_each(node, nodes) {
        best.left = MAX(best.left, occupancy_left(inquiry->occupancy, node, claim->slot));
        best.total = MAX(best.total, cluster_row(cluster, cluster->available, node)[claim->slot]);
    }
    return say_shortage(inquiry, cluster->consumables.items[claim->slot], best);
}

static bool explain_consumables(struct inquiry *inquiry)
{
    vec_each(part, &inquiry->request->parts)
        vec_each(claim, &part->claims)
            if (explain_claim(inquiry, claim, nodes_of(inquiry, part)))
                return true;
    for (size_t slot = 0; slot < inquiry->occupancy->cluster->consumables.count; slot++)
        if (explain_total(inquiry, slot))
            return true;
    return false;
}

/* For a part of which not one chunk has a place, although some node has the consumables. */
static bool explain_closed(struct inquiry *inquiry, const struct part *part,
                           const struct bitmap *nodes)
{
    bitmap_each(node, nodes)
        if (occupancy_room(inquiry->occupancy, inquiry->request, part, node) &&
            occupancy_admits(inquiry->occupancy, inquiry->request, node))
            return say(inquiry, "No free node satisfies nfilter at present");
    return say(inquiry, "No available resources on nodes");
}

static bool explain_never(struct inquiry *inquiry)
{
    const struct request *request = inquiry->request;
    vec_each(part, &request->parts)
        if (explain_no_node(inquiry, part))
            return true;
    if (explain_consumables(inquiry))
        return true;
    const struct placement_sets *sets = request_binding_sets(request);
    if (sets && sets->grouping->never_spans)
        return say(inquiry, "can't fit in the largest placement set, and can't span psets");
    say(inquiry, TOO_FEW_IN_ALL);
    if (*request->place.group)
        buf_printf(&inquiry->text, " with the same %s", request->place.group);
    return request->place.arrangement != PLACE_PACK || request->chunk_count == 1 ||
           say(inquiry, " on one host");
}

static bool has_room(const struct inquiry *inquiry, const struct part *part)
{
    AUTO_BITMAP struct bitmap nodes = request_eligible(inquiry->request, part);
    occupancy_narrow(inquiry->occupancy, part, &nodes);
    bitmap_each(node, &nodes)
        if (part_room(inquiry->occupancy, inquiry->request, part, node))
            return true;
    return false;
}

static bool explain_not_now(struct inquiry *inquiry)
{
    vec_each(part, &inquiry->request->parts) {
        bitmap_intersect(nodes_of(inquiry, part), &inquiry->occupancy->usable);
        if (bitmap_is_empty(nodes_of(inquiry, part)))
            return say(inquiry, TOO_FEW_FREE);
    }
    if (explain_consumables(inquiry))
        return true;
    vec_each(part, &inquiry->request->parts)
        if (!has_room(inquiry, part))
            return explain_closed(inquiry, part, nodes_of(inquiry, part));
    return false;
}

/* Names the smallest that could hold it. */
static bool explain_set(struct inquiry *inquiry, const struct fit_cache *fit,
                        struct occupancy *idle)
{
    const struct request *request = fit->request;
    struct placement_sets *sets = request_binding_sets(request);
    if (!sets)
        return false;
    struct bitmap *reach = fit_cache_reach(fit);
    node_list nodes = {0};
    bool fits = place_chunks(request, idle, reach, NULL, NULL, &nodes);
    const struct placement_set *set = fits ? placement_set_with(sets, &nodes) : NULL;
    if (set)
        buf_printf(&inquiry->text, "Placement set %s=%.200s has too few free resources",
                   set->key->name, *set->value ? set->value : "\"\"");
    vec_free(&nodes);
    bitmaps_free(reach, request->parts.count);
    return set != NULL;
}

char *no_fit_cause(struct fit_cache *fit, struct occupancy *idle)
{
    const struct request *request = fit->request;
    if (request->fault)
        return xstrdup(request->fault);
    bool never = fit_cache_feasibility(fit, idle) == INFEASIBLE;
    struct inquiry inquiry = {
        .request = request,
        .occupancy = never ? idle : fit->occupancy,
        .sets = fit_cache_reach(fit),
    };
    if (never)
        explain_never(&inquiry);
    else if (!explain_not_now(&inquiry) && !explain_set(&inquiry, fit, idle))
        say(&inquiry, TOO_FEW_FREE);
    bitmaps_free(inquiry.sets, request->parts.count);
    return buf_take(&inquiry.text);
}

char *no_fit_comment(struct fit_cache *fit, struct occupancy *idle)
{
    AUTO_FREE char *cause = no_fit_cause(fit, idle);
    bool never = fit_cache_feasibility(fit, idle) == INFEASIBLE;
    return xasprintf("%s%s", never ? NEVER_RUNS : NOT_RUNNING, cause);
}
