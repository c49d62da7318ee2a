/* From Python's tree to the body of `lambda v, c:`, where v holds the inputs and c the literals.
 * A node that has no entry in a table here is refused, so new Python syntax is too. */
#pragma once

#include "hooks/expr/classes.h"

#include "common/base/buf.h"
#include "hooks/expr/dialect.h"

typedef VEC(struct classes) input_classes;

/* See expr_operand. */
struct operand {
    size_t code_at, code_size;
    Py_ssize_t first_constant, end_constant;
    struct classes classes;
    PyObject *function; /* these two are left to the caller */
    char *name;
};

typedef VEC(struct operand) operand_list;

struct translation {
    const struct source *source;
    const struct expr_dialect *dialect;
    size_t depth, names_read;
    size_t ambiguous_at; /* from 1: a literal such as 90m, which is a size or a duration */

    /* These six are filled. */
    bool gives_size;
    struct buf *code;
    PyObject *constants;
    expr_inputs *inputs;
    input_classes *classes; /* for each input */
    operand_list *operands;
};

bool translate_expression(struct translation *translation, PyObject *tree);
