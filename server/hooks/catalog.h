/* The site's hooks, which are configuration objects, and the events that they wait for. */
#pragma once

#include "server/model/object.h"
#include "server/request/request.h"

/* Among a hook's attributes, but never listed. */
#define HOOK_SCRIPT "script"
#define HOOK_CONFIG "config"

const char *hook_event_name(enum hook_event event);

/* None if it is disabled or has no script. */
unsigned hook_events(const struct object *hook);

/* A `hooks` message, with the hooks that wait for `events`: HOOKS_OF_SERVER or HOOKS_OF_NODES. */
void put_hooks(const struct server *server, unsigned events, struct writer *out);

/* Hooks are root on the nodes, so being a manager is not enough to change or read them. */
bool hooks_authorize(const struct request *request, struct error *err);

/* What qmgr may do to a hook. The second puts values in canonical form. */
bool check_hook_name(const char *name, bool exists, struct error *err);
bool check_hook_attributes(props *attributes, struct error *err);

#define FAIL_OFFLINE "offline_vnodes"
#define FAIL_RECOVER "clear_vnodes_upon_recovery"
