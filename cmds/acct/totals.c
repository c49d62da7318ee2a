#include "cmds/acct/totals.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "common/base/table.h"
#include "common/base/time_text.h"

#define PLAIN_JOBS "plain jobs"
#define SETS "sets"
#define MEMBER "member "

void total_add(struct total *total, const struct charge *charge)
{
    double seconds = (double)charge->elapsed;
    total->jobs += charge->ends_job;
    total->runs++;
    total->cpu_hours += (double)charge->ncpus * seconds / 3600;
    total->gpu_hours += (double)charge->ngpus * seconds / 3600;
    if (charge->paid != UNKNOWN) {
        total->paid_runs++;
        total->paid += MIN(charge->paid, INT64_MAX - total->paid);
    }
    if (charge->wait != UNKNOWN) {
        total->waits++;
        total->waited += (double)charge->wait;
        if (charge->wait > total->longest_wait)
            total->longest_wait = charge->wait;
    }
    if (charge->cput != UNKNOWN) {
        total->cpu.used += (double)charge->cput;
        total->cpu.asked += (double)charge->ncpus * seconds;
    }
    if (charge->used_memory != UNKNOWN && charge->asked_memory > 0) {
        total->memory.used += (double)charge->used_memory * seconds;
        total->memory.asked += (double)charge->asked_memory * seconds;
    }
}

double total_mean_wait(const struct total *total)
{
    return total->waits ? total->waited / (double)total->waits : NAN;
}

double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : NAN;
}

bool grouping_find(const char *name, struct grouping *grouping)
{
    const char *period = text_equal(name, "day")     ? "%F"
                         : text_equal(name, "month") ? "%Y-%m"
                                                     : NULL;
    enum label label = 0;
    while (label < LABEL_COUNT && !text_equal(name, label_names[label]))
        label++;
    *grouping = (struct grouping){name, period, label};
    return period || label < LABEL_COUNT;
}

static struct total *total_named(struct total **table, const char *name)
{
    struct total *total = table_find(*table, name);
    if (!total) {
        total = NEW(struct total);
        total->name = xstrdup(name);
        HASH_ADD_STR(*table, name, total);
    }
    return total;
}

void totals_add(struct total **table, const struct grouping *grouping, const struct charge *charge)
{
    if (grouping->period)
        total_add(total_named(table, time_format(grouping->period, charge->end).text), charge);
    else
        total_add(total_named(table, charge->labels[grouping->label]), charge);
}

void totals_add_outcome(struct total **table, const struct charge *charge)
{
    total_add(total_named(table, *charge->set ? SETS : PLAIN_JOBS), charge);
    if (!charge->member)
        return;
    char name[32];
    snprintf(name, sizeof name, MEMBER "%" PRId64, charge->member);
    total_add(total_named(table, name), charge);
}

static bool is_member(const struct total *outcome)
{
    return text_starts_with(outcome->name, MEMBER);
}

double totals_won(struct total *table, const struct total *outcome)
{
    struct total *sets = table_find(table, SETS);
    return sets && is_member(outcome) ? percent((double)outcome->jobs, (double)sets->jobs) : NAN;
}

static int by_name(const struct total *a, const struct total *b)
{
    return strverscmp(a->name, b->name);
}

static int by_use(const struct total *a, const struct total *b)
{
    return a->cpu_hours > b->cpu_hours ? -1 : a->cpu_hours < b->cpu_hours ? 1 : by_name(a, b);
}

static int by_outcome(const struct total *a, const struct total *b)
{
    return is_member(a) == is_member(b) ? by_name(a, b) : is_member(a) - is_member(b);
}

void totals_sort(struct total **table, enum order order)
{
    static int (*const comparisons[])(const struct total *, const struct total *) = {
        [ORDER_USE] = by_use, [ORDER_NAME] = by_name, [ORDER_OUTCOME] = by_outcome};
    HASH_SORT(*table, comparisons[order]);
}

static void total_free(struct total *total)
{
    free(total->name);
    free(total);
}

void totals_clear(struct total **table)
{
    table_clear(*table, total_free);
}
