#include "server/daemon/failover.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/net/address.h"
#include "common/net/certificate.h"
#include "common/net/home_files.h"
#include "server/daemon/network.h"

enum {
    MAX_KEY_FILE = 4 << 10
};

/* "" if there is none. */
static char *read_authority(void)
{
    struct buf text = {0};
    read_file_at(AT_FDCWD, AUTHORITY_FILE, MAX_KEY_FILE, &text);
    return buf_take(&text);
}

/* Makes the key if there is none. */
static char *authority_fingerprint(void)
{
    struct error err;
    AUTO_CREDENTIALS struct credentials authority = {.key = key_load(AUTHORITY_FILE, &err)};
    if (!authority.key)
        log_fatal("%s", err.text);
    return key_fingerprint(authority.key);
}

/* The key travels through the database: whoever can write there rules the cluster anyway. */
static void adopt_authority(const struct failover *failover, const char *stored)
{
    AUTO_FREE char *own = read_authority();
    if (*stored && *own && !text_equal(stored, own))
        log_fatal(AUTHORITY_FILE " is not the key of this database's cluster");
    if (*stored && !*own &&
        !replace_file_at(AT_FDCWD, AUTHORITY_FILE, stored, strlen(stored), 0600, true))
        log_fatal("cannot write " AUTHORITY_FILE ": %s", strerror(errno));
    AUTO_FREE char *fingerprint = failover->cluster && *stored ? authority_fingerprint() : NULL;
    if (!failover->cluster || text_equal(fingerprint, failover->cluster))
        return;
    if (!*own)
        unlink(AUTHORITY_FILE);
    log_fatal("this is not the database of the cluster that this host has joined");
}

static void describe(struct failover *failover)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    const char *listen = failover->listen ? failover->listen : "";
    failover->own = (struct db_holder){
        .home = xasprintf("%s:%s", failover->host, folder),
        .name = xstrdup(failover->name),
        .address = *listen && address_is_wildcard(listen)
                       ? xasprintf("%s%s", failover->host, strrchr(listen, ':'))
                       : xstrdup(listen),
    };
}

bool failover_may_take(const struct failover *failover, const struct db_view *view)
{
    return view->expired || text_equal(view->holder.home, failover->own.home);
}

bool failover_prepare(struct failover *failover)
{
    struct db_observer *observer = db_observer_create(failover->conninfo);
    struct db_view view;
    struct error err;
    bool seen = db_observe(observer, INT64_MAX, &view, &err);
    db_observer_destroy(observer);
    if (!seen && !failover->again)
        log_fatal("%s", err.text);
    describe(failover);
    bool may_take = seen && failover_may_take(failover, &view);
    if (seen && !may_take && !text_equal(view.holder.name, failover->name))
        log_fatal("the server in %s is using this database. To stand by for it, join its cluster "
                  "and run `quiver standby`",
                  view.holder.home);
    if (seen)
        adopt_authority(failover, view.holder.authority);
    db_view_free(&view);
    /* What would stop it from serving should show before it takes the lease. */
    if (failover->listen) {
        close(network_listen(failover->listen));
        free(authority_fingerprint());
    }
    failover->own.authority = read_authority();
    return may_take;
}

/* The file is never empty, or `quiver down` would take the server for stopped. */
bool failover_write_pid_file(const struct failover *failover, const char *news)
{
    AUTO_FREE char *lines = xasprintf("%d\n%s%s", getpid(), news ? news : "", news ? "\n" : "");
    return pwrite(failover->pid_file, lines, strlen(lines), 0) >= 0 &&
           ftruncate(failover->pid_file, (off_t)strlen(lines)) == 0;
}

/* The pid file stays locked throughout, so that `quiver down` finds the server at any moment. */
void failover_start_anew(const struct failover *failover)
{
    VEC(char *) argv = {0};
    for (char **word = failover->argv; *word; word++)
        if (!text_starts_with(*word, "--again"))
            vec_push(&argv, *word);
    vec_push(&argv, xasprintf("--again=%d", failover->pid_file));
    vec_push(&argv, NULL);
    fcntl(failover->pid_file, F_SETFD, 0);
    execv(failover->program, argv.items);
    log_fatal("cannot start %s anew: %s", failover->program, strerror(errno));
}
