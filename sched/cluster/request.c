#include "sched/cluster/request.h"

#include <sys/param.h>

static void note_fault(struct request *request, const struct error *err)
{
    if (!request->fault)
        request->fault = xmemdup(err->text, strcspn(err->text, "\n"));
}

static void add_need(struct filters *filters, struct part *part, const struct chunk_need *need)
{
    enum need_role role = need_role(need, part->first == 0);
    if (role == NEED_CONDITION)
        vec_push(&part->conditions, condition_acquire(filters, need));
    else if (role == NEED_CLAIM)
        vec_push(&part->claims,
                 (struct claim){cluster_slot(filters->cluster, need->resource), need->amount});
}

static void add_part(struct request *request, const struct chunk *chunk, size_t count,
                     const char *job_filter)
{
    struct part part = {.first = request->chunk_count, .count = count};
    vec_each(need, &chunk->needs)
        add_need(request->filters, &part, need);
    if (job_filter)
        vec_push(&part.filters, filter_acquire(request->filters, job_filter));
    if (chunk->filter)
        vec_push(&part.filters, filter_acquire(request->filters, chunk->filter));
    vec_push(&request->parts, part);
    request->chunk_count += count;
}

/* The very first chunk is a part of its own if it claims more than its fellows. */
static void add_parts(struct request *request, const struct chunk *chunk, const char *job_filter)
{
    size_t count = (size_t)chunk->count;
    vec_each(need, &chunk->needs) {
        if (request->chunk_count == 0 && need_role(need, true) != need_role(need, false)) {
            add_part(request, chunk, 1, job_filter);
            count--;
        }
    }
    if (count)
        add_part(request, chunk, count, job_filter);
}

static bool read_place(struct request *request, const char *text, struct error *err)
{
    if (text && !place_parse(text, &request->place, err))
        return false;
    if (!*request->place.group)
        return true;
    const struct cluster *cluster = request->filters->cluster;
    request->sets = placement_sets_open(cluster->grouping, request->place.group);
    return request->sets || fail_with(err, E_UNKNOWN_RESOURCE, ": %s", request->place.group);
}

/* A job that has asked for one group never spans. */
static void take_site_keys(struct request *request, const struct request_text *text)
{
    struct grouping *grouping = request->filters->cluster->grouping;
    const char *keys = text->keys ? text->keys : grouping->keys;
    if (!grouping->enabled || !keys || *request->place.group || text->in_reservation)
        return;
    request->sets = placement_sets_open(grouping, keys);
    request->may_span = !grouping->never_spans && request_binding_sets(request);
}

struct request *request_create(const struct request_text *text, struct filters *filters)
{
    struct request *request = NEW(struct request);
    AUTO_SELECT select_spec select = {0};
    struct error err;
    request->filters = filters;
    request->queue_nodes = cluster_queue_nodes(filters->cluster, text->queue);
    request->avoided = text_split(text->avoid, ',');
    if (!read_place(request, text->place, &err))
        note_fault(request, &err);
    if (!select_parse(text->select, &select, &err)) {
        note_fault(request, &err);
        return request;
    }
    if (!select_resolve(&select, &filters->cluster->resources, &err))
        note_fault(request, &err);
    vec_each(chunk, &select)
        add_parts(request, chunk, text->filter);
    take_site_keys(request, text);
    return request;
}

void request_free(struct request *request)
{
    if (!request)
        return;
    vec_each(part, &request->parts) {
        vec_each(filter, &part->filters)
            filter_release(request->filters, *filter);
        vec_free(&part->filters);
        vec_each(condition, &part->conditions)
            condition_release(*condition);
        vec_free(&part->conditions);
        vec_free(&part->claims);
    }
    vec_free(&request->parts);
    strings_free(&request->avoided);
    free(request->fault);
    free(request);
}

bool request_prepare(struct request *request)
{
    struct error err;
    vec_each(part, &request->parts)
        vec_each(filter, &part->filters)
            if (!request->fault && !filter_prepare(*filter, &err))
                note_fault(request, &err);
    return !request->fault;
}

struct part part_when_suspended(const struct cluster *cluster, const struct part *part,
                                const char *released)
{
    struct part left = {.suspended = true};
    vec_each(claim, &part->claims)
        if (resource_outlasts_suspension(cluster->consumables.items[claim->slot], released))
            vec_push(&left.claims, *claim);
    return left;
}

bool request_next_stretch(const struct request *request, const node_list *nodes,
                          struct stretch *stretch)
{
    size_t end = nodes->count < request->chunk_count ? nodes->count : request->chunk_count;
    size_t first = stretch->next;
    while (first < end && nodes->items[first] == GONE_NODE)
        first++;
    if (first == end)
        return false;
    const struct part *part = stretch->part ? stretch->part : request->parts.items;
    while (first >= part->first + part->count)
        part++;
    size_t next = first + 1;
    while (next < end && next < part->first + part->count &&
           nodes->items[next] == nodes->items[first])
        next++;
    *stretch = (struct stretch){part, nodes->items[first], next - first, next};
    return true;
}

struct bitmap request_allowed(const struct request *request)
{
    struct bitmap set = bitmap_copy(request->queue_nodes);
    vec_each(name, &request->avoided) {
        const struct node *node = table_find(request->filters->cluster->by_name, *name);
        if (node)
            bitmap_put(&set, node->index, false);
    }
    return set;
}

struct bitmap request_eligible(const struct request *request, const struct part *part)
{
    struct bitmap set = request_allowed(request);
    vec_each(filter, &part->filters)
        if (!filter_reads_occupancy(*filter))
            bitmap_intersect(&set, filter_reach(*filter));
    vec_each(condition, &part->conditions)
        bitmap_intersect(&set, condition_nodes(*condition));
    return set;
}

bool part_is_eligible(const struct request *request, const struct part *part, size_t node)
{
    if (!bitmap_has(request->queue_nodes, node))
        return false;
    vec_each(filter, &part->filters)
        if (!filter_reads_occupancy(*filter) && !bitmap_has(filter_reach(*filter), node))
            return false;
    vec_each(condition, &part->conditions)
        if (!bitmap_has(condition_nodes(*condition), node))
            return false;
    return !request->avoided.count ||
           !strings_contain(&request->avoided, request->filters->cluster->nodes.items[node]->name);
}

/* One that is not made has not followed the changes. */
static uint64_t selection_changed_at(const struct selection *selection,
                                     const struct cluster *cluster)
{
    return selection_is_made(selection, cluster) ? selection->changed_at : cluster->stamp;
}

uint64_t request_changed_at(const struct request *request)
{
    const struct cluster *cluster = request->filters->cluster;
    uint64_t last = cluster->moved_at;
    if (request->sets)
        last = MAX(last, placement_sets_changed_at(request->sets));
    vec_each(part, &request->parts) {
        vec_each(claim, &part->claims)
            last = MAX(last, cluster->changed_at[cluster->consumables.items[claim->slot]->index]);
        vec_each(filter, &part->filters)
            last = MAX(last, selection_changed_at(filter_selection(*filter), cluster));
        vec_each(condition, &part->conditions)
            last = MAX(last, selection_changed_at(&(*condition)->selection, cluster));
    }
    return last;
}
