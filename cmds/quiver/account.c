#include "cmds/quiver/account.h"

#include <pwd.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "cmds/quiver/report.h"
#include "cmds/quiver/spawn.h"

#define SERVICE_ACCOUNT "quiver"

static struct account account_from(const struct passwd *entry)
{
    return (struct account){xstrdup(entry->pw_name), xstrdup(entry->pw_dir), entry->pw_uid,
                            entry->pw_gid};
}

struct account own_account(void)
{
    const struct passwd *entry = getpwuid(geteuid());
    if (!entry)
        die("user id %u has no account on this host", geteuid());
    return account_from(entry);
}

struct account service_account(const struct account *root)
{
    static const char *const useradd[] = {
        "/usr/sbin/useradd",         "--system",         "--user-group",  "--home-dir=/nonexistent",
        "--shell=/usr/sbin/nologin", "--comment=Quiver", SERVICE_ACCOUNT, NULL};
    AUTO_BUF struct buf output = {0};
    /* It may fail because another `up` has just made the account. */
    if (!getpwnam(SERVICE_ACCOUNT))
        run_to_end(&(struct launch){.argv = useradd, .account = root}, &output);
    const struct passwd *entry = getpwnam(SERVICE_ACCOUNT);
    if (!entry)
        die_quoting(buf_text(&output), "cannot create the account " SERVICE_ACCOUNT);
    if (entry->pw_uid == 0)
        die("the account " SERVICE_ACCOUNT " must not have root's user id");
    return account_from(entry);
}

void account_free(struct account *account)
{
    free(account->name);
    free(account->home);
}

void use_file_rights_of(const struct account *account)
{
    setfsgid(account->gid);
    setfsuid(account->uid);
}
