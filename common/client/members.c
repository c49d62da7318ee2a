#include "common/client/members.h"

#include <inttypes.h>

#include "common/client/member_words.h"
#include "common/client/option_lists.h"
#include "common/client/repeats.h"
#include "common/pbs/select.h"
#include "common/proto/requests.h"

#define DIGITS "0123456789"
#define refuse(err, ...) fail_plain(err, E_BAD_VALUE, __VA_ARGS__)

/* In place of a number of chunks: `4-16/4:ncpus=8` or `2-16x2:ncpus=8`. */
struct chunk_range {
    int64_t least, most, step;
    bool multiplies;
};

static bool begins_with_range(const char *part)
{
    size_t digits = strspn(part, DIGITS);
    return digits && part[digits] == '-';
}

static bool read_range(const char **cursor, struct chunk_range *range)
{
    *range = (struct chunk_range){.step = 1};
    if (!text_scan_digits(cursor, &range->least) || *(*cursor)++ != '-' ||
        !text_scan_digits(cursor, &range->most))
        return false;
    if (**cursor == '/' || **cursor == 'x') {
        range->multiplies = *(*cursor)++ == 'x';
        if (!text_scan_digits(cursor, &range->step))
            return false;
    }
    return (!**cursor || **cursor == ':') && range->least >= 1 && range->least <= range->most &&
           range->most <= SELECT_MAX_CHUNKS && range->step > range->multiplies &&
           range->step <= SELECT_MAX_CHUNKS;
}

/* `part` is one of `parts`. */
static bool expand_part(const strings *parts, char **part, strings *selects, struct error *err)
{
    AUTO_FREE char *written = xstrdup(*part);
    const char *rest = written;
    struct chunk_range range;
    if (!read_range(&rest, &range))
        return refuse(
            err, "illegal -l value: select: '%.*s' should be a range such as 2-8, 4-16/4 or 2-16x2",
            (int)strcspn(written, ":"), written);
    for (int64_t count = range.least; count <= range.most;
         count = range.multiplies ? count * range.step : count + range.step) {
        if (selects->count == MAX_MEMBERS)
            return refuse(err, "illegal -l value: select: the range makes more than %d members",
                          MAX_MEMBERS);
        free(*part);
        *part = xasprintf("%" PRId64 "%s", count, rest);
        vec_insert(selects, 0, strings_join(parts, "+"));
    }
    return true;
}

/* Adds the selects that `select` stands for, largest first, or none if it has no range. */
static bool ranges_expand(const char *select, strings *selects, struct error *err)
{
    AUTO_STRINGS strings parts = {0};
    char **ranged = NULL;
    text_split_nested(select, "+", &parts);
    vec_each(part, &parts) {
        if (!begins_with_range(text_trim(*part)))
            continue;
        if (ranged)
            return refuse(err, "illegal -l value: select: '%.80s' may have only one range", select);
        ranged = part;
    }
    return !ranged || expand_part(&parts, ranged, selects, err);
}

/* A value that cannot be split stays whole, for the server to refuse. */
static strings alternatives_of(const settings *resources)
{
    const char *select = settings_get(resources, "select");
    strings alternatives = {0};
    if (select)
        text_split_nested(select, "||", &alternatives);
    return alternatives;
}

static bool has_alternatives(const settings *resources)
{
    AUTO_STRINGS strings alternatives = alternatives_of(resources);
    return alternatives.count > 1;
}

static settings laid_by_rank(const settings *common, const settings *own)
{
    settings resources = {0};
    for (enum rank rank = 0; rank <= RANK_COMMAND_LINE_MEMBER; rank++) {
        const settings *layer = rank == RANK_SCRIPT || rank == RANK_COMMAND_LINE ? common : own;
        vec_each(resource, layer)
            if (resource->rank == rank)
                resources_repeat(&resources, resource);
    }
    return resources;
}

static void drop_displaced(settings *resources)
{
    for (size_t i = resources->count; i-- > 0;) {
        const struct setting *weaker = &resources->items[i];
        bool displaced = false;
        vec_each(other, resources)
            displaced = displaced || (setting_outranks(other, weaker) &&
                                      request_displaces(other->name, other->value, weaker->name));
        if (displaced)
            free(settings_take(resources, weaker->name));
    }
}

static void weigh_formula(struct member *member, const struct setting *formula)
{
    static const char *const limits[] = {"walltime", "max_walltime"};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const struct setting *limit = settings_find(&member->resources, limits[i]);
        member->own_walltime |= setting_outranks(limit, formula);
        if (setting_outranks(formula, limit))
            free(settings_take(&member->resources, limits[i]));
    }
}

/* `step` is NULL, or the step of a range that takes the place of the select. */
static struct member member_of(struct job_options *options, const settings *own, const char *step)
{
    struct member member = {.resources = laid_by_rank(&options->resources, own),
                            .generated = step != NULL};
    const char *destination = settings_get(own, "queue");
    struct error err;
    if (step)
        settings_set(&member.resources, "select", step);
    if (destination)
        free(settings_take(&member.resources, "queue"));
    if (destination || options->queue)
        member.queue =
            destination_parse(destination ? destination : options->queue, &options->servers, &err);
    if (settings_find(own, "name"))
        member.name = settings_take(&member.resources, "name");
    if (settings_find(own, "on"))
        member.on = settings_take(&member.resources, "on");
    if (settings_find(own, "v"))
        free(settings_take(&member.resources, "v"));
    member.variables = member_variables(own);
    if (settings_find(own, "after") || options->source == FROM_QALTER)
        member.after = settings_take(&member.resources, "after");
    member.filters = filters_take(&member.resources);
    drop_displaced(&member.resources);
    weigh_formula(&member, job_options_find(options, JOB_WALLTIME_FORMULA));
    return member;
}

static bool add_member(member_list *members, struct job_options *options, const settings *own,
                       struct error *err)
{
    AUTO_STRINGS strings selects = {0};
    AUTO_SETTINGS settings resources = laid_by_rank(&options->resources, own);
    drop_displaced(&resources);
    const char *select = settings_get(&resources, "select");
    if (options->members.count && has_alternatives(&resources))
        return refuse(err, "illegal -L value: || cannot be used together with -L. Write one -L "
                           "for each member");
    if (select && !ranges_expand(select, &selects, err))
        return false;
    if (selects.count == 0)
        vec_push(members, member_of(options, own, NULL));
    vec_each(step, &selects)
        vec_push(members, member_of(options, own, *step));
    return members->count <= MAX_MEMBERS ||
           refuse(err, "illegal -l value: a job set may have at most %d members", MAX_MEMBERS);
}

static bool add_alternatives(member_list *members, struct job_options *options, struct error *err)
{
    AUTO_STRINGS strings alternatives = alternatives_of(&options->resources);
    if (alternatives.count > MAX_MEMBERS)
        return refuse(err, "illegal -l value: a job set may have at most %d members, not %zu",
                      MAX_MEMBERS, alternatives.count);
    vec_each(select, &alternatives) {
        AUTO_SETTINGS settings own = {0};
        if (!*text_unquote(text_trim(*select)))
            return refuse(err, "illegal -l value: member %zu is empty: nothing stands beside a ||",
                          members->count + 1);
        settings_set(&own, "select", *select)->rank =
            settings_find(&options->resources, "select")->rank + 1;
        if (!add_member(members, options, &own, err))
            return false;
    }
    vec_each(member, members)
        member->alternative = true;
    return true;
}

static bool add_members(member_list *members, struct job_options *options, struct error *err)
{
    const settings *common = &options->resources;
    if (options->members.count == 0 && has_alternatives(common) &&
        !setting_outranks(settings_find(common, "nodes"), settings_find(common, "select")))
        return add_alternatives(members, options, err);
    if (options->members.count == 0)
        return add_member(members, options, &(settings){0}, err);
    vec_each(own, &options->members)
        if (!add_member(members, options, own, err))
            return false;
    return true;
}

bool members_build(struct job_options *options, member_list *members, struct error *err)
{
    bool followed = false;
    if (!add_members(members, options, err))
        return false;
    vec_each(member, members)
        followed = followed || !member->own_walltime;
    if (!followed)
        job_options_unset(options, JOB_WALLTIME_FORMULA);
    return true;
}

void members_free(member_list *members)
{
    vec_each(member, members) {
        free(member->queue);
        free(member->after);
        free(member->name);
        free(member->on);
        settings_free(&member->variables);
        settings_free(&member->resources);
        strings_free(&member->filters);
    }
    vec_free(members);
}

void put_members(struct writer *out, const char *key, const member_list *members)
{
    put_list(out, key);
    vec_each(member, members) {
        BEGIN_PART(out, NULL, asked_member,
                   {.queue = member->queue && *member->queue ? member->queue : NULL,
                    .after = member->after,
                    .name = member->name,
                    .on = member->on,
                    .generated = member->generated,
                    .alternative = member->alternative,
                    .own_walltime = member->own_walltime});
        put_settings(out, KEY(asked_member, resources), &member->resources);
        if (member->variables.count)
            put_settings(out, KEY(asked_member, variables), &member->variables);
        if (member->filters.count)
            put_strings(out, KEY(asked_member, filters), &member->filters);
        put_end(out);
    }
    put_end(out);
}
