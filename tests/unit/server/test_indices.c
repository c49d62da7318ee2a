#include "server/model/indices.h"
#include "tests/unit/common/check.h"

enum {
    UNIVERSE = 400
};

/* Stretches with steps of their own, so that some sets are few and others many. */
static rangeset draw_within(const rangeset *whole)
{
    rangeset set = {0};
    for (int64_t stretches = random_below(5); stretches > 0; stretches--) {
        int64_t step = 1 + random_below(3), last = random_below(UNIVERSE);
        for (int64_t index = random_below(last + 1); index <= last; index += step)
            if (!whole || rangeset_contains(whole, index))
                rangeset_add(&set, index);
    }
    return set;
}

TEST(sets_combine_as_their_indices_do)
{
    for (int round = 0; round < 300; round++) {
        AUTO_RANGESET rangeset whole = draw_within(NULL), a = draw_within(&whole);
        AUTO_RANGESET rangeset b = draw_within(&whole), both = indices_among(&a, &b);
        AUTO_RANGESET rangeset either = rangeset_copy(&a), only = rangeset_copy(&a);
        indices_add(&either, &b, &whole);
        indices_remove(&only, &b);
        for (int64_t index = 0; index < UNIVERSE; index++) {
            bool in_a = rangeset_contains(&a, index), in_b = rangeset_contains(&b, index);
            assert_int_equal(rangeset_contains(&both, index), in_a && in_b);
            assert_int_equal(rangeset_contains(&either, index), in_a || in_b);
            assert_int_equal(rangeset_contains(&only, index), in_a && !in_b);
        }
        assert_int_equal(rangeset_size(&either), rangeset_size(&only) + rangeset_size(&b));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sets_combine_as_their_indices_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
