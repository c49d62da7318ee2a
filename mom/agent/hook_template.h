/* Keeps the worker from which those of the node's events are copied (hooks/worker/template.h).
 * It only saves time: a caller that cannot reach it starts a worker from nothing. */
#pragma once

#include <ev.h>

struct hook_template;

struct hook_template *hook_template_open(struct ev_loop *loop, const char *home);

/* Its copies go on. Accepts NULL. */
void hook_template_close(struct hook_template *self);
