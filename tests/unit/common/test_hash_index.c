#include "common/base/hash_index.h"
#include "tests/unit/common/check.h"

enum {
    ITEMS = 300,
    STEPS = 20000,
};

static bool present[ITEMS];

/* Few hashes, on both sides of the table's end. */
static uint32_t hash_of(const bool *item)
{
    return (uint32_t)((item - present) % 37) * 3 - 40;
}

static bool is_found(const struct hash_index *index, const bool *item)
{
    size_t cursor = 0, times = 0;
    for (const bool *match; (match = hash_index_match(index, hash_of(item), &cursor));) {
        assert_int_equal(hash_of(match), hash_of(item));
        times += match == item;
    }
    assert_in_range(times, 0, 1);
    return times;
}

static void toggle(struct hash_index *index, bool *item)
{
    if (*item)
        hash_index_remove(index, hash_of(item), item);
    else
        hash_index_add(index, hash_of(item), item);
    *item = !*item;
}

static void it_holds_what_was_added_and_not_removed(UNUSED void **state)
{
    struct hash_index index = {0};
    for (int step = 0; step < STEPS; step++) {
        toggle(&index, &present[random_below(1 + step * ITEMS / STEPS)]);
        const bool *item = &present[random_below(ITEMS)];
        assert_int_equal(is_found(&index, item), *item);
    }
    size_t cursor = 0, walked = 0;
    for (const bool *item; (item = hash_index_next(&index, &cursor)); walked++)
        assert_true(*item);
    assert_int_equal(walked, index.count);
    for (size_t i = 0; i < ITEMS; i++)
        if (present[i])
            toggle(&index, &present[i]);
    assert_null(index.slots);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_holds_what_was_added_and_not_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
