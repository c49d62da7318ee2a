/* However runs arrive and the slots widen, the timeline holds what was charged. */
#include <math.h>

#include "cmds/acct/timeline.h"
#include "tests/unit/common/check.h"

static double area_of(const struct timeline *timeline)
{
    double area = 0;
    for (int64_t at = timeline->first; at < timeline->last; at = timeline_slot_end(timeline, at))
        area += timeline_level(timeline, SERIES_HELD_CPUS, at) *
                (double)(timeline_slot_end(timeline, at) - at);
    return area;
}

TEST(area_is_kept)
{
    for (int round = 0; round < 50; round++) {
        struct timeline timeline = {0};
        double charged = 0;
        for (int bits = 1; bits < 29; bits++) {
            struct charge charge = {.ncpus = 1 + random_below(64)};
            charge.start = 1800000000 - (1 << bits) / 2 + random_below(1 << bits);
            charge.elapsed = random_below(1 << bits);
            charge.end = charge.start + charge.elapsed;
            timeline_add(&timeline, &charge);
            charged += (double)(charge.ncpus * charge.elapsed);
            assert_true(fabs(area_of(&timeline) - charged) <= charged * 1e-9);
        }
    }
}

TEST(runs_stay_where_they_were)
{
    struct timeline timeline = {0};
    timeline_add(&timeline,
                 &(struct charge){.start = 9000, .end = 9100, .elapsed = 100, .ncpus = 4});
    timeline_add(&timeline,
                 &(struct charge){.start = 1000, .end = 2000, .elapsed = 1000, .ncpus = 2});
    assert_int_equal(llround(timeline_level(&timeline, SERIES_HELD_CPUS, 1500)), 2);
    assert_int_equal(llround(timeline_level(&timeline, SERIES_HELD_CPUS, 5000)), 0);
    assert_int_equal(llround(timeline_level(&timeline, SERIES_HELD_CPUS, 9050)), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(area_is_kept),
        cmocka_unit_test(runs_stay_where_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
