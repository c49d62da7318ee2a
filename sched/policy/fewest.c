#include "sched/policy/fewest.h"

#include <sys/param.h>

struct sparing {
    const struct run_trial *trial;
    const struct run **runs; /* NULL once it is spared */
    size_t tests;
    bool last_fitted;
};

static void count_range(const struct sparing *sparing, size_t first, size_t end, int sign)
{
    for (size_t i = first; i < end; i++)
        sparing->trial->count(sparing->trial->context, sparing->runs[i], sign);
}

static bool test(struct sparing *sparing)
{
    sparing->tests++;
    return sparing->last_fitted = sparing->trial->fits(sparing->trial->context);
}

static void spare_among(struct sparing *sparing, size_t first, size_t end);

/* For a range that cannot be spared whole. */
static void spare_in_halves(struct sparing *sparing, size_t first, size_t end)
{
    size_t middle = (first + end) / 2;
    if (middle == first)
        return;
    spare_among(sparing, middle, end);
    spare_among(sparing, first, middle);
}

static void spare_among(struct sparing *sparing, size_t first, size_t end)
{
    if (sparing->trial->most_tests && sparing->tests >= sparing->trial->most_tests)
        return;
    count_range(sparing, first, end, 1);
    if (test(sparing)) {
        for (size_t i = first; i < end; i++)
            sparing->runs[i] = NULL;
        return;
    }
    count_range(sparing, first, end, -1);
    spare_in_halves(sparing, first, end);
}

static void keep_unspared(run_list *runs, size_t freed)
{
    runs->count = 0;
    for (size_t i = 0; i < freed; i++)
        if (runs->items[i])
            runs->items[runs->count++] = runs->items[i];
}

bool fewest_runs(const struct run_trial *trial, run_list *runs)
{
    struct sparing sparing = {trial, .runs = runs->items};
    size_t freed = 0;
    while (!test(&sparing)) {
        if (freed == runs->count) {
            count_range(&sparing, 0, freed, 1);
            return false;
        }
        size_t more = MIN(MAX(1, 2 * freed), runs->count);
        count_range(&sparing, freed, more, -1);
        freed = more;
    }
    spare_in_halves(&sparing, 0, freed);
    if (!sparing.last_fitted)
        test(&sparing);
    keep_unspared(runs, freed);
    return true;
}

void spare_each(const struct run_trial *trial,
                bool (*may_stay)(void *context, const struct run *run), run_list *runs)
{
    for (size_t i = runs->count; i-- > 0;) {
        trial->count(trial->context, runs->items[i], 1);
        if (may_stay(trial->context, runs->items[i]))
            runs->items[i] = NULL;
        else
            trial->count(trial->context, runs->items[i], -1);
    }
    keep_unspared(runs, runs->count);
}
