#include "cmds/quiver/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "cmds/quiver/report.h"
#include "common/base/io.h"
#include "common/base/log_rotation.h"
#include "common/net/home_files.h"

enum {
    PAUSE_US = 4000,
    START_PATIENCE_S = 300, /* enough to recover a large database */
    STOP_PATIENCE_S = 30,
    MAX_PID_FILE_SIZE = 8 << 10,
    MAX_LOG_SIZE = 16 << 20,
};

/* It holds the lock on its pid file, unless `lock_file` is given. */
static struct daemon describe(const struct home *home, const struct account *account,
                              const char *name, const char *pid_file, const char *lock_file,
                              const char *log_file)
{
    return (struct daemon){.home = home,
                           .account = account,
                           .name = xstrdup(name),
                           .pid_file = xstrdup(pid_file),
                           .lock_file = xstrdup(lock_file ? lock_file : pid_file),
                           .log_file = xstrdup(log_file)};
}

struct daemon database_daemon(const struct home *home)
{
    return describe(home, &home->service, "db", "db/data/postmaster.pid", "db", LOG_OF_DATABASE);
}

struct daemon server_daemon(const struct home *home)
{
    return describe(home, &home->service, "server", SERVER_PID_FILE, NULL, LOG_OF_SERVER);
}

struct daemon agent_daemon(const struct home *home, const char *node)
{
    AUTO_FREE char *name = xasprintf("mom:%s", node), *log_file = xasprintf(LOG_OF_AGENT, node);
    AUTO_FREE char *pid_file = xasprintf("mom_priv/%s/pid", node);
    return describe(home, &home->owner, name, pid_file, NULL, log_file);
}

void daemon_free(struct daemon *daemon)
{
    free(daemon->name);
    free(daemon->pid_file);
    free(daemon->lock_file);
    free(daemon->log_file);
}

static int open_as_daemon(const struct daemon *daemon, const char *path)
{
    use_file_rights_of(daemon->account);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    use_file_rights_of(&daemon->home->owner);
    return fd;
}

static bool is_locked(const struct daemon *daemon)
{
    AUTO_CLOSE int fd = open_as_daemon(daemon, daemon->lock_file);
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static void read_as_daemon(const struct daemon *daemon, const char *path, struct buf *text)
{
    AUTO_CLOSE int fd = open_as_daemon(daemon, path);
    if (fd >= 0)
        read_to_end(fd, MAX_PID_FILE_SIZE, text);
}

void daemon_read_pid_file(const struct daemon *daemon, struct buf *text)
{
    read_as_daemon(daemon, daemon->pid_file, text);
}

static bool find_named_in(const struct daemon *daemon, const char *path, struct process *process)
{
    AUTO_BUF struct buf text = {0};
    read_as_daemon(daemon, path, &text);
    const char *cursor = buf_text(&text);
    int64_t pid = 0;
    return text_scan_digits(&cursor, &pid) && pid <= INT32_MAX &&
           process_find((pid_t)pid, process) && process->uid == daemon->account->uid;
}

pid_t daemon_pid(const struct daemon *daemon)
{
    struct process process;
    /* The lock comes last: trying it could turn away a daemon that is about to take it. */
    return find_named_in(daemon, daemon->pid_file, &process) && is_locked(daemon) ? process.pid : 0;
}

pid_t child_pid(const struct daemon *server, const char *pid_file)
{
    struct process process;
    pid_t parent = daemon_pid(server);
    return parent && find_named_in(server, pid_file, &process) && process.parent == parent
               ? process.pid
               : 0;
}

static int open_for(const struct daemon *daemon, const char *path)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || fchown(fd, daemon->account->uid, (gid_t)-1) != 0)
        die_errno("cannot write %s/%s", daemon->home->path, path);
    return fd;
}

/* The daemon's account owns both files, so that it can rotate them, but not their folder. */
static int open_log(const struct daemon *daemon)
{
    AUTO_FREE char *older = xasprintf("%s" LOG_OLDER_SUFFIX, daemon->log_file);
    close(open_for(daemon, older));
    return open_for(daemon, daemon->log_file);
}

bool daemon_needs_start(struct daemon *daemon)
{
    AUTO_CLOSE int log = open_log(daemon);
    daemon->log_start = lseek(log, 0, SEEK_END);
    daemon->deadline = monotonic_ms() + START_PATIENCE_S * 1000;
    int64_t deadline = monotonic_ms() + STOP_PATIENCE_S * 1000;
    while (!(daemon->pid = daemon_pid(daemon)) && is_locked(daemon)) {
        if (monotonic_ms() > deadline)
            die("cannot start %s: a process still holds the lock on %s/%s", daemon->name,
                daemon->home->path, daemon->lock_file);
        usleep(PAUSE_US);
    }
    return !daemon->pid;
}

/* A daemon that is started by hand belongs in the unit too. In the admin's session it would end
 * with that, and could not contain jobs. */
static void enter_unit(const struct home *home)
{
    AUTO_DAEMON struct daemon watcher =
        describe(home, &home->owner, "watch", WATCHER_PID_FILE, NULL, NULL);
    AUTO_BUF struct buf text = {0};
    daemon_read_pid_file(&watcher, &text);
    AUTO_STRINGS strings lines = text_split(buf_text(&text), '\n');
    pid_t pid = lines.count > 1 && *lines.items[1] ? daemon_pid(&watcher) : 0;
    if (!pid)
        return;
    setenv("QUIVER_CGROUP", lines.items[1], false);
    if (!process_enter_cgroup_of(pid))
        note("cannot enter the cgroup of `quiver watch`: %s", strerror(errno));
}

void daemon_start(struct daemon *daemon, const struct launch *launch)
{
    enter_unit(daemon->home);
    AUTO_CLOSE int log = open_log(daemon);
    daemon->pid = spawn(launch, log);
}

void daemon_pause(const struct daemon *daemon)
{
    struct process process;
    bool alive = process_find(daemon->pid, &process);
    if (alive && monotonic_ms() < daemon->deadline) {
        usleep(PAUSE_US);
        return;
    }
    struct buf logged = {0};
    int log = open(daemon->log_file, O_RDONLY | O_CLOEXEC);
    if (log >= 0 && lseek(log, daemon->log_start, SEEK_SET) >= 0)
        read_to_end(log, MAX_LOG_SIZE, &logged);
    die_quoting(buf_text(&logged), "%s %s. Its log is %s/%s", daemon->name,
                alive ? "is still not ready" : "could not start", daemon->home->path,
                daemon->log_file);
}

void daemon_stop(const struct daemon *daemon, int signal)
{
    struct process process = {.pid = daemon_pid(daemon), .uid = daemon->account->uid};
    processes list = {.items = &process, .count = 1};
    if (process.pid && !processes_end(&list, signal, STOP_PATIENCE_S))
        note("%s did not stop within %d s, and was killed", daemon->name, STOP_PATIENCE_S);
}
