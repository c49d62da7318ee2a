#include "sched/cluster/combinations.h"

#include "common/pbs/fit.h"
#include "hooks/nfilter.h"

enum {
    MAX_COMBINATIONS = 1 << 18,
    /* With no more than these, it is quicker to try each than to compute on every node. */
    FEW_COMBINATIONS = 256,
    MAX_COMPUTED_COLUMNS = 32,
};

/* What one operand comes to on each node. */
struct computed_column {
    uint64_t arrangement, stamp; /* the cluster's, for which it holds */
    struct expr_number *numbers;
    UT_hash_handle hh;
    char name[]; /* see expr_operand_name */
};

/* The numbers are those of a mixed radix, with a digit for each input or operand. */
struct tally {
    const struct cluster *cluster;
    const struct expr *filter;
    uint32_t *numbers;
    size_t count; /* above MAX_COMBINATIONS, the numbers are of no use */
};

struct expr_value input_on_node(const struct cluster *cluster, const struct expr_input *input,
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

/* Inputs. */

/* Gives each value of the column a digit, and then how many there are. */
static size_t find_digits(const struct tally *tally, size_t input, bool by_class,
                          const struct column *column, uint32_t *digits)
{
    const struct resource *resource =
        tally->cluster->resources.items[expr_reads(tally->filter)->items[input].key];
    bool consumable = resource_is_consumable(resource);
    AUTO_FREE uint32_t *known = xcalloc(expr_class_count(tally->filter, input), sizeof *known);
    uint32_t count = 0;
    vec_each(entry, &column->values) {
        struct expr_value value = *entry;
        if (consumable)
            value = (struct expr_value){
                .set = true, .amount = amount_offered(resource, entry->text, entry->amount)};
        size_t class = by_class ? expr_class(tally->filter, input, &value) : EXPR_NO_CLASS;
        if (class != EXPR_NO_CLASS && !known[class])
            known[class] = ++count;
        *digits++ = class == EXPR_NO_CLASS ? count++ : known[class] - 1;
    }
    return count;
}

static void count_inputs(struct tally *tally, bool with_operands)
{
    const struct cluster *cluster = tally->cluster;
    const expr_inputs *inputs = expr_reads(tally->filter);
    memset(tally->numbers, 0, cluster->rows_used * sizeof *tally->numbers);
    tally->count = 1;
    for (size_t i = 0; i < inputs->count && tally->count <= MAX_COMBINATIONS; i++) {
        const struct expr_input *input = &inputs->items[i];
        const struct column *column = cluster_column(cluster, cluster->resources.items[input->key]);
        bool by_class = input->table == NFILTER_AVAILABLE && (with_operands || !input->in_operand);
        AUTO_FREE uint32_t *digits = xmalloc(column->values.count * sizeof *digits);
        size_t base = find_digits(tally, i, by_class, column, digits);
        for (size_t row = 0; row < cluster->rows_used; row++)
            tally->numbers[row] += (uint32_t)tally->count * digits[column->numbers[row]];
        tally->count *= base;
    }
}

/* Operands. */

static void computed_column_free(struct computed_column *column)
{
    free(column->numbers);
    free(column);
}

void computed_columns_free(struct computed_column **kept)
{
    table_clear(*kept, computed_column_free);
}

static const struct expr_number *compute(const struct tally *tally, struct computed_column **kept,
                                         size_t operand)
{
    const struct cluster *cluster = tally->cluster;
    const expr_inputs *inputs = expr_reads(tally->filter);
    const char *name = expr_operand_name(tally->filter, operand);
    if (HASH_COUNT(*kept) == MAX_COMPUTED_COLUMNS && !table_find(*kept, name))
        computed_columns_free(kept);
    struct computed_column *column = table_open(*kept, name);
    if (column->arrangement != cluster->arrangement)
        column->numbers = xrealloc(column->numbers, cluster->nodes.count * sizeof *column->numbers);
    AUTO_FREE struct expr_value *values = xcalloc(inputs->count, sizeof *values);
    AUTO_FREE int64_t *none = xcalloc(cluster->consumables.count, sizeof *none);
    for (size_t row = 0; column->stamp != cluster->stamp && row < cluster->rows_used; row++) {
        const struct node *node = cluster->nodes.items[row];
        if (node->changed_at <= column->stamp)
            continue;
        for (size_t i = 0; i < inputs->count; i++)
            values[i] = input_on_node(cluster, &inputs->items[i], node, none);
        column->numbers[row] = expr_operand(tally->filter, operand, values);
    }
    column->arrangement = cluster->arrangement;
    column->stamp = cluster->stamp;
    return column->numbers;
}

static void count_operand(struct tally *tally, const struct expr_number *computed, size_t operand)
{
    size_t base = expr_operand_class_count(tally->filter, operand);
    bitmap_each(row, &tally->cluster->all) {
        size_t class = expr_operand_class(tally->filter, operand, &computed[row]);
        if (class == EXPR_NO_CLASS) {
            tally->count = SIZE_MAX;
            return;
        }
        tally->numbers[row] += (uint32_t)(tally->count * class);
    }
    tally->count *= base;
}

static bool has_useful_operands(const struct expr *filter)
{
    vec_each(input, expr_reads(filter))
        if (input->table != NFILTER_AVAILABLE)
            return false;
    for (size_t i = 0; i < expr_operand_count(filter); i++)
        if (!expr_operand_class_count(filter, i))
            return false;
    return expr_operand_count(filter) > 0;
}

size_t combinations_number(const struct cluster *cluster, struct computed_column **kept,
                           const struct expr *filter, uint32_t *numbers)
{
    struct tally tally = {cluster, filter, .numbers = numbers};
    count_inputs(&tally, false);
    if (tally.count > FEW_COMBINATIONS && has_useful_operands(filter)) {
        count_inputs(&tally, true);
        for (size_t i = 0; i < expr_operand_count(filter) && tally.count <= MAX_COMBINATIONS; i++)
            count_operand(&tally, compute(&tally, kept, i), i);
    }
    if (tally.count <= MAX_COMBINATIONS)
        return tally.count;
    for (size_t row = 0; row < cluster->rows_used; row++)
        numbers[row] = (uint32_t)row;
    return cluster->rows_used;
}
