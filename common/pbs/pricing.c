#include "common/pbs/pricing.h"

#include "common/base/text.h"
#include "common/pbs/limiter.h"

const char *charge_formula_of(const props *queue, const props *home, const props *server)
{
    const props *levels[] = {queue, home, server};
    const char *formula = NULL;
    for (size_t i = 0; i < COUNT_OF(levels) && !formula; i++)
        formula = levels[i] ? props_get(levels[i], "charge_formula") : NULL;
    return text_equal(formula, "ncpus") ? NULL : formula;
}

int64_t plain_price(const props *resources)
{
    int64_t ncpus = amount_charged("ncpus", TYPE_LONG, props_get(resources, "ncpus"));
    return ncpus <= MOST_CREDIT / CREDIT_SCALE ? ncpus * CREDIT_SCALE : UNPAYABLE;
}

bool charge_formula_reads(const char *formula, const char *resource)
{
    return text_has_word(formula ? formula : "ncpus", resource);
}

void put_priced_resources(struct writer *out, const char *key, const char *formula,
                          const props *resources)
{
    put_map(out, key);
    vec_each(prop, resources)
        if (charge_formula_reads(formula, prop->name))
            put_str(out, prop->name, prop->value);
    put_end(out);
}

static int64_t seconds_of(const props *resources, const char *name)
{
    const char *text = props_get(resources, name);
    return text ? value_amount(TYPE_DURATION, text) : -1;
}

int64_t most_priced_time(const props *resources)
{
    int64_t walltime = seconds_of(resources, "walltime");
    return walltime < 0 && props_get(resources, "min_walltime")
               ? seconds_of(resources, "max_walltime")
               : walltime;
}

int64_t least_priced_time(const props *resources)
{
    int64_t walltime = seconds_of(resources, "walltime");
    return walltime < 0 && props_get(resources, "max_walltime")
               ? seconds_of(resources, "min_walltime")
               : walltime;
}
