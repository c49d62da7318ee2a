#include "sched/state/paused_runs.h"

#include <sys/param.h>

#include "sched/state/bookings.h"
#include "sched/state/ranked_runs.h"
#include "sched/state/soft_runs.h"

static bool is_overbooked(const struct mirror *mirror, size_t node)
{
    const struct cluster *cluster = &mirror->cluster;
    const struct tenancy *tenancy = &mirror->occupancy->nodes[node];
    for (size_t slot = 0; slot < cluster->consumables.count; slot++)
        if (cluster_row(cluster, mirror->occupancy->assigned, node)[slot] >
            cluster_row(cluster, cluster->available, node)[slot])
            return true;
    return tenancy->excl || tenancy->exclhost;
}

/* It waits only for runs that started after it, so no two put each other off. */
static int64_t expected_resumption(const struct mirror *mirror, const struct ranked_run *ranked)
{
    const struct run *run = ranked->counted.run;
    int64_t time = mirror->now;
    vec_each(node, &ranked->counted.nodes) {
        if (*node == GONE_NODE || !is_overbooked(mirror, *node))
            continue;
        vec_each(other, &mirror->preemption->runs->by_node[*node]) {
            const struct run *later = (*other)->counted.run;
            if (later->started >= run->preempted &&
                (later->started > run->started || !later->resuming))
                time = MAX(time, run_expected_end(later));
        }
    }
    return MIN(time, INDEFINITE);
}

static void prolong(struct mirror *mirror, struct run *run)
{
    int64_t until = expected_resumption(mirror, run->ranked);
    int64_t before = run->paused_until ? run->paused_until : mirror->now;
    run->paused_until = until;
    if (until == before)
        return;
    ranked_runs_count(mirror, run, -1);
    bookings_count_run(mirror, run, -1);
    soft_runs_remove(mirror, run);
    run->paused += until - before;
    run->expected_end += run->expected_end ? until - before : 0;
    soft_runs_add(mirror, run);
    bookings_count_run(mirror, run, 1);
    ranked_runs_count(mirror, run, 1);
    if (until < before)
        top_jobs_doubt_all(&mirror->top_jobs);
}

void paused_runs_prolong(struct mirror *mirror)
{
    struct ranked_runs *all = mirror->preemption ? ranked_runs_of(mirror) : NULL;
    if (!all || all->prolonged_at == mirror->now)
        return;
    run_list runs = {0};
    table_each(group, all->groups)
        for (const struct ranked_run *ranked = group->runs;
             ranked && group->key.state == RUNS_SUSPENDED; ranked = ranked->next)
            if (ranked->counted.run->resuming)
                vec_push(&runs, ranked->counted.run);
    vec_each(run, &runs)
        prolong(mirror, (struct run *)*run);
    vec_free(&runs);
    all->prolonged_at = mirror->now;
}
