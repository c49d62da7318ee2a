#include "server/daemon/stalls.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <utlist.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/net/channel.h"
#include "server/daemon/connections.h"
#include "server/model/problems.h"

/* In seconds. They are counted in looks, so that a pause of the server is not blamed on a child. */
enum {
    LOOK_EVERY = 2,
    STUCK_NAMED = 4,
    STUCK_KILLED = 20,
    BUSY_NAMED = 60,
    BUSY_KILLED = 15 * 60,
    KILL_SHOWN = 60, /* so that a check in every minute sees it */
};

enum {
    MAX_PROC_FILE = 4 << 10,
    /* In /proc/PID/stat, counted from the state. */
    STAT_MAJOR_FAULTS = 9,
    STAT_USER_TIME = 11,
    STAT_SYSTEM_TIME = 12,
};

struct watched {
    struct daemon *daemon;
    const char *title;
    struct connection *connection; /* NULL once it has closed */
    int fd;
    void (*gone)(void *context, int status);
    void *context;
    ev_child exit;
    ev_timer look;
    uint64_t heard, work;
    int stuck_seconds, busy_seconds;
    struct watched *prev, *next;
};

struct activity {
    bool stopped, runnable;
    uint64_t work;
};

static strings read_words(char *path, char after)
{
    AUTO_BUF struct buf text = {0};
    read_file_at(AT_FDCWD, path, MAX_PROC_FILE, &text);
    free(path);
    const char *mark = after ? strrchr(buf_text(&text), after) : NULL;
    return text_split(mark ? mark + 1 : buf_text(&text), ' ');
}

static void add_activity(struct activity *activity, long pid)
{
    static const int counters[] = {STAT_MAJOR_FAULTS, STAT_USER_TIME, STAT_SYSTEM_TIME};
    AUTO_STRINGS strings fields = read_words(xasprintf("/proc/%ld/stat", pid), ')');
    if (fields.count <= STAT_SYSTEM_TIME)
        return;
    activity->stopped |= strpbrk(fields.items[0], "Tt") != NULL;
    activity->runnable |= *fields.items[0] == 'R';
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        activity->work += strtoull(fields.items[counters[i]], NULL, 10);
}

/* A hook worker's interpreter is its child. */
static struct activity activity_of(pid_t pid)
{
    struct activity activity = {0};
    AUTO_STRINGS strings children = read_words(xasprintf("/proc/%d/task/%d/children", pid, pid), 0);
    add_activity(&activity, pid);
    vec_each(child, &children)
        add_activity(&activity, strtol(*child, NULL, 10));
    return activity;
}

/* The end of the input counts too, since the child should leave then. */
static bool ignores_input(struct watched *child)
{
    if (!child->connection)
        return true;
    uint64_t heard_before = child->heard;
    int unread = 0;
    child->heard = channel_received(connection_channel(child->connection));
    return child->heard == heard_before && ioctl(child->fd, SIOCOUTQ, &unread) == 0 && unread > 0;
}

static void replace(struct watched *child, const char *state, int seconds)
{
    AUTO_FREE char *text =
        xasprintf("%s was %s for %d s, and is being replaced", child->title, state, seconds);
    log_line("%s", text);
    problem_report(child->daemon->server, "child", child->title, KILL_SHOWN, "%s", text);
    kill(child->exit.pid, SIGKILL);
}

static void on_look(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct watched *child = timer->data;
    struct activity now = activity_of(child->exit.pid);
    bool ignores = ignores_input(child);
    bool stuck = (now.stopped || (ignores && !now.runnable)) && now.work == child->work;
    child->work = now.work;
    child->stuck_seconds = stuck ? child->stuck_seconds + LOOK_EVERY : 0;
    child->busy_seconds = ignores ? child->busy_seconds + LOOK_EVERY : 0;
    const char *state = stuck ? "stuck" : "too busy to answer";
    int seconds = stuck ? child->stuck_seconds : child->busy_seconds;
    if (seconds >= (stuck ? STUCK_KILLED : BUSY_KILLED))
        replace(child, state, seconds);
    else if (seconds >= (stuck ? STUCK_NAMED : BUSY_NAMED))
        problem_report(child->daemon->server, "child", child->title, LOOK_EVERY + 1,
                       "%s has been %s for %d s", child->title, state, seconds);
}

static void stop_watching(struct watched *child)
{
    ev_child_stop(child->daemon->loop, &child->exit);
    ev_timer_stop(child->daemon->loop, &child->look);
    if (child->connection)
        return;
    if (child->gone)
        child->gone(child->context, child->exit.rstatus);
    DL_DELETE(child->daemon->watched, child);
    free(child);
}

static void on_exited(UNUSED struct ev_loop *loop, ev_child *watcher, UNUSED int events)
{
    stop_watching(watcher->data);
}

static void on_disconnected(void *context)
{
    struct watched *child = context;
    child->connection = NULL;
    if (!ev_is_active(&child->exit))
        stop_watching(child);
}

void stalls_connect(struct daemon *daemon, const char *title, pid_t pid, int fd,
                    enum peer_kind kind, void (*gone)(void *context, int status), void *context)
{
    struct watched *child = NEW(struct watched);
    *child = (struct watched){
        .daemon = daemon, .title = title, .fd = fd, .gone = gone, .context = context};
    ev_child_init(&child->exit, on_exited, pid, false);
    ev_timer_init(&child->look, on_look, LOOK_EVERY, LOOK_EVERY);
    child->exit.data = child->look.data = child;
    if (pid > 0) {
        ev_child_start(daemon->loop, &child->exit);
        ev_timer_start(daemon->loop, &child->look);
    }
    DL_APPEND(daemon->watched, child);
    child->connection = connection_open(daemon, fd, kind, NULL, on_disconnected, child);
}

void stalls_forget_all(struct daemon *daemon)
{
    struct watched *child = NULL, *next = NULL;
    DL_FOREACH_SAFE(daemon->watched, child, next) {
        /* A stopped process would never see that its socket has closed. */
        if (activity_of(child->exit.pid).stopped)
            kill(child->exit.pid, SIGKILL);
        child->gone = NULL;
        stop_watching(child);
    }
}
