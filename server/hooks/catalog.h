/* The site's hooks, which are configuration objects, and the events that they wait for. */
#pragma once

#include "server/config_rules.h"
#include "server/hooks/state.h"

/* Among a hook's attributes, but never listed. */
#define HOOK_SCRIPT "script"
#define HOOK_CONFIG "config"

/* Must follow any change to a hook or to the resources' definitions. */
void hooks_changed(struct server *server);

const char *hook_event_name(enum hook_event event);

/* None if it is disabled or has no script. */
unsigned hook_events(const struct object *hook);

/* The fields of a `hooks` message, with the hooks that wait for any of `events`. */
void put_hooks(const struct server *server, unsigned events, struct writer *out);

/* Hooks are root on the nodes, so being a manager is not enough to change or read them. */
bool hooks_authorize(const struct request *request, struct error *err);

/* For config_rules.c */
bool check_hook_name(const struct change *change, struct error *err);
bool check_hook(struct change *change, struct error *err);
