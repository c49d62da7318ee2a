#include "mom/shepherd/login_shell.h"

#include "common/jobid.h"

char *login_shell_choose(const char *list, const char *node, const char *fallback)
{
    AUTO_STRINGS strings entries = text_split(list, ',');
    const char *chosen = fallback;
    vec_each(entry, &entries) {
        char *at = strrchr(*entry, '@');
        if (!at || strchr(at, '/'))
            chosen = *entry;
        else if (server_name_matches(at + 1, node))
            return xmemdup(*entry, (size_t)(at - *entry));
    }
    return xstrdup(chosen);
}

/* Between single quotes, csh still reads `!` and fish reads `\`, so both go outside them. */
static void add_quoted(struct buf *line, const char *word, bool is_csh)
{
    buf_add_char(line, '\'');
    for (const char *c = word; *c; c++) {
        if (strchr("'!\\", *c))
            buf_printf(line, "'\\%c'", *c);
        else if (*c == '\n' && is_csh)
            buf_add_text(line, "\\\n");
        else
            buf_add_char(line, *c);
    }
    buf_add_text(line, "' ");
}

char *login_shell_line(const char *shell, const char *script, const strings *arguments)
{
    struct buf line = {0};
    bool is_csh = strstr(basename(shell), "csh") != NULL;
    add_quoted(&line, script, is_csh);
    vec_each(argument, arguments)
        add_quoted(&line, *argument, is_csh);
    buf_add_text(&line, "< /dev/null\n");
    return buf_take(&line);
}
