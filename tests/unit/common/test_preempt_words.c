#include "common/base/text.h"
#include "common/pbs/preempt_words.h"
#include "tests/unit/common/check.h"

TEST(a_job_has_the_level_that_asks_the_most_and_then_the_highest)
{
    struct preempt_levels levels;
    assert_true(preempt_levels_parse("express_queue, express_queue + fairshare,normal_jobs, "
                                     "server_softlimits, queue_softlimits",
                                     &levels));
    assert_int_equal(preempt_level_of(&levels, IN_EXPRESS_QUEUE | OVER_QUEUE_SOFT_LIMIT), 0);
    assert_int_equal(preempt_level_of(&levels, IN_EXPRESS_QUEUE | OVER_SHARE), 1);
    assert_int_equal(preempt_level_of(&levels, OVER_SHARE), 2);
    assert_int_equal(preempt_level_of(&levels, OVER_QUEUE_SOFT_LIMIT | OVER_SERVER_SOFT_LIMIT), 3);
    assert_true(preempt_levels_parse("express_queue", &levels));
    assert_int_equal(preempt_level_of(&levels, 0), 1);
}

TEST(bad_levels_and_orders_are_refused)
{
    static const char *const prios[] = {"",
                                        "starving_jobs",
                                        "fairshare+",
                                        "normal_jobs+fairshare",
                                        "fairshare+fairshare",
                                        "fairshare+express_queue,express_queue+fairshare"};
    static const char *const orders[] = {"",       "SS",     "X",           "80 S",
                                         "S 80",   "S R D",  "S 50 R 80 D", "S 100 R",
                                         "S -1 R", "S 8x R", "SCRDS"};
    for (size_t i = 0; i < COUNT_OF(prios); i++)
        assert_false(preempt_levels_parse(prios[i], &(struct preempt_levels){0}));
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        assert_false(preempt_order_parse(orders[i], &(struct preempt_order){0}));
}

TEST(any_order_gives_the_stage_of_the_percentage_that_is_left)
{
    static const char *const groups[] = {"S", "SCR", "RD", "DRCS", "C"};
    for (int round = 0; round < 2000; round++) {
        const char *by_percentage[101];
        AUTO_BUF struct buf text = {0};
        for (int left = 100; left >= 0;) {
            const char *letters = groups[random_below(COUNT_OF(groups))];
            int above = left - 6 - (int)random_below(60);
            buf_printf(&text, above < 0 ? "%s" : "%s %d ", letters, above);
            while (left > above && left >= 0)
                by_percentage[left--] = letters;
        }
        struct preempt_order order;
        assert_true(preempt_order_parse(text.data, &order));
        int64_t limit = 1 + random_below(1000), used = random_below(limit + 20), until = 0,
                next = 0;
        const struct preempt_stage *stage = preempt_stage_at(&order, used, limit, &until);
        assert_string_equal(stage->letters,
                            by_percentage[used < limit ? 100 - used * 100 / limit : 0]);
        assert_ptr_equal(preempt_stage_at(&order, until - 1, limit, &next), stage);
        assert_true(until == INT64_MAX || preempt_stage_at(&order, until, limit, &next) > stage);
        assert_ptr_equal(preempt_stage_at(&order, used, 0, &next), order.stages);
    }
}

static bool matches(const char *text, const char *queue, const char *name, const char *value)
{
    resource_table resources = resources_create();
    AUTO_PROPS props list = {0};
    preempt_targets targets;
    struct error err;
    props_set(&list, name, value);
    assert_true(preempt_targets_parse(text, &resources, &targets, &err));
    bool found = preempt_targets_match(&targets, queue, &list);
    preempt_targets_free(&targets);
    resources_free(&resources);
    return found;
}

TEST(one_target_that_matches_is_enough)
{
    assert_true(matches("queue=a, queue=b", "b", "ncpus", "1"));
    assert_true(matches("queue=a,Resource_List.mem=1024mb", "b", "mem", "1gb"));
    assert_true(matches("resource_list.site=x", "b", "site", "x"));
    assert_false(matches("queue=a,Resource_List.ncpus=0", "ab", "mem", "1gb"));
    assert_false(matches("none", "none", "ncpus", "1"));
}

TEST(any_text_is_read_or_refused_with_its_cause)
{
    static const char *const pieces[] = {"queue", "Resource_List.", "ncpus", "NONE", "=",  ",", "4",
                                         " ",     "fairshare",      "+",     "S",    "RD", "x"};
    resource_table resources = resources_create();
    struct error err;
    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf text = {0};
        for (int64_t count = 1 + random_below(6); count > 0; count--)
            buf_add_text(&text, pieces[random_below(COUNT_OF(pieces))]);
        struct preempt_levels levels;
        struct preempt_order order;
        if (preempt_levels_parse(text.data, &levels))
            assert_int_equal(levels.conditions[preempt_level_of(&levels, 0)], 0);
        if (preempt_order_parse(text.data, &order))
            assert_int_equal(order.stages[order.count - 1].above, -1);
        if (!preempt_targets_check(text.data, &resources, &err))
            assert_non_null(strstr(err.text, "preempt_targets: "));
    }
    assert_false(preempt_targets_check("NONE,queue=a", &resources, &err));
    assert_false(preempt_targets_check("Resource_List.ncpus=many", &resources, &err));
    assert_false(preempt_targets_check("Resource_List.unheard=1", &resources, &err));
    assert_int_equal(err.code, E_UNKNOWN_RESOURCE);
    resources_free(&resources);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_has_the_level_that_asks_the_most_and_then_the_highest),
        cmocka_unit_test(bad_levels_and_orders_are_refused),
        cmocka_unit_test(any_order_gives_the_stage_of_the_percentage_that_is_left),
        cmocka_unit_test(one_target_that_matches_is_enough),
        cmocka_unit_test(any_text_is_read_or_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
