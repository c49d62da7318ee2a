/* Starting Python takes far longer than most hooks. So a node keeps a worker that has started, and
 * runs no hook itself: it forks a copy for each caller. */
#pragma once

#include <stdbool.h>

/* Whether this worker was given a socket that listens. If so, it ends with its parent. */
bool template_begin(void);

/* Returns in each copy, whose socket is then its caller's. */
void template_await_caller(void);
