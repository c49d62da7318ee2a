#include "sched/groundwork.h"

#include "hooks/expr/expr.h"
#include "sched/ledger.h"

/* In the units of expr_work. */
enum {
    SHARE_PER_SECOND = 200 * 1000 * 1000,
    WORK_FOR_A_PART = 1000,
    WORK_FOR_A_VISIT = 20,
};

/* What was done for an owner, less the shares of the seconds since. */
struct debt {
    uint64_t work;
    UT_hash_handle hh;
    char owner[];
};

static struct debt *debt_of(struct groundwork *groundwork, const char *owner)
{
    struct debt *debt = NULL;
    HASH_FIND_STR(groundwork->debts, owner, debt);
    if (!debt) {
        size_t size = strlen(owner);
        debt = xcalloc(1, sizeof *debt + size + 1);
        memcpy(debt->owner, owner, size);
        HASH_ADD_KEYPTR(hh, groundwork->debts, debt->owner, size, debt);
    }
    return debt;
}

bool groundwork_set_time(struct groundwork *groundwork, int64_t now)
{
    if (now == groundwork->now)
        return false;
    uint64_t granted = (uint64_t)llabs(now - groundwork->now) * SHARE_PER_SECOND;
    table_each(debt, groundwork->debts)
        debt->work -= granted < debt->work ? granted : debt->work;
    bool unfinished = groundwork->unfinished;
    groundwork->now = now;
    groundwork->unfinished = false;
    return unfinished;
}

static bool is_within(struct groundwork *groundwork, const struct debt *debt, uint64_t most)
{
    groundwork->unfinished |= debt->work >= most;
    return debt->work < most;
}

/* They have a second share, since jobs may use up the first in every second. */
bool groundwork_allows_question(struct groundwork *groundwork, const char *owner)
{
    return is_within(groundwork, debt_of(groundwork, owner), 2 * (uint64_t)SHARE_PER_SECOND);
}

void groundwork_charge(struct groundwork *groundwork, const char *owner, uint64_t work)
{
    debt_of(groundwork, owner)->work += work;
}

static bool ready_filter(struct groundwork *groundwork, struct debt *debt, struct request *request,
                         struct filter *filter)
{
    struct error err;
    if (request->fault || filter_has_reach(filter))
        return true;
    if (!is_within(groundwork, debt, SHARE_PER_SECOND))
        return false;
    uint64_t before = expr_work();
    if (filter_prepare(filter, &err))
        filter_reach(filter);
    else
        request_prepare(request); /* notes the fault */
    debt->work += expr_work() - before;
    return true;
}

bool groundwork_is_done(struct mirror *mirror, struct shape *shape)
{
    const struct request *request = ledger_request(mirror, shape);
    return shape->demand->ready_in == mirror->cluster.arrangement || request->fault ||
           (request->parts.count == 1 && !request->parts.items[0].filters.count);
}

bool groundwork_for_shape(struct mirror *mirror, const char *owner, struct shape *shape)
{
    if (groundwork_is_done(mirror, shape))
        return true;
    struct groundwork *groundwork = &mirror->groundwork;
    struct debt *debt = debt_of(groundwork, owner);
    struct request *request = shape->demand->request;
    vec_each(part, &request->parts)
        vec_each(filter, &part->filters)
            if (!ready_filter(groundwork, debt, request, *filter))
                return false;
    if (request->parts.count > 1 && !is_within(groundwork, debt, SHARE_PER_SECOND))
        return false;
    uint64_t before = expr_work();
    ledger_vacancy(mirror, shape);
    debt->work += expr_work() - before +
                  (request->parts.count - 1) *
                      (WORK_FOR_A_PART + WORK_FOR_A_VISIT * mirror->cluster.nodes.count);
    shape->demand->ready_in = mirror->cluster.arrangement;
    shape->demand->ready_for = debt->owner;
    return true;
}

bool groundwork_for_job(struct mirror *mirror, const struct candidate *candidate)
{
    member_each(member, candidate)
        if (!groundwork_for_shape(mirror, candidate->identity.owner, member->shape))
            return false;
    return true;
}

bool groundwork_renew(struct mirror *mirror)
{
    for (struct shape *shape = mirror->order.waiting; shape; shape = shape->next) {
        const char *owner = shape->demand->ready_for;
        if (owner ? !groundwork_for_shape(mirror, owner, shape)
                  : !groundwork_is_done(mirror, shape))
            return false;
    }
    return true;
}

void groundwork_free(struct groundwork *groundwork)
{
    table_clear(groundwork->debts, free);
}
