/* Which cluster a subcommand means. `given` is what --dir gave, or NULL. */
#pragma once

#include <stdbool.h>

/* A cluster's first file, so it also marks one whose first `up` was interrupted. */
#define LOCK_FILE "quiver.lock"

/* The cluster that the q-commands use, if it is the caller's. Otherwise the caller's default
 * folder, whether or not that exists. The caller frees it. */
char *location_of_own(const char *given);

/* The same, but a caller who has no cluster gets the one that the q-commands use. */
char *location_of_any(const char *given);

/* Whether it is root's cluster, and the caller is not root. */
bool location_is_sites(const char *folder);

/* The folder of the cluster that the q-commands use, or NULL. The caller frees it. */
char *location_in_use(void);
