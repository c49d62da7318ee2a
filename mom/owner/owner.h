/* The account that a job runs as. */
#pragma once

#include <sys/types.h>

#include "mom/owner/process_limits.h"

struct owner {
    char *name, *home, *shell;
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
    struct host_limits limits;
};

/* Looks up the account, which must belong to `group`; "" is its own group. Unless this process is
 * root's, it must be this process's account. Free `owner` either way. */
bool owner_find(struct owner *owner, const char *name, const char *group, struct error *err);
void owner_free(struct owner *owner);

/* Loads the name services, which takes longer than a lookup does. */
void owner_prepare_lookups(void);

/* A name may be an ordinary user's on one host and a system account's on another. `system` says
 * whether the job was submitted by a system account. */
bool owner_check_rank(const struct owner *owner, bool system, struct error *err);

/* A whole run.owner, for the `group` that was looked up. */
void put_owner(struct writer *out, const struct owner *owner, const char *group);
struct owner owner_recall(const struct run_owner *known);

/* For good. No limit is left below the account's own. */
bool owner_become(const struct owner *owner, struct error *err);
