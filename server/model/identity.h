/* Who is at the other end of a connection, or owns a job. */
#pragma once

#include <sys/types.h>

#include "common/base/text.h"

enum origin {
    ORIGIN_LOCAL,     /* the server's own host or a standby's, by the kernel's word */
    ORIGIN_RELAYED,   /* a user on a joined host, by its agent's word */
    ORIGIN_CERTIFIED, /* a joined host's agent: there is only `host`, and `key` */
    ORIGIN_STRANGER,  /* it has no certificate, and `host` is its address */
};

/* The core copies the texts of one that it is given. */
struct identity {
    uid_t uid;
    enum origin origin;
    const char *user; /* NULL if the uid has no account */
    const char *group;
    const char *groups; /* all of them, joined by commas */
    const char *host;
    const char *key; /* the fingerprint of the certificate's key */
};

/* With its texts interned. */
struct identity identity_copy(const struct identity *identity);
void identity_release(struct identity *identity);

/* USER@HOST. The caller frees it. */
char *identity_format(const struct identity *identity);

/* False for a peer that has come over the network itself, and so may send no requests. */
bool identity_is_user(const struct identity *identity);

/* For rows that outlast their job: the key that they are kept under, which the caller frees, and
 * the keys of those that a user owns, as by identity_owns. */
char *identity_owner_key(const struct identity *owner);
strings identity_owner_keys(const struct identity *identity);

bool identity_in_group(const struct identity *identity, const char *group);
