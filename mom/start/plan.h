/* What a shepherd tells pbs_start, in a file of the spool that belongs to the job's owner. The file
 * is cut to one byte when the script begins. A second byte is then the script's exit status. */
#pragma once

#include "mom/messages.h"
#include "mom/start/shell.h"

/* pbs_start STEP PLAN [PID] */
#define START_PROGRAM "pbs_start"
#define STEP_LOGIN "login"       /* the job's top process, whose PID the others get */
#define STEP_SCRIPT "script"     /* takes the login shell's place, and becomes the script */
#define STEP_COMMANDS "commands" /* prints what the login shell must do to run the script */

enum {
    EXIT_CANNOT_EXECUTE = 254,
    EXIT_SCRIPT_SIGNALLED = 128, /* plus the signal */
};

/* It begins with the fields of a start_plan. */
struct plan {
    const char *shell, *script, *folder, *tmpdir;
    bool own_shell;
    strings arguments, exact, inherited;
    struct maybe_int umask;

    /* The rest is known only to pbs_start. */
    const char *program; /* its own path */
    const char *path;
    struct message *message;
    enum shell_kind kind;
    strings interpreter; /* as `#!` names it */
    bool is_program;     /* the script has that, or is a binary */
};

/* These leave errno set when they fail. */
bool plan_write(const struct plan *plan, const char *path);
bool plan_read(struct plan *plan, const char *path);
bool plan_mark_begun(const struct plan *plan);

bool plan_is_pending(const char *path);

/* A shepherd may die before it has the status on record, and the script must not run again. */
void plan_mark_ended(const struct plan *plan, uint8_t exit_status);

/* -1 unless the script has ended, which it did at `when`. */
int plan_exit_status(const char *path, int64_t *when);
