#include "cmds/acct/totals.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "cmds/acct/node_share.h"

#define PLAIN_JOBS "plain jobs"
#define SETS "sets"
#define MEMBER "member "

/* What cannot be split. */
static void add_counts(struct total *total, const struct charge *charge)
{
    total->jobs += charge->ends_job;
    total->runs++;
    if (charge->wait != UNKNOWN) {
        total->waits++;
        total->waited += (double)charge->wait;
        if (charge->wait > total->longest_wait)
            total->longest_wait = charge->wait;
    }
}

static inline void add_share(struct total *total, const struct charge *charge,
                             const struct node_share *share)
{
    double seconds = (double)charge->elapsed * share->of_cpus;
    if (share->is_first)
        add_counts(total, charge);
    total->cpu_hours += (double)charge->ncpus * seconds / 3600;
    total->gpu_hours += (double)charge->ngpus * (double)charge->elapsed * share->of_gpus / 3600;
    if (charge->paid != UNKNOWN) {
        total->paid_runs++;
        total->paid += MIN(share->paid, INT64_MAX - total->paid);
    }
    if (charge->cput != UNKNOWN) {
        total->cpu.used += (double)charge->cput * share->of_cpus;
        total->cpu.asked += (double)charge->ncpus * seconds;
    }
    if (charge->used_memory != UNKNOWN && charge->asked_memory > 0) {
        total->memory.used += (double)charge->used_memory * seconds;
        total->memory.asked += (double)charge->asked_memory * seconds;
    }
}

void total_add(struct total *total, const struct charge *charge)
{
    struct node_share whole = node_share_whole(charge);
    add_share(total, charge, &whole);
}

double total_mean_wait(const struct total *total)
{
    return total->waits ? total->waited / (double)total->waits : NAN;
}

double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : NAN;
}

/* `size` leaves out the last NUL. */
static struct total *total_sized(struct total **table, const char *name, size_t size)
{
    struct total *total = NULL;
    HASH_FIND(hh, *table, name, size, total);
    if (!total) {
        total = NEW(struct total);
        total->name = xmemdup(name, size);
        HASH_ADD_KEYPTR(hh, *table, total->name, size, total);
    }
    return total;
}

static struct total *total_named(struct total **table, const char *name)
{
    return total_sized(table, name, strlen(name));
}

static struct total *total_of(struct total **table, const struct grouping *grouping,
                              const struct charge *charge, const char *node)
{
    struct bytes name = grouping_values(grouping, charge, node);
    return total_sized(table, name.data, name.size);
}

void totals_add(struct total **table, const struct grouping *grouping, const struct charge *charge)
{
    if (!grouping_has(grouping, GROUP_NODE)) {
        total_add(total_of(table, grouping, charge, ""), charge);
        return;
    }
    struct node_shares shares = node_shares_of(charge);
    vec_each(share, &shares.list)
        add_share(total_of(table, grouping, charge, share->node), charge, share);
    node_shares_free(&shares);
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
    for (size_t at = 0; at <= a->hh.keylen; at += strlen(a->name + at) + 1) {
        int order = strverscmp(a->name + at, b->name + at);
        if (order)
            return order;
    }
    return 0;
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
