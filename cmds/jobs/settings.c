#include "cmds/jobs/settings.h"

#include <ctype.h>
#include <strings.h>

static struct setting *find(const settings *list, const char *name)
{
    vec_each(setting, list)
        if (strcasecmp(setting->name, name) == 0)
            return setting;
    return NULL;
}

const struct setting *settings_find(const settings *list, const char *name)
{
    return find(list, name);
}

const char *settings_get(const settings *list, const char *name)
{
    const struct setting *setting = find(list, name);
    return setting ? setting->value : NULL;
}

void settings_set(settings *list, const char *name, const char *value)
{
    struct setting *setting = find(list, name);
    char *copy = xstrdup(value);
    if (setting) {
        free(setting->value);
        setting->value = copy;
    } else {
        vec_push(list, (struct setting){.name = xstrdup(name), .value = copy});
    }
}

char *settings_take(settings *list, const char *name)
{
    struct setting *setting = find(list, name);
    if (!setting)
        return NULL;
    char *value = setting->value;
    free(setting->name);
    vec_remove(list, (size_t)(setting - list->items));
    return value;
}

void settings_overlay(settings *list, const settings *over)
{
    vec_each(setting, over)
        settings_set(list, setting->name, setting->value);
}

void settings_free(settings *list)
{
    vec_each(setting, list) {
        free(setting->name);
        free(setting->value);
    }
    vec_free(list);
}

void put_settings(struct writer *out, const char *key, const settings *list)
{
    put_map(out, key);
    vec_each(setting, list) {
        if (setting->value)
            put_str(out, setting->name, setting->value);
        else
            put_nil(out, setting->name);
    }
    put_end(out);
}

size_t setting_name_span(const char *text)
{
    return isalpha((unsigned char)*text) ? text_name_span(text, "_-.") : 0;
}
