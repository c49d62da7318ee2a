#include "sched/state/scoring.h"

#include <math.h>

#include "common/base/table.h"
#include "common/pbs/fairshare.h"
#include "hooks/formula.h"

/* As keys, shares that differ only by rounding are equal. */
#define SHARE_STEPS 1e12

struct factor {
    struct factor_values values;
    UT_hash_handle hh;
    char name[];
};

void scoring_free(struct scoring *scoring)
{
    expr_free(scoring->formula);
    vec_free(&scoring->keys);
    table_clear(scoring->factors, free);
    ages_free(&scoring->waits);
}

static struct standing *latest_of(struct scoring *scoring, const char *name)
{
    struct factor *factor = table_find(scoring->factors, name);
    if (!factor) {
        factor = table_open(scoring->factors, name);
        factor->values = scoring->others;
    }
    return &factor->values.latest;
}

void scoring_read_factors(struct scoring *scoring, const wire_value *message)
{
    struct fairshare_change change = READ(fairshare_change, message);
    scoring->others.latest =
        (struct standing){change.others, change.other_target, change.other_burden};
    table_each(factor, scoring->factors)
        factor->values.latest = scoring->others.latest;
    wire_each(pair, as_map(change.factors))
        latest_of(scoring, wire_key(pair))->factor = as_float(&pair->val, 0);
    wire_each(pair, as_map(change.targets))
        latest_of(scoring, wire_key(pair))->target = as_float(&pair->val, 0);
    wire_each(pair, as_map(change.burdens))
        latest_of(scoring, wire_key(pair))->burden = as_float(&pair->val, 0);
    scoring->has_factors = scoring->factors_changed = true;
}

static bool standings_equal(const struct standing *a, const struct standing *b)
{
    return a->factor == b->factor && a->target == b->target && a->burden == b->burden;
}

void scoring_begin_edition(struct scoring *scoring, int64_t now)
{
    size_t side = ++scoring->edition & 1;
    const struct standing *others = scoring->others.in;
    struct factor *factor = NULL, *next = NULL;
    scoring->as_of[side] = now;
    ages_begin_edition(&scoring->waits, side, now);
    scoring->others.in[side] = scoring->others.latest;
    scoring->factors_changed = false;
    HASH_ITER(hh, scoring->factors, factor, next) {
        factor->values.in[side] = factor->values.latest;
        if (standings_equal(&factor->values.in[0], &others[0]) &&
            standings_equal(&factor->values.in[1], &others[1])) {
            HASH_DEL(scoring->factors, factor);
            free(factor);
        }
    }
}

static void read_keys(struct scoring *scoring, const char *list, const resource_table *resources)
{
    AUTO_STRINGS strings texts = text_split(list, ',');
    struct job_sort_key key;
    scoring->keys.count = 0;
    vec_each(text, &texts) {
        /* A level's precedence has decided before any key is looked at. */
        if (!job_sort_key_parse(*text, &key) || key.by == SORT_BY_PREEMPT_PRIORITY ||
            scoring->keys.count == MAX_JOB_SORT_KEYS)
            continue;
        const struct resource *resource = resource_find(resources, key.resource);
        vec_push(&scoring->keys, (struct sort_key){key, resource ? resource->type : TYPE_LONG});
    }
}

void scoring_compile(struct scoring *scoring, const props *server, const props *sched,
                     const struct cluster *cluster)
{
    const char *text = props_get(server, "job_sort_formula"),
               *keys = props_get(sched, "job_sort_key");
    const char *threshold = props_get(sched, "job_sort_formula_threshold");
    struct error err;
    expr_free(scoring->formula);
    scoring->formula =
        text ? formula_compile(text, FORMULA_JOB_SORT, &cluster->resources, EXPR_ACCEPTED, &err)
             : NULL;
    scoring->definitions = cluster->definitions;
    scoring->ages = scoring->formula && formula_reads(scoring->formula, FORMULA_ELIGIBLE_TIME);
    scoring->shares = order_reads_shares(text, keys);
    scoring->has_threshold = scoring->formula && threshold;
    scoring->threshold = (double)value_amount(TYPE_FLOAT, threshold) / FLOAT_SCALE;
    read_keys(scoring, keys, &cluster->resources);
}

static const struct factor_values *factors_of(const struct scoring *scoring, const props *sched,
                                              const struct job_owner *identity,
                                              const struct queue *queue)
{
    struct share_names names = {identity->owner, identity->group, identity->project,
                                identity->account, queue->name};
    AUTO_BUF struct buf scratch = {0};
    const char *name = share_entity(props_get(sched, "fairshare_entity"), names, &scratch);
    const struct factor *factor = table_find(scoring->factors, name);
    return factor ? &factor->values : &scoring->others;
}

double scoring_latest_factor(const struct scoring *scoring, const props *sched,
                             const struct job_owner *identity, const struct queue *queue)
{
    return scoring->has_factors ? factors_of(scoring, sched, identity, queue)->latest.factor : 1;
}

static struct standing standing_of(const struct scoring *scoring, const props *sched,
                                   const struct member *member)
{
    if (!scoring->shares)
        return (struct standing){0};
    return factors_of(scoring, sched, &member->candidate->identity, member->shape->queue)
        ->in[member->item.turn.edition & 1];
}

double scoring_evaluate(const struct scoring *scoring, const struct cluster *cluster,
                        const props *sched, const struct member *member)
{
    if (!scoring->formula)
        return 0;
    size_t side = member->item.turn.edition & 1;
    int64_t waited =
        scoring->ages ? ages_of(&scoring->waits, member, side, scoring->as_of[side]) : 0;
    const struct standing standing = standing_of(scoring, sched, member);
    const double variables[FORMULA_VARIABLE_COUNT] = {
        [FORMULA_QUEUE_PRIORITY] = (double)member->shape->queue->priority,
        [FORMULA_JOB_PRIORITY] = (double)member->candidate->priority,
        [FORMULA_ELIGIBLE_TIME] = (double)waited,
        [FORMULA_FAIRSHARE_FACTOR] = standing.factor,
        [FORMULA_FAIRSHARE_PERC] = standing.target,
        [FORMULA_FAIRSHARE_TREE_USAGE] = standing.burden,
    };
    double score = 0;
    struct error err;
    bool valid = formula_evaluate(scoring->formula, &cluster->resources, &member->shape->resources,
                                  variables, &score, &err);
    return valid ? score : 0;
}

void scoring_put_keys(const struct scoring *scoring, const props *sched,
                      const struct member *member, int64_t *values)
{
    vec_each(key, &scoring->keys) {
        int64_t value = member->candidate->priority;
        if (key->words.by == SORT_BY_SHARE)
            value = llround(standing_of(scoring, sched, member).target * SHARE_STEPS);
        else if (key->words.by == SORT_BY_RESOURCE)
            value =
                value_amount(key->type, props_get(&member->shape->resources, key->words.resource));
        *values++ = key->words.high_first ? ~value : value;
    }
}
