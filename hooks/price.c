#include "hooks/price.h"

#include <math.h>

#include "common/base/table.h"
#include "common/proto/budgets.h"
#include "hooks/formula.h"

enum {
    MAX_FORMULAS = 1024
};

struct compiled_formula {
    struct expr *expr;
    UT_hash_handle hh;
    char name[]; /* its text */
};

static void compiled_free(struct compiled_formula *compiled)
{
    expr_free(compiled->expr);
    free(compiled);
}

void pricer_clear(struct pricer *pricer)
{
    table_clear(pricer->formulas, compiled_free);
}

static const struct expr *compile(struct pricer *pricer, const resource_table *resources,
                                  const char *formula, struct error *err)
{
    if (HASH_COUNT(pricer->formulas) > MAX_FORMULAS)
        pricer_clear(pricer);
    struct compiled_formula *compiled = table_open(pricer->formulas, formula);
    if (!compiled->expr)
        compiled->expr = formula_compile(formula, FORMULA_CHARGE, resources, EXPR_ACCEPTED, err);
    return compiled->expr;
}

/* Whatever it asks for, a job runs on some cpu. */
static bool evaluate(const struct expr *expr, const resource_table *resources, const props *request,
                     double *value, struct error *err)
{
    if (!text_equal(props_get(request, "ncpus"), "0"))
        return formula_evaluate(expr, resources, request, NULL, value, err);
    AUTO_PROPS props charged = props_copy(request);
    props_set(&charged, "ncpus", "1");
    return formula_evaluate(expr, resources, &charged, NULL, value, err);
}

int64_t pricer_evaluate(struct pricer *pricer, const resource_table *resources, const char *formula,
                        const props *request, struct error *err)
{
    double value = 0;
    if (!formula && plain_price(request) != UNPAYABLE)
        return plain_price(request);
    const struct expr *expr = compile(pricer, resources, formula ? formula : "ncpus", err);
    if (!expr || !evaluate(expr, resources, request, &value, err))
        return UNPAYABLE;
    if (value >= 0 && value * CREDIT_SCALE <= (double)MOST_CREDIT)
        return llround(value * CREDIT_SCALE);
    error_set(err, E_BAD_VALUE, "", "it comes to %g", value);
    return UNPAYABLE;
}

void pricer_quote(struct pricer *pricer, const resource_table *resources, const char *formula,
                  const props *request, struct writer *out)
{
    struct error err;
    int64_t price = pricer_evaluate(pricer, resources, formula, request, &err);
    PUT_FIELDS(out, quoted_price,
               {{.formula = formula},
                price == UNPAYABLE ? 0 : price,
                price == UNPAYABLE ? err.text : NULL});
    put_priced_resources(out, KEY(priced_request, resources), formula, request);
}
