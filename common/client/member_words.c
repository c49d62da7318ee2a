#include "common/client/member_words.h"

#include <strings.h>

#include "common/client/repeats.h"
#include "common/client/variable_name.h"
#include "common/pbs/member_name.h"
#include "common/pbs/retry_causes.h"

#define refuse(err, ...) fail_plain(err, E_BAD_VALUE, __VA_ARGS__)

static bool is_variable(const struct setting *setting)
{
    return strcasecmp(setting->name, "v") == 0;
}

static bool check_variable(const char *text, struct error *err)
{
    size_t size = strcspn(text, "=");
    AUTO_FREE char *name = xmemdup(text, size);
    if (!is_variable_name(name) || text[size] != '=')
        return refuse(err, "v=%.80s should be v=NAME=VALUE", text);
    return !text_starts_with(text, "PBS_O_") ||
           refuse(err, "v= cannot set %s, which qsub sets", name);
}

bool member_words_add(settings *member, const struct setting *given, struct error *err)
{
    const char *value = given->value ? given->value : "";
    if (is_variable(given)) {
        settings_add(member, given->name, value)->rank = given->rank;
        return check_variable(value, err);
    }
    resources_repeat(member, given);
    if (strcasecmp(given->name, "on") == 0 && check_fallback_causes(value))
        return refuse(err, "on=%.80s should be %s", value, check_fallback_causes(value));
    return strcasecmp(given->name, "name") != 0 || is_member_name(value) ||
           refuse(err, "name=%.80s should be " MEMBER_NAME_HINT, value);
}

/* Unlike those of resources, their names differ by letter case. */
static struct setting *variable_named(settings *variables, const char *name)
{
    vec_each(variable, variables)
        if (text_equal(variable->name, name))
            return variable;
    return settings_add(variables, name, NULL);
}

settings member_variables(const settings *member)
{
    settings variables = {0};
    vec_each(setting, member) {
        if (!is_variable(setting))
            continue;
        const char *sign = strchr(setting->value, '=');
        AUTO_FREE char *name = xmemdup(setting->value, (size_t)(sign - setting->value));
        struct setting *variable = variable_named(&variables, name);
        free(variable->value);
        variable->value = text_unquote(xstrdup(sign + 1));
    }
    return variables;
}

bool member_option_parse(const char *text, struct maybe_int *number, const char **name,
                         struct error *err)
{
    if (number->given || *name)
        return refuse(err, "--member names one member: run the command once for each");
    if (is_member_name(text))
        *name = text;
    else
        number->given = text_to_int(text, &number->value) && number->value > 0;
    return *name || number->given ||
           refuse(err, "illegal --member value: '%.80s' should be a number from 1, or a name",
                  text);
}
