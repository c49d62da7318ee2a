#include "sched/usage.h"

#include <utlist.h>

struct usage *usage_create(struct cluster *cluster)
{
    size_t count = cluster->nodes.count;
    struct usage *usage = NEW(struct usage);
    *usage = (struct usage){
        .cluster = cluster,
        .usable = bitmap_copy(&cluster->all),
        .assigned = xcalloc(count * cluster->consumables.count, sizeof *usage->assigned),
        .nodes = xcalloc(count, sizeof *usage->nodes),
        .hosts = xcalloc(cluster->hosts->count, sizeof *usage->hosts),
        .changes = xcalloc(count, sizeof *usage->changes),
    };
    return usage;
}

void usage_free(struct usage *usage)
{
    if (!usage)
        return;
    bitmap_free(&usage->usable);
    free(usage->assigned);
    free(usage->nodes);
    free(usage->hosts);
    free(usage->changes);
    free(usage);
}

static void note_change(struct usage *usage, size_t node)
{
    struct change *change = &usage->changes[node];
    if (change->stamp)
        DL_DELETE(usage->latest, change);
    DL_PREPEND(usage->latest, change);
    change->stamp = ++usage->stamp;
}

void usage_set_usable(struct usage *usage, size_t node, bool usable)
{
    if (bitmap_has(&usage->usable, node) == usable)
        return;
    bitmap_put(&usage->usable, node, usable);
    note_change(usage, node);
}

static size_t host_of(const struct usage *usage, size_t node)
{
    return usage->cluster->nodes.items[node]->host;
}

static void assign(struct usage *usage, const struct part *part, size_t node, int64_t count)
{
    part_add_claims(part, count, cluster_row(usage->cluster, usage->assigned, node));
}

void usage_book(struct usage *usage, const struct request *request, const struct part *part,
                size_t node, int64_t count)
{
    struct tenancy *host = &usage->hosts[host_of(usage, node)], before = *host;
    assign(usage, part, node, count);
    note_change(usage, node);
    if (part->suspended)
        return;
    usage->nodes[node].chunks += count;
    host->chunks += count;
    if (request->place.sharing == SHARING_EXCL)
        usage->nodes[node].exclusive += count;
    if (request->place.sharing == SHARING_EXCLHOST)
        host->exclusive += count;
    if (!before.chunks != !host->chunks || !before.exclusive != !host->exclusive)
        vec_each(fellow, &usage->cluster->hosts->items[host_of(usage, node)])
            note_change(usage, *fellow);
}

void usage_try(struct usage *usage, const struct part *part, size_t node, int64_t count)
{
    assign(usage, part, node, count);
    usage->nodes[node].trial += count;
    usage->hosts[host_of(usage, node)].trial += count;
}

bool usage_admits(const struct usage *usage, const struct request *request, size_t node)
{
    const struct tenancy *own = &usage->nodes[node], *host = &usage->hosts[host_of(usage, node)];
    if (!bitmap_has(&usage->usable, node) || own->exclusive || host->exclusive)
        return false;
    return request->place.sharing == SHARING_SHARED ||
           (request->place.sharing == SHARING_EXCL ? own : host)->chunks == 0;
}

bool usage_passes_filters(const struct usage *usage, const struct part *part, size_t node)
{
    vec_each(filter, &part->filters)
        if (filter_reads_usage(*filter) &&
            !filter_accepts(*filter, usage->cluster->nodes.items[node],
                            cluster_row(usage->cluster, usage->assigned, node)))
            return false;
    return true;
}

size_t usage_room(const struct usage *usage, const struct request *request, const struct part *part,
                  size_t node)
{
    int64_t room = SELECT_MAX_CHUNKS;
    if (request->place.arrangement == PLACE_SCATTER)
        room = usage->hosts[host_of(usage, node)].trial == 0;
    else if (request->place.arrangement == PLACE_VSCATTER)
        room = usage->nodes[node].trial == 0;
    vec_each(claim, &part->claims) {
        int64_t left = usage_left(usage, node, claim->slot);
        if (left < claim->amount)
            return 0;
        if (left / claim->amount < room)
            room = left / claim->amount;
    }
    return (size_t)room;
}
