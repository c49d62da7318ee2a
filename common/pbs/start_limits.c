#include "common/pbs/start_limits.h"

#include "common/base/text.h"

void start_limits_add(const struct start_limits *limits, const struct limit_claim *claim, int sign)
{
    for (size_t i = 0; i < COUNT_OF(limits->levels); i++)
        for (enum limit_kind kind = LIMIT_RUN; limits->levels[i] && kind <= LIMIT_POOL; kind++)
            limiter_add(limits->levels[i]->of[kind], claim, sign);
}

bool start_limits_admit(const struct start_limits *limits, enum limit_kind kind,
                        const struct limit_claim *claim, const limit_holds *holds,
                        struct limit_breach *breach)
{
    for (size_t i = 0; i < COUNT_OF(limits->levels); i++) {
        struct limiter *limiter = limits->levels[i] ? limits->levels[i]->of[kind] : NULL;
        if (limiter && !limiter_admits_beside(limiter, holds, claim, breach))
            return false;
    }
    return true;
}

bool limit_hold_counts(const struct limit_hold *hold, const char *user, int64_t now,
                       int64_t walltime)
{
    return hold->start <= now ||
           (hold->start - now < walltime && text_equal(hold->claim.user, user));
}

bool charge_within_maximums(const props *charge, const props *asked, const char *queue,
                            const props *of_queue, const props *of_server,
                            const resource_table *resources, struct limit_breach *breach)
{
    vec_each(slot, resources) {
        if (!*slot || !resource_is_consumable(*slot))
            continue;
        const char *name = (*slot)->name, *own = props_get_in(of_queue, "resources_max", name);
        const char *most = own ? own : props_get_in(of_server, "resources_max", name);
        if (!most || props_get(charge, name) == props_get(asked, name))
            continue;
        *breach = (struct limit_breach){
            .kind = LIMIT_MAXIMUM,
            .queue = own ? queue : NULL,
            .resource = name,
            .type = (*slot)->type,
            .limit = value_amount((*slot)->type, most),
            .wanted = value_amount((*slot)->type, props_get(charge, name)),
        };
        if (breach->wanted > breach->limit)
            return false;
    }
    return true;
}
