#include "sched/state/prepare.h"

#include "sched/state/bookings.h"

/* In the units of expr_work. */
enum {
    WORK_FOR_A_PART = 1000,
    WORK_FOR_A_VISIT = 20,
};

static bool ready_filter(struct filter_budget *budget, const char *owner, struct request *request,
                         struct filter *filter)
{
    struct error err;
    if (request->fault || filter_has_reach(filter))
        return true;
    if (!filter_budget_allows_job(budget, owner))
        return false;
    uint64_t before = expr_work();
    if (filter_prepare(filter, &err))
        filter_reach(filter);
    else
        request_prepare(request); /* notes the fault */
    filter_budget_charge(budget, owner, expr_work() - before);
    return true;
}

bool shape_is_prepared(const struct mirror *mirror, const struct shape *shape)
{
    return shape->outline.arrangement == mirror->cluster.arrangement;
}

bool prepare_shape(struct mirror *mirror, const char *owner, struct shape *shape)
{
    if (shape_is_prepared(mirror, shape))
        return true;
    struct filter_budget *budget = &mirror->budget;
    struct request *request = shape_request(mirror, shape);
    vec_each(part, &request->parts)
        vec_each(filter, &part->filters)
            if (!ready_filter(budget, owner, request, *filter))
                return false;
    size_t further_parts = request->fault ? 0 : request->parts.count - 1;
    if (further_parts && !filter_budget_allows_job(budget, owner))
        return false;
    uint64_t before = expr_work();
    struct request_text text = shape_text(shape);
    mirror->span_review.needed |= request->may_span;
    if (request->may_span)
        shape_fit_cache(mirror, shape); /* decides whether it spans */
    outline_make(&shape->outline, &mirror->catalog.families, &text, request, largest_part(request),
                 shape->shortest);
    size_t visits = shape->outline.family->holders == 1 ? mirror->cluster.size : 0;
    filter_budget_charge(budget, owner,
                         expr_work() - before +
                             further_parts * (WORK_FOR_A_PART + WORK_FOR_A_VISIT * visits));
    catalog_list_cache(&mirror->catalog, shape);
    return true;
}

bool prepare_job(struct mirror *mirror, const struct candidate *candidate)
{
    member_each(member, candidate)
        if (!prepare_shape(mirror, candidate->identity.owner, member->shape))
            return false;
    return true;
}
