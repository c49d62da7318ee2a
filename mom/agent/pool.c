#include "mom/agent/pool.h"

#include <assert.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/spawn.h"
#include "mom/layout.h"

/* From its latest assignment. A run that takes longer has little to gain. */
#define KEEP_SECONDS 2.0

/* Not at once, which would hold up the run that took the last one. */
#define SPARE_AFTER_SECONDS 0.05

/* A shepherd that may be given a run, now or after the one that it has. */
struct member {
    struct pool *pool;
    char *owner; /* of its runs; NULL before the first */
    bool is_free;
    ev_io control;
    ev_child process;
    ev_timer dismissal;
    struct member *prev, *next;
};

struct pool {
    struct ev_loop *loop;
    const char *home, *node;
    char *program;
    struct member *members; /* the latest to become free come first, so that a surplus ages */
    struct member *spare;
    ev_timer restock;
};

/* It goes on with the run that it has, if any. */
static void dismiss(struct pool *pool, struct member *member)
{
    /* A list of one is its own tail, which the analyzer cannot tell. */
    assert(member->next || member != pool->members || member->prev == member);
    if (pool->spare == member)
        pool->spare = NULL;
    DL_DELETE(pool->members, member);
    ev_io_stop(pool->loop, &member->control);
    ev_child_stop(pool->loop, &member->process);
    ev_timer_stop(pool->loop, &member->dismissal);
    close_indirect(&member->control.fd);
    free(member->owner);
    free(member);
}

static void on_dismissal(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct member *member = timer->data;
    dismiss(member->pool, member);
}

static void on_control(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct member *member = watcher->data;
    struct pool *pool = member->pool;
    member->is_free = assignment_is_wanted(watcher->fd);
    if (!member->is_free) {
        dismiss(pool, member);
        return;
    }
    DL_DELETE(pool->members, member);
    DL_PREPEND(pool->members, member);
}

/* One that is stopped while it has no run would sit on the next. */
static void on_process(UNUSED struct ev_loop *loop, ev_child *watcher, UNUSED int events)
{
    struct member *member = watcher->data;
    if (!WIFSTOPPED(watcher->rstatus) || (member->owner && !member->is_free))
        return;
    log_line("an idle shepherd was stopped, and is replaced");
    kill(watcher->pid, SIGKILL);
    dismiss(member->pool, member);
}

/* Gives its pid, or -1 and errno. */
static pid_t spawn_shepherd(const struct pool *pool, int control)
{
    AUTO_FREE char *title = xasprintf("%-*s", (int)sizeof(struct run_name), SHEPHERD_IDLE);
    const char *arguments[] = {pool->program, pool->home, pool->node, title, NULL};
    return spawn_with((char *const *)arguments, control, SHEPHERD_CONTROL_FD);
}

/* NULL and errno on failure. */
static struct member *recruit(struct pool *pool)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    AUTO_CLOSE int theirs = ends[1];
    pid_t shepherd = spawn_shepherd(pool, theirs);
    if (shepherd < 0) {
        close_indirect(&ends[0]);
        return NULL;
    }
    struct member *member = NEW(struct member);
    member->pool = pool;
    ev_io_init(&member->control, on_control, ends[0], EV_READ);
    ev_timer_init(&member->dismissal, on_dismissal, 0, KEEP_SECONDS);
    ev_child_init(&member->process, on_process, shepherd, true);
    member->control.data = member->dismissal.data = member->process.data = member;
    ev_child_start(pool->loop, &member->process);
    ev_io_start(pool->loop, &member->control);
    DL_APPEND(pool->members, member);
    return member;
}

/* A failure is left for the next run to report. */
static void on_restock(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct pool *pool = timer->data;
    pool->spare = recruit(pool);
    if (pool->spare)
        assignment_send(pool->spare->control.fd, &(struct assignment){.duty = DUTY_PREPARE});
}

static void restock_soon(struct pool *pool)
{
    if (pool->spare || ev_is_active(&pool->restock))
        return;
    ev_timer_set(&pool->restock, SPARE_AFTER_SECONDS, 0);
    ev_timer_start(pool->loop, &pool->restock);
}

static struct member *find_ready(const struct pool *pool, const char *owner)
{
    for (struct member *member = pool->members; member; member = member->next)
        if (member->is_free && owner && text_equal(member->owner, owner))
            return member;
    return pool->spare;
}

/* Gives its pid. One that cannot be reached is dismissed, and gives 0. */
static pid_t hand_over(struct pool *pool, struct member *member,
                       const struct assignment *assignment, const char *owner)
{
    pid_t taker = assignment_send(member->control.fd, assignment) ? member->process.pid : 0;
    if (!taker || !owner) {
        dismiss(pool, member);
        return taker;
    }
    if (pool->spare == member)
        pool->spare = NULL;
    if (!member->owner)
        member->owner = xstrdup(owner);
    member->is_free = false;
    ev_timer_again(pool->loop, &member->dismissal);
    return taker;
}

pid_t pool_assign(struct pool *pool, const struct assignment *assignment, const char *owner,
                  struct error *err)
{
    struct member *member = find_ready(pool, owner);
    pid_t taker = member ? hand_over(pool, member, assignment, owner) : 0;
    if (!taker && (member = recruit(pool)))
        taker = hand_over(pool, member, assignment, owner);
    if (taker)
        restock_soon(pool);
    else
        error_set_errno(err, "cannot start %s", pool->program);
    return taker;
}

struct pool *pool_open(struct ev_loop *loop, const char *home, const char *node)
{
    AUTO_FREE char *programs = program_folder();
    if (!programs)
        return NULL;
    struct pool *pool = NEW(struct pool);
    *pool = (struct pool){.loop = loop, .home = home, .node = node};
    pool->program = xasprintf("%s/" SHEPHERD_PROGRAM, programs);
    /* Each running job takes a descriptor, and two at first. */
    raise_descriptor_limit();
    ev_init(&pool->restock, on_restock);
    pool->restock.data = pool;
    restock_soon(pool);
    return pool;
}

void pool_close(struct pool *pool)
{
    if (!pool)
        return;
    while (pool->members)
        dismiss(pool, pool->members);
    ev_timer_stop(pool->loop, &pool->restock);
    free(pool->program);
    free(pool);
}
