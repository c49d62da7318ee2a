/* What an expression can tell apart. If it only holds an input against literals, as `load < 3` and
 * `host.startswith('r1')` do, then the values that compare alike are one class, and all give the
 * same result. So a value that differs on each node needs only a few evaluations. */
#pragma once

#include "hooks/expr/term.h"

#include "hooks/expr/dialect.h"

enum probe_kind {
    PROBE_EQUALITY,
    PROBE_ORDER,
    PROBE_PREFIX,
    PROBE_SUFFIX,
    PROBE_SUBSTRING,
    PROBE_GLOB,
};

/* An input against one literal. */
struct probe {
    enum probe_kind kind;
    int constant; /* its place among the expression's literals */
    union {       /* set by classes_finish */
        double real;
        int64_t whole;
        const char *text;
    };
    bool is_real;
};

/* Those of one input or operand. Zeroed is empty. */
struct classes {
    VEC(struct probe) probes; /* once finished, the comparisons come first, in order */
    size_t comparisons;
    size_t other_uses; /* of the input, for which no probe stands */
    bool by_order, by_length;
    size_t count; /* 0 if each value is a class of its own */
};

/* Notes that one use of the input holds it against `other`, if that is a literal. With `several`,
 * it must be a display of literals instead. */
void classes_add(struct classes *classes, enum probe_kind kind, const struct term *other,
                 bool several);

/* `constants` must outlive the classes. */
void classes_finish(struct classes *classes, enum value_type type, PyObject *constants);
void classes_free(struct classes *classes);

/* Below `count`, or EXPR_NO_CLASS. Adds to `work`, in the units of expr_work. */
size_t class_of(const struct classes *classes, enum value_type type, const struct expr_value *value,
                uint64_t *work);

/* The same for an operand. One that failed has the class `count`. */
size_t class_of_number(const struct classes *classes, const struct expr_number *number,
                       uint64_t *work);
