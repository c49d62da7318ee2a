/* What differs among shells: their names, and how each is told something. No I/O. */
#pragma once

#include "common/base/text.h"

enum shell_kind {
    SHELL_UNKNOWN,
    SHELL_SH,
    SHELL_BASH,
    SHELL_KSH,
    SHELL_ZSH,
    SHELL_CSH,
    SHELL_FISH,
};

/* By the program's name, which may end in a version. */
enum shell_kind shell_kind_of(const char *path);

/* Whether two programs have the same name, but for their versions. */
bool is_same_program(const char *path, const char *other);

/* Adds a blank and then the text as one word. */
void shell_add_word(struct buf *out, enum shell_kind kind, const char *word);
void shell_add_words(struct buf *out, enum shell_kind kind, const strings *words);

/* Adds a line that exports NAME=VALUE, or with only a name unsets it. Adds nothing for a name that
 * a shell cannot have. A read-only variable does not end the shell. */
void shell_add_setting(struct buf *out, enum shell_kind kind, const char *setting);

/* Adds a line that enters the folder, past any function that is named cd. */
void shell_add_cd(struct buf *out, enum shell_kind kind, const char *folder);

/* Adds lines that take back the options and traps that login files may have left. */
void shell_add_reset(struct buf *out, enum shell_kind kind);

/* Picks from -S's `PATH[@HOST],...` the one for `node`, or else the one without a host, or else
 * gives `fallback`. The caller frees it. */
char *login_shell_choose(const char *list, const char *node, const char *fallback);

/* A line that has `shell` run the script with exactly these arguments. The caller frees it. */
char *login_shell_line(const char *shell, const char *script, const strings *arguments);
