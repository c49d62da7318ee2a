#include "common/pbs/wait_clocks.h"

#include <utlist.h>

#include "common/base/intern.h"
#include "common/base/table.h"

enum {
    SCOPES = LIMIT_PROJECT + 1,

    /* Once a user has this many clocks, amounts are rounded down to a power of two. Otherwise a
     * million jobs that each ask for their own amount would have a clock each. */
    EXACT_CLOCKS = 100,
};

/* A user, a group or a project, or everyone. */
struct wait_owner {
    struct wait_terms *terms; /* of its clocks */
    size_t count;
    struct wait_owner *prev, *next; /* NULL unless it is doubted */
    UT_hash_handle hh;
    char name[];
};

/* A request, with only the resources that its owner's run limits look at. */
struct need {
    const char *queue; /* interned */
    props amounts;
    uint64_t digest;
};

typedef VEC(struct need) need_list;

/* What the jobs on a clock have in common. */
struct wait_terms {
    int64_t id;
    need_list needs;
    struct wait_owner *owners[SCOPES];
    struct wait_terms *prev[SCOPES], *next[SCOPES]; /* among each owner's */
};

/* Needs. */

static uint64_t digest_text(uint64_t digest, const char *text)
{
    do
        digest = (digest ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return (digest ^ digest >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static const char *name_in(const struct limit_claim *claim, enum limit_scope scope)
{
    const char *names[SCOPES] = {"", claim->user, claim->group, claim->project};
    return names[scope] ? names[scope] : "";
}

static void add_amounts(props *amounts, const struct limiter *limiter,
                        const struct limit_claim *claim, bool exact)
{
    limit_breaches limits = limiter_list(limiter, claim);
    vec_each(limit, &limits) {
        if (!limit->resource || limit->scope == LIMIT_OVERALL)
            continue;
        int64_t rounded = (int64_t)1 << (63 - __builtin_clzll((uint64_t)limit->wanted));
        AUTO_FREE char *text = value_format(limit->type, exact ? limit->wanted : rounded);
        props_set(amounts, limit->resource, text);
    }
    vec_free(&limits);
}

static struct need need_of(const struct wait_clocks *clocks, struct limit_claim claim,
                           const struct wait_choice *request, bool exact)
{
    struct start_limits limits = clocks->limits_of(clocks->context, request->queue);
    struct need need = {.queue = intern(request->queue)};
    claim.resources = request->resources;
    for (size_t i = 0; i < COUNT_OF(limits.levels); i++)
        if (limits.levels[i])
            add_amounts(&need.amounts, limits.levels[i]->of[LIMIT_RUN], &claim, exact);
    need.digest = digest_text(1, need.queue);
    vec_each(prop, &need.amounts)
        need.digest = digest_text(digest_text(need.digest, prop->name), prop->value);
    return need;
}

static void need_free(struct need *need)
{
    intern_release(need->queue);
    props_free(&need->amounts);
}

static void needs_free(need_list *needs)
{
    vec_each(need, needs)
        need_free(need);
    vec_free(needs);
}

static bool has_need(const need_list *needs, uint64_t digest)
{
    vec_each(need, needs)
        if (need->digest == digest)
            return true;
    return false;
}

/* Fills `needs`, and gives the id of their clock. Records have ids, so the digest must not change.
 */
static int64_t describe(const struct wait_clocks *clocks, const struct limit_claim *owner,
                        const wait_choices *requests, bool exact, need_list *needs)
{
    uint64_t digest = 0;
    needs_free(needs);
    vec_each(request, requests) {
        struct need need = need_of(clocks, *owner, request, exact);
        if (has_need(needs, need.digest)) {
            need_free(&need);
        } else {
            vec_push(needs, need);
            digest += need.digest;
        }
    }
    for (enum limit_scope scope = LIMIT_USER; scope <= LIMIT_PROJECT; scope++)
        digest = digest_text(digest, name_in(owner, scope));
    return (int64_t)(digest >> 2) + WAIT_SHARED;
}

static bool limits_allow(const struct start_limits *limits, const struct limit_claim *claim)
{
    for (size_t i = 0; i < COUNT_OF(limits->levels); i++) {
        const struct limiters *level = limits->levels[i];
        if (level && (!limiter_admits_owner(level->of[LIMIT_RUN], claim) ||
                      limiter_is_exceeded(level->of[LIMIT_SOFT], claim, NULL)))
            return false;
    }
    return true;
}

static bool any_need_is_allowed(const struct wait_clocks *clocks, const struct wait_terms *terms)
{
    vec_each(need, &terms->needs) {
        struct start_limits limits = clocks->limits_of(clocks->context, need->queue);
        struct limit_claim claim = {terms->owners[LIMIT_USER]->name,
                                    terms->owners[LIMIT_GROUP]->name,
                                    terms->owners[LIMIT_PROJECT]->name, &need->amounts, false};
        if (limits_allow(&limits, &claim))
            return true;
    }
    return false;
}

/* Clocks. */

static struct wait_clock *find_clock(const struct wait_clocks *clocks, int64_t id)
{
    return table_find_key(clocks->by_id, id);
}

static struct wait_clock *open_clock(struct wait_clocks *clocks, int64_t id)
{
    struct wait_clock *clock = find_clock(clocks, id);
    if (!clock) {
        clock = NEW(struct wait_clock);
        clock->id = id;
        HASH_ADD(hh, clocks->by_id, id, sizeof id, clock);
    }
    return clock;
}

static void review(struct wait_clocks *clocks, struct wait_clock *clock, int64_t now)
{
    struct wait_state *state = &clock->state;
    if (any_need_is_allowed(clocks, clock->terms) == !state->stopped)
        return;
    if (state->stopped)
        *state = (struct wait_state){.lost = now - wait_reading(*state, now)};
    else
        state->stopped = now;
    clocks->changed(clocks->context, clock->id);
}

/* Takes the needs. */
static void set_terms(struct wait_clocks *clocks, struct wait_clock *clock,
                      const struct limit_claim *claim, need_list *needs)
{
    struct wait_terms *terms = clock->terms = NEW(struct wait_terms);
    *terms = (struct wait_terms){.id = clock->id, .needs = *needs};
    *needs = (need_list){0};
    for (enum limit_scope scope = 0; scope <= LIMIT_PROJECT; scope++) {
        const char *name = name_in(claim, scope);
        struct wait_owner *owner = terms->owners[scope] = table_open(clocks->owners[scope], name);
        DL_APPEND2(owner->terms, terms, prev[scope], next[scope]);
        owner->count++;
    }
}

static void leave_owner(struct wait_clocks *clocks, struct wait_terms *terms, size_t scope)
{
    struct wait_owner *owner = terms->owners[scope];
    DL_DELETE2(owner->terms, terms, prev[scope], next[scope]);
    if (--owner->count)
        return;
    if (owner->prev)
        DL_DELETE(clocks->doubted, owner);
    HASH_DEL(clocks->owners[scope], owner);
    free(owner);
}

static void drop_clock(struct wait_clocks *clocks, struct wait_clock *clock)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the table's head moves on */
    HASH_DEL(clocks->by_id, clock);
    if (clock->terms) {
        for (size_t scope = 0; scope < SCOPES; scope++)
            leave_owner(clocks, clock->terms, scope);
        needs_free(&clock->terms->needs);
    }
    free(clock->terms);
    free(clock);
}

static void release_clock(struct wait_clocks *clocks, int64_t id)
{
    struct wait_clock *clock = find_clock(clocks, id);
    if (!clock || --clock->holders)
        return;
    bool is_known = clock->state.lost || clock->state.stopped;
    drop_clock(clocks, clock);
    if (is_known)
        clocks->changed(clocks->context, id);
}

void wait_clocks_free(struct wait_clocks *clocks)
{
    while (clocks->by_id)
        drop_clock(clocks, clocks->by_id);
    vec_free(&clocks->to_review);
}

struct wait_state wait_clocks_state(const struct wait_clocks *clocks, int64_t id)
{
    const struct wait_clock *clock = find_clock(clocks, id);
    return clock ? clock->state : (struct wait_state){0};
}

void wait_clocks_restore(struct wait_clocks *clocks, int64_t id, struct wait_state state)
{
    open_clock(clocks, id)->state = state;
}

/* Reviews. */

static void doubt(struct wait_clocks *clocks, enum limit_scope scope, const char *name)
{
    struct wait_owner *owner = table_find(clocks->owners[scope], name);
    if (owner && !owner->prev)
        DL_APPEND(clocks->doubted, owner);
}

void wait_clocks_note_run(struct wait_clocks *clocks, const struct start_limits *limits,
                          const struct limit_claim *owner)
{
    unsigned scopes = 0;
    for (size_t i = 0; i < COUNT_OF(limits->levels); i++)
        if (limits->levels[i])
            scopes |= (limiter_scopes(limits->levels[i]->of[LIMIT_RUN]) & ~(1U << LIMIT_OVERALL)) |
                      limiter_scopes(limits->levels[i]->of[LIMIT_SOFT]);
    for (enum limit_scope scope = 0; scope <= LIMIT_PROJECT; scope++)
        if (scopes & 1U << scope)
            doubt(clocks, scope, name_in(owner, scope));
}

void wait_clocks_doubt_all(struct wait_clocks *clocks)
{
    doubt(clocks, LIMIT_OVERALL, "");
}

static void list_clocks_of_first_doubted(struct wait_clocks *clocks)
{
    struct wait_owner *owner = clocks->doubted;
    size_t scope = 0;
    DL_DELETE(clocks->doubted, owner);
    owner->prev = NULL;
    while (owner->terms->owners[scope] != owner)
        scope++;
    for (const struct wait_terms *terms = owner->terms; terms; terms = terms->next[scope])
        vec_push(&clocks->to_review, terms->id);
}

bool wait_clocks_review_next(struct wait_clocks *clocks, int64_t now)
{
    if (!clocks->to_review.count && clocks->doubted)
        list_clocks_of_first_doubted(clocks);
    if (!clocks->to_review.count)
        return false;
    struct wait_clock *clock =
        find_clock(clocks, clocks->to_review.items[--clocks->to_review.count]);
    if (clock && clock->terms)
        review(clocks, clock, now);
    return true;
}

/* One job's time. */

int64_t wait_reading(struct wait_state state, int64_t time)
{
    return (state.stopped && state.stopped < time ? state.stopped : time) - state.lost;
}

int64_t accrual_at(const struct accrual *accrual, int64_t reading)
{
    bool goes = accrual->clock != WAIT_STOPPED && accrual->clock != WAIT_OFF;
    return accrual->seconds + (goes && reading > accrual->reading ? reading - accrual->reading : 0);
}

int64_t accrual_read(const struct wait_clocks *clocks, const struct accrual *accrual, int64_t now)
{
    return accrual_at(accrual, wait_reading(wait_clocks_state(clocks, accrual->clock), now));
}

void accrual_set(const struct wait_clocks *clocks, struct accrual *accrual, int64_t seconds,
                 int64_t now)
{
    accrual->seconds = seconds;
    accrual->reading = wait_reading(wait_clocks_state(clocks, accrual->clock), now);
}

void accrual_restore(struct wait_clocks *clocks, const struct accrual *accrual)
{
    if (accrual->clock >= WAIT_SHARED)
        open_clock(clocks, accrual->clock)->holders++;
}

bool accrual_switch(struct wait_clocks *clocks, struct accrual *accrual, int64_t id, int64_t now)
{
    if (accrual->clock == id)
        return false;
    int64_t seconds = accrual_read(clocks, accrual, now);
    release_clock(clocks, accrual->clock);
    accrual->clock = id;
    accrual_restore(clocks, accrual);
    accrual_set(clocks, accrual, seconds, now);
    return true;
}

/* A job stays on the clock that it has, so that a restart moves none. */
static int64_t choose_clock(const struct wait_clocks *clocks, int64_t present,
                            const struct limit_claim *claim, const wait_choices *requests,
                            need_list *needs)
{
    int64_t exact = describe(clocks, claim, requests, true, needs);
    if (exact == present)
        return exact;
    const struct wait_owner *user =
        table_find(clocks->owners[LIMIT_USER], name_in(claim, LIMIT_USER));
    bool has_room = !user || user->count < EXACT_CLOCKS || find_clock(clocks, exact);
    if (has_room && present < WAIT_SHARED)
        return exact;
    int64_t rounded = describe(clocks, claim, requests, false, needs);
    return rounded == present || !has_room ? rounded
                                           : describe(clocks, claim, requests, true, needs);
}

bool accrual_follow(struct wait_clocks *clocks, struct accrual *accrual,
                    const struct limit_claim *owner, const wait_choices *requests, int64_t now)
{
    need_list needs = {0};
    int64_t id = choose_clock(clocks, accrual->clock, owner, requests, &needs);
    struct wait_clock *clock = open_clock(clocks, id);
    if (!clock->terms) {
        set_terms(clocks, clock, owner, &needs);
        review(clocks, clock, now);
    }
    needs_free(&needs);
    return accrual_switch(clocks, accrual, id, now);
}

bool accrual_is_growing(const struct wait_clocks *clocks, const struct accrual *accrual)
{
    const struct wait_clock *clock = find_clock(clocks, accrual->clock);
    if (!clock)
        return accrual->clock == WAIT_ALWAYS;
    return clock->terms ? any_need_is_allowed(clocks, clock->terms) : !clock->state.stopped;
}
