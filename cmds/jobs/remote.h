/* The caller's end of a task or of an interactive job's terminal. It connects through the server,
 * and again whenever the stream breaks, for as long as the server does not refuse. */
#pragma once

#include "cmds/cli/cli.h"
#include "common/net/stdio_relay.h"

struct remote {
    char *name; /* by which the node knows it */
    struct writer request;
    struct stdio_relay relay;
    int call; /* a connection that waits for the server's reply, or -1 */
    int64_t next_call_ms;
    int64_t connections; /* how many streams it has had */

    char *news; /* why the server last said to wait, which has been printed; or NULL */

    bool over;
    int64_t exit_status;
    struct error ending; /* with a code if it was refused; or else the job's last words, or "" */
};

/* Gives the writer for the request's further fields; end it with frame_end. `input` is what the
 * process reads, or -1 for now. A remote may not move. */
struct writer *remote_open(struct remote *remote, const char *op, const char *id, int input);
void remote_close(struct remote *remote);

/* Begins another request under the same name, for the calls from here on. */
struct writer *remote_reword(struct remote *remote, const char *op, const char *id);

/* Blocks these, apart from those that are ignored, and gives a descriptor for remotes_step. */
int remote_catch_signals(const int *signals, size_t count);

/* Waits for anything to happen, and deals with it. Gives the number of a caught signal, or 0. */
int remotes_step(const struct conf *conf, struct remote *remotes, size_t count, int signals);
