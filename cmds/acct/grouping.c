#include "cmds/acct/grouping.h"

#include "common/base/decimal.h"
#include "common/base/time_text.h"
#include "common/pbs/exit_status.h"

const char *group_key_name(int key)
{
    static const char *const names[GROUP_KEY_COUNT] = {[GROUP_NAME] = "name",
                                                       [GROUP_EXIT] = "exit",
                                                       [GROUP_NODE] = "node",
                                                       [GROUP_DAY] = "day",
                                                       [GROUP_MONTH] = "month"};
    return key < LABEL_COUNT ? label_names[key] : names[key];
}

bool group_key_is_period(int key)
{
    return key == GROUP_DAY || key == GROUP_MONTH;
}

bool grouping_add(struct grouping *grouping, const char *name, struct error *err)
{
    int key = 0;
    while (key < GROUP_KEY_COUNT && !text_equal(name, group_key_name(key)))
        key++;
    if (key == GROUP_KEY_COUNT)
        return fail_plain(err, E_BAD_VALUE,
                          "--by takes user, group, account, project, queue, name, exit, node, day "
                          "or month, not '%s'",
                          name);
    if (grouping_has(grouping, key))
        return fail_plain(err, E_BAD_VALUE, "--by has '%s' twice", name);
    grouping->keys[grouping->count++] = key;
    return true;
}

/* A letter for the cause, and then the status. */
static void add_ending(struct buf *out, const struct charge *charge)
{
    buf_add_char(out, (char)('a' + charge->cause));
    if (charge->exit_status != NO_EXIT_STATUS)
        decimal_add(out, charge->exit_status);
}

struct ending ending_of_value(const char *value)
{
    struct ending ending = {.cause = (enum end_cause)(*value - 'a')};
    if (!text_to_int(value + 1, &ending.status))
        ending.status = NO_EXIT_STATUS;
    return ending;
}

struct end_words ending_words(struct ending ending, const char *limit)
{
    int64_t status = ending.cause == END_NODE    ? EXIT_STATUS_LOST
                     : ending.cause == END_RERUN ? EXIT_STATUS_RERUN
                                                 : ending.status;
    return end_words_of((struct end_facts){
        .status = status, .preempted = ending.cause == END_PREEMPT, .limit = limit});
}

static void add_value(struct buf *out, int key, const struct charge *charge, const char *node)
{
    if (key < LABEL_COUNT)
        buf_add_text(out, charge->labels[key]);
    else if (key == GROUP_EXIT)
        add_ending(out, charge);
    else if (group_key_is_period(key))
        buf_add_text(out, time_format(key == GROUP_DAY ? "%F" : "%Y-%m", charge->end).text);
    else
        buf_add_text(out, key == GROUP_NAME ? charge->name : node);
}

struct bytes grouping_values(const struct grouping *grouping, const struct charge *charge,
                             const char *node)
{
    static struct buf values;
    int first = grouping->keys[0];
    /* The commonest report copies nothing. */
    if (grouping->count == 1 && first < LABEL_COUNT)
        return (struct bytes){charge->labels[first], strlen(charge->labels[first])};
    buf_resize(&values, 0);
    for (size_t i = 0; i < grouping->count; i++) {
        add_value(&values, grouping->keys[i], charge, node);
        buf_add_char(&values, '\0');
    }
    return (struct bytes){values.data, values.size - 1};
}
