#include "server/limits/prices.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/proto/budgets.h"
#include "server/model/reservation.h"
#include "server/request/pending_call.h"

enum {
    MAX_PRICES = 1 << 16,
    MAX_CALL_SIZE = 1 << 20,
};

struct known_price {
    const char *formula, *fault; /* interned */
    int64_t price;
    UT_hash_handle hh;
    char name[]; /* see key_of */
};

static const props *settings_of(const struct server *server, const char *name)
{
    const struct queue *queue = queue_find(server, name);
    return queue ? &queue->object.attributes : NULL;
}

const char *queue_charge_formula(const struct server *server, const char *queue)
{
    const char *home = queue_home(server, queue);
    return charge_formula_of(settings_of(server, queue),
                             home != queue ? settings_of(server, home) : NULL,
                             server_settings(server));
}

/* The formula is interned, so its address stands for it. The caller frees the key. */
static char *key_of(const char *formula, const props *resources)
{
    struct buf key = {0};
    buf_printf(&key, "%p", (const void *)formula);
    vec_each(prop, resources)
        if (charge_formula_reads(formula, prop->name))
            buf_printf(&key, " %s=%zu:%s", prop->name, strlen(prop->value), prop->value);
    return buf_take(&key);
}

struct quote price_of(const struct server *server, const char *queue, const props *resources)
{
    const char *formula = queue_charge_formula(server, queue);
    if (!formula) {
        int64_t price = plain_price(resources);
        return (struct quote){true, price, price == UNPAYABLE ? "ncpus is too large" : NULL};
    }
    AUTO_FREE char *key = key_of(formula, resources);
    const struct known_price *known = table_find(server->prices, key);
    return known ? (struct quote){true, known->price, known->fault}
                 : (struct quote){.price = UNPAYABLE};
}

static void known_price_free(struct known_price *known)
{
    intern_release_all(known->formula, known->fault);
    free(known);
}

void prices_forget(struct server *server)
{
    table_clear(server->prices, known_price_free);
}

static void make_room(struct server *server)
{
    if (HASH_COUNT(server->prices) > MAX_PRICES)
        prices_forget(server);
}

static void remember(struct server *server, const wire_value *message)
{
    struct quoted_price quoted = READ(quoted_price, message);
    AUTO_PROPS props resources = as_props(quoted.request.resources);
    const char *formula = intern(quoted.request.formula);
    AUTO_FREE char *key = key_of(formula, &resources);
    struct known_price *known = table_open(server->prices, key);
    intern_release(known->formula);
    known->formula = formula;
    intern_assign(&known->fault, quoted.fault);
    known->price = quoted.fault || quoted.price < 0 ? UNPAYABLE : quoted.price;
}

void prices_learn(struct server *server, const wire_value *message)
{
    make_room(server);
    remember(server, message);
}

/* As many of the unknown ones as go into a call. Gives how many that is. */
static size_t put_unknown(const struct server *server, const wanted_prices *wanted,
                          struct writer *out)
{
    size_t count = 0;
    put_list(out, NULL);
    vec_each(each, wanted) {
        if (out->buf.size > MAX_CALL_SIZE || price_of(server, each->queue, each->resources).known)
            continue;
        const char *formula = queue_charge_formula(server, each->queue);
        BEGIN_PART(out, NULL, priced_request, {.formula = formula});
        put_priced_resources(out, KEY(priced_request, resources), formula, each->resources);
        put_end(out);
        count++;
    }
    put_end(out);
    return count;
}

static void ask(struct request *request, const char *topic, struct bytes requests, bool briefly,
                struct error *err)
{
    struct prices_call call = {0};
    struct writer *out = call_checker(request, topic, &call.call, err);
    if (!out)
        return;
    if (briefly)
        call_wait_briefly(request->server);
    BEGIN_MESSAGE(out, prices_call, call);
    put_encoded(out, KEY(prices_call, requests), requests);
    frame_end(out);
}

/* False if it tells nothing new. */
static bool take_answer(struct server *server, const wire_value *answer, struct error *err)
{
    size_t before = HASH_COUNT(server->prices);
    if (!schema_check(SCHEMA(prices_answer), answer, err))
        return false;
    wire_each(quoted, as_list(READ(prices_answer, answer).prices))
        remember(server, quoted);
    return HASH_COUNT(server->prices) > before ||
           fail_with(err, E_SYSTEM, ": a price could not be worked out; try again");
}

bool prices_fetch(struct request *request, const wanted_prices *wanted, bool without,
                  struct error *err)
{
    struct server *server = request->server;
    AUTO_WRITER struct writer unknown = {0};
    make_room(server);
    for (; put_unknown(server, wanted, &unknown); writer_clear(&unknown)) {
        AUTO_FREE char *topic = xasprintf("prices %d %x", server->requests->resource_changes,
                                          hash_of_bytes(unknown.buf.data, unknown.buf.size));
        const wire_value *answer = NULL;
        enum call_state state = call_look_up(request, topic, &answer, err);
        if (state == CALL_NEW)
            ask(request, topic, writer_bytes(&unknown), without, err);
        if (state != CALL_ANSWERED || !take_answer(server, answer, err))
            return false;
    }
    return true;
}
