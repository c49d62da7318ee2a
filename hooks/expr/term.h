/* What the checker knows of each part of an expression, and which parts go together. */
#pragma once

#include "hooks/expr/source.h"

#include "common/base/vec.h"

enum term_type {
    TERM_BOOLEAN,
    TERM_NUMBER,
    TERM_SIZE,
    TERM_STRING,
    TERM_STRING_ARRAY,
    TERM_TUPLE,
    TERM_LIST,
    TERM_SET,
    TERM_MIXED, /* `ngpus and model`: good only for being true or false */
};

enum term_form {
    FORM_COMPUTED,
    FORM_NAME,
    FORM_LITERAL,
    FORM_DISPLAY, /* a tuple, list or set of its parts */
    FORM_CHOICE,  /* one of its parts: `and`, `or`, `if` */
};

struct term {
    enum term_type type;
    enum term_form form;
    size_t at;   /* in the source */
    bool varies; /* it reads a value */
    enum {
        JOINED_BY_NOTHING,
        JOINED_BY_AND,
        JOINED_BY_OR,
    } joined_by;

    /* Of a number: about how large it is, with each name as 1. Of a size: what its bytes have been
     * multiplied by, as 1/1024 in `mem / 1024`. */
    double magnitude;
    VEC(struct term *) parts;
    PyObject *constants; /* borrowed: a literal's value is item `constant` of this list */
    Py_ssize_t constant;
    size_t operand; /* from 1, if it is one */
    size_t input;   /* of a name: its place among the inputs */
};

void term_free(struct term *term);

/* "a size", for messages. */
const char *term_noun(const struct term *term);
bool term_is_numeric(const struct term *term);

/* The rest fill the source's error when they return false. A string literal that meets a size, as
 * in mem > '4gb', becomes one. */

bool check_comparable(const struct source *source, struct term *left, struct term *right);
bool check_membership(const struct source *source, struct term *item, struct term *container);

/* That asking whether it is true makes sense. */
bool check_condition(const struct source *source, const struct term *term);

/* That an `and` or an `or` has no operand that settles it everywhere, as in `'a' or 'b'`. */
bool check_operands(const struct source *source, const struct term *term);

/* These two set the type of `term` from its parts. */
bool check_arithmetic(const struct source *source, struct term *term, const char *symbol);
void settle_choice(struct term *term);
