#include "server/admit/alternatives.h"

#include <ctype.h>

#include "common/pbs/select.h"
#include "common/proto/requests.h"

enum {
    LONGEST_SUGGESTION = 2000
};

struct alternative {
    const char *text;
    select_spec select;
    bool has_amounts;
};

typedef VEC(struct alternative) alternative_list;

/* False for one that the usual checks refuse. */
static bool read_alternative(const resource_table *resources, struct alternative *one)
{
    struct error err;
    if (!select_parse(one->text, &one->select, &err) ||
        !select_resolve(&one->select, resources, &err))
        return false;
    vec_each(chunk, &one->select)
        vec_each(need, &chunk->needs)
            one->has_amounts = one->has_amounts || resource_is_summed(need->resource);
    return true;
}

static bool has_count(const struct alternative *one)
{
    return isdigit((unsigned char)*one->text);
}

/* As `mem=64gb` does after `1:ncpus=16:mem=32gb`. */
static bool only_changes_amounts(const struct alternative *one, const struct alternative *model)
{
    const struct chunk *own = one->select.items, *whole = model->select.items;
    if (has_count(one) || one->select.count > 1 || chunk_find(own, "ncpus") ||
        !chunk_find(whole, "ncpus"))
        return false;
    vec_each(need, &own->needs)
        if (!chunk_find(whole, need->name))
            return false;
    return true;
}

/* The nearest one before it that has amounts, or else the first after it. */
static const struct alternative *model_for(const alternative_list *all,
                                           const struct alternative *one)
{
    const struct alternative *model = NULL;
    vec_each(other, all)
        if (other != one && other->has_amounts && (other < one || !model))
            model = other;
    return model;
}

static char *completed(const struct alternative *part, const struct alternative *model)
{
    const struct chunk *written = part->select.items;
    AUTO_SELECT select_spec select = {0};
    struct error err;
    /* It cannot be short for that very select. */
    if (text_equal(part->text, "1") && select_chunk_count(&model->select) == 1)
        return xstrdup("1:ncpus=1");
    select_parse(model->text, &select, &err);
    if (has_count(part))
        select.items->count = select_chunk_count(&part->select);
    vec_each(chunk, &select) {
        vec_each(need, &written->needs)
            chunk_set(chunk, need->name, need->value);
        if (written->filter) {
            free(chunk->filter);
            chunk->filter = xstrdup(written->filter);
        }
    }
    return select_format(&select);
}

static bool check_each(const alternative_list *all, struct error *err)
{
    AUTO_BUF struct buf meant = {0};
    const char *first_part = NULL;
    vec_each(one, all) {
        const struct alternative *model = model_for(all, one);
        bool partial = model && (!one->has_amounts || only_changes_amounts(one, model));
        if (partial && !first_part)
            first_part = one->text;
        if (meant.size > LONGEST_SUGGESTION)
            continue;
        AUTO_FREE char *whole = partial ? completed(one, model) : xstrdup(one->text);
        buf_separate(&meant, "||");
        buf_add_text(&meant, whole);
    }
    return !first_part ||
           fail_with(err, E_BAD_VALUE,
                     " Resource_List.select: each side of || is a whole select, so '%.200s' takes "
                     "nothing from the others. Did you mean 'select=%.*s%s'?",
                     first_part, LONGEST_SUGGESTION, meant.data,
                     meant.size > LONGEST_SUGGESTION ? "..." : "");
}

bool alternatives_check(const resource_table *resources, wire_list members, struct error *err)
{
    alternative_list all = {0};
    bool readable = true;
    wire_each(item, members) {
        struct asked_member member = READ(asked_member, item);
        if (!readable || !member.alternative)
            continue;
        vec_push(&all, (struct alternative){.text = get_text(member.resources, "select")});
        readable = read_alternative(resources, &all.items[all.count - 1]);
    }
    bool valid = !readable || check_each(&all, err);
    vec_each(one, &all)
        select_free(&one->select);
    vec_free(&all);
    return valid;
}
