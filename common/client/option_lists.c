#include "common/client/option_lists.h"

#include <strings.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

/* Where the value of NAME=VALUE begins, or NULL if the text is no such thing. */
static const char *value_of(const char *text)
{
    text += strspn(text, " \t");
    size_t size = setting_name_span(text);
    text += size + strspn(text + size, " \t");
    return size && *text == '=' ? text + 1 : NULL;
}

static char *name_of(const char *text)
{
    return text_trim(xmemdup(text, strcspn(text, "=")));
}

/* Takes off the quotes around a whole value, and the backslashes that kept such quotes inside. */
static char *unquoted(const char *text)
{
    char *value = text_trim(xstrdup(text));
    char quote = *value;
    size_t size = strlen(value);
    if (strlen(text_unquote(value)) == size)
        return value;
    char *out = value;
    for (const char *c = value; *c; c++)
        if (*c != '\\' || c[1] != quote)
            *out++ = *c;
    *out = '\0';
    return value;
}

/* Whether this is `ncpus=2:mem=1gb`, a chunk that lacks its `select=1:`. */
static bool is_bare_chunk(const char *name, const char *item)
{
    static const char *const with_own_syntax[] = {"select", "nodes", "place", "nfilter", "v"};
    for (size_t i = 0; i < COUNT_OF(with_own_syntax); i++)
        if (strcasecmp(name, with_own_syntax[i]) == 0)
            return false;
    AUTO_STRINGS strings parts = {0};
    return text_split_nested(item, ":", &parts) && parts.count > 1 && value_of(parts.items[1]);
}

static bool add_resource(const char *item, settings *resources, struct error *err)
{
    AUTO_FREE char *name = name_of(item);
    const char *written = value_of(item);
    if (!written && item[setting_name_span(item)])
        return fail_plain(err, E_BAD_VALUE, "'%.80s' is not RESOURCE=VALUE", item);
    if (is_bare_chunk(name, item)) {
        AUTO_FREE char *select = xasprintf("1:%s", item);
        settings_add(resources, "select", select);
    } else {
        AUTO_FREE char *value = written ? unquoted(written) : NULL;
        settings_add(resources, name, value);
    }
    return true;
}

static bool check_length(const strings *items, struct error *err)
{
    return items->count <= MAX_SETTINGS ||
           fail_plain(err, E_BAD_VALUE, "a list may have at most %d items", MAX_SETTINGS);
}

bool resource_list_parse(const char *text, settings *resources, struct error *err)
{
    AUTO_STRINGS strings items = {0};
    if (!text_split_nested(text, ",", &items)) {
        if (!text_starts_with(text, "nfilter="))
            return fail_plain(err, E_BAD_VALUE, "a quote or bracket in '%.80s' is not closed",
                              text);
        /* The server's check of a filter can point at the column. */
        vec_push(&items, xstrdup(text));
    }
    if (!check_length(&items, err))
        return false;
    vec_each(item, &items)
        if (*text_trim(*item) && !add_resource(*item, resources, err))
            return false;
    return resources->count > 0 || fail_plain(err, E_BAD_VALUE, "the list is empty");
}

bool attribute_list_parse(const char *text, settings *attributes, struct error *err)
{
    AUTO_STRINGS strings items = {0};
    if (!value_of(text))
        return fail_plain(err, E_BAD_VALUE, "'%.80s' is not NAME=VALUE", text);
    /* A lone apostrophe, say in a comment, is only text. */
    if (!text_split_nested(text, ",", &items))
        vec_push(&items, xstrdup(text));
    if (!check_length(&items, err))
        return false;
    for (size_t i = 0; i < items.count;) {
        AUTO_FREE char *name = name_of(items.items[i]);
        AUTO_BUF struct buf written = {0};
        buf_add_text(&written, strchr(items.items[i], '=') + 1);
        for (i++; i < items.count && !value_of(items.items[i]); i++)
            buf_printf(&written, ",%s", items.items[i]);
        AUTO_FREE char *value = unquoted(buf_text(&written));
        settings_add(attributes, name, value);
    }
    return true;
}

char *destination_parse(const char *text, strings *servers, struct error *err)
{
    size_t size = strspn(text, NAME_CHARACTERS);
    const char *server = text[size] == '@' ? text + size + 1 : NULL;
    bool valid = server ? *server && !server[strspn(server, NAME_CHARACTERS ":")] : !text[size];
    if (!valid) {
        error_set(err, E_BAD_VALUE, "", "illegally formed destination: %.80s", text);
        return NULL;
    }
    if (server && servers)
        vec_push(servers, xstrdup(server));
    return xmemdup(text, size);
}
