/* What an expression may read, and how large it may be. */
#pragma once

#include "common/base/error.h"
#include "common/base/vec.h"
#include "common/pbs/value.h"

enum {
    EXPR_MAX_SIZE = 16 << 10,
    EXPR_MAX_DEPTH = 64,
    EXPR_SIZE_UNIT = 1024, /* in the extended language; see expr.h */
};

#define EXPR_NO_CLASS SIZE_MAX

/* A value that an expression reads. */
struct expr_input {
    size_t table; /* its place in the dialect's `tables`; 0 for a bare name */
    size_t key;   /* the dialect's own number for it */
    enum value_type type;
    bool in_operand; /* see expr_operand */
};

typedef VEC(struct expr_input) expr_inputs;

/* What an expression is for, and what its names mean. */
struct expr_dialect {
    const char *label; /* names it in errors */
    enum {
        EXPR_CONDITION,
        EXPR_NUMBER,
    } result;
    const char *const *tables; /* the names that take ['key'], ended by NULL */

    /* Fills in `key` and `type`. An error's text has no opening phrase; for E_UNKNOWN_RESOURCE it
     * is the name and any suggestion. */
    bool (*resolve)(const void *context, const char *name, struct expr_input *input,
                    struct error *err);
    const void *context;
};

struct expr_value {
    bool set;
    int64_t amount;   /* as value_parse gives it */
    const char *text; /* for strings and string arrays */
    double exact;     /* 0, or a float before it was rounded, for the extended language */
};

/* What an operand comes to. */
struct expr_number {
    enum {
        NUMBER_UNSET,
        NUMBER_FAILED,
        NUMBER_WHOLE,
        NUMBER_REAL,
        NUMBER_OTHER, /* too large, or not a number */
    } kind;
    union {
        int64_t whole;
        double real;
    };
};
