/* One resource across the nodes, with each distinct value once. A test of the resource then takes
 * one try for each value. */
#pragma once

#include "common/base/numbering.h"
#include "hooks/expr/dialect.h"

struct column {
    uint32_t *numbers;             /* for each row, a place in `values` */
    VEC(struct expr_value) values; /* the first is unset; some may be no node's any more */
    struct numbering texts;
};

/* With every row unset. */
struct column *column_create(size_t rows);
void column_free(struct column *column);

/* The value's text is interned. */
void column_put(struct column *column, size_t row, const struct expr_value *value);
