#include "sched/state/spanning.h"

#include "sched/state/bookings.h"
#include "sched/state/prepare.h"

enum {
    WORK_PER_SECOND = 100000,
    WORK_FOR_A_CHECK = 20, /* where passing a shape over is 1 */
};

/* shape_fit_cache notes what it finds. */
static void check_shapes(struct mirror *mirror)
{
    struct span_review *review = &mirror->span_review;
    struct shape *shape = catalog_find_shape(&mirror->catalog, review->next_shape);
    if (!review->next_shape || !shape) {
        shape = mirror->catalog.shapes;
        review->begun_at = mirror->cluster.stamp;
    }
    for (; shape && review->work < WORK_PER_SECOND; shape = shape->hh.next) {
        bool may_span =
            shape_is_prepared(mirror, shape) && shape->outline.family->request->may_span;
        if (may_span)
            shape_fit_cache(mirror, shape);
        review->work += may_span ? WORK_FOR_A_CHECK : 1;
    }
    review->next_shape = shape ? shape->id : 0;
}

bool spanning_is_unsettled(const struct mirror *mirror)
{
    const struct span_review *review = &mirror->span_review;
    return review->misfiled ||
           (review->needed && (review->next_shape || review->begun_at != mirror->cluster.stamp));
}

void spanning_review(struct mirror *mirror)
{
    struct span_review *review = &mirror->span_review;
    review->work = review->second == mirror->now ? review->work : 0;
    review->second = mirror->now;
    if (!mirror->cluster.stale && spanning_is_unsettled(mirror))
        check_shapes(mirror);
    mirror->cluster.stale |= review->misfiled;
}
