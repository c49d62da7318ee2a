/* An expression's text: getting Python's tree for it, and errors that point into it. */
#pragma once

#include "hooks/python.h"

#include "common/base/error.h"

struct source {
    const char *text, *label;
    size_t max_size, max_depth;
    bool finds_slips; /* refuses what Python would read in another way than it was meant */
    bool extended;    /* see expr.h */
    struct error *err;
};

/* The tree of the expression, or NULL. In it a size such as 512gb, or a duration, is a name of the
 * same width. */
PyObject *source_parse(const struct source *source);

/* Where in `text` a node of the tree begins. */
size_t source_offset(const struct source *source, PyObject *node);

/* The size that is written at `offset`, if one is. */
bool source_size_at(const struct source *source, size_t offset, int64_t *bytes);

/* The same for a duration, such as 2h or 01:30:00. Only an extended source can hold one. */
bool source_duration_at(const struct source *source, size_t offset, int64_t *seconds);

void source_error(const struct source *source, size_t offset, enum error_code code,
                  const char *format, ...) PRINTF_LIKE(4, 5);

/* Fills the error and evaluates to false. */
#define refuse(source, offset, ...) (source_error(source, offset, E_BAD_VALUE, __VA_ARGS__), false)

#define refuse_depth(source, offset)                                                               \
    refuse(source, offset, "it is nested more than %d levels deep", EXPR_MAX_DEPTH)
