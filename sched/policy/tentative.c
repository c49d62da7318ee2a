#include "sched/policy/tentative.h"

#include "sched/policy/idle_room.h"
#include "sched/policy/scavenged_limits.h"
#include "sched/state/budgets.h"
#include "sched/state/run_limits.h"
#include "sched/state/updates.h"

enum {
    WARY_SECONDS = 60
};

void tentative_add(tentative_list *starts, struct mirror *mirror, const struct offer *offer)
{
    struct tentative_start start = {0};
    offer_assign(&start.offer, offer);
    mirror_propose(mirror, offer);
    start.proposal = mirror->plans.items[--mirror->plans.count];
    vec_push(starts, start);
}

bool tentative_withdraw(tentative_list *starts, struct mirror *mirror, const run_list *runs)
{
    size_t kept = 0, count = starts->count;
    vec_each(start, starts) {
        if (!run_list_has(runs, start->proposal)) {
            starts->items[kept++] = *start;
            continue;
        }
        start->offer.member->candidate->stays_ordinary = true;
        mirror_withdraw(mirror, start->proposal);
        vec_free(&start->offer.nodes);
    }
    starts->count = kept;
    return kept < count;
}

static bool still_stands(struct mirror *mirror, const struct tentative_start *start)
{
    const struct offer *offer = &start->offer;
    struct shape *shape = offer->member->shape;
    const props *charge = run_charge(start->proposal);
    struct limit_breach breach;
    bookings_count_run(mirror, start->proposal, -1);
    budget_count_proposal(mirror, start->proposal, -1);
    bool stands = idle_room_allows(mirror, shape_request(mirror, shape), &offer->nodes,
                                   scavenger_span(mirror, shape->queue, shape_walltime(shape))) &&
                  run_limits_admit_charge(mirror, offer->member, charge, &breach) &&
                  pools_admit_now(mirror, shape, charge, &breach) &&
                  !scavenger_crowds_top_job(mirror, offer->member, &breach);
    bookings_count_run(mirror, start->proposal, 1);
    budget_count_proposal(mirror, start->proposal, 1);
    return stands;
}

bool tentative_withdraw_late(tentative_list *starts, struct mirror *mirror)
{
    run_list fallen = {0};
    vec_each(start, starts)
        if (!still_stands(mirror, start))
            vec_push(&fallen, start->proposal);
    bool withdrew = tentative_withdraw(starts, mirror, &fallen);
    vec_free(&fallen);
    return withdrew;
}

/* If the place is due, scavengers have been stopped for it. After a requeue, the job behind it
 * would get the place, and could stop it again at once, over and over. */
bool keeps_its_place(const struct mirror *mirror, const struct member *member)
{
    const struct candidate *job = member->candidate;
    const struct top_job *place = top_jobs_find(&mirror->top_jobs, job->key);
    return place && (place->offer.start <= mirror->now ||
                     (job->preempted && mirror->now - job->preempted < WARY_SECONDS));
}
