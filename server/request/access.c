#include "server/request/access.h"

#include <fnmatch.h>

#include "common/pbs/accounts.h"
#include "server/model/object.h"

typedef bool (*entry_matcher)(const char *entry, const struct identity *identity);

static bool is_foreign_system_account(const struct identity *identity)
{
    return identity->origin != ORIGIN_LOCAL &&
           (is_system_uid(identity->uid) || text_equal(identity->user, "root"));
}

/* A `system` account on one host is not its namesake on another. The server's own host is trusted
 * for all. */
static bool is_account(const struct identity *identity, const char *user, const char *host,
                       bool system)
{
    return text_equal(identity->user, user) &&
           (!system || identity->origin == ORIGIN_LOCAL || text_equal(identity->host, host));
}

bool identity_owns(const struct identity *identity, const struct job *job)
{
    return is_account(identity, job->owner.user, job->owner.host,
                      is_foreign_system_account(identity) || is_system_uid(job->owner.uid));
}

bool identity_made(const struct identity *identity, const char *user, const char *host)
{
    return is_account(identity, user, host, is_foreign_system_account(identity));
}

bool identity_owns_on(const struct server *server, const struct identity *identity,
                      const struct job *job, const struct host *host)
{
    return text_equal(identity->user, job->owner.user) &&
           text_equal(identity->host, host_certified_name(server, host));
}

bool identity_owns_cluster(const struct server *server, const struct identity *identity)
{
    return identity->origin == ORIGIN_LOCAL &&
           identity->uid == (server->personal ? server->uid : 0);
}

static bool host_matches(const char *pattern, const struct identity *identity)
{
    return fnmatch(pattern, identity->host, FNM_CASEFOLD) == 0;
}

/* USER@HOST, where USER may have an @ of its own. */
static bool user_at_host_matches(const char *entry, const struct identity *identity)
{
    const char *at = strrchr(entry, '@');
    size_t size = at ? (size_t)(at - entry) : 0;
    bool same_user = (size == 1 && *entry == '*') ||
                     (strncmp(entry, identity->user, size) == 0 && !identity->user[size]);
    return at && same_user && host_matches(at + 1, identity);
}

/* USER or USER@HOST. */
static bool user_matches(const char *entry, const struct identity *identity)
{
    return text_equal(entry, "*") || text_equal(entry, identity->user) ||
           user_at_host_matches(entry, identity);
}

/* For a list that grants something: `*` does not stand for another host's system accounts. */
static bool grantee_matches(const char *entry, const struct identity *identity)
{
    return user_matches(entry, identity) && (*entry != '*' || !is_foreign_system_account(identity));
}

/* The host is never left out, or a joined host could pose as an account named `root@head`. */
static bool role_matches(const char *entry, const struct identity *identity)
{
    return user_at_host_matches(entry, identity) && grantee_matches(entry, identity);
}

static bool group_matches(const char *entry, const struct identity *identity)
{
    return identity_in_group(identity, entry);
}

/* The first entry that matches decides; one that begins with `-` denies. A bare `+` lets in
 * whoever matches none. */
static bool list_admits(const char *list, entry_matcher matches, const struct identity *identity,
                        bool plus_counts)
{
    AUTO_STRINGS strings entries = text_split(list, ',');
    vec_each(entry, &entries) {
        const char *name = *entry + (**entry == '+' || **entry == '-');
        if (*name && matches(name, identity))
            return **entry != '-';
    }
    return plus_counts && strings_contain(&entries, "+");
}

static bool grants(const struct server *server, const char *setting, entry_matcher matches,
                   const struct identity *identity)
{
    const char *list = server_setting(server, setting);
    /* Nor does a bare `+`. */
    return list_admits(list, matches, identity, !is_foreign_system_account(identity));
}

bool may_submit(const struct server *server, const struct identity *identity, struct error *err)
{
    return !is_foreign_system_account(identity) ||
           grants(server, "acl_roots", grantee_matches, identity) ||
           fail_with(err, E_BAD_USER,
                     ": %s@%s is a system account of another host. A manager can add it to the "
                     "server's acl_roots",
                     identity->user, identity->host);
}

enum role role_of(const struct server *server, const struct identity *identity)
{
    bool local = identity->origin == ORIGIN_LOCAL;
    if ((local && (identity->uid == 0 || identity->uid == server->uid)) ||
        grants(server, "managers", role_matches, identity))
        return ROLE_MANAGER;
    if (grants(server, "operators", role_matches, identity))
        return ROLE_OPERATOR;
    return ROLE_ANYONE;
}

const char *role_holders(enum role least)
{
    return least == ROLE_OPERATOR ? "an operator or a manager" : "a manager";
}

bool require_role(enum role role, enum role least, const char *action, struct error *err)
{
    return role >= least ||
           fail_with(err, E_UNAUTHORIZED, "(only %s may %s)", role_holders(least), action);
}

bool fail_not_owner(enum role least, const char *action, struct error *err)
{
    return fail_with(err, E_UNAUTHORIZED, "(only the job's owner%s%s may %s)",
                     least == ROLE_OPERATOR ? ", " : " or ", role_holders(least), action);
}

bool access_lists_admit(const props *attributes, const struct identity *identity)
{
    static const struct {
        const char *enable, *list;
        entry_matcher matches;
    } lists[] = {
        {"acl_host_enable", "acl_hosts", host_matches},
        {"acl_user_enable", "acl_users", user_matches},
        {"acl_group_enable", "acl_groups", group_matches},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (is_true(props_get(attributes, lists[i].enable)) &&
            !list_admits(props_get(attributes, lists[i].list), lists[i].matches, identity, true))
            return false;
    return true;
}
