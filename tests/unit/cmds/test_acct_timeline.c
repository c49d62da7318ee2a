/* However runs arrive and the slots widen, the timeline holds what was charged. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "cmds/acct/timeline.h"

static double area_of(const struct timeline *timeline)
{
    double area = 0;
    for (int64_t at = timeline->first; at < timeline->last; at = timeline_slot_end(timeline, at))
        area += timeline_level(timeline, SERIES_HELD_CPUS, at) *
                (double)(timeline_slot_end(timeline, at) - at);
    return area;
}

static void test_area_is_kept(void **state UNUSED)
{
    unsigned seed = 1;
    for (int round = 0; round < 50; round++) {
        struct timeline timeline = {0};
        double charged = 0;
        for (int bits = 1; bits < 29; bits++) {
            struct charge charge = {.ncpus = 1 + rand_r(&seed) % 64};
            charge.start = 1800000000 - (1 << bits) / 2 + rand_r(&seed) % (1 << bits);
            charge.elapsed = rand_r(&seed) % (1 << bits);
            charge.end = charge.start + charge.elapsed;
            timeline_add(&timeline, &charge);
            charged += (double)(charge.ncpus * charge.elapsed);
            assert_true(fabs(area_of(&timeline) - charged) <= charged * 1e-9);
        }
    }
}

static void test_runs_stay_where_they_were(void **state UNUSED)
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
        cmocka_unit_test(test_area_is_kept),
        cmocka_unit_test(test_runs_stay_where_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
