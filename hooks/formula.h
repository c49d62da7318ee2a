/* Formulas: checked expressions that make a number of what a member asks for. */
#pragma once

#include "common/base/props.h"
#include "common/pbs/resource.h"
#include "hooks/expr/expr.h"

enum formula_kind {
    FORMULA_WALLTIME, /* reads resources alone */
    FORMULA_JOB_SORT,
    FORMULA_CHARGE, /* reads resources alone */
};

/* The `key` of a formula's inputs. A resource has FORMULA_VARIABLE_COUNT plus its index. */
enum formula_variable {
    FORMULA_QUEUE_PRIORITY,
    FORMULA_JOB_PRIORITY,
    FORMULA_ELIGIBLE_TIME, /* seconds */
    FORMULA_FAIRSHARE_FACTOR,
    FORMULA_FAIRSHARE_PERC,
    FORMULA_FAIRSHARE_TREE_USAGE,
    FORMULA_VARIABLE_COUNT,
};

/* NULL if it is refused. Compile it again when `resources` changes. */
struct expr *formula_compile(const char *text, enum formula_kind kind,
                             const resource_table *resources, enum expr_origin origin,
                             struct error *err);

bool formula_reads(const struct expr *formula, enum formula_variable variable);

/* A numeric resource that `resource_list` lacks is 0. `variables` is by formula_variable, and may
 * be NULL for a formula that reads resources alone. */
bool formula_evaluate(const struct expr *formula, const resource_table *resources,
                      const props *resource_list, const double *variables, double *result,
                      struct error *err);
