#include "server/sched/plan_victims.h"

#include "server/jobs/resume.h"
#include "server/jobs/victims.h"
#include "server/limits/vnode_fit.h"
#include "server/model/event.h"
#include "server/model/job_index.h"
#include "server/model/reservation.h"

static void mark_listed(struct server *server, const victim_runs *victims, bool listed)
{
    vec_each(victim, victims)
        run_find(server, victim->key)->listed = listed;
}

static bool can_stop(struct server *server, struct run *run, int64_t method, bool for_start)
{
    if (for_start && run_silent_host(server, run))
        preemption_of(run)->unreachable = true;
    const struct preemption *standing = run_preemption(run);
    return method > PREEMPT_NONE && method < PREEMPT_METHOD_COUNT &&
           run_may_give_way(run, (enum preempt_method)method) &&
           !(for_start && (standing->unreachable || standing->overdue));
}

bool victims_read(struct server *server, wire_list listed, bool for_start, victim_runs *victims)
{
    bool valid = true;
    wire_each(item, listed) {
        struct victim victim = READ(victim, item);
        const struct job *job = job_find(server, victim.key.job);
        struct run *run = job ? job_run(job, victim.key.index) : NULL;
        /* One that has gone has made room already. */
        if (!run || !run_is_active(run) || run->listed)
            continue;
        if (!can_stop(server, run, victim.method, for_start)) {
            emit_run(server, EVENT_RUN_STANDING, run);
            valid = false;
            continue;
        }
        run->listed = true;
        vec_push(victims, (struct victim_run){run_key_of(run), (enum preempt_method)victim.method,
                                              victim.rank});
    }
    mark_listed(server, victims, false);
    return valid;
}

static void add_leaving_on(struct server *server, const struct vnode *vnode, victim_runs *victims)
{
    vec_each(slot, &vnode->slots) {
        struct run *run = slot->run;
        if (!run || run->listed || !run_leaving_by(run) || run_preemption(run)->overdue ||
            run_silent_host(server, run))
            continue;
        run->listed = true;
        vec_push(victims,
                 (struct victim_run){.key = run_key_of(run), .method = run_leaving_by(run)});
    }
}

bool victims_add_leaving(struct server *server, wire_list nodes, victim_runs *victims)
{
    size_t before = victims->count;
    const struct vnode *last = NULL;
    mark_listed(server, victims, true);
    wire_each(name, nodes) {
        const struct vnode *vnode = vnode_find(server, as_str(name));
        if (!vnode || vnode == last)
            continue;
        last = vnode;
        vec_each(fellow, &vnode->machine->vnodes)
            add_leaving_on(server, *fellow, victims);
    }
    mark_listed(server, victims, false);
    return victims->count > before;
}

static bool has_room(struct server *server, const struct run *run)
{
    AUTO_FREE struct vnode **vnodes = run_vnodes(server, run);
    vnodes_book(server, run, NULL, -1);
    bool fits = vnodes_have_room(server, run->shape, vnodes);
    vnodes_book(server, run, NULL, 1);
    return fits;
}

/* An ordinary run on the scavenger's nodes that waits to resume, or else the last that has
 * overbooked them. NULL if there is none. */
static const struct run *find_intruder(struct server *server, const struct run *scavenger)
{
    const struct run *latest = NULL;
    vec_each(site, &scavenger->sites) {
        if (site != scavenger->sites.items && site->vnode == site[-1].vnode)
            continue;
        vec_each(slot, &vnode_find(server, site->vnode)->slots) {
            const struct run *run = slot->run;
            if (run_keeps_its_place(server, run))
                return run;
            if (run && run->state != RUN_SUSPENDED &&
                !queue_is_preemptible(server, run->shape->queue) &&
                run->started >= (latest ? latest : scavenger)->started)
                latest = run;
        }
    }
    return latest && !has_room(server, scavenger) ? latest : NULL;
}

/* A plan names nobody if it clears nodes that are overbooked, as by qrun -H. */
static void stop_planned(struct server *server, const struct stop_plan *plan,
                         const struct victim_run *victim)
{
    const struct run *run = run_find(server, victim->key);
    if (!run || !run_is_active(run))
        return;
    struct beneficiary whom = {job_find(server, plan->job.job), .index = plan->job.index};
    const struct reservation *reservation =
        plan->reservation ? reservation_find(server, plan->reservation) : NULL;
    const struct run *intruder =
        plan->job.job || plan->reservation ? NULL : find_intruder(server, run);
    if (intruder)
        whom = (struct beneficiary){intruder->job, .index = intruder->index};
    AUTO_FREE char *id = whom.job      ? job_id(server, whom.job, whom.index)
                         : reservation ? reservation_id(server, reservation)
                                       : NULL;
    whom.id = id;
    victim_stop(server, victim, whom);
}

enum plan_answer victims_stop_planned(struct server *server, const struct stop_plan *plan)
{
    victim_runs victims = {0};
    bool valid = victims_read(server, as_list(plan->victims), false, &victims);
    for (size_t i = 0; valid && i < victims.count; i++)
        stop_planned(server, plan, &victims.items[i]);
    vec_free(&victims);
    return valid ? PLAN_ACCEPTED : PLAN_BAD_VICTIM;
}
