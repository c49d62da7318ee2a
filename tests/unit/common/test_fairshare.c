#include "common/pbs/fairshare.h"
#include "tests/unit/common/check.h"

TEST(usage_halves_in_its_half_life)
{
    struct share_usage usage = {.amount = 1000, .as_of = 50};
    share_usage_advance(&usage, 250, 100);
    assert_float_equal(usage.amount, 250, 0.001);
    share_usage_advance(&usage, 10, 100);
    assert_float_equal(usage.amount, 250, 0.001);
}

TEST(usage_does_not_depend_on_how_often_it_is_looked_at)
{
    struct share_usage often = {.amount = 70, .rate = 8}, once = often;
    while (often.as_of < 5000)
        share_usage_advance(&often, often.as_of + 1 + random_below(90), 3600);
    share_usage_advance(&once, often.as_of, 3600);
    assert_float_equal(often.amount, once.amount, 0.01);
    assert_true(once.amount > 8 * 2500 && once.amount < 8 * 5000);
}

TEST(without_a_tree_everyone_is_due_the_same)
{
    AUTO_SHARE_TREE struct share_tree tree = {0};
    struct error err;
    assert_true(share_tree_read(NULL, &tree, &err));
    share_tree_charge(&tree, "alice", 100);
    share_tree_charge(&tree, "bob", 100);
    share_tree_weigh(&tree);
    assert_float_equal(share_find(&tree, "alice")->factor, 0.5, 1e-6);
    assert_float_equal(share_newcomer(&tree).factor, 1, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usage_halves_in_its_half_life),
        cmocka_unit_test(usage_does_not_depend_on_how_often_it_is_looked_at),
        cmocka_unit_test(without_a_tree_everyone_is_due_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
