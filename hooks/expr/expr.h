/* Checked expressions: the small part of Python that users may write in filters and formulas.
 *
 *   source.c     vets the characters, hides sizes from Python, and has it parse the text
 *   translate.c  walks Python's tree, refuses what is not allowed, and writes a lambda
 *   term.c       the type rules that it applies on the way
 *   calls.c      those for the functions that may be called
 *   runtime.c    the values and functions that the lambda uses
 *   classes.c    which values of an input the lambda cannot tell apart
 *
 * The lambda holds none of the user's text, and runs without builtins. Expressions that differ only
 * in their literals share it.
 *
 * A formula that the language of filters cannot express is read in the extended language. That has
 * `**`, durations and mathematical functions, and takes a size for a plain number of kb, as PBS
 * does. Which language a text is in depends on the text and its names' types alone. */
#pragma once

#include "hooks/expr/dialect.h"

enum expr_origin {
    EXPR_TYPED, /* by a user */
    /* It passed when it was typed, so it is not searched for slips again. It may be "(a) and (b)"
     * of two that passed, and so longer and deeper. */
    EXPR_ACCEPTED,
};

struct expr;

/* Starts the interpreter. Call it once, before confinement. */
void expr_start(void);

/* NULL if it is refused. The error's further lines point at the column. */
struct expr *expr_compile(const char *text, const struct expr_dialect *dialect,
                          enum expr_origin origin, struct error *err);
void expr_free(struct expr *expr);

/* How much compiling and evaluating this process has done so far, in about nanoseconds. It is
 * reckoned from sizes, so the same calls always give the same. */
uint64_t expr_work(void);

/* Each appears once. */
const expr_inputs *expr_reads(const struct expr *expr);

/* Whether a size is left in its result, which the extended language would count in kb. */
bool expr_gives_bytes(const struct expr *expr);

/* Values of an input that have the same class give the same result, if the operands also keep
 * their classes. A class is below the count, or
 * EXPR_NO_CLASS for a value that is like no other. `input` is a place in expr_reads. */
size_t expr_class(const struct expr *expr, size_t input, const struct expr_value *value);
size_t expr_class_count(const struct expr *expr, size_t input);

/* An operand is a number that is computed from inputs and then compared, as in `load / ncpus < 2`.
 * Those with the same name come to the same, in any expression of the dialect. */
size_t expr_operand_count(const struct expr *expr);
const char *expr_operand_name(const struct expr *expr, size_t operand);
struct expr_number expr_operand(const struct expr *expr, size_t operand,
                                const struct expr_value *values);

/* As for inputs. With a count of 0 no value has a class. */
size_t expr_operand_class(const struct expr *expr, size_t operand,
                          const struct expr_number *number);
size_t expr_operand_class_count(const struct expr *expr, size_t operand);

/* `values` has one for each input. A condition gives 0 or 1. False on an error, such as a division
 * by zero or a result that is not a number; its text has no opening phrase. */
bool expr_evaluate(const struct expr *expr, const struct expr_value *values, double *result,
                   struct error *err);
