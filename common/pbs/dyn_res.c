#include "common/pbs/dyn_res.h"

#define BLANKS " \t"

bool dyn_res_parse(const char *text, props *commands, struct error *err)
{
    AUTO_STRINGS strings entries = text_split(text, '\n');
    vec_each(entry, &entries) {
        AUTO_FREE char *name = xmemdup(*entry, strcspn(*entry, BLANKS "!"));
        char *mark = *entry + strlen(name) + strspn(*entry + strlen(name), BLANKS);
        if (!*name || *mark != '!' || !*text_trim(mark + 1))
            return fail_with(err, E_BAD_VALUE, " " DYN_RES ": '%.80s' should be RESOURCE !COMMAND",
                             *entry);
        props_set(commands, name, text_trim(mark + 1));
    }
    return true;
}

/* Reads one word without its quotes, and passes the character that ends it. */
static char *take_word(const char **cursor)
{
    struct buf word = {0};
    char quote = 0;
    for (char c = 0; (c = **cursor);) {
        ++*cursor;
        if (!quote && strchr(BLANKS ";|&<>()`", c))
            break;
        if (c == '\\' && quote != '\'' && **cursor)
            buf_add_char(&word, *(*cursor)++);
        else if (quote ? c == quote : c == '"' || c == '\'')
            quote = (char)(quote ? 0 : c);
        else
            buf_add_char(&word, c);
    }
    return buf_take(&word);
}

strings dyn_res_paths(const char *command)
{
    strings paths = {0};
    while (*command) {
        AUTO_FREE char *word = take_word(&command);
        if (strchr(word, '/'))
            vec_push(&paths, xasprintf("%s%s", *word == '/' ? "" : "./", word));
    }
    return paths;
}

bool dyn_res_names(const char *text, const char *resource)
{
    AUTO_PROPS props commands = {0};
    struct error err;
    return dyn_res_parse(text, &commands, &err) && props_get(&commands, resource);
}
