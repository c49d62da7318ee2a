/* Runs of random sizes, of which enough must go to free an amount. */
#include "sched/policy/fewest.h"
#include "tests/unit/common/check.h"

enum {
    MOST_RUNS = 40
};

/* A run's `duration` stands for its size. */
struct books {
    int64_t freed, wanted, last_seen;
};

static void count(void *context, const struct run *run, int sign)
{
    ((struct books *)context)->freed -= sign * run->duration;
}

static bool fits(void *context)
{
    struct books *books = context;
    books->last_seen = books->freed;
    return books->freed >= books->wanted;
}

/* With all gone, puts back each that can stay, the last first. */
static run_list plainly_needed(const run_list *runs, int64_t total, int64_t wanted)
{
    run_list needed = {0};
    for (size_t i = runs->count; i-- > 0;) {
        if (total - runs->items[i]->duration >= wanted)
            total -= runs->items[i]->duration;
        else
            vec_insert(&needed, 0, runs->items[i]);
    }
    return needed;
}

static void check_one_list(struct run *const *all)
{
    run_list runs = {0};
    int64_t total = 0;
    for (int64_t i = 0, size = random_below(MOST_RUNS); i < size; i++) {
        total += all[i]->duration = random_below(9);
        vec_push(&runs, all[i]);
    }
    struct books books = {.wanted = random_below(total + 5)};
    run_list needed = plainly_needed(&runs, total, books.wanted);
    bool found = fewest_runs(&(struct run_trial){count, fits, .context = &books}, &runs);
    assert_int_equal(found, total >= books.wanted);
    if (found) {
        assert_int_equal(books.last_seen, books.freed);
        assert_int_equal(runs.count, needed.count);
        assert_memory_equal(runs.items, needed.items, runs.count * vec_item_size(&runs));
        vec_each(run, &runs)
            count(&books, *run, 1);
    }
    assert_int_equal(books.freed, 0);
    vec_free(&runs);
    vec_free(&needed);
}

TEST(none_can_be_spared_and_later_ones_are_spared_first)
{
    struct run *all[MOST_RUNS];
    each_row(run, all)
        *run = NEW(struct run);
    for (int round = 0; round < 2000; round++)
        check_one_list(all);
    each_row(run, all)
        free(*run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(none_can_be_spared_and_later_ones_are_spared_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
