/* Work done in a child that has wholly become the job's owner. Nothing else may touch a path or a
 * variable that the owner chose, and nothing that blocks there holds the shepherd up. */
#pragma once

#include <ev.h>

#include "common/base/wire.h"
#include "mom/contain/containment.h"
#include "mom/owner/owner.h"

struct subprocess {
    /* Runs in the child: in a session of its own, with every signal blocked, and with no
     * descriptor but /dev/null as the standard three and the one for subprocess_reply. The child is
     * killed if the shepherd dies. */
    void (*work)(const void *task);

    /* Unless NULL, runs in the shepherd once the child has exited or executed a program. `reply`
     * is the last frame that it sent, or NULL. */
    void (*done)(void *context, const struct message *reply);

    const void *task;
    void *context;

    /* Unless NULL, the child is one of the job's own processes, and is held to its share. */
    const struct containment *containment;

    /* Unless NULL, the child sees this as the host's name, if the shepherd has the right. */
    const char *hostname;

    const int *files; /* unless NULL, its standard input, output and error */
};

/* The child's pid, for the caller to reap, or -1 and errno. */
pid_t subprocess_start(struct ev_loop *loop, const struct owner *owner,
                       struct subprocess subprocess);

/* Whether every subprocess is done and no child is left. It reaps those that have ended. */
bool subprocesses_are_over(void);

/* For `work`: ends the frame that is open in `out`, and sends it. */
void subprocess_reply(struct writer *out);

/* Replies `failure`, with a cause as in run.failed, and exits. */
_Noreturn void subprocess_fail(const char *cause, const struct error *err);
