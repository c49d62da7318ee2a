#include "server/admit/member_traits.h"

#include "common/pbs/exec_room.h"
#include "common/pbs/member_name.h"

enum {
    /* A member with variables of its own is stored with a copy of all the others. */
    MAX_COPIED_VARIABLES = 32 << 20,
};

/* The steps of a range share their name. */
static bool is_taken(const struct job *staying, const draft_list *drafts, const struct draft *draft)
{
    for (size_t i = 0; staying && i < staying->members.count; i++)
        if (staying->members.items[i].state == MEMBER_IN_PLAY &&
            text_equal(staying->members.items[i].name, draft->name))
            return true;
    for (const struct draft *other = drafts->items; other < draft; other++)
        if (text_equal(other->name, draft->name) && !(other->generated && draft->generated))
            return true;
    return false;
}

static bool check_name(const struct job *staying, const draft_list *drafts,
                       const struct draft *draft, struct error *err)
{
    if (!is_member_name(draft->name))
        return fail_with(err, E_BAD_VALUE, " name: '%.80s' is not " MEMBER_NAME_HINT, draft->name);
    return !is_taken(staying, drafts, draft) ||
           fail_with(err, E_BAD_VALUE, " name: two members are called %s", draft->name);
}

static bool check_variables(const wire_value *variables, size_t *taken, struct error *err)
{
    wire_each(pair, as_map(variables)) {
        const char *name = wire_key(pair), *value = as_str(&pair->val);
        if (!*name || strchr(name, '=') || !value)
            return fail_with(err, E_BAD_VALUE, " v: '%.80s' is not a variable with a value", name);
        AUTO_FREE char *setting = xasprintf("%s=%s", name, value);
        if (!exec_room_take_variables(taken, setting, strlen(setting) + 1, err))
            return false;
    }
    return true;
}

bool drafts_check_traits(const struct job *staying, const draft_list *drafts, size_t shared,
                         struct error *err)
{
    size_t copied = 0;
    vec_each(draft, drafts) {
        size_t taken = shared;
        if ((draft->name && !check_name(staying, drafts, draft, err)) ||
            !check_variables(draft->own_variables, &taken, err))
            return false;
        copied += draft->own_variables ? taken : 0;
    }
    return copied <= MAX_COPIED_VARIABLES ||
           fail_with(err, E_BAD_VALUE,
                     " v: the members that have it may have %d MiB of variables in all, with "
                     "those of -v and -V counted for each",
                     MAX_COPIED_VARIABLES >> 20);
}
