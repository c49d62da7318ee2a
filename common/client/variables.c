#include "common/client/variables.h"

#include "common/client/variable_name.h"
#include "common/pbs/exec_room.h"

#define fail_variables(err, format, ...)                                                           \
    fail_plain(err, E_BAD_VALUE, "cannot send environment with the job: " format, __VA_ARGS__)

enum {
    MAX_LISTED = 5000
};

/* Each becomes PBS_O_NAME. */
static const char *const recorded[] = {"HOME", "LANG", "LOGNAME", "PATH", "MAIL", "SHELL", "TZ"};

/* Where qsub runs inside a job, these describe that job, and would mislead the new one. */
static const char *const of_enclosing_job[] = {"PBS_O_", "PBS_JOB", "PBS_ARRAY_",
                                               "PBS_ACCOUNT=", "PBS_WALLTIME="};

/* Whether both begin with the same name. Either may go on with `=VALUE`. */
static bool same_name(const char *a, const char *b)
{
    size_t size = strcspn(a, "=");
    return strncmp(a, b, size) == 0 && (b[size] == '=' || !b[size]);
}

const char *environment_get(char *const *environment, const char *name)
{
    for (; *environment; environment++)
        if (same_name(name, *environment) && (*environment)[strlen(name)])
            return *environment + strlen(name) + 1;
    return NULL;
}

static char **find_listed(const strings *listed, const char *variable)
{
    vec_each(item, listed)
        if (same_name(variable, *item))
            return item;
    return NULL;
}

/* Reads up to a comma outside quotes. Quotes around the whole value go, and all others stay. A
 * backslash is itself, except that outside quotes it takes the meaning from a comma or a quote. */
static bool read_value(const char **cursor, struct buf *out)
{
    const char *start = *cursor, *c = start;
    while (*c && *c != ',') {
        if (*c != '"' && *c != '\'') {
            c += *c == '\\' && c[1] && strchr(",\"'", c[1]);
            buf_add_char(out, *c++);
            continue;
        }
        const char *close = strchr(c + 1, *c);
        if (!close)
            return false;
        size_t bare = c == start && (!close[1] || close[1] == ',');
        buf_add(out, c + bare, (size_t)(close + 1 - c) - 2 * bare);
        c = close + 1;
    }
    *cursor = c;
    return true;
}

/* A name that has no value stays without one, since a later -v may give it. */
static bool read_variable(const char **cursor, struct buf *out, struct error *err)
{
    size_t size = strcspn(*cursor, "=,");
    AUTO_FREE char *name = text_trim(xmemdup(*cursor, size));
    if (!is_variable_name(name))
        return fail_variables(err, "'%.80s' in -v is not the name of a variable", name);
    buf_add_text(out, name);
    *cursor += size;
    if (**cursor != '=')
        return true;
    buf_add_char(out, *(*cursor)++);
    return read_value(cursor, out) ||
           fail_variables(err, "a quote in the value of %.80s is not closed", name);
}

static bool read_list(const char *text, int *count, strings *listed, struct error *err)
{
    while (*(text += strspn(text, ", \t"))) {
        AUTO_BUF struct buf variable = {0};
        if (++*count > MAX_LISTED)
            return fail_variables(err, "-v may name at most %d variables", MAX_LISTED);
        if (!read_variable(&text, &variable, err))
            return false;
        char **earlier = find_listed(listed, buf_text(&variable));
        if (earlier) {
            free(*earlier);
            *earlier = buf_take(&variable);
        } else {
            vec_push(listed, buf_take(&variable));
        }
    }
    return true;
}

static bool read_lists(const strings *lists, char *const *environment, strings *listed,
                       struct error *err)
{
    int count = 0;
    vec_each(list, lists)
        if (!read_list(*list, &count, listed, err))
            return false;
    vec_each(item, listed) {
        if (strchr(*item, '='))
            continue;
        const char *value = environment_get(environment, *item);
        if (!value)
            return fail_variables(
                err, "%.80s is not set. Put quotes around a value that holds commas", *item);
        AUTO_FREE char *name = *item;
        *item = xasprintf("%s=%s", name, value);
    }
    return true;
}

static bool is_exported(const char *variable, const strings *listed)
{
    for (size_t i = 0; i < COUNT_OF(of_enclosing_job); i++)
        if (text_starts_with(variable, of_enclosing_job[i]))
            return false;
    return *variable != '=' && strchr(variable, '=') && !find_listed(listed, variable);
}

static void add_origin(char *const *environment, const char *directory, struct buf *out)
{
    for (size_t i = 0; i < COUNT_OF(recorded); i++) {
        const char *value = environment_get(environment, recorded[i]);
        if (value)
            buf_printf(out, "PBS_O_%s=%s%c", recorded[i], value, '\0');
    }
    buf_printf(out, "PBS_O_WORKDIR=%s%cPBS_O_SYSTEM=Linux%c", directory, '\0', '\0');
}

bool variables_build(struct job_options *options, char *const *environment, const char *directory,
                     struct buf *out, struct error *err)
{
    AUTO_STRINGS strings listed = {0};
    if (!read_lists(&options->variables, environment, &listed, err))
        return false;
    add_origin(environment, directory, out);
    for (char *const *variable = environment; options->whole_environment && *variable; variable++)
        if (is_exported(*variable, &listed))
            buf_add(out, *variable, strlen(*variable) + 1);
    if (options->whole_environment)
        buf_add_char(out, '\0');
    vec_each(variable, &listed) {
        if (text_starts_with(*variable, "PBS_O_"))
            vec_push(&options->warnings, xasprintf("-v cannot set %.*s, so it is left out",
                                                   (int)strcspn(*variable, "="), *variable));
        else
            buf_add(out, *variable, strlen(*variable) + 1);
    }
    return exec_room_take_variables(&(size_t){0}, out->data, out->size, err);
}
