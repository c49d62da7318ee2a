/* Carries out qmgr's statements. */
#pragma once

#include "cmds/admin/config.h"
#include "cmds/admin/script.h"

struct session {
    struct client *client; /* NULL to check the syntax alone */
    bool silent;           /* prints no errors */
    bool scripted;         /* statements come from a file or a pipe */
    bool finished;         /* `quit` was read */

    struct script *script;
    const struct statement *statement; /* the one being carried out */
    target_list active[KIND_JOB];      /* by kind: what a command without names applies to */
};

/* Gives the exit status for that statement. */
int session_run(struct session *session, const struct statement *statement);
void session_free(struct session *session);
