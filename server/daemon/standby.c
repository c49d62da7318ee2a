#include "server/daemon/standby.h"

#include <unistd.h>

#include "common/base/log.h"
#include "common/base/offload.h"
#include "common/net/home_files.h"
#include "server/daemon/accounting_file.h"
#include "server/daemon/forwarder.h"

static const ev_tstamp look_every_seconds = 0.5;

struct standby {
    const struct failover *failover;
    struct accounting_file *accounting;
    struct forwarder *forwarder;
    char *active, *news;
    ev_timer next_look;
    ev_signal terminate, interrupt;

    /* The thread's, while it looks. */
    struct offload *thread;
    struct db_observer *observer;
    int64_t accounted;
    bool seen;
    struct db_view view;
    struct error err;
};

static void tell(void *context, const char *trouble)
{
    struct standby *standby = context;
    AUTO_FREE char *news = xasprintf("standing by for %s%s%s", standby->active,
                                     trouble ? STANDBY_TROUBLE : "", trouble ? trouble : "");
    if (text_equal(news, standby->news))
        return;
    log_line("%s", news);
    free(standby->news);
    standby->news = xstrdup(news);
    if (!failover_write_pid_file(standby->failover, news))
        log_line("cannot write that in the pid file");
}

static void look(void *task)
{
    struct standby *standby = task;
    standby->seen =
        db_observe(standby->observer, standby->accounted, &standby->view, &standby->err);
}

static void follow(struct standby *standby, struct db_view *view)
{
    if (failover_may_take(standby->failover, view)) {
        log_line("taking over from %s", view->holder.home);
        accounting_file_close(standby->accounting);
        failover_start_anew(standby->failover);
    }
    if (view->accounting.count)
        standby->accounted = view->accounting.items[view->accounting.count - 1].numbers[0];
    accounting_file_append(standby->accounting, &view->accounting);
    free(standby->active);
    standby->active = xstrdup(view->holder.home);
    forwarder_aim(standby->forwarder, view->holder.address);
}

static void on_looked(void *task)
{
    struct standby *standby = task;
    if (standby->seen) {
        follow(standby, &standby->view);
    } else {
        AUTO_FREE char *trouble = xasprintf("it cannot take over: %s", standby->err.text);
        tell(standby, trouble);
    }
    db_view_free(&standby->view);
    ev_timer_set(&standby->next_look, look_every_seconds, 0);
    ev_timer_start(standby->failover->loop, &standby->next_look);
}

static void on_next_look(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct standby *standby = timer->data;
    offload_run(standby->thread, look, on_looked, standby);
}

static void on_stop(struct ev_loop *loop, UNUSED ev_signal *watcher, UNUSED int events)
{
    ev_break(loop, EVBREAK_ALL);
}

void standby_run(const struct failover *failover)
{
    struct standby standby = {.failover = failover,
                              .accounting = accounting_file_open(failover->loop),
                              .active = xstrdup("another server"),
                              .thread = offload_create(failover->loop),
                              .observer = db_observer_create(failover->conninfo)};
    standby.accounted = accounting_file_mark(standby.accounting);
    standby.forwarder = forwarder_create(failover, tell, &standby);
    ev_timer_init(&standby.next_look, on_next_look, 0, 0);
    ev_signal_init(&standby.terminate, on_stop, SIGTERM);
    ev_signal_init(&standby.interrupt, on_stop, SIGINT);
    standby.next_look.data = &standby;
    ev_timer_start(failover->loop, &standby.next_look);
    ev_signal_start(failover->loop, &standby.terminate);
    ev_signal_start(failover->loop, &standby.interrupt);
    ev_run(failover->loop, 0);

    accounting_file_close(standby.accounting);
    log_line("stopped");
    _exit(0);
}
