#include "cmds/jobs/members.h"

#include "cmds/jobs/ranges.h"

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

/* An nfilter without `=` stays among the resources, for the server to refuse. */
static void lay_on(struct member *member, const settings *resources)
{
    settings_overlay(&member->resources, resources);
    if (settings_get(resources, "nfilter"))
        vec_push(&member->filters, settings_take(&member->resources, "nfilter"));
}

static struct member member_of(const struct options *options, const settings *own)
{
    AUTO_SETTINGS settings resources = {0};
    settings_overlay(&resources, own);
    struct member member = {.queue = settings_take(&resources, "queue")};
    member.after = settings_take(&resources, "after");
    if (!member.queue)
        member.queue = xstrdup(options->queue);
    lay_on(&member, &options->resources);
    lay_on(&member, &resources);
    return member;
}

static bool add_member(member_list *members, const struct options *options, const settings *own,
                       struct error *err)
{
    AUTO_STRINGS strings selects = {0};
    const char *select =
        settings_get(settings_find(own, "select") ? own : &options->resources, "select");
    if (select && !ranges_expand(select, &selects, err))
        return false;
    if (selects.count == 0)
        vec_push(members, member_of(options, own));
    vec_each(step, &selects) {
        struct member member = member_of(options, own);
        settings_set(&member.resources, "select", *step);
        member.generated = true;
        vec_push(members, member);
    }
    return members->count <= MAX_MEMBERS ||
           fail_plain(err, E_BAD_VALUE, "illegal -l value: a job set may have at most %d members",
                      MAX_MEMBERS);
}

static bool add_alternatives(member_list *members, const struct options *options, struct error *err)
{
    AUTO_STRINGS strings alternatives = alternatives_of(&options->resources);
    if (alternatives.count > MAX_MEMBERS)
        return fail_plain(err, E_BAD_VALUE,
                          "illegal -l value: a job set may have at most %d members, not %zu",
                          MAX_MEMBERS, alternatives.count);
    vec_each(select, &alternatives) {
        AUTO_SETTINGS settings own = {0};
        if (!*text_unquote(text_trim(*select)))
            return fail_plain(err, E_BAD_VALUE,
                              "illegal -l value: member %zu is empty: nothing stands beside a ||",
                              members->count + 1);
        settings_set(&own, "select", *select);
        if (!add_member(members, options, &own, err))
            return false;
    }
    return true;
}

bool members_build(const struct options *options, member_list *members, struct error *err)
{
    bool split = has_alternatives(&options->resources);
    if (options->members.count == 0 && split)
        return add_alternatives(members, options, err);
    if (options->members.count == 0)
        return add_member(members, options, &(settings){0}, err);
    vec_each(own, &options->members) {
        if (split || has_alternatives(own))
            return fail_plain(err, E_BAD_VALUE,
                              "illegal -L value: || cannot be used together with -L. Write one -L "
                              "for each member");
        if (!add_member(members, options, own, err))
            return false;
    }
    return true;
}

void members_free(member_list *members)
{
    vec_each(member, members) {
        free(member->queue);
        free(member->after);
        settings_free(&member->resources);
        strings_free(&member->filters);
    }
    vec_free(members);
}

void put_members(struct writer *out, const char *key, const member_list *members)
{
    put_list(out, key);
    vec_each(member, members) {
        put_map(out, NULL);
        if (member->queue && *member->queue)
            put_str(out, "queue", member->queue);
        put_str(out, "after", member->after);
        put_settings(out, "resources", &member->resources);
        if (member->generated)
            put_bool(out, "generated", true);
        if (member->filters.count)
            put_strings(out, "filters", &member->filters);
        put_end(out);
    }
    put_end(out);
}
