#include "mom/start/shell.h"

#include <ctype.h>

#include "common/pbs/jobid.h"

#define SH_RESET                                                                                   \
    "set +o errexit +o nounset +o noglob +o noclobber +o allexport +o verbose +o xtrace\n"         \
    "trap - EXIT HUP INT QUIT PIPE ALRM TERM USR1 USR2 CHLD XCPU XFSZ\n"                           \
    "IFS=' \t\n'\n"
#define KSH_RESET SH_RESET "set +o pipefail\ntrap - ERR DEBUG\n"

static const struct {
    const char *names[3];
    const char *export, *between, *after; /* around a variable's name and value */
    const char *unset, *cd, *reset;
} dialects[] = {
    [SHELL_SH] =
        {{"sh", "dash", "ash"}, "command export", "=", "", "unset", "command cd", SH_RESET},
    [SHELL_BASH] = {{"bash"}, "command export", "=", "", "unset", "command cd", KSH_RESET},
    [SHELL_KSH] = {{"ksh", "mksh"}, "command export", "=", "", "unset", "command cd", KSH_RESET},
    [SHELL_ZSH] = {{"zsh"},
                   "{ export",
                   "=",
                   " } always { TRY_BLOCK_ERROR=0 }",
                   "unset",
                   "builtin cd -q",
                   KSH_RESET "unset -f zshexit 2>/dev/null; zshexit_functions=()\n"},
    [SHELL_CSH] = {{"csh", "tcsh", "bsd-csh"},
                   "setenv",
                   " ",
                   "",
                   "unsetenv",
                   "chdir",
                   "unset noclobber noglob echo verbose\nonintr\n"},
    [SHELL_FISH] = {{"fish"}, "set -gx", " ", "", "set -e", "builtin cd", ""},
};

static size_t size_without_version(const char *name)
{
    size_t size = strlen(name);
    while (size && strchr("0123456789.-", name[size - 1]))
        size--;
    return size;
}

bool is_same_program(const char *path, const char *other)
{
    const char *name = basename(path), *other_name = basename(other);
    size_t size = size_without_version(name);
    return size == size_without_version(other_name) && strncmp(name, other_name, size) == 0;
}

enum shell_kind shell_kind_of(const char *path)
{
    for (enum shell_kind kind = 0; kind < COUNT_OF(dialects); kind++)
        for (size_t i = 0; i < COUNT_OF(dialects[kind].names) && dialects[kind].names[i]; i++)
            if (is_same_program(path, dialects[kind].names[i]))
                return kind;
    return SHELL_UNKNOWN;
}

/* Between single quotes, csh still reads `!` and fish reads `\`, so both go outside them. */
static void add_quoted(struct buf *out, enum shell_kind kind, const char *word)
{
    buf_add_char(out, '\'');
    for (const char *c = word; *c; c++) {
        if (*c == '\'')
            buf_add_text(out, "'\"'\"'");
        else if (*c == '\\' || (*c == '!' && kind == SHELL_CSH))
            buf_printf(out, "'\\%c'", *c);
        else if (*c == '\n' && kind == SHELL_CSH)
            buf_add_text(out, "\\\n");
        else
            buf_add_char(out, *c);
    }
    buf_add_char(out, '\'');
}

void shell_add_word(struct buf *out, enum shell_kind kind, const char *word)
{
    buf_add_char(out, ' ');
    add_quoted(out, kind, word);
}

void shell_add_words(struct buf *out, enum shell_kind kind, const strings *words)
{
    vec_each(word, words)
        shell_add_word(out, kind, *word);
}

void shell_add_setting(struct buf *out, enum shell_kind kind, const char *setting)
{
    int size = (int)text_name_span(setting, "_");
    if (!size || isdigit((unsigned char)*setting) || (setting[size] && setting[size] != '='))
        return;
    if (!setting[size]) {
        buf_printf(out, "%s %s\n", dialects[kind].unset, setting);
        return;
    }
    buf_printf(out, "%s %.*s%s", dialects[kind].export, size, setting, dialects[kind].between);
    add_quoted(out, kind, setting + size + 1);
    buf_printf(out, "%s\n", dialects[kind].after);
}

void shell_add_cd(struct buf *out, enum shell_kind kind, const char *folder)
{
    buf_add_text(out, dialects[kind].cd);
    shell_add_word(out, kind, folder);
    buf_add_char(out, '\n');
}

void shell_add_reset(struct buf *out, enum shell_kind kind)
{
    buf_add_text(out, dialects[kind].reset);
}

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

char *login_shell_line(const char *shell, const char *script, const strings *arguments)
{
    struct buf line = {0};
    shell_add_word(&line, shell_kind_of(shell), script);
    shell_add_words(&line, shell_kind_of(shell), arguments);
    buf_add_text(&line, " < /dev/null\n");
    return buf_take(&line);
}
