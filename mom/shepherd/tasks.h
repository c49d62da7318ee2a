/* The processes of a job whose input and output belong to a caller elsewhere: the tasks of pbsdsh
 * and pbs_tmrsh, the shell of an interactive job, and what qattach starts. They outlive a broken
 * stream, and their callers connect again. An attached task waits only so long for that. */
#pragma once

#include "mom/owner/subprocess.h"
#include "mom/shepherd/job_hooks.h"

struct tasks;

/* `drained` is called when tasks_drain may give another answer. The job's hooks must outlive the
 * tasks. */
struct tasks *tasks_create(struct ev_loop *loop, const struct job_hooks *hooks,
                           void (*drained)(void *context), void *context);
void tasks_destroy(struct tasks *all);

/* As subprocess_start, on a new terminal. */
pid_t tasks_start_on_terminal(struct tasks *all, struct subprocess subprocess);

/* Whether there is a terminal, and no caller is connected to it. */
bool tasks_terminal_is_unattended(const struct tasks *all);

/* Connects a caller to what the stream's header names, and takes the stream. A task that is new is
 * started, unless there is a `refusal`. */
void tasks_connect(struct tasks *all, int stream, const wire_value *header, const char *refusal);

/* While the job is suspended, the tasks that waited for hooks go on waiting. */
void tasks_pause(struct tasks *all, bool paused);

/* For a job that is ending, and must not wait for them. */
void tasks_end_attached(struct tasks *all);

/* For any child that has ended. */
void tasks_note_end(struct tasks *all, pid_t pid, int64_t exit_status);

/* Once no process is left: whether the callers have all the output, or were given time enough.
 * `final_message` is for the terminal, and `patient` waits for its caller to connect. */
bool tasks_drain(struct tasks *all, const char *final_message, bool patient);
