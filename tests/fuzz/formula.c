#include <math.h>

#include "hooks/formula.h"
#include "tests/fuzz/fuzz.h"

/* What the checker passes, the scheduler must read in the same way. */
FUZZ_TEXT(text)
{
    static resource_table resources;
    static props list;
    static const double variables[FORMULA_VARIABLE_COUNT] = {1, 2, 3, 0.5};
    struct error err;
    if (!resources.count) {
        resources = resources_create();
        props_set(&list, "mem", "4gb");
        props_set(&list, "ncpus", "9");
        expr_start();
    }
    struct expr *typed = formula_compile(text, FORMULA_JOB_SORT, &resources, EXPR_TYPED, &err);
    if (!typed)
        return;
    struct expr *stored = formula_compile(text, FORMULA_JOB_SORT, &resources, EXPR_ACCEPTED, &err);
    assert(stored);
    double first = 0, second = 0;
    bool valid = formula_evaluate(typed, &resources, &list, variables, &first, &err);
    bool still = formula_evaluate(stored, &resources, &list, variables, &second, &err);
    assert(valid == still && (!valid || (first == second && !isnan(first))));
    expr_free(stored);
    expr_free(typed);
}
