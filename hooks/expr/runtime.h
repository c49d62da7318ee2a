/* All that a translated expression can reach: strings that order naturally, the unset value, and
 * a few functions whose cost is bounded. Each PyObject returned is a new reference. */
#pragma once

#include "hooks/python.h"

#include "hooks/expr/dialect.h"

void runtime_start(void);

/* The function `lambda v, c: BODY`. */
PyObject *runtime_define(const char *body);

/* NULL with an exception pending if it fails. */
PyObject *runtime_call(PyObject *function, PyObject *inputs, PyObject *constants);

/* What the match() calls of the last runtime_call cost. */
size_t runtime_match_cost(void);

PyObject *runtime_value(enum value_type type, const struct expr_value *value);
struct expr_number runtime_number(PyObject *value);
PyObject *runtime_string(const char *text);

/* Like strcmp, in the order of the language. */
int runtime_compare_strings(const char *left, const char *right);

/* Whether it is an integer of more than 64 bits. */
bool runtime_is_too_large(PyObject *number);
