#include "sched/cluster/occupancy.h"

#include "sched/cluster/node_sort.h"
#include "sched/cluster/thresholds.h"

struct occupancy *occupancy_create(struct cluster *cluster)
{
    size_t count = cluster->nodes.count;
    struct occupancy *occupancy = NEW(struct occupancy);
    *occupancy = (struct occupancy){
        .cluster = cluster,
        .usable = bitmap_copy(&cluster->all),
        .assigned = xcalloc(count * cluster->consumables.count, sizeof *occupancy->assigned),
        .nodes = xcalloc(count, sizeof *occupancy->nodes),
        .hosts = xcalloc(count, sizeof *occupancy->hosts),
        .changes = change_list_create(count),
    };
    for (size_t i = 0; i < COUNT_OF(occupancy->admitting); i++)
        occupancy->admitting[i] = bitmap_copy(&cluster->all);
    occupancy->thresholds = thresholds_create(cluster, occupancy->assigned);
    occupancy->sort = occupancy->own_sort = node_sort_create(cluster, occupancy->assigned);
    return occupancy;
}

void occupancy_free(struct occupancy *occupancy)
{
    if (!occupancy)
        return;
    bitmap_free(&occupancy->usable);
    free(occupancy->assigned);
    free(occupancy->nodes);
    free(occupancy->hosts);
    for (size_t i = 0; i < COUNT_OF(occupancy->admitting); i++)
        bitmap_free(&occupancy->admitting[i]);
    free(occupancy->changes.nodes);
    thresholds_free(occupancy->thresholds);
    node_sort_free(occupancy->own_sort);
    free(occupancy);
}

static size_t host_of(const struct occupancy *occupancy, size_t node)
{
    return occupancy->cluster->nodes.items[node]->host;
}

void occupancy_touch(struct occupancy *occupancy, size_t node)
{
    const struct tenancy *host = &occupancy->hosts[host_of(occupancy, node)];
    for (enum sharing_word word = 0; word < SHARING_WORDS; word++)
        bitmap_put(&occupancy->admitting[word], node,
                   bitmap_has(&occupancy->usable, node) &&
                       tenancy_admits(&occupancy->nodes[node], host,
                                      sharing_at(occupancy->cluster, word, node)));
    change_list_note(&occupancy->changes, node);
    thresholds_touch(occupancy->thresholds, node);
    node_sort_touch(occupancy->own_sort, node);
}

void occupancy_set_usable(struct occupancy *occupancy, size_t node, bool usable)
{
    if (bitmap_has(&occupancy->usable, node) == usable)
        return;
    bitmap_put(&occupancy->usable, node, usable);
    occupancy_touch(occupancy, node);
}

static void assign(struct occupancy *occupancy, const struct part *part, size_t node, int64_t count)
{
    part_add_claims(part, count, cluster_row(occupancy->cluster, occupancy->assigned, node));
}

void occupancy_book(struct occupancy *occupancy, const struct request *request,
                    const struct part *part, size_t node, int64_t count)
{
    struct tenancy *host = &occupancy->hosts[host_of(occupancy, node)], before = *host;
    assign(occupancy, part, node, count);
    if (!part->suspended) {
        enum sharing sharing = sharing_at(occupancy->cluster, request->place.word, node);
        tenancy_add(&occupancy->nodes[node], sharing, count);
        tenancy_add(host, sharing, count);
    }
    occupancy_touch(occupancy, node);
    if (!before.chunks != !host->chunks || !before.exclhost != !host->exclhost)
        vec_each(sibling, &occupancy->cluster->hosts->items[host_of(occupancy, node)])
            occupancy_touch(occupancy, *sibling);
}

void occupancy_try(struct occupancy *occupancy, const struct part *part, size_t node, int64_t count)
{
    assign(occupancy, part, node, count);
    occupancy->nodes[node].trial += count;
    occupancy->hosts[host_of(occupancy, node)].trial += count;
}

void occupancy_narrow(const struct occupancy *occupancy, const struct part *part,
                      struct bitmap *nodes)
{
    vec_each(claim, &part->claims)
        thresholds_narrow(occupancy->thresholds, claim->slot, claim->amount, nodes);
}

bool occupancy_passes_filters(const struct occupancy *occupancy, const struct part *part,
                              size_t node)
{
    vec_each(filter, &part->filters)
        if (filter_reads_occupancy(*filter) &&
            !filter_accepts(*filter, occupancy->cluster->nodes.items[node],
                            cluster_row(occupancy->cluster, occupancy->assigned, node)))
            return false;
    return true;
}

size_t occupancy_room(const struct occupancy *occupancy, const struct request *request,
                      const struct part *part, size_t node)
{
    int64_t room =
        tenancy_room(&occupancy->nodes[node], &occupancy->hosts[host_of(occupancy, node)],
                     request->place.arrangement);
    vec_each(claim, &part->claims) {
        int64_t left = occupancy_left(occupancy, node, claim->slot);
        if (left < claim->amount)
            return 0;
        if (left / claim->amount < room)
            room = left / claim->amount;
    }
    return (size_t)room;
}

size_t part_room(const struct occupancy *occupancy, const struct request *request,
                 const struct part *part, size_t node)
{
    if (!occupancy_admits(occupancy, request, node) || !part_is_eligible(request, part, node))
        return 0;
    size_t room = occupancy_room(occupancy, request, part, node);
    return room && occupancy_passes_filters(occupancy, part, node) ? room : 0;
}

bool occupancy_fits(struct occupancy *occupancy, const struct request *request,
                    const node_list *nodes)
{
    bool fit = true;
    for (struct stretch stretch = {0}; request_next_stretch(request, nodes, &stretch);) {
        fit &= occupancy_room(occupancy, request, stretch.part, stretch.node) >= stretch.count;
        occupancy_try(occupancy, stretch.part, stretch.node, (int64_t)stretch.count);
    }
    for (struct stretch stretch = {0}; request_next_stretch(request, nodes, &stretch);)
        occupancy_try(occupancy, stretch.part, stretch.node, -(int64_t)stretch.count);
    return fit;
}
