/* The accounts that a cluster's daemons run as. */
#pragma once

#include <sys/types.h>

struct account {
    char *name, *home;
    uid_t uid;
    gid_t gid;
};

struct account own_account(void);

/* The system account `quiver`, which root makes if it is missing. */
struct account service_account(const struct account *root);
void account_free(struct account *account);

/* From now on, files are reached with this account's rights. */
void use_file_rights_of(const struct account *account);
