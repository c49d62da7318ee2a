/* Evaluates charge formulas. */
#pragma once

#include "common/pbs/pricing.h"
#include "common/pbs/resource.h"

/* Keeps the formulas that it has compiled. Zeroed is empty. Clear it when resources change. */
struct pricer {
    struct compiled_formula *formulas;
};

void pricer_clear(struct pricer *pricer);

/* The price of an hour of the request. `formula` is as charge_formula_of gives it. If it is
 * UNPAYABLE, `err` says why, with no opening phrase. */
int64_t pricer_evaluate(struct pricer *pricer, const resource_table *resources, const char *formula,
                        const props *request, struct error *err);

/* The fields of a `quoted_price`. */
void pricer_quote(struct pricer *pricer, const resource_table *resources, const char *formula,
                  const props *request, struct writer *out);
