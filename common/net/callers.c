#include "common/net/callers.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uthash.h>

#include "common/base/io.h"
#include "common/base/offload.h"
#include "common/base/table.h"
#include "common/base/text.h"
#include "common/net/acceptor.h"
#include "common/net/conf.h"
#include "common/net/unix_socket.h"

enum {
    REMEMBER_MS = 5000,
    MOST_LOOK_UPS = 256,  /* at once, each for another user */
    ENTRY_SIZE = 4 << 20, /* a group's entry lists its members; untouched pages cost nothing */
};

struct account {
    struct caller caller; /* the look-up's thread owns its names while connections wait */
    struct callers *callers;
    int64_t looked_up_ms;
    VEC(int) waiting;
    UT_hash_handle hh;
};

struct callers {
    struct ev_loop *loop;
    caller_handler admit;
    void *context;
    struct acceptor *acceptor; /* NULL while it refuses */
    struct offload *look_ups;
    struct account *accounts;
};

static char *group_name(gid_t gid, char *scratch)
{
    struct group entry, *found = NULL;
    getgrgid_r(gid, &entry, scratch, ENTRY_SIZE, &found);
    return found ? xstrdup(found->gr_name) : xasprintf("%u", gid);
}

static char *group_names(const char *user, gid_t primary, char *scratch)
{
    int count = NGROUPS_MAX;
    AUTO_FREE gid_t *gids = xmalloc(NGROUPS_MAX * sizeof *gids);
    AUTO_STRINGS strings names = {0};
    getgrouplist(user, primary, gids, &count);
    for (int i = 0; i < count && i < NGROUPS_MAX; i++)
        vec_push(&names, group_name(gids[i], scratch));
    return strings_join(&names, ",");
}

static void forget_names(struct caller *caller)
{
    free(caller->user);
    free(caller->group);
    free(caller->groups);
    caller->user = caller->group = caller->groups = NULL;
}

static void look_up(void *task)
{
    struct caller *caller = &((struct account *)task)->caller;
    AUTO_FREE char *scratch = xmalloc(ENTRY_SIZE);
    struct passwd entry, *found = NULL;
    forget_names(caller);
    getpwuid_r(caller->uid, &entry, scratch, ENTRY_SIZE, &found);
    if (!found)
        return;
    caller->user = xstrdup(entry.pw_name);
    caller->group = group_name(entry.pw_gid, scratch);
    caller->groups = group_names(caller->user, entry.pw_gid, scratch);
}

static void hand_over(struct account *account, int fd)
{
    const struct callers *callers = account->callers;
    if (callers->acceptor)
        callers->admit(callers->context, fd, &account->caller);
    else
        close(fd);
}

static void on_looked_up(void *task)
{
    struct account *account = task;
    account->looked_up_ms = monotonic_ms();
    vec_each(fd, &account->waiting)
        hand_over(account, *fd);
    account->waiting.count = 0;
}

static void identify(struct callers *callers, int fd, uid_t uid)
{
    struct account *account = table_find_key(callers->accounts, uid);
    if (!account) {
        account = NEW(struct account);
        account->caller.uid = uid;
        account->callers = callers;
        HASH_ADD(hh, callers->accounts, caller.uid, sizeof uid, account);
    }
    if (!account->waiting.count && account->caller.user &&
        monotonic_ms() - account->looked_up_ms < REMEMBER_MS) {
        hand_over(account, fd);
        return;
    }
    vec_push(&account->waiting, fd);
    if (account->waiting.count == 1)
        offload_run(callers->look_ups, look_up, on_looked_up, account);
}

static void on_accepted(void *context, int fd)
{
    struct ucred credentials;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}))
        close(fd);
    else
        identify(context, fd, credentials.uid);
}

struct callers *callers_create(struct ev_loop *loop, caller_handler admit, void *context)
{
    struct callers *callers = NEW(struct callers);
    *callers = (struct callers){.loop = loop,
                                .admit = admit,
                                .context = context,
                                .look_ups = offload_create_pool(loop, MOST_LOOK_UPS)};
    return callers;
}

bool callers_listen(struct callers *callers, const char *folder)
{
    callers_refuse(callers);
    int fd = unix_listen(folder, CONF_SERVER_SOCKET);
    if (fd >= 0)
        callers->acceptor = acceptor_open(callers->loop, fd, on_accepted, callers);
    return fd >= 0;
}

void callers_refuse(struct callers *callers)
{
    acceptor_close(callers->acceptor);
    callers->acceptor = NULL;
}

static void account_free(struct account *account)
{
    forget_names(&account->caller);
    vec_free(&account->waiting);
    free(account);
}

void callers_destroy(struct callers *callers)
{
    callers_refuse(callers);
    offload_destroy(callers->look_ups);
    table_clear(callers->accounts, account_free);
    free(callers);
}
