#include "sched/policy/lenders.h"

enum {
    MOST_WALKED = 64,
    /* The first look at an owner in a level costs about as much as walking this far. */
    WALKED_FOR_AN_ACCOUNT = 8,
};

static bool can_lend(const struct member *member)
{
    return member->lane && member->shape->queue->started && !member->candidate->hopeless;
}

static bool is_before(const struct member *member, const struct member *other)
{
    return turn_before(&member->item.turn, &other->item.turn);
}

/* The owner's first of that cohort's priority and of the level of `from`, from there on; or NULL.
 */
static struct member *first_that_can_lend(const struct line *line, const struct cohort *cohort,
                                          const struct turn *from)
{
    struct line_key key = {cohort->key.accounts[0]->name, cohort->key.priority, *from};
    struct line_walk walk = line_by_owner(line, key);
    for (size_t i = 0; i < MOST_WALKED; i++) {
        struct member *member = line_next(&walk);
        if (!member || member->candidate->identity.owner != key.owner ||
            member->candidate->priority != key.priority ||
            !turns_are_level(&member->item.turn, from))
            return NULL;
        if (can_lend(member))
            return member;
    }
    return NULL;
}

/* That member, if it is before `bound` and there is a job to lend to. Within a pass, lenders only
 * move back and room only shrinks, so what it finds is a bound for the next time. */
static struct member *lender_in(struct search *search, struct cohort *cohort,
                                const struct turn *from, const struct member *bound)
{
    const struct order *order = &search->mirror->order;
    if (cohort->lends_in == order->cohorts.pass && turns_are_level(&cohort->lends_from, from) &&
        !turn_before(&cohort->lends_from, &bound->item.turn))
        return NULL;
    struct member *member = first_that_can_lend(&order->line, cohort, from);
    if (member && is_before(member, bound) && !search_preferred(search, member))
        member = NULL;
    cohort->lends_in = order->cohorts.pass;
    cohort->lends_from = member ? member->item.turn : *from;
    if (!member)
        cohort->lends_from.rank = INT64_MAX;
    return member && is_before(member, bound) ? member : NULL;
}

/* For a stretch that is too long to walk. */
static struct member *lender_by_owner(struct search *search, const struct turn *from,
                                      const struct member *next)
{
    struct member *best = NULL;
    table_each(account, search->mirror->order.cohorts.accounts) {
        bool may_prefer = false;
        for (struct cohort *cohort = account->cohorts; cohort; cohort = cohort->next) {
            bool is_lower = may_prefer && cohort->key.priority < cohort->prev->key.priority;
            struct member *member =
                is_lower ? lender_in(search, cohort, from, best ? best : next) : NULL;
            best = member ? member : best;
            may_prefer |= cohort->index && cohort->index->first;
        }
    }
    return best;
}

/* The preferred job has a chance, so it is not before `next`. That makes all three level. */
struct member *lender_before(struct search *search, const struct member *next)
{
    const struct order *order = &search->mirror->order;
    if (!order->has_outranking)
        return NULL;
    bool goes_on = search->has_served && turns_are_level(&search->served, &next->item.turn);
    const struct turn from = goes_on ? search->served : level_start(&next->item.turn);
    struct line_walk walk = line_by_turn(&order->line, &from);
    const struct cohort *tried = NULL;
    search->knows_lenders &= goes_on;
    size_t most = search->knows_lenders
                      ? MOST_WALKED
                      : HASH_COUNT(order->cohorts.accounts) * WALKED_FOR_AN_ACCOUNT;
    for (size_t i = 0; i < most; i++) {
        struct member *member = line_next(&walk);
        if (!member || !is_before(member, next))
            return NULL;
        if (!can_lend(member) || member->lane->key.cohort == tried)
            continue;
        if (search_preferred(search, member))
            return member;
        tried = member->lane->key.cohort;
    }
    search->knows_lenders = true;
    return lender_by_owner(search, &from, next);
}
