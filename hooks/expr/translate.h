/* From Python's tree to the body of `lambda v, c:`, where v holds the inputs and c the literals.
 * A node that has no entry in a table here is refused, so new Python syntax is too. */
#pragma once

#include "hooks/expr/classes.h"

#include "common/base/buf.h"
#include "hooks/expr/dialect.h"

typedef VEC(struct classes) input_classes;

struct translation {
    const struct source *source;
    const struct expr_dialect *dialect;
    size_t depth, names_read;

    /* These four are filled. */
    struct buf *code;
    PyObject *constants;
    expr_inputs *inputs;
    input_classes *classes; /* for each input */
};

bool translate_expression(struct translation *translation, PyObject *tree);
