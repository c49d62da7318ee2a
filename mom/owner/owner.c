#include "mom/owner/owner.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/pbs/accounts.h"

enum {
    USUAL_GROUP_COUNT = 64,
};

static void list_groups(struct owner *owner)
{
    owner->group_count = USUAL_GROUP_COUNT;
    do
        owner->groups = xrealloc(owner->groups, (size_t)owner->group_count * sizeof(gid_t));
    while (getgrouplist(owner->name, owner->gid, owner->groups, &owner->group_count) < 0);
}

/* A group without a name goes by its number. */
static bool choose_group(struct owner *owner, const char *name, struct error *err)
{
    const struct group *group = getgrnam(name);
    int64_t gid = group ? group->gr_gid : 0;
    if (!group && !text_to_int(name, &gid))
        return fail_plain(err, E_BAD_GROUP, "the node has no group %s", name);
    for (int i = 0; i < owner->group_count; i++) {
        if (owner->groups[i] == gid) {
            owner->gid = (gid_t)gid;
            return true;
        }
    }
    return fail_plain(err, E_BAD_GROUP, "on the node, %s is not in the group %s", owner->name,
                      name);
}

bool owner_find(struct owner *owner, const char *name, const char *group, struct error *err)
{
    const struct passwd *account = getpwnam(name);
    if (!account)
        return fail_plain(err, E_BAD_USER, "the node has no account %s", name);
    if (geteuid() != 0 && account->pw_uid != geteuid())
        return fail_plain(err, E_BAD_USER,
                          "the node's agent does not run as root, so it cannot run jobs of %s",
                          name);
    *owner = (struct owner){
        .name = xstrdup(account->pw_name),
        .home = xstrdup(account->pw_dir),
        .shell = xstrdup(*account->pw_shell ? account->pw_shell : "/bin/sh"),
        .uid = account->pw_uid,
        .gid = account->pw_gid,
    };
    list_groups(owner);
    owner->limits = process_limits_find((struct limits_subject){.name = owner->name,
                                                                .uid = owner->uid,
                                                                .gid = owner->gid,
                                                                .groups = owner->groups,
                                                                .group_count = owner->group_count});
    if (geteuid() != 0) {
        owner->gid = getegid();
        return true;
    }
    return !*group || choose_group(owner, group, err);
}

void owner_prepare_lookups(void)
{
    const struct passwd *account = getpwuid(geteuid());
    AUTO_FREE char *name = xstrdup(account ? account->pw_name : "");
    struct owner own = {0};
    struct error err;
    owner_find(&own, name, "", &err);
    owner_free(&own);
}

bool owner_check_rank(const struct owner *owner, bool system, struct error *err)
{
    return system || geteuid() != 0 || !is_system_uid(owner->uid) ||
           fail_plain(err, E_BAD_USER, "on this host, %s is a system account", owner->name);
}

void owner_free(struct owner *owner)
{
    free(owner->name);
    free(owner->home);
    free(owner->shell);
    free(owner->groups);
    *owner = (struct owner){0};
}

void put_owner(struct writer *out, const struct owner *owner, const char *group)
{
    BEGIN_MESSAGE(out, run_owner,
                  {.owner = owner->name,
                   .group = group,
                   .home = owner->home,
                   .shell = owner->shell,
                   .uid = owner->uid,
                   .gid = owner->gid});
    put_list(out, KEY(run_owner, groups));
    for (int i = 0; i < owner->group_count; i++)
        put_int(out, NULL, owner->groups[i]);
    put_end(out);
    put_host_limits(out, KEY(run_owner, limits), &owner->limits);
    frame_end(out);
}

struct owner owner_recall(const struct run_owner *known)
{
    wire_list groups = as_list(known->groups);
    struct owner owner = {
        .name = xstrdup(known->owner),
        .home = xstrdup(known->home),
        .shell = xstrdup(known->shell),
        .uid = (uid_t)known->uid,
        .gid = (gid_t)known->gid,
        .groups = xcalloc(groups.size + 1, sizeof(gid_t)),
        .limits = as_host_limits(known->limits),
    };
    wire_each(group, groups)
        owner.groups[owner.group_count++] = (gid_t)as_int(group, NOBODY_UID);
    return owner;
}

bool owner_become(const struct owner *owner, struct error *err)
{
    process_limits_raise(&owner->limits);
    return geteuid() != 0 ||
           (setgroups((size_t)owner->group_count, owner->groups) == 0 &&
            setresgid(owner->gid, owner->gid, owner->gid) == 0 &&
            setresuid(owner->uid, owner->uid, owner->uid) == 0) ||
           fail_errno(err, "cannot become %s", owner->name);
}
