#include "sched/cluster/occupancy.h"

#include <utlist.h>

struct occupancy *occupancy_create(struct cluster *cluster)
{
    size_t count = cluster->nodes.count;
    struct occupancy *occupancy = NEW(struct occupancy);
    *occupancy = (struct occupancy){
        .cluster = cluster,
        .usable = bitmap_copy(&cluster->all),
        .assigned = xcalloc(count * cluster->consumables.count, sizeof *occupancy->assigned),
        .nodes = xcalloc(count, sizeof *occupancy->nodes),
        .hosts = xcalloc(cluster->hosts->count, sizeof *occupancy->hosts),
        .changes = xcalloc(count, sizeof *occupancy->changes),
    };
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
    free(occupancy->changes);
    free(occupancy);
}

static void note_change(struct occupancy *occupancy, size_t node)
{
    struct change *change = &occupancy->changes[node];
    if (change->stamp)
        DL_DELETE(occupancy->latest, change);
    DL_PREPEND(occupancy->latest, change);
    change->stamp = ++occupancy->stamp;
}

void occupancy_set_usable(struct occupancy *occupancy, size_t node, bool usable)
{
    if (bitmap_has(&occupancy->usable, node) == usable)
        return;
    bitmap_put(&occupancy->usable, node, usable);
    note_change(occupancy, node);
}

static size_t host_of(const struct occupancy *occupancy, size_t node)
{
    return occupancy->cluster->nodes.items[node]->host;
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
    note_change(occupancy, node);
    if (part->suspended)
        return;
    tenancy_add(&occupancy->nodes[node], request->place.sharing, count);
    tenancy_add(host, request->place.sharing, count);
    if (!before.chunks != !host->chunks || !before.exclhost != !host->exclhost)
        vec_each(sibling, &occupancy->cluster->hosts->items[host_of(occupancy, node)])
            note_change(occupancy, *sibling);
}

void occupancy_try(struct occupancy *occupancy, const struct part *part, size_t node, int64_t count)
{
    assign(occupancy, part, node, count);
    occupancy->nodes[node].trial += count;
    occupancy->hosts[host_of(occupancy, node)].trial += count;
}

bool occupancy_admits(const struct occupancy *occupancy, const struct request *request, size_t node)
{
    return bitmap_has(&occupancy->usable, node) &&
           tenancy_admits(&occupancy->nodes[node], &occupancy->hosts[host_of(occupancy, node)],
                          request->place.sharing);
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
