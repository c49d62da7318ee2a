/* The prices that the server has lately heard from the checker and the scheduler. They are kept by
 * the formula and the values that it reads, so most requests find theirs without asking. */
#pragma once

#include "common/pbs/pricing.h"
#include "server/request/request.h"

struct quote {
    bool known;
    int64_t price;     /* UNPAYABLE unless it is known and has no fault */
    const char *fault; /* NULL, or why the formula gives none */
};

/* As charge_formula_of. */
const char *queue_charge_formula(const struct server *server, const char *queue);

/* It holds until the next call of prices_fetch or prices_learn. */
struct quote price_of(const struct server *server, const char *queue, const props *resources);

struct wanted_price {
    const char *queue;
    const props *resources;
};

typedef VEC(struct wanted_price) wanted_prices;

/* Makes them all known. False if that fails, and while the request waits for the checker. If it can
 * do `without` them, it waits only for a moment. */
bool prices_fetch(struct request *request, const wanted_prices *wanted, bool without,
                  struct error *err);

/* Takes the scheduler's `price`. */
void prices_learn(struct server *server, const wire_value *message);

void prices_forget(struct server *server);
