#include "sched/state/scoring.h"

#include <math.h>

#include "common/base/table.h"
#include "common/pbs/fairshare.h"
#include "hooks/formula.h"

struct factor {
    double value;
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
    table_clear(scoring->factors, free);
    struct fairshare_change change = READ(fairshare_change, message);
    wire_each(pair, as_map(change.factors)) {
        size_t size = strlen(wire_key(pair));
        struct factor *factor = xcalloc(1, sizeof *factor + size + 1);
        factor->value = as_float(&pair->val, 0);
        memcpy(factor->name, wire_key(pair), size);
        HASH_ADD_KEYPTR(hh, scoring->factors, factor->name, size, factor);
    }
    scoring->other_factor = change.others;
    scoring->factors_changed = true;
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

static double factor_of(const struct scoring *scoring, const props *sched,
                        const struct job_owner *identity)
{
    const char *name = share_entity(props_get(sched, "fairshare_entity"), identity->owner,
                                    identity->group, identity->project);
    const struct factor *factor = table_find(scoring->factors, name);
    return factor ? factor->value : scoring->other_factor;
}

double scoring_evaluate(const struct scoring *scoring, const struct cluster *cluster,
                        const props *sched, const struct member *member)
{
    if (!scoring->formula)
        return 0;
    int64_t waited = scoring->scored_at - member->since;
    const double variables[FORMULA_VARIABLE_COUNT] = {
        [FORMULA_QUEUE_PRIORITY] = (double)member->shape->queue->priority,
        [FORMULA_JOB_PRIORITY] = (double)member->candidate->priority,
        [FORMULA_ELIGIBLE_TIME] = waited > 0 ? (double)waited : 0,
        [FORMULA_FAIRSHARE_FACTOR] =
            scoring->shares ? factor_of(scoring, sched, &member->candidate->identity) : 0,
    };
    double score = 0;
    struct error err;
    bool valid = formula_evaluate(scoring->formula, &cluster->resources, &member->shape->resources,
                                  variables, &score, &err);
    return valid && !isnan(score) ? score : 0;
}
