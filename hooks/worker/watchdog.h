/* A hook can hang or crash its interpreter, so a worker is two processes. The first only waits,
 * and answers for the second if that dies while it has a task. */
#pragma once

#include <signal.h>
#include <stdint.h>

/* Sent to the interpreter at a hook's alarm. Hooks use SIGALRM for their own timeouts. */
#define ALARM_SIGNAL SIGRTMIN

/* Returns in the second process alone. */
void watchdog_start(void);

/* From now on `hook` runs. If it is still running soon after its alarm, it is killed. */
void watchdog_arm(int64_t ask, const char *event, const char *hook, int alarm_seconds);
void watchdog_disarm(void);
