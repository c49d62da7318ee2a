#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    FIRST_ORDINARY_UID = 1000,
    NOBODY_UID = 65534,
};

/* Root, and the accounts of a host's own services. Their names mean someone else on each host. */
static inline bool is_system_uid(uid_t uid)
{
    return uid < FIRST_ORDINARY_UID || uid == NOBODY_UID;
}
