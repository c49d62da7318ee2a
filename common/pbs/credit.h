/* What budgets and prices are counted in. An amount is a whole number of millionths of the site's
 * unit, so that sums are exact. None is negative. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CREDIT_SCALE INT64_C(1000000)

/* The most that a project may be granted in all, and the highest price. */
#define MOST_CREDIT (INT64_C(1000000000000) * CREDIT_SCALE)

/* The price or cost of what no budget can pay for. */
#define UNPAYABLE INT64_MAX

struct credit_text {
    char text[sizeof "9223372036854.775807"];
};

/* With as many decimals as it needs. */
struct credit_text credit_format(int64_t amount);

/* DIGITS[.DIGITS], with at most six decimals, and at most MOST_CREDIT. */
bool credit_parse(const char *text, int64_t *amount);

/* What that many seconds cost at the price of an hour. It is rounded down, so that parts of an hour
 * never cost more than the whole. A negative time, which stands for none, is UNPAYABLE. */
int64_t credit_cost(int64_t price, int64_t seconds);

/* The longest time that costs no more than `amount`. */
int64_t credit_seconds(int64_t price, int64_t amount);
