#include "sched/simulate/resuming.h"

#include "common/base/table.h"
#include "sched/sched.h"
#include "sched/state/bookings.h"
#include "sched/state/preemption.h"
#include "sched/state/run_limits.h"

static struct run *run_of(const struct mirror *mirror, const struct suspension *suspension)
{
    struct job_key key = {suspension->job, -1};
    return table_find_key(mirror->runs, key);
}

/* The run is not booked. */
static bool has_room(struct mirror *mirror, const struct run *run)
{
    const struct request *request = shape_request(mirror, run->shape);
    node_list nodes = cluster_look_up(&mirror->cluster, run->nodes, run->chunk_count);
    struct start_limits limits = run_limits_of(mirror, run->shape);
    struct limit_claim claim = run_limits_claim(&run->identity, &run->shape->resources);
    struct limit_breach breach;
    bool fits = occupancy_fits(mirror->occupancy, request, &nodes) &&
                start_limits_admit(&limits, LIMIT_RUN, &claim, NULL, &breach) &&
                start_limits_admit(&limits, LIMIT_POOL, &claim, NULL, &breach);
    vec_each(node, &nodes)
        fits &= occupancy_admits(mirror->occupancy, request, *node);
    vec_free(&nodes);
    return fits;
}

/* One that has to wait keeps its place against those behind it. The books end as they began. */
void find_resuming(struct core *core, const suspension_list *suspended)
{
    struct mirror *mirror = (struct mirror *)sched_mirror(core->sched);
    vec_each(suspension, suspended) {
        const struct run *run = run_of(mirror, suspension);
        bookings_try_run(mirror, run, -1);
        try_run_suspended(mirror, run, run->released, 1);
    }
    vec_each(suspension, suspended) {
        const struct run *run = run_of(mirror, suspension);
        try_run_suspended(mirror, run, run->released, -1);
        suspension->resumes = has_room(mirror, run);
        bookings_try_run(mirror, run, 1);
    }
}
