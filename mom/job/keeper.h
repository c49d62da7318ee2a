/* The process above all that one qattach starts. Orphans come to it, so nothing that was started
 * there outlives it, not even a daemon. */
#pragma once

#include <sys/types.h>

/* For a subprocess, whose signals are blocked. It becomes the keeper, and returns only in a child,
 * which leads a session of its own. The keeper exits with that child's status, as a shell gives it.
 * It first removes `folder`, unless that is NULL. */
void keeper_start(char *folder);

/* Has the signal passed on to the child's process group. */
void keeper_pass_signal(pid_t keeper, int number);

/* Has every process beneath it sent HUP, and KILL a moment later. */
void keeper_hang_up(pid_t keeper);
