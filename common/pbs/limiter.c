#include "common/pbs/limiter.h"

#include "common/base/intern.h"
#include "common/base/table.h"

/* The attributes that hold limits. An old-style one is a bare amount, for the scope given here. */
static const struct source {
    const char *name;
    enum limit_kind kind;
    bool bare;
    enum limit_scope scope;
} sources[] = {
    {"max_queued", LIMIT_QUEUED, false, 0},
    {"max_queued_res", LIMIT_QUEUED, false, 0},
    {"max_queuable", LIMIT_QUEUED, true, LIMIT_OVERALL},
    {"queued_jobs_threshold", LIMIT_THRESHOLD, false, 0},
    {"queued_jobs_threshold_res", LIMIT_THRESHOLD, false, 0},
    {"max_run", LIMIT_RUN, false, 0},
    {"max_run_res", LIMIT_RUN, false, 0},
    {"max_running", LIMIT_RUN, true, LIMIT_OVERALL},
    {"max_user_run", LIMIT_RUN, true, LIMIT_USER},
    {"max_user_res", LIMIT_RUN, true, LIMIT_USER},
    {"max_group_run", LIMIT_RUN, true, LIMIT_GROUP},
    {"max_group_res", LIMIT_RUN, true, LIMIT_GROUP},
    {"max_run_soft", LIMIT_SOFT, false, 0},
    {"max_run_res_soft", LIMIT_SOFT, false, 0},
    {"max_user_run_soft", LIMIT_SOFT, true, LIMIT_USER},
    {"max_user_res_soft", LIMIT_SOFT, true, LIMIT_USER},
    {"max_group_run_soft", LIMIT_SOFT, true, LIMIT_GROUP},
    {"max_group_res_soft", LIMIT_SOFT, true, LIMIT_GROUP},
    {"resources_available", LIMIT_POOL, true, LIMIT_OVERALL},
};

enum {
    NO_LIMIT = -1
};

/* One user, group or project, or everyone. */
struct account {
    bool named; /* it has a limit of its own */
    int64_t limit;
    __int128_t used; /* a million jobs may each ask for nearly 2^63 */
    UT_hash_handle hh;
    char name[];
};

/* The limits on one thing, in one scope. */
struct gauge {
    const char *resource; /* interned */
    enum value_type type;
    enum limit_scope scope;
    int64_t generic;
    struct account *accounts;
    struct account *crossed; /* only names; see limiter_take_crossing */
};

struct limiter {
    enum limit_kind kind;
    const char *queue;
    VEC(struct gauge) gauges;
};

static const struct source *source_of(enum limit_kind kind, const char *attribute)
{
    size_t size = strcspn(attribute, ".");
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++)
        if (source->kind == kind && strncmp(source->name, attribute, size) == 0 &&
            !source->name[size])
            return source;
    return NULL;
}

static struct gauge *gauge_for(struct limiter *limiter, const struct resource *resource,
                               enum limit_scope scope)
{
    const char *name = resource ? resource->name : NULL;
    vec_each(gauge, &limiter->gauges)
        if (gauge->scope == scope && text_equal(gauge->resource, name))
            return gauge;
    vec_push(&limiter->gauges, (struct gauge){intern(name), resource ? resource->type : TYPE_LONG,
                                              scope, NO_LIMIT, NULL, NULL});
    return &limiter->gauges.items[limiter->gauges.count - 1];
}

static void set_limit(struct gauge *gauge, const char *name, const char *value)
{
    int64_t amount = value_amount(gauge->type, value);
    if (gauge->scope == LIMIT_OVERALL || text_equal(name, LIMIT_EACH)) {
        gauge->generic = amount;
    } else if (!table_find(gauge->accounts, name)) {
        struct account *account = table_open(gauge->accounts, name);
        account->named = true;
        account->limit = amount;
    }
}

struct limiter *limiter_create(enum limit_kind kind, const char *queue, const props *attributes,
                               const resource_table *resources)
{
    struct limiter *limiter = NEW(struct limiter);
    *limiter = (struct limiter){.kind = kind, .queue = intern(queue)};
    vec_each(prop, attributes) {
        const struct source *source = source_of(kind, prop->name);
        const char *name = source ? prop_name_in(prop, source->name) : NULL;
        const struct resource *resource = name ? resource_find(resources, name) : NULL;
        AUTO_LIMIT_LIST limit_list entries = {0};
        if (!source || (name && !(resource && value_type_is_numeric(resource->type))))
            continue;
        if (source->bare)
            set_limit(gauge_for(limiter, resource, source->scope), LIMIT_EACH, prop->value);
        else if (!limit_list_parse(prop->value, &entries))
            vec_each(entry, &entries)
                set_limit(gauge_for(limiter, resource, entry->scope), entry->name, entry->value);
    }
    if (limiter->gauges.count)
        return limiter;
    limiter_free(limiter);
    return NULL;
}

void limiter_free(struct limiter *limiter)
{
    if (!limiter)
        return;
    vec_each(gauge, &limiter->gauges) {
        table_clear(gauge->accounts, free);
        table_clear(gauge->crossed, free);
        intern_release(gauge->resource);
    }
    vec_free(&limiter->gauges);
    intern_release(limiter->queue);
    free(limiter);
}

void limiters_read(struct limiters *limiters, enum limit_kind first, const char *queue,
                   const props *attributes, const resource_table *resources)
{
    props_free(&limiters->attributes);
    limiters->attributes = props_copy(attributes);
    for (enum limit_kind kind = first; kind <= LIMIT_POOL; kind++) {
        limiter_free(limiters->of[kind]);
        limiters->of[kind] = limiter_create(kind, queue, attributes, resources);
    }
}

void limiters_free(struct limiters *limiters)
{
    for (enum limit_kind kind = 0; kind < LIMIT_KIND_COUNT; kind++)
        limiter_free(limiters->of[kind]);
    props_free(&limiters->attributes);
    *limiters = (struct limiters){0};
}

static const struct gauge *counterpart(const struct limiter *limiter, const struct gauge *gauge)
{
    if (limiter)
        vec_each(other, &limiter->gauges)
            if (other->scope == gauge->scope && other->resource == gauge->resource)
                return other;
    return NULL;
}

bool limiter_take_use(struct limiter *limiter, const struct limiter *old)
{
    if (!limiter)
        return true;
    vec_each(gauge, &limiter->gauges) {
        const struct gauge *before = counterpart(old, gauge);
        if (!before)
            return false;
        table_each(account, before->accounts)
            if (account->used)
                table_open(gauge->accounts, account->name)->used = account->used;
    }
    return true;
}

bool limiter_reads_resources(const struct limiter *limiter)
{
    if (limiter)
        vec_each(gauge, &limiter->gauges)
            if (gauge->resource)
                return true;
    return false;
}

static bool has_limits_beyond(enum limit_kind kind, const props *these, const props *those)
{
    vec_each(prop, these)
        if (source_of(kind, prop->name) && props_get(those, prop->name) != prop->value)
            return true;
    return false;
}

bool limits_differ(enum limit_kind kind, const props *a, const props *b)
{
    return has_limits_beyond(kind, a, b) || has_limits_beyond(kind, b, a);
}

static const char *claimant(const struct gauge *gauge, const struct limit_claim *claim)
{
    const char *names[] = {LIMIT_ALL, claim->user, claim->group, claim->project};
    return names[gauge->scope] ? names[gauge->scope] : "";
}

int64_t amount_charged(const char *resource, enum value_type type, const char *value)
{
    int64_t amount = value_amount(type, value);
    return value && !amount && text_equal(resource, "ncpus") ? 1 : amount;
}

/* A job that shrinks to fit has no walltime until it starts, and may get its longest. */
static __int128_t claimed(const struct limiter *limiter, const struct gauge *gauge,
                          const struct limit_claim *claim, int64_t count)
{
    if (!gauge->resource)
        return claim->resources_only ? 0 : count;
    const char *value = props_get(claim->resources, gauge->resource);
    if (!value && limiter->kind != LIMIT_POOL && text_equal(gauge->resource, "walltime"))
        value = props_get(claim->resources, "max_walltime");
    int64_t amount = limiter->kind == LIMIT_POOL
                         ? value_amount(gauge->type, value)
                         : amount_charged(gauge->resource, gauge->type, value);
    return (__int128_t)count * amount;
}

/* `account` may be NULL. */
static int64_t limit_of(const struct gauge *gauge, const struct account *account)
{
    return account && account->named ? account->limit : gauge->generic;
}

static void drop_account(struct account **table, struct account *account)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the account is in the table */
    HASH_DEL(*table, account);
    free(account);
}

static void note_crossing(struct gauge *gauge, const char *who)
{
    struct account *earlier = table_find(gauge->crossed, who);
    if (earlier)
        drop_account(&gauge->crossed, earlier);
    else
        table_open(gauge->crossed, who);
}

void limiter_add(struct limiter *limiter, const struct limit_claim *claim, int64_t count)
{
    if (!limiter)
        return;
    vec_each(gauge, &limiter->gauges) {
        const char *who = claimant(gauge, claim);
        if (limiter->kind > LIMIT_THRESHOLD && gauge->generic == NO_LIMIT &&
            !table_find(gauge->accounts, who))
            continue;
        struct account *account = table_open(gauge->accounts, who);
        bool was_over = account->used > limit_of(gauge, account);
        account->used += claimed(limiter, gauge, claim, count);
        if (limiter->kind == LIMIT_SOFT && was_over != (account->used > limit_of(gauge, account)))
            note_crossing(gauge, who);
        if (account->used == 0 && !account->named)
            drop_account(&gauge->accounts, account);
    }
}

bool limiter_take_crossing(struct limiter *limiter, enum limit_scope *scope, const char **name)
{
    if (!limiter)
        return false;
    vec_each(gauge, &limiter->gauges) {
        if (!gauge->crossed)
            continue;
        *scope = gauge->scope;
        *name = intern(gauge->crossed->name);
        drop_account(&gauge->crossed, gauge->crossed);
        return true;
    }
    return false;
}

bool limiter_is_exceeded(const struct limiter *limiter, const struct limit_claim *claim,
                         const limit_steps *steps)
{
    if (!limiter)
        return false;
    vec_each(gauge, &limiter->gauges) {
        const char *who = claimant(gauge, claim);
        const struct account *account = table_find(gauge->accounts, who);
        __int128_t used = account ? account->used : 0;
        if (steps)
            vec_each(step, steps)
                if (text_equal(claimant(gauge, &step->claim), who))
                    used += claimed(limiter, gauge, &step->claim, step->count);
        if (limit_of(gauge, account) != NO_LIMIT && used > limit_of(gauge, account))
            return true;
    }
    return false;
}

static int64_t capped(__int128_t amount)
{
    return amount > INT64_MAX ? INT64_MAX : (int64_t)amount;
}

/* False if the gauge sets the claim no limit. */
static bool read_gauge(const struct limiter *limiter, const struct gauge *gauge,
                       const struct limit_claim *claim, int64_t count, struct limit_breach *reading)
{
    const struct account *account = table_find(gauge->accounts, claimant(gauge, claim));
    bool generic = !account || !account->named;
    *reading = (struct limit_breach){.kind = limiter->kind,
                                     .queue = limiter->queue,
                                     .scope = gauge->scope,
                                     .name = claimant(gauge, claim),
                                     .generic = generic,
                                     .resource = gauge->resource,
                                     .type = gauge->type,
                                     .limit = limit_of(gauge, account),
                                     .used = account ? capped(account->used) : 0,
                                     .wanted = capped(claimed(limiter, gauge, claim, count))};
    return reading->limit != NO_LIMIT && reading->wanted != 0;
}

bool limiter_admits(const struct limiter *limiter, const struct limit_claim *claim, int64_t count,
                    struct limit_breach *breach)
{
    bool admits = true;
    struct limit_breach reading;
    if (!limiter)
        return true;
    vec_each(gauge, &limiter->gauges) {
        if (!read_gauge(limiter, gauge, claim, count, &reading) ||
            (__int128_t)reading.used + reading.wanted <= reading.limit ||
            (!admits && reading.wanted <= reading.limit))
            continue;
        *breach = reading;
        admits = false;
        if (reading.wanted > reading.limit)
            break;
    }
    return admits;
}

bool limiter_admits_owner(const struct limiter *limiter, const struct limit_claim *claim)
{
    struct limit_breach reading;
    if (limiter)
        vec_each(gauge, &limiter->gauges)
            if (gauge->scope != LIMIT_OVERALL && read_gauge(limiter, gauge, claim, 1, &reading) &&
                (__int128_t)reading.used + reading.wanted > reading.limit)
                return false;
    return true;
}

int64_t limiter_room(const struct limiter *limiter, const struct limit_breach *limit)
{
    for (size_t i = 0; limiter && i < limiter->gauges.count; i++) {
        const struct gauge *gauge = &limiter->gauges.items[i];
        if (gauge->scope != limit->scope || !text_equal(gauge->resource, limit->resource))
            continue;
        const struct account *account = table_find(gauge->accounts, limit->name);
        int64_t most = limit_of(gauge, account);
        return most == NO_LIMIT ? INT64_MAX : most - (account ? capped(account->used) : 0);
    }
    return INT64_MAX;
}

static int by_start(const void *a, const void *b)
{
    const struct limit_hold *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

/* Counts out those before `next` that have ended by `time`. */
static void let_go(struct limiter *limiter, limit_holds *holds, size_t next, int64_t time)
{
    for (struct limit_hold *hold = holds->items; hold < holds->items + next; hold++) {
        if (!hold->end || hold->end > time)
            continue;
        limiter_add(limiter, &hold->claim, -1);
        hold->end = 0;
    }
}

bool limiter_admits_beside(struct limiter *limiter, const limit_holds *holds,
                           const struct limit_claim *claim, struct limit_breach *breach)
{
    bool admits = limiter_admits(limiter, claim, 1, breach);
    if (!admits || !limiter || !holds)
        return admits;
    limit_holds own = {0};
    vec_each(hold, holds)
        if (!limiter->queue || text_equal(hold->home, limiter->queue))
            vec_push(&own, *hold);
    if (!own.count)
        return true;
    qsort(own.items, own.count, sizeof *own.items, by_start);
    size_t next = 0;
    for (; admits && next < own.count; next++) {
        let_go(limiter, &own, next, own.items[next].start);
        limiter_add(limiter, &own.items[next].claim, 1);
        admits = limiter_admits(limiter, claim, 1, breach);
    }
    let_go(limiter, &own, next, INT64_MAX);
    breach->reserved = !admits;
    vec_free(&own);
    return admits;
}

unsigned limiter_scopes(const struct limiter *limiter)
{
    unsigned scopes = 0;
    if (limiter)
        vec_each(gauge, &limiter->gauges)
            scopes |= 1U << gauge->scope;
    return scopes;
}

limit_breaches limiter_list(const struct limiter *limiter, const struct limit_claim *claim)
{
    limit_breaches limits = {0};
    struct limit_breach reading;
    if (limiter)
        vec_each(gauge, &limiter->gauges)
            if (read_gauge(limiter, gauge, claim, 1, &reading) && reading.wanted > 0)
                vec_push(&limits, reading);
    return limits;
}
