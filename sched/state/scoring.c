#include "sched/state/scoring.h"

#include <math.h>

#include "common/base/table.h"
#include "common/pbs/fairshare.h"
#include "hooks/formula.h"

struct factor {
    struct factor_values values;
    UT_hash_handle hh;
    char name[];
};

void scoring_free(struct scoring *scoring)
{
    expr_free(scoring->formula);
    table_clear(scoring->factors, free);
}

void scoring_read_factors(struct scoring *scoring, const wire_value *message)
{
    struct fairshare_change change = READ(fairshare_change, message);
    scoring->others.latest = change.others;
    table_each(factor, scoring->factors)
        factor->values.latest = change.others;
    wire_each(pair, as_map(change.factors)) {
        struct factor *factor = table_find(scoring->factors, wire_key(pair));
        if (!factor) {
            factor = table_open(scoring->factors, wire_key(pair));
            factor->values = scoring->others;
        }
        factor->values.latest = as_float(&pair->val, 0);
    }
    scoring->has_factors = scoring->factors_changed = true;
}

void scoring_begin_edition(struct scoring *scoring, int64_t now)
{
    size_t side = ++scoring->edition & 1;
    const double *others = scoring->others.in;
    struct factor *factor = NULL, *next = NULL;
    scoring->as_of[side] = now;
    scoring->others.in[side] = scoring->others.latest;
    scoring->factors_changed = false;
    HASH_ITER(hh, scoring->factors, factor, next) {
        factor->values.in[side] = factor->values.latest;
        if (factor->values.in[0] == others[0] && factor->values.in[1] == others[1]) {
            HASH_DEL(scoring->factors, factor);
            free(factor);
        }
    }
}

void scoring_compile(struct scoring *scoring, const char *text, const struct cluster *cluster)
{
    struct error err;
    expr_free(scoring->formula);
    scoring->formula =
        text ? formula_compile(text, FORMULA_JOB_SORT, &cluster->resources, EXPR_ACCEPTED, &err)
             : NULL;
    scoring->definitions = cluster->definitions;
    scoring->ages = scoring->formula && formula_reads(scoring->formula, FORMULA_ELIGIBLE_TIME);
    scoring->shares = scoring->formula && formula_reads(scoring->formula, FORMULA_FAIRSHARE_FACTOR);
}

static const struct factor_values *factors_of(const struct scoring *scoring, const props *sched,
                                              const struct job_owner *identity)
{
    const char *name = share_entity(props_get(sched, "fairshare_entity"), identity->owner,
                                    identity->group, identity->project);
    const struct factor *factor = table_find(scoring->factors, name);
    return factor ? &factor->values : &scoring->others;
}

double scoring_latest_factor(const struct scoring *scoring, const props *sched,
                             const struct job_owner *identity)
{
    return scoring->has_factors ? factors_of(scoring, sched, identity)->latest : 1;
}

double scoring_evaluate(const struct scoring *scoring, const struct cluster *cluster,
                        const props *sched, const struct member *member)
{
    if (!scoring->formula)
        return 0;
    size_t side = member->item.turn.edition & 1;
    int64_t waited = scoring->as_of[side] - member->since;
    const double variables[FORMULA_VARIABLE_COUNT] = {
        [FORMULA_QUEUE_PRIORITY] = (double)member->shape->queue->priority,
        [FORMULA_JOB_PRIORITY] = (double)member->candidate->priority,
        [FORMULA_ELIGIBLE_TIME] = waited > 0 ? (double)waited : 0,
        [FORMULA_FAIRSHARE_FACTOR] =
            scoring->shares ? factors_of(scoring, sched, &member->candidate->identity)->in[side]
                            : 0,
    };
    double score = 0;
    struct error err;
    bool valid = formula_evaluate(scoring->formula, &cluster->resources, &member->shape->resources,
                                  variables, &score, &err);
    return valid && !isnan(score) ? score : 0;
}
