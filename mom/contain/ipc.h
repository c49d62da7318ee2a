/* Gives a job a /dev/shm, SysV objects and message queues of its own, in a mount namespace and an
 * IPC namespace. Nothing outside can remove them, and they go with the job's last process. */
#pragma once

#include "common/base/wire.h"

#define SHM_FOLDER "/dev/shm"

struct ipc;

/* For the agent's host info: adds the settings for ipc_open, unless this host cannot or will not
 * do it. */
void ipc_probe(struct writer *out, const char *key);

/* Of the host's /dev/shm, the job sees what system accounts have put there, and the entries that
 * hold `paths`. The parts of a run that have one `tag` share all; it is NULL for a run on one node.
 * NULL if the job is left with the host's. */
struct ipc *ipc_open(const wire_value *settings, const strings *paths, const char *tag);

/* Also for a run whose shepherd has died, with `self` NULL. */
void ipc_close(struct ipc *self, const char *tag);

/* These accept NULL. The first is for a child that is still root; false and errno on failure. Call
 * the second every so often while the job runs. */
bool ipc_enter(const struct ipc *self);
void ipc_follow_host(struct ipc *self);

/* The entry of /dev/shm that holds `path`: "" for the folder itself, and NULL for a path elsewhere.
 * The caller frees it. */
char *ipc_entry_of(const char *path);
