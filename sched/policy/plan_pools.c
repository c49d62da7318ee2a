#include "sched/policy/plan_pools.h"

#include "sched/state/bookings.h"
#include "sched/state/run_limits.h"
#include "sched/state/whole_nodes.h"

/* A timeline's cost grows with its steps, so beyond this many, runs end on the hour. */
enum {
    EXACT_ENDS = 256,
    HOUR = 60 * 60,
};

enum {
    SKIPS_FOR_A_COUNT = 8 /* what it costs to count a run, against passing it over */
};

/* A user, a group or a project. */
struct claimant {
    const char *name; /* interned, and kept alive by a job of the plan */
    UT_hash_handle hh;
};

/* Texts are told apart by their addresses. */
struct plan_pool_key {
    const void *owner; /* a pool, or a limiter */
    const char *name, *resource;
    int64_t number; /* a limit's scope, or an array's id */
};

struct plan_pool {
    struct plan_pool_key key;
    struct pool pool;
    UT_hash_handle hh;
};

static struct pool *pool_for(struct plan_pools *pools, struct plan_pool_key key, int64_t total,
                             const struct pool *model)
{
    struct plan_pool *copy = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.*): it takes the bytes of a pointer for garbage */
    HASH_FIND(hh, pools->by_key, &key, sizeof key, copy);
    if (copy)
        return &copy->pool;
    copy = NEW(struct plan_pool);
    copy->key = key;
    copy->pool = model ? *model : (struct pool){.total = total, .line.width = 1};
    if (model)
        copy->pool.line = timeline_copy(&model->line);
    HASH_ADD(hh, pools->by_key, key, sizeof key, copy);
    return &copy->pool;
}

static void add_limits(struct plan_pools *pools, const struct limiter *limiter,
                       const struct limit_claim *claim, draw_list *draws)
{
    limit_breaches limits = limiter_list(limiter, claim);
    vec_each(limit, &limits) {
        struct plan_pool_key key = {limiter, limit->name, limit->resource, limit->scope};
        vec_push(draws,
                 (struct draw){pool_for(pools, key, limit->limit, NULL), (uint64_t)limit->wanted});
    }
    vec_free(&limits);
}

/* `array` may be NULL. */
static void add_rules(struct plan_pools *pools, const struct job_owner *identity,
                      const struct shape *shape, const props *charge, const struct candidate *array,
                      draw_list *draws)
{
    struct start_limits limits = run_limits_of(pools->mirror, shape);
    struct limit_claim claim = run_limits_claim(identity, charge);
    for (size_t i = 0; i < COUNT_OF(limits.levels); i++)
        if (limits.levels[i])
            add_limits(pools, limits.levels[i]->of[LIMIT_RUN], &claim, draws);
    if (!array || array->most < 0)
        return;
    struct plan_pool_key key = {.number = array->key.job};
    vec_push(draws, (struct draw){pool_for(pools, key, array->most, NULL), 1});
}

/* NULL unless more of its job is to come into play. */
static const struct candidate *array_of(const struct plan_pools *pools, const struct run *run)
{
    return candidate_find(pools->mirror->upcoming, (struct job_key){run->key.job, -1});
}

static void count_run(struct plan_pools *pools, const struct run *run)
{
    draw_list draws = {0};
    if (!run->suspended)
        add_rules(pools, &run->identity, run->shape,
                  run->charge.count ? &run->charge : &run->shape->resources, array_of(pools, run),
                  &draws);
    vec_each(draw, &draws) {
        struct timeline *line = &draw->pool->line;
        int64_t end = run_expected_end(run),
                grain = timeline_step_count(line) < EXACT_ENDS ? 1 : HOUR;
        timeline_count_run(line, (end + grain - 1) / grain * grain, &draw->amount, 1);
    }
    vec_free(&draws);
}

static struct pool *copy_of(struct plan_pools *pools, const struct pool *pool)
{
    return pool_for(pools, (struct plan_pool_key){.owner = pool}, 0, pool);
}

static void borrow_run(struct plan_pools *pools, struct run *run)
{
    run->loans++;
    vec_push(&pools->runs, run);
}

struct plan_pools plan_pools_open(struct mirror *mirror)
{
    struct plan_pools pools = {.mirror = mirror};
    vec_each(pool, &mirror->pools)
        copy_of(&pools, *pool);
    pools.scopes = limiter_scopes(mirror->limiters.of[LIMIT_RUN]);
    table_each(queue, mirror->catalog.queues) {
        pools.scopes |= limiter_scopes(queue->limiters.of[LIMIT_RUN]);
        vec_each(pool, &queue->pools)
            copy_of(&pools, *pool);
    }
    if (!mirror->limited && !mirror->upcoming)
        return pools;
    table_each(run, mirror->runs)
        borrow_run(&pools, run);
    vec_each(proposal, &mirror->proposals)
        borrow_run(&pools, *proposal);
    return pools;
}

static void expect_name(struct plan_pools *pools, enum limit_scope scope, const char *name)
{
    if (!(pools->scopes & 1U << scope) || table_find_key(pools->claimants, name))
        return;
    struct claimant *claimant = NEW(struct claimant);
    claimant->name = name;
    HASH_ADD_PTR(pools->claimants, name, claimant);
}

void plan_pools_expect(struct plan_pools *pools, const struct candidate *job)
{
    expect_name(pools, LIMIT_USER, job->identity.owner);
    expect_name(pools, LIMIT_GROUP, job->identity.group);
    expect_name(pools, LIMIT_PROJECT, job->identity.project);
}

static bool is_expected(const struct plan_pools *pools, enum limit_scope scope, const char *name)
{
    return pools->scopes & 1U << scope && table_find_key(pools->claimants, name);
}

static bool may_matter(const struct plan_pools *pools, const struct run *run)
{
    return pools->scopes & 1U << LIMIT_OVERALL ||
           is_expected(pools, LIMIT_USER, run->identity.owner) ||
           is_expected(pools, LIMIT_GROUP, run->identity.group) ||
           is_expected(pools, LIMIT_PROJECT, run->identity.project) ||
           (run->key.index >= 0 && array_of(pools, run));
}

bool plan_pools_count_runs(struct plan_pools *pools, size_t most)
{
    for (size_t work = 0; work < most * SKIPS_FOR_A_COUNT && pools->counted < pools->runs.count;
         work++) {
        struct run *run = pools->runs.items[pools->counted++];
        if (may_matter(pools, run)) {
            count_run(pools, run);
            work += SKIPS_FOR_A_COUNT;
        }
        catalog_free_run(&pools->mirror->catalog, run);
    }
    return pools->counted == pools->runs.count;
}

static void plan_pool_free(struct plan_pool *copy)
{
    timeline_free(&copy->pool.line);
    free(copy);
}

void plan_pools_free(struct plan_pools *pools)
{
    while (pools->counted < pools->runs.count)
        catalog_free_run(&pools->mirror->catalog, pools->runs.items[pools->counted++]);
    vec_free(&pools->runs);
    table_clear(pools->claimants, free);
    table_clear(pools->by_key, plan_pool_free);
}

void plan_pools_adopt(struct plan_pools *pools, draw_list *draws)
{
    vec_each(draw, draws)
        draw->pool = copy_of(pools, draw->pool);
}

draw_list plan_pools_draws(struct plan_pools *pools, const struct offer *offer)
{
    const struct candidate *job = offer->member->candidate;
    struct shape *shape = offer->member->shape;
    shape_request(pools->mirror, shape);
    AUTO_PROPS props whole = whole_nodes_charge(&pools->mirror->cluster, shape, &offer->nodes);
    const props *charge = whole.count ? &whole : &shape->resources;
    draw_list draws = shape_draws(pools->mirror, shape, charge);
    plan_pools_adopt(pools, &draws);
    add_rules(pools, &job->identity, shape, charge, job, &draws);
    return draws;
}
