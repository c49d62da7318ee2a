/* Who may do what: roles, and the access lists of the server and its queues. */
#pragma once

#include "server/model/host.h"
#include "server/model/job.h"

/* ROLE_ANYONE, ROLE_OPERATOR or ROLE_MANAGER. */
enum role role_of(const struct server *server, const struct identity *identity);

/* Who has at least that role, which is ROLE_OPERATOR or ROLE_MANAGER, in words. */
const char *role_holders(enum role least);

/* Fails with E_UNAUTHORIZED, and says who may do the `action`, such as "suspend a job". */
bool require_role(enum role role, enum role least, const char *action, struct error *err);

/* The same for what a job's owner may do too. It always fails. */
bool fail_not_owner(enum role least, const char *action, struct error *err);

/* Root on the server's host, or the user of a personal cluster. */
bool identity_owns_cluster(const struct server *server, const struct identity *identity);

/* By name. But a system account on one host is not its namesake on another. */
bool identity_owns(const struct identity *identity, const struct job *job);

/* As identity_owns, for what keeps only the `user` and the `host` of its maker. */
bool identity_made(const struct identity *identity, const char *user, const char *host);

/* Whether it is the account that the job runs as on `host`, one of the job's hosts. The job's own
 * processes call as that, so this holds for a system account too. */
bool identity_owns_on(const struct server *server, const struct identity *identity,
                      const struct job *job, const struct host *host);

/* Whether the acl_* attributes of the server or of a queue let the user in. */
bool access_lists_admit(const props *attributes, const struct identity *identity);

/* Root and the system accounts of other hosts may not, unless acl_roots names them. */
bool may_submit(const struct server *server, const struct identity *identity, struct error *err);
