#include "sched/cluster/column.h"

#include "common/base/intern.h"

struct column *column_create(size_t rows)
{
    struct column *column = NEW(struct column);
    column->numbers = xcalloc(rows, sizeof *column->numbers);
    vec_push(&column->values, (struct expr_value){0});
    return column;
}

void column_free(struct column *column)
{
    if (!column)
        return;
    vec_each(value, &column->values)
        intern_release(value->text);
    vec_free(&column->values);
    numbering_free(&column->texts);
    free(column->numbers);
    free(column);
}

void column_put(struct column *column, size_t row, const struct expr_value *value)
{
    size_t number = value->set ? 1 + numbering_of(&column->texts, value->text) : 0;
    if (number == column->values.count)
        vec_push(&column->values,
                 (struct expr_value){true, value->amount, .text = intern_again(value->text)});
    column->numbers[row] = (uint32_t)number;
}
