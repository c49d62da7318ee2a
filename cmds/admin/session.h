/* Carries out qmgr's statements. */
#pragma once

#include "cmds/admin/config.h"
#include "cmds/admin/script.h"

struct deferred_change {
    struct statement statement;
    struct command command;
};

struct session {
    struct client *client; /* NULL to check the syntax alone */
    bool silent;           /* prints no errors */
    bool scripted;         /* statements come from a file or a pipe */
    bool finished;         /* `quit` was read */

    struct script *script;
    const struct statement *statement; /* the one being carried out */
    target_list active[KIND_JOB];      /* by kind: what a command without names applies to */

    VEC(struct deferred_change) deferred;
    step_list steps; /* one for each of those */
};

/* Gives the exit status for that statement. */
int session_run(struct session *session, const struct statement *statement);

/* Takes over a statement that only changes one object, so that many can share a commit. False for
 * any other, which must not be run until session_flush has been. */
bool session_defer(struct session *session, const struct statement *statement);

/* Carries out what was deferred, and gives the exit status of the last that failed. */
int session_flush(struct session *session, bool stop_at_error);

void session_free(struct session *session);
