#include "sched/cluster/filter.h"

#include "hooks/nfilter.h"
#include "sched/cluster/combinations.h"

enum {
    MAX_VERDICTS = 1 << 15,
    MAX_VERDICT_KEY = 256,
    /* For filter_reach: steps between none and all of a consumable, and evaluations in all. */
    SAMPLE_STEPS = 256,
    MAX_SAMPLES = 4096,
    MAX_SAMPLING_WORK = 20 * 1000 * 1000, /* see expr_work */
};

struct verdict {
    bool accepts;
    char *error;
    UT_hash_handle hh;
    char key[]; /* the compilation, and the class or the value of each input */
};

struct filter {
    struct selection reach;
    struct filters *filters;
    size_t holders;

    struct expr *expr;
    uint64_t compilation; /* tells `expr` from all others */
    uint64_t definitions; /* the cluster's, when it was made */
    VEC(size_t) slots_read;
    char *last_error;

    struct bitmap refusals;
    const struct change_list *refusals_follow;
    uint64_t refusals_seen;
    UT_hash_handle hh;
    char name[]; /* its text */
};

struct filter *filter_acquire(struct filters *filters, const char *text)
{
    if (!text)
        return NULL;
    struct filter *filter = table_open(filters->by_text, text);
    filter->filters = filters;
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
    free(filter->last_error);
    filter->expr = NULL;
    filter->last_error = NULL;
}

void filter_release(struct filters *filters, struct filter *filter)
{
    if (!filter || --filter->holders > 0)
        return;
    HASH_DEL(filters->by_text, filter);
    forget_compiled(filter);
    selection_drop(&filters->selections, &filter->reach);
    bitmap_free(&filter->refusals);
    free(filter);
    if (filters->by_text)
        return;
    table_clear(filters->verdicts, verdict_free);
    computed_columns_free(&filters->computed);
    vec_free(&filters->values);
    buf_free(&filters->key);
}

static void note_input(struct filter *filter, const struct expr_input *input)
{
    const struct cluster *cluster = filter->filters->cluster;
    size_t slot = cluster_slot(cluster, cluster->resources.items[input->key]);
    if (input->table == NFILTER_AVAILABLE || slot == cluster->consumables.count)
        return;
    vec_each(known, &filter->slots_read)
        if (*known == slot)
            return;
    vec_push(&filter->slots_read, slot);
}

bool filter_prepare(struct filter *filter, struct error *err)
{
    const struct cluster *cluster = filter->filters->cluster;
    if (filter->definitions == cluster->definitions)
        return true;
    forget_compiled(filter);
    filter->expr = nfilter_compile(filter->name, &cluster->resources, EXPR_ACCEPTED, err);
    if (!filter->expr)
        return false;
    filter->definitions = cluster->definitions;
    filter->compilation = ++filter->filters->compilations;
    vec_each(input, expr_reads(filter->expr))
        note_input(filter, input);
    return true;
}

bool filter_reads_occupancy(const struct filter *filter)
{
    return filter->slots_read.count > 0;
}

/* One node. */

static void add_to_key(struct buf *key, size_t class, const struct expr_value *value)
{
    buf_add(key, &class, sizeof class);
    if (class != EXPR_NO_CLASS)
        return;
    buf_add_char(key, value->set ? '=' : '-');
    if (value->text)
        buf_add(key, value->text, strlen(value->text) + 1);
    else if (value->set)
        buf_add(key, &value->amount, sizeof value->amount);
}

/* Fills the scratch: `values`, and `key` with that of their verdict. */
static void read_inputs(struct filter *filter, const struct node *node, const int64_t *assigned)
{
    struct filters *filters = filter->filters;
    filters->values.count = 0;
    buf_resize(&filters->key, 0);
    buf_add(&filters->key, &filter->compilation, sizeof filter->compilation);
    vec_each(input, expr_reads(filter->expr)) {
        struct expr_value value = input_on_node(filters->cluster, input, node, assigned);
        size_t class = input->in_operand ? EXPR_NO_CLASS
                                         : expr_class(filter->expr, filters->values.count, &value);
        add_to_key(&filters->key, class, &value);
        vec_push(&filters->values, value);
    }
}

/* Of what is in the scratch. A verdict with a long key counts as several. */
static struct verdict *evaluate(struct filter *filter, const struct node *node)
{
    struct filters *filters = filter->filters;
    size_t size = filters->key.size;
    if (HASH_COUNT(filters->verdicts) >= MAX_VERDICTS / (1 + size / MAX_VERDICT_KEY))
        table_clear(filters->verdicts, verdict_free);
    struct verdict *verdict = xcalloc(1, sizeof *verdict + size);
    memcpy(verdict->key, filters->key.data, size);
    HASH_ADD_KEYPTR(hh, filters->verdicts, verdict->key, size, verdict);
    double result = 0;
    struct error err;
    if (expr_evaluate(filter->expr, filters->values.items, &result, &err)) {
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
    struct filters *filters = filter->filters;
    struct verdict *verdict = NULL;
    read_inputs(filter, node, assigned);
    HASH_FIND(hh, filters->verdicts, filters->key.data, filters->key.size, verdict);
    if (!verdict)
        verdict = evaluate(filter, node);
    *error = verdict->error;
    return verdict->accepts;
}

bool filter_accepts(struct filter *filter, const struct node *node, const int64_t *assigned)
{
    const char *error = NULL;
    return filter_judge(filter, node, assigned, &error);
}

/* One node, under any occupancy. */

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

static bool may_accept(void *context, const struct node *node)
{
    struct sampling *sampling = context;
    const struct cluster *cluster = sampling->filter->filters->cluster;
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

static bool retest(void *context, const struct node *node)
{
    struct filter *filter = context;
    const struct cluster *cluster = filter->filters->cluster;
    AUTO_FREE int64_t *assigned = xmalloc(cluster->consumables.count * sizeof *assigned);
    if (filter_reads_occupancy(filter))
        filter->reach.changed_at = cluster->stamp;
    return may_accept(&(struct sampling){filter, assigned, .work_before = expr_work()}, node);
}

/* All nodes. */

static struct bitmap find_reach(struct filter *filter)
{
    const struct cluster *cluster = filter->filters->cluster;
    AUTO_FREE int64_t *assigned = xmalloc(cluster->consumables.count * sizeof *assigned);
    AUTO_FREE uint32_t *combinations = xcalloc(cluster->rows_used, sizeof *combinations);
    size_t count =
        combinations_number(cluster, &filter->filters->computed, filter->expr, combinations);
    struct sampling sampling = {filter, assigned, .work_before = expr_work()};
    return select_alike(cluster, combinations, count, may_accept, &sampling);
}

const struct bitmap *filter_reach(struct filter *filter)
{
    if (filter_has_reach(filter))
        return filter->reach.nodes;
    uint64_t reads = 0;
    vec_each(input, expr_reads(filter->expr))
        reads |= resource_bit(input->key);
    filter->reach.retest = retest;
    selection_make(&filter->filters->selections, &filter->reach, filter->filters->cluster,
                   find_reach(filter), reads);
    bitmap_free(&filter->refusals);
    return filter->reach.nodes;
}

bool filter_has_reach(const struct filter *filter)
{
    return selection_is_made(&filter->reach, filter->filters->cluster);
}

const struct selection *filter_selection(const struct filter *filter)
{
    return &filter->reach;
}

struct bitmap *filter_refusals(struct filter *filter, const struct change_list *present)
{
    size_t rows = filter_reach(filter)->size;
    if (filter->refusals_follow != present)
        bitmap_free(&filter->refusals);
    filter->refusals_follow = present;
    if (!filter->refusals.size)
        filter->refusals = bitmap_empty(rows);
    else
        change_each(change, present, filter->refusals_seen)
            bitmap_put(&filter->refusals, change_node(present, change), false);
    filter->refusals_seen = present->stamp;
    return &filter->refusals;
}

const char *filter_last_error(const struct filter *filter)
{
    return filter->last_error;
}
