#include "sched/cluster/filter.h"

#include "common/base/table.h"
#include "hooks/nfilter.h"

enum {
    MAX_VERDICTS = 1024,
    /* For filter_reach: steps between none and all of a consumable, and evaluations in all. */
    SAMPLE_STEPS = 256,
    MAX_SAMPLES = 4096,
    MAX_SAMPLING_WORK = 20 * 1000 * 1000, /* see expr_work */
};

struct verdict {
    bool accepts;
    char *error;
    UT_hash_handle hh;
    char key[];
};

struct filter {
    size_t holders;
    const struct cluster *cluster;
    uint64_t definitions, arrangement; /* the cluster's, when `expr` and `reach` were made */

    struct expr *expr;
    bool reads_names;
    VEC(size_t) slots_read;
    struct expr_value *values; /* scratch, like `key` */
    struct buf key;
    struct verdict *verdicts;
    char *last_error;
    struct bitmap reach;
    UT_hash_handle hh;
    char name[]; /* its text */
};

struct filter *filter_acquire(struct filters *filters, const char *text)
{
    if (!text)
        return NULL;
    struct filter *filter = table_open(filters->by_text, text);
    filter->cluster = filters->cluster;
    filter->holders++;
    return filter;
}

const char *filter_text(const struct filter *filter)
{
    return filter->name;
}

static void verdict_free(struct verdict *verdict)
{
    free(verdict->error);
    free(verdict);
}

static void forget_compiled(struct filter *filter)
{
    expr_free(filter->expr);
    vec_free(&filter->slots_read);
    free(filter->values);
    table_clear(filter->verdicts, verdict_free);
    free(filter->last_error);
    filter->expr = NULL;
    filter->values = NULL;
    filter->last_error = NULL;
    filter->reads_names = false;
}

void filter_release(struct filters *filters, struct filter *filter)
{
    if (!filter || --filter->holders > 0)
        return;
    HASH_DEL(filters->by_text, filter);
    forget_compiled(filter);
    bitmap_free(&filter->reach);
    buf_free(&filter->key);
    free(filter);
}

static void note_input(struct filter *filter, const struct expr_input *input)
{
    const struct resource *resource = filter->cluster->resources.items[input->key];
    size_t slot = cluster_slot(filter->cluster, resource);
    filter->reads_names |= resource_names_node(resource);
    if (input->table == NFILTER_AVAILABLE || slot == filter->cluster->consumables.count)
        return;
    vec_each(known, &filter->slots_read)
        if (*known == slot)
            return;
    vec_push(&filter->slots_read, slot);
}

bool filter_prepare(struct filter *filter, struct error *err)
{
    if (filter->definitions == filter->cluster->definitions)
        return true;
    forget_compiled(filter);
    filter->expr = nfilter_compile(filter->name, &filter->cluster->resources, EXPR_ACCEPTED, err);
    if (!filter->expr)
        return false;
    filter->definitions = filter->cluster->definitions;
    filter->values = xcalloc(expr_reads(filter->expr)->count, sizeof *filter->values);
    vec_each(input, expr_reads(filter->expr))
        note_input(filter, input);
    return true;
}

bool filter_reads_occupancy(const struct filter *filter)
{
    return filter->slots_read.count > 0;
}

static struct expr_value read_input(const struct cluster *cluster, const struct expr_input *input,
                                    const struct node *node, const int64_t *assigned)
{
    size_t slot = cluster_slot(cluster, cluster->resources.items[input->key]);
    if (slot == cluster->consumables.count)
        return node->values[input->key];
    int64_t amount = cluster_row(cluster, cluster->available, node->index)[slot];
    if (input->table == NFILTER_ASSIGNED)
        amount = assigned[slot];
    else if (input->table == NFILTER_FREE)
        __builtin_sub_overflow(amount, assigned[slot], &amount);
    return (struct expr_value){.set = true, .amount = amount};
}

/* Fills `values`, and `key` with the same as bytes. */
static void read_inputs(struct filter *filter, const struct node *node, const int64_t *assigned)
{
    struct expr_value *value = filter->values;
    buf_resize(&filter->key, 0);
    vec_each(input, expr_reads(filter->expr)) {
        *value = read_input(filter->cluster, input, node, assigned);
        buf_add_char(&filter->key, value->set ? '=' : '-');
        if (value->text)
            buf_add(&filter->key, value->text, strlen(value->text) + 1);
        else if (value->set)
            buf_add(&filter->key, &value->amount, sizeof value->amount);
        value++;
    }
}

static struct verdict *evaluate(struct filter *filter, const struct node *node)
{
    struct verdict *verdict = xcalloc(1, sizeof *verdict + filter->key.size);
    double result = 0;
    struct error err;
    memcpy(verdict->key, buf_text(&filter->key), filter->key.size);
    if (expr_evaluate(filter->expr, filter->values, &result, &err)) {
        verdict->accepts = result != 0;
        return verdict;
    }
    verdict->error = xstrdup(err.text);
    free(filter->last_error);
    filter->last_error = xasprintf("%s on %s", err.text, node->name);
    return verdict;
}

bool filter_judge(struct filter *filter, const struct node *node, const int64_t *assigned,
                  const char **error)
{
    struct verdict *verdict = NULL;
    read_inputs(filter, node, assigned);
    size_t size = filter->key.size;
    HASH_FIND(hh, filter->verdicts, buf_text(&filter->key), size, verdict);
    if (!verdict) {
        if (HASH_COUNT(filter->verdicts) == MAX_VERDICTS)
            table_clear(filter->verdicts, verdict_free);
        verdict = evaluate(filter, node);
        HASH_ADD_KEYPTR(hh, filter->verdicts, verdict->key, size, verdict);
    }
    *error = verdict->error;
    return verdict->accepts;
}

bool filter_accepts(struct filter *filter, const struct node *node, const int64_t *assigned)
{
    const char *error = NULL;
    return filter_judge(filter, node, assigned, &error);
}

struct sampling {
    struct filter *filter;
    int64_t *assigned;
    size_t samples;
    uint64_t work_before;
};

/* Counts through the combinations like an odometer. False when it is back at all zeros. */
static bool next_sample(struct sampling *sampling, const int64_t *available)
{
    vec_each(slot, &sampling->filter->slots_read) {
        int64_t *amount = &sampling->assigned[*slot], left = available[*slot] - *amount;
        int64_t step = available[*slot] > SAMPLE_STEPS ? available[*slot] / SAMPLE_STEPS : 1;
        if (left > 0) {
            *amount += step < left ? step : left;
            return true;
        }
        *amount = 0;
    }
    return false;
}

static bool may_accept(const struct node *node, void *context)
{
    struct sampling *sampling = context;
    const struct cluster *cluster = sampling->filter->cluster;
    memset(sampling->assigned, 0, cluster->consumables.count * sizeof *sampling->assigned);
    while (!filter_accepts(sampling->filter, node, sampling->assigned)) {
        if (!next_sample(sampling, cluster_row(cluster, cluster->available, node->index)))
            return false;
        /* In doubt, do not say never. */
        if (++sampling->samples > MAX_SAMPLES ||
            expr_work() - sampling->work_before > MAX_SAMPLING_WORK)
            break;
    }
    return true;
}

const struct bitmap *filter_reach(struct filter *filter)
{
    const struct cluster *cluster = filter->cluster;
    if (filter->arrangement != cluster->arrangement) {
        AUTO_FREE int64_t *assigned = xcalloc(cluster->consumables.count, sizeof *assigned);
        struct sampling sampling = {
            .filter = filter, .assigned = assigned, .work_before = expr_work()};
        filter->arrangement = cluster->arrangement;
        bitmap_free(&filter->reach);
        filter->reach = bitmap_copy(&cluster->all);
        cluster_narrow(cluster, &filter->reach, may_accept, &sampling, filter->reads_names);
    }
    return &filter->reach;
}

bool filter_has_reach(const struct filter *filter)
{
    return filter->arrangement == filter->cluster->arrangement;
}

const char *filter_last_error(const struct filter *filter)
{
    return filter->last_error;
}
