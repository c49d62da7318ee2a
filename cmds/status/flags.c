#include "cmds/status/flags.h"

#include "cmds/cli/cli.h"

void flags_add(struct flags *flags, int letter)
{
    if (!strchr(flags->letters, letter))
        flags->letters[strlen(flags->letters)] = (char)letter;
}

bool flags_any(const struct flags *flags, const char *letters)
{
    return strpbrk(flags->letters, letters) != NULL;
}

/* The caller frees it. */
static char *spelling(char letter, const struct option *long_options)
{
    for (const struct option *option = long_options; option->name; option++)
        if (option->val == letter)
            return xasprintf("--%s", option->name);
    return xasprintf("-%c", letter);
}

static bool excludes(const struct flag_rule *rules, char one, char other)
{
    for (const struct flag_rule *rule = rules; rule->these; rule++)
        if (one != other && strchr(rule->these, one) && strchr(rule->exclude, other))
            return true;
    return false;
}

bool flags_agree(const struct flags *flags, const struct flag_rule *rules,
                 const struct option *long_options)
{
    for (const char *one = flags->letters; *one; one++) {
        for (const char *other = flags->letters; *other; other++) {
            if (!excludes(rules, *one, *other))
                continue;
            AUTO_FREE char *first = spelling(*one, long_options);
            AUTO_FREE char *second = spelling(*other, long_options);
            report("conflicting options. %s cannot be used with %s", first, second);
            return false;
        }
    }
    return true;
}
