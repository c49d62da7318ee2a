#include "common/pbs/rangeset.h"
#include "tests/unit/common/check.h"

enum {
    UNIVERSE = 64
};

static char *canonical(const char *text)
{
    AUTO_RANGESET rangeset set = {0};
    return rangeset_parse(text, &set) ? rangeset_format(&set) : NULL;
}

static void assert_holds(const rangeset *set, uint64_t bitmap)
{
    int64_t walked = -1;
    for (int64_t index = 0; index < UNIVERSE; index++) {
        assert_int_equal(rangeset_contains(set, index), bitmap >> index & 1);
        if (bitmap >> index & 1)
            assert_int_equal(walked = rangeset_next(set, walked), index);
    }
    assert_int_equal(rangeset_next(set, walked), -1);
    assert_int_equal(rangeset_size(set), __builtin_popcountll(bitmap));
}

TEST(parts_are_sorted_and_merged)
{
    static const struct example examples[] = {
        {"7", "7"},
        {"1-1", "1"},
        {"0-9", "0-9"},
        {"1-10:2", "1-9:2"},
        {"9-12,1,5", "1,5,9-12"},
        {"1-5,3-8,4", "1-8"},
        {"1-9:2,2-10:2", "1-10"},
        {"0-2147483647", "0-2147483647"},
        {"1-1000000,1-1000000,5-99:2", "1-1000000"},
    };
    check_examples(canonical, examples, COUNT_OF(examples));
}

TEST(what_is_not_a_range_is_refused)
{
    static const char *const texts[] = {"",     "-1",    "5-1", "1-", "1-5:0", "1-5:",      "1,",
                                        "1,,2", "1-2-3", "1 ",  "a",  "1-5%2", "2147483648"};
    each_row(text, texts)
        check_examples(canonical, &(struct example){*text, NULL}, 1);
}

TEST(interleaved_steps_are_bounded)
{
    assert_null(canonical("0-2147483647:2,1-2147483647:2"));
}

TEST(the_ends_of_the_number_line_are_safe)
{
    AUTO_RANGESET rangeset set = {0};
    assert_true(rangeset_parse("0,2147483647", &set));
    assert_int_equal(rangeset_next(&set, INT64_MIN), 0);
    assert_int_equal(rangeset_next(&set, 0), RANGESET_MAX_INDEX);
    assert_int_equal(rangeset_next(&set, INT64_MAX), -1);
    assert_false(rangeset_contains(&set, -1));
    assert_false(rangeset_remove(&set, INT64_MAX));
}

TEST(an_array_worked_off_in_order_stays_one_range)
{
    AUTO_RANGESET rangeset waiting = {0}, done = {0};
    assert_true(rangeset_parse("1-10000", &waiting));
    AUTO_RANGESET rangeset submitted = rangeset_copy(&waiting);
    for (int64_t index = 1; index <= 9000; index++) {
        assert_true(rangeset_remove(&waiting, index));
        rangeset_add(&done, index);
    }
    assert_taken(rangeset_format(&waiting), "9001-10000");
    assert_taken(rangeset_format(&done), "1-9000");
    assert_taken(rangeset_format(&submitted), "1-10000");
}

static uint64_t parse_random_parts(rangeset *set)
{
    AUTO_BUF struct buf text = {0};
    uint64_t bitmap = 0;
    for (int64_t parts = random_below(4); parts >= 0; parts--) {
        int first = (int)random_below(UNIVERSE), step = 1 + (int)random_below(4);
        int last = first + (int)random_below(UNIVERSE - first);
        buf_separate(&text, ",");
        buf_printf(&text, "%d-%d:%d", first, last, step);
        for (int index = first; index <= last; index += step)
            bitmap |= (uint64_t)1 << index;
    }
    assert_true(rangeset_parse(buf_text(&text), set));
    return bitmap;
}

TEST(it_behaves_as_a_bitmap_does)
{
    for (int round = 0; round < 500; round++) {
        AUTO_RANGESET rangeset set = {0}, reread = {0};
        uint64_t bitmap = parse_random_parts(&set);
        for (int change = 0; change < 40; change++) {
            assert_holds(&set, bitmap);
            int64_t index = random_below(UNIVERSE);
            uint64_t bit = (uint64_t)1 << index;
            if (random_below(8) == 0) {
                AUTO_RANGESET rangeset named = {0};
                uint64_t bits = parse_random_parts(&named);
                AUTO_RANGESET rangeset taken = rangeset_take(&set, &named);
                assert_holds(&taken, bitmap & bits);
                bitmap &= ~bits;
            } else if (random_below(2)) {
                rangeset_add(&set, index);
                bitmap |= bit;
            } else {
                assert_int_equal(rangeset_remove(&set, index), (bitmap & bit) != 0);
                bitmap &= ~bit;
            }
        }
        AUTO_FREE char *text = rangeset_format(&set);
        assert_int_equal(rangeset_parse(text, &reread), bitmap != 0);
        assert_holds(&reread, bitmap);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_are_sorted_and_merged),
        cmocka_unit_test(what_is_not_a_range_is_refused),
        cmocka_unit_test(interleaved_steps_are_bounded),
        cmocka_unit_test(the_ends_of_the_number_line_are_safe),
        cmocka_unit_test(an_array_worked_off_in_order_stays_one_range),
        cmocka_unit_test(it_behaves_as_a_bitmap_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
