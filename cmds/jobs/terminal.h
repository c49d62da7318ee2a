/* Lends this process's terminal to a process of a job, for qsub -I and qattach. */
#pragma once

#include <termios.h>

#include "cmds/jobs/remote.h"

/* Set `remote`, and zero the rest. */
struct terminal {
    struct remote *remote;
    bool lent; /* it is raw, and what is typed goes to the job */
    struct termios modes;
    int64_t sized_connection;
};

/* Whether standard input and output are one. */
bool terminal_is_present(void);

/* Adds the variables that describe it. */
void terminal_describe(struct buf *variables);

/* As remote_catch_signals, for those that end a session and for a change of size. */
int terminal_catch_signals(void);
void terminal_release_signals(int signals);

/* Call it after each remotes_step, with that one's signal. It lends the terminal once there is a
 * stream, and passes its size on. False if it has hung up. */
bool terminal_follow(struct terminal *terminal, int signal_number);

void terminal_take_back(const struct terminal *terminal);
