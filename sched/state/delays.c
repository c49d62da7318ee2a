#include "sched/state/delays.h"

#include <math.h>

#include "common/pbs/value.h"

static void sum_capacity(struct mirror *mirror)
{
    const struct cluster *cluster = &mirror->cluster;
    mirror->capacity.count = 0;
    for (size_t slot = 0; slot < cluster->consumables.count; slot++) {
        double total = 0;
        for (size_t row = 0; row < cluster->nodes.count; row++)
            total += (double)cluster_row(cluster, cluster->available, row)[slot];
        vec_push(&mirror->capacity, total);
    }
    mirror->capacity_summed_in = mirror->capacity_stamp;
}

/* Of the resource that it takes the largest share of, since that is the first to run out. */
static double share_of_cluster(const struct mirror *mirror, const struct shape *shape)
{
    double share = 0;
    for (size_t slot = 0; slot < mirror->capacity.count; slot++) {
        const struct resource *resource = mirror->cluster.consumables.items[slot];
        const char *asked = props_get(&shape->resources, resource->name);
        if (asked && mirror->capacity.items[slot] > 0)
            share = fmax(share, (double)value_amount(resource->type, asked) /
                                    mirror->capacity.items[slot]);
    }
    return share;
}

/* Those ahead count too: in a steady queue, as many come behind a job as it found ahead. An array
 * delays its own subjobs. */
static double others_waiting(const struct mirror *mirror, const struct candidate *candidate)
{
    size_t jobs = HASH_COUNT(mirror->candidates);
    return (double)(jobs ? jobs - 1 : 0) +
           fmax((double)(candidate->count - candidate->proposed - 1), 0);
}

void delays_reckon(struct mirror *mirror, struct candidate *candidate)
{
    if (candidate->by_delay && mirror->capacity_summed_in != mirror->capacity_stamp)
        sum_capacity(mirror);
    member_each(member, candidate) {
        double each = candidate->by_delay
                          ? share_of_cluster(mirror, member->shape) * (double)member->shape->longest
                          : 0;
        member->delay = (int64_t)fmin(each * others_waiting(mirror, candidate), INDEFINITE);
    }
}
