#include "common/pbs/preempt_words.h"

#include <strings.h>

#include "common/base/text.h"

/* Levels. */

/* Each has the bit of its place. */
static const char *const condition_names[] = {"express_queue", "fairshare", "queue_softlimits",
                                              "server_softlimits"};

static bool parse_level(char *text, unsigned *conditions)
{
    *conditions = 0;
    if (strcasecmp(text, "normal_jobs") == 0)
        return true;
    for (char *name = NULL; (name = strsep(&text, "+"));) {
        int place = text_choice(text_trim(name), condition_names, COUNT_OF(condition_names));
        if (place < 0 || *conditions & 1U << place)
            return false;
        *conditions |= 1U << place;
    }
    return true;
}

static bool add_level(struct preempt_levels *levels, unsigned conditions)
{
    for (size_t i = 0; i < levels->count; i++)
        if (levels->conditions[i] == conditions)
            return false;
    levels->conditions[levels->count++] = conditions;
    return true;
}

bool preempt_levels_parse(const char *text, struct preempt_levels *levels)
{
    AUTO_STRINGS strings items = text_split(text, ',');
    unsigned conditions = 0;
    *levels = (struct preempt_levels){0};
    vec_each(item, &items)
        if (!parse_level(*item, &conditions) || !add_level(levels, conditions))
            return false;
    add_level(levels, 0);
    return items.count > 0;
}

size_t preempt_level_of(const struct preempt_levels *levels, unsigned met)
{
    size_t best = 0;
    int most = -1;
    for (size_t i = 0; i < levels->count; i++) {
        int asked = __builtin_popcount(levels->conditions[i]);
        if (!(levels->conditions[i] & ~met) && asked > most) {
            best = i;
            most = asked;
        }
    }
    return best;
}

bool preemption_reads_shares(const props *sched)
{
    return value_amount(TYPE_BOOLEAN, props_get(sched, "preemptive_sched")) &&
           text_has_word(props_get(sched, "preempt_prio"), "fairshare");
}

/* The order of methods. */

static bool parse_letters(const char *word, struct preempt_stage *stage)
{
    for (size_t i = 0; word[i]; i++) {
        if (!strchr("SCRD", word[i]) || strchr(stage->letters, word[i]))
            return false;
        stage->letters[i] = word[i];
    }
    return true;
}

bool preempt_order_parse(const char *text, struct preempt_order *order)
{
    AUTO_STRINGS strings words = text_split(text, ' ');
    int64_t ceiling = 100;
    *order = (struct preempt_order){.count = (words.count + 1) / 2};
    if (words.count % 2 == 0 || order->count > MAX_PREEMPT_STAGES)
        return false;
    for (size_t i = 0; i < order->count; i++) {
        int64_t above = -1;
        if (i + 1 < order->count &&
            (!text_to_int(words.items[2 * i + 1], &above) || above < 0 || above >= ceiling))
            return false;
        if (!parse_letters(words.items[2 * i], &order->stages[i]))
            return false;
        order->stages[i].above = (int)(ceiling = above);
    }
    return true;
}

const struct preempt_stage *preempt_stage_at(const struct preempt_order *order, int64_t used,
                                             int64_t limit, int64_t *lasts_until)
{
    const struct preempt_stage *stage = order->stages;
    for (; limit > 0 && stage->above >= 0; stage++) {
        *lasts_until = (int64_t)(((__int128_t)limit * (100 - stage->above) + 99) / 100);
        if (used < *lasts_until)
            return stage;
    }
    *lasts_until = INT64_MAX;
    return stage;
}

/* Targets. */

#define OF_RESOURCE "Resource_List."

static bool parse_target(char *item, const resource_table *resources, preempt_targets *targets,
                         struct error *err)
{
    char *equals = strchr(item, '=');
    bool of_resource = strncasecmp(item, OF_RESOURCE, strlen(OF_RESOURCE)) == 0;
    if (!equals || !equals[1] || (!of_resource && strncasecmp(item, "queue=", 6) != 0))
        return fail_with(err, E_BAD_VALUE,
                         " preempt_targets: '%.80s' is not queue=NAME or "
                         "Resource_List.RESOURCE=VALUE; NONE must stand alone",
                         item);
    *equals = '\0';
    const char *name = of_resource ? item + strlen(OF_RESOURCE) : NULL;
    const struct resource *resource = name ? resource_find(resources, name) : NULL;
    if (name && !resource)
        return fail_with(err, E_UNKNOWN_RESOURCE, " preempt_targets: %.80s", name);
    char *value = value_canonical(resource ? resource->type : TYPE_STRING, equals + 1);
    if (!value)
        return fail_with(err, E_BAD_VALUE, " preempt_targets: '%.80s' is not %s", equals + 1,
                         value_type_hint(resource ? resource->type : TYPE_STRING));
    vec_push(targets, (struct preempt_target){resource, value});
    return true;
}

bool preempt_targets_parse(const char *text, const resource_table *resources,
                           preempt_targets *targets, struct error *err)
{
    AUTO_STRINGS strings items = text_split(text, ',');
    bool valid = true;
    *targets = (preempt_targets){0};
    if (items.count == 1 && strcasecmp(items.items[0], "NONE") == 0)
        return true;
    vec_each(item, &items)
        valid &= parse_target(*item, resources, targets, err);
    return valid;
}

void preempt_targets_free(preempt_targets *targets)
{
    vec_each(target, targets)
        free(target->value);
    vec_free(targets);
}

bool preempt_targets_check(const char *text, const resource_table *resources, struct error *err)
{
    preempt_targets targets;
    bool valid = preempt_targets_parse(text, resources, &targets, err);
    preempt_targets_free(&targets);
    return valid;
}

static bool has_value(const struct preempt_target *target, const char *own)
{
    enum value_type type = target->resource->type;
    if (!own || type == TYPE_STRING)
        return text_equal(own, target->value);
    if (type != TYPE_STRING_ARRAY)
        return value_amount(type, own) == value_amount(type, target->value);
    AUTO_STRINGS strings items = text_split(own, ',');
    return strings_contain(&items, target->value);
}

bool preempt_targets_match(const preempt_targets *targets, const char *queue, const props *list)
{
    vec_each(target, targets)
        if (target->resource ? has_value(target, props_get(list, target->resource->name))
                             : text_equal(queue, target->value))
            return true;
    return false;
}
