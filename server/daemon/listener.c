/* Accepts connections, and turns the kernel's uid into names. That look-up may go to a directory
 * server, so it is done off the loop and remembered for a moment. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uthash.h>

#include "common/conf.h"
#include "common/io.h"
#include "common/log.h"
#include "common/offload.h"
#include "common/unix_socket.h"
#include "server/daemon/daemon.h"

enum {
    REMEMBER_MS = 5000,
    ACCEPTS_PER_TURN = 64,
};

static const ev_tstamp pause_seconds = 0.1;

struct account {
    uid_t uid;
    struct daemon *daemon;
    char *user, *group, *groups; /* the look-up's thread owns these while connections wait */
    int64_t looked_up_ms;
    VEC(int) waiting;
    UT_hash_handle hh;
};

struct listener {
    ev_io io;
    ev_timer pause;
    struct account *accounts;
    bool stopping;
};

/* Only one thread looks up names, so the plain forms of these calls are safe. */
static char *group_name(gid_t gid)
{
    const struct group *group = getgrgid(gid);
    return group ? xstrdup(group->gr_name) : xasprintf("%u", gid);
}

static char *group_names(const char *user, gid_t primary)
{
    int count = 0;
    getgrouplist(user, primary, &(gid_t){0}, &count);
    AUTO_FREE gid_t *gids = xcalloc((size_t)count, sizeof *gids);
    AUTO_STRINGS strings names = {0};
    if (getgrouplist(user, primary, gids, &count) < 0)
        return group_name(primary);
    for (int i = 0; i < count; i++)
        vec_push(&names, group_name(gids[i]));
    return strings_join(&names, ",");
}

static void forget_names(struct account *account)
{
    free(account->user);
    free(account->group);
    free(account->groups);
    account->user = account->group = account->groups = NULL;
}

static void look_up(void *task)
{
    struct account *account = task;
    const struct passwd *entry = getpwuid(account->uid);
    forget_names(account);
    if (!entry)
        return;
    gid_t primary = entry->pw_gid;
    account->user = xstrdup(entry->pw_name);
    account->group = group_name(primary);
    account->groups = group_names(account->user, primary);
}

static void admit(const struct account *account, int fd)
{
    struct identity identity = {account->uid, account->user, account->group, account->groups,
                                account->daemon->host};
    if (account->daemon->listener->stopping)
        close(fd);
    else
        connection_open(account->daemon, fd, PEER_CLIENT, &identity, NULL, NULL);
}

static void on_looked_up(void *task)
{
    struct account *account = task;
    account->looked_up_ms = monotonic_ms();
    vec_each(fd, &account->waiting)
        admit(account, *fd);
    account->waiting.count = 0;
}

static void identify(struct daemon *daemon, int fd, uid_t uid)
{
    struct account *account = NULL;
    HASH_FIND(hh, daemon->listener->accounts, &uid, sizeof uid, account);
    if (!account) {
        account = NEW(struct account);
        account->uid = uid;
        account->daemon = daemon;
        HASH_ADD(hh, daemon->listener->accounts, uid, sizeof uid, account);
    }
    if (!account->waiting.count && account->user &&
        monotonic_ms() - account->looked_up_ms < REMEMBER_MS) {
        admit(account, fd);
        return;
    }
    vec_push(&account->waiting, fd);
    if (account->waiting.count == 1)
        offload_run(daemon->look_ups, look_up, on_looked_up, account);
}

static void on_connection(struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct daemon *daemon = watcher->data;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct ucred credentials;
        int fd = accept4(watcher->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
            /* The socket stays readable, so without a pause the loop would spin. */
            ev_io_stop(loop, watcher);
            ev_timer_set(&daemon->listener->pause, pause_seconds, 0);
            ev_timer_start(loop, &daemon->listener->pause);
        }
        if (fd < 0)
            return;
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}))
            close(fd);
        else
            identify(daemon, fd, credentials.uid);
    }
}

static void on_pause_over(struct ev_loop *loop, ev_timer *watcher, UNUSED int events)
{
    ev_io_start(loop, watcher->data);
}

void listener_start(struct daemon *daemon)
{
    int fd = unix_listen(CONF_SOCKET_FOLDER, CONF_SERVER_SOCKET);
    if (fd < 0)
        log_fatal("cannot listen on " CONF_SOCKET_FOLDER "/" CONF_SERVER_SOCKET ": %s",
                  strerror(errno));
    struct listener *listener = daemon->listener = NEW(struct listener);
    daemon->look_ups = offload_create(daemon->loop);
    ev_io_init(&listener->io, on_connection, fd, EV_READ);
    ev_init(&listener->pause, on_pause_over);
    listener->io.data = daemon;
    listener->pause.data = &listener->io;
    ev_io_start(daemon->loop, &listener->io);
}

void listener_stop(struct daemon *daemon)
{
    struct listener *listener = daemon->listener;
    struct account *account = listener->accounts;
    listener->stopping = true;
    ev_io_stop(daemon->loop, &listener->io);
    ev_timer_stop(daemon->loop, &listener->pause);
    close(listener->io.fd);
    offload_destroy(daemon->look_ups);
    HASH_CLEAR(hh, listener->accounts);
    for (struct account *next; account; account = next) {
        next = account->hh.next;
        forget_names(account);
        vec_free(&account->waiting);
        free(account);
    }
    free(listener);
    daemon->listener = NULL;
}
