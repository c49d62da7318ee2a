#include "hooks/formula.h"

static const struct {
    const char *name;
    enum value_type type;
} variable_table[] = {
    [FORMULA_QUEUE_PRIORITY] = {"queue_priority", TYPE_LONG},
    [FORMULA_JOB_PRIORITY] = {"job_priority", TYPE_LONG},
    [FORMULA_ELIGIBLE_TIME] = {"eligible_time", TYPE_LONG},
    [FORMULA_FAIRSHARE_FACTOR] = {"fairshare_factor", TYPE_FLOAT},
    [FORMULA_FAIRSHARE_PERC] = {"fairshare_perc", TYPE_FLOAT},
    [FORMULA_FAIRSHARE_TREE_USAGE] = {"fairshare_tree_usage", TYPE_FLOAT},
};

static bool resolve_resource(const resource_table *resources, const char *name, unsigned hidden,
                             struct expr_input *input, struct error *err)
{
    const struct resource *resource = resource_find(resources, name);
    if (!resource || resource->flags & hidden) {
        error_set(err, E_UNKNOWN_RESOURCE, "", "%.80s", name);
        resource_suggest(resources, name, 0, err);
        return false;
    }
    input->key = FORMULA_VARIABLE_COUNT + resource->index;
    input->type = resource->type == TYPE_DURATION ? TYPE_LONG : resource->type;
    return true;
}

static bool resolve_for_walltime(const void *resources, const char *name, struct expr_input *input,
                                 struct error *err)
{
    if (text_equal(name, "walltime"))
        return fail_plain(err, E_BAD_VALUE, "walltime is what the formula works out");
    return resolve_resource(resources, name, RESOURCE_INVISIBLE, input, err);
}

static bool resolve_for_charging(const void *resources, const char *name, struct expr_input *input,
                                 struct error *err)
{
    const struct resource *resource = resource_find(resources, name);
    if (resource && resource->type == TYPE_DURATION && strstr(resource->name, "walltime"))
        return fail_plain(err, E_BAD_VALUE, "the formula prices one hour, so leave out %s",
                          resource->name);
    if (resource && resource->flags & RESOURCE_HOST && !resource_is_summed(resource))
        return fail_plain(err, E_BAD_VALUE,
                          "a job has no one %s, since each chunk has its own; to price a kind of "
                          "node, give those nodes a queue with its own formula",
                          resource->name);
    return resolve_resource(resources, name, 0, input, err);
}

static bool resolve_for_sorting(const void *resources, const char *name, struct expr_input *input,
                                struct error *err)
{
    name = text_equal(name, "fair_share_perc") ? "fairshare_perc" : name;
    for (input->key = 0; input->key < FORMULA_VARIABLE_COUNT; input->key++) {
        input->type = variable_table[input->key].type;
        if (text_equal(name, variable_table[input->key].name))
            return true;
    }
    return resolve_resource(resources, name, 0, input, err);
}

struct expr *formula_compile(const char *text, enum formula_kind kind,
                             const resource_table *resources, enum expr_origin origin,
                             struct error *err)
{
    static const char *const no_tables[] = {NULL};
    static const struct expr_dialect kinds[] = {
        [FORMULA_WALLTIME] = {"walltime_formula", EXPR_NUMBER, no_tables, resolve_for_walltime},
        [FORMULA_JOB_SORT] = {"job_sort_formula", EXPR_NUMBER, no_tables, resolve_for_sorting},
        [FORMULA_CHARGE] = {"charge_formula", EXPR_NUMBER, no_tables, resolve_for_charging},
    };
    struct expr_dialect dialect = kinds[kind];
    dialect.context = resources;
    return expr_compile(text, &dialect, origin, err);
}

bool formula_reads(const struct expr *formula, enum formula_variable variable)
{
    vec_each(input, expr_reads(formula))
        if (input->key == variable)
            return true;
    return false;
}

bool formula_evaluate(const struct expr *formula, const resource_table *resources,
                      const props *resource_list, const double *variables, double *result,
                      struct error *err)
{
    const expr_inputs *inputs = expr_reads(formula);
    AUTO_FREE struct expr_value *values = xcalloc(inputs->count + 1, sizeof *values);
    for (size_t i = 0; i < inputs->count; i++) {
        const struct expr_input *input = &inputs->items[i];
        if (input->key < FORMULA_VARIABLE_COUNT) {
            double scale = input->type == TYPE_FLOAT ? FLOAT_SCALE : 1;
            values[i] = (struct expr_value){true, (int64_t)(variables[input->key] * scale),
                                            .exact = variables[input->key]};
            continue;
        }
        const struct resource *resource = resources->items[input->key - FORMULA_VARIABLE_COUNT];
        const char *text = props_get(resource_list, resource->name);
        values[i] = (struct expr_value){text || value_type_is_numeric(resource->type),
                                        value_amount(resource->type, text), .text = text};
    }
    return expr_evaluate(formula, values, result, err);
}
