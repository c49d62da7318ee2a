/* Who may do what: roles, and the access lists of the server and its queues. */
#pragma once

#include "server/job.h"

/* With its texts interned. */
struct identity identity_copy(const struct identity *identity);
void identity_release(struct identity *identity);

/* USER@HOST. The caller frees it. */
char *identity_format(const struct identity *identity);

/* ROLE_ANYONE, ROLE_OPERATOR or ROLE_MANAGER. */
enum role role_of(const struct server *server, const struct identity *identity);

/* Root on the server's host, or the user of a personal cluster. */
bool identity_owns_cluster(const struct server *server, const struct identity *identity);

/* False for a peer that has come over the network itself, and so may send no requests. */
bool identity_is_user(const struct identity *identity);

/* By name. But a system account on one host is not its namesake on another. */
bool identity_owns(const struct identity *identity, const struct job *job);

/* That rule for what keeps only the name and the host of its maker. */
bool identity_made(const struct identity *identity, const char *user, const char *host);

/* That rule for rows that outlast their job: the key that they are kept under, which the caller
 * frees, and the keys of those that a user owns. */
char *identity_owner_key(const struct identity *owner);
strings identity_owner_keys(const struct identity *identity);

bool identity_in_group(const struct identity *identity, const char *group);

/* Whether the acl_* attributes of the server or of a queue let the user in. */
bool access_lists_admit(const props *attributes, const struct identity *identity);

/* Root and the system accounts of other hosts may not, unless acl_roots names them. */
bool may_submit(const struct server *server, const struct identity *identity, struct error *err);
