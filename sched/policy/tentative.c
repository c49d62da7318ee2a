#include "sched/policy/tentative.h"

#include "sched/state/updates.h"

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
