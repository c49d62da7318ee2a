/* What the server and the scheduler both know of prices without evaluating a formula. */
#pragma once

#include "common/base/props.h"
#include "common/pbs/credit.h"

/* The charge_formula of a queue, by its attributes, those of its home and those of the server. The
 * first two may be NULL. It is NULL for the default, which plain_price works out. */
const char *charge_formula_of(const props *queue, const props *home, const props *server);

int64_t plain_price(const props *resources);

/* Whether the formula may read the resource. Requests that agree in all such have the same price.
 */
bool charge_formula_reads(const char *formula, const char *resource);

/* Those of the resources that it may read, as a map. */
void put_priced_resources(struct writer *out, const char *key, const char *formula,
                          const props *resources);

/* The seconds that a start must be able to pay for, and the most that it may reserve. They differ
 * for a request that shrinks to fit. Both are -1 if nothing bounds its time. */
int64_t least_priced_time(const props *resources);
int64_t most_priced_time(const props *resources);
