/* Passes events to the core, and carries out its effects. */
#include "server/daemon/service.h"

#include <signal.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/log_rotation.h"
#include "common/base/offload.h"
#include "common/net/home_files.h"
#include "db/db.h"
#include "server/agents/liveness.h"
#include "server/daemon/accounting_file.h"
#include "server/daemon/children.h"
#include "server/daemon/connections.h"
#include "server/daemon/digests.h"
#include "server/daemon/fair_queue.h"
#include "server/daemon/fencer.h"
#include "server/daemon/network.h"
#include "server/daemon/readers.h"
#include "server/daemon/ready_list.h"
#include "server/model/problems.h"
#include "server/report/metrics.h"
#include "server/store/summary.h"

enum {
    CLOCK_STEP_MS = 1000,
};

static const ev_tstamp first_prune_seconds = 60, prune_every_seconds = 3600;

/* How long a stop waits for the database. Nothing uncommitted was promised to anyone. */
static const ev_tstamp stop_patience_seconds = 5;

struct service {
    struct daemon daemon;
    const struct failover *failover;
    struct db *db;
    struct db_lease *lease; /* NULL on a private database */
    struct accounting_file *accounting;
    struct digests *digests;
    int accounting_failure;
    row_list unwritten;
    double commit_began;
    ev_check before_events;
    ev_prepare after_events;
    ev_periodic wake;
    ev_timer prune, rotation, stop_deadline;
    ev_signal terminate, interrupt;
    int64_t booted_ms; /* by the wall clock, so it moves when that is set */
    bool open;         /* to commands and agents */
    bool stopping, deposed;
};

static struct offload *log_thread;
static struct buf unwritten_log; /* of this pass of the loop */

static void write_log(void *lines)
{
    write_all(STDERR_FILENO, lines, strlen(lines));
    free(lines);
}

static void keep_log_line(const char *line, size_t size)
{
    buf_add(&unwritten_log, line, size);
}

static void flush_log(void)
{
    if (unwritten_log.size)
        offload_run(log_thread, write_log, NULL, buf_take(&unwritten_log));
}

static void rotate_logs(UNUSED void *task)
{
    log_rotate(LOG_OF_SERVER);
    log_rotate(LOG_OF_DATABASE);
}

static void on_rotation(UNUSED struct ev_loop *loop, UNUSED ev_timer *watcher, UNUSED int events)
{
    offload_run(log_thread, rotate_logs, NULL, NULL);
}

static void on_committed(void *context, struct batch *batch)
{
    struct service *service = context;
    double seconds = monotonic_seconds() - service->commit_began;
    metrics_observe(service->daemon.server, TIMING_COMMIT, seconds);
    fair_queue_committed(service->daemon.fair_queue, seconds);
    accounting_file_append(service->accounting, &batch->tables[TABLE_ACCOUNTING]);
    batch_free(batch);
    server_committed(service->daemon.server);
}

static void on_answered(void *context, struct query *query)
{
    server_answered(((struct service *)context)->daemon.server, query);
}

static void on_deposed(void *context)
{
    struct service *service = context;
    if (!service->lease) {
        write_log(buf_take(&unwritten_log));
        log_fatal("stopping, since nothing more can be committed");
    }
    service->deposed = true;
    ev_break(service->daemon.loop, EVBREAK_ALL);
}

static void set_open(struct service *service, bool open)
{
    service->open = open;
    server_count_silence(service->daemon.server, open);
    if (open && service->failover->listen)
        network_start(&service->daemon, service->failover->listen);
    connections_listen(&service->daemon, open);
    if (!open)
        network_stop(&service->daemon);
}

/* Without its lease, a server neither hears nor answers anyone, who then look for another. */
static void follow_lease(struct service *service)
{
    bool holds = !service->lease || db_lease_holds(service->lease);
    if (holds && !service->open && !service->stopping)
        set_open(service, true);
    if (!holds && service->open) {
        log_line("the lease has run out; serving nobody until it is renewed");
        set_open(service, false);
    }
    if (!holds)
        connections_close_clients(&service->daemon);
}

static void follow_clock(struct service *service)
{
    int64_t now_ms = wall_clock_ms(), booted_ms = now_ms - monotonic_ms();
    server_set_time(service->daemon.server, now_ms);
    if (llabs(booted_ms - service->booted_ms) > CLOCK_STEP_MS) {
        service->booted_ms = booted_ms;
        server_count_silence(service->daemon.server, service->open);
    }
    follow_lease(service);
}

static void follow_accounting(struct service *service)
{
    int failure = accounting_file_failure(service->accounting);
    if (failure == service->accounting_failure)
        return;
    service->accounting_failure = failure;
    if (failure)
        problem_report(
            service->daemon.server, "accounting", "", PROBLEM_UNTIL_CLEARED,
            "The accounting file cannot be written: %s. Its records wait in the database",
            strerror(failure));
    else
        problem_clear(service->daemon.server, "accounting", "");
}

static void follow_database(struct service *service)
{
    if (db_lacks_connection(service->db))
        problem_report(service->daemon.server, "database", "", PROBLEM_UNTIL_CLEARED,
                       "The server lacks a connection to its database. The server's log says why");
    else
        problem_clear(service->daemon.server, "database", "");
}

static void before_events(UNUSED struct ev_loop *loop, ev_check *watcher, UNUSED int events)
{
    follow_clock(watcher->data);
    follow_accounting(watcher->data);
    follow_database(watcher->data);
}

/* True if that may have caused events, as opening or closing a connection does. */
static bool perform(struct service *service, struct effects *effects)
{
    bool resumed = effects->resumable.count > 0;
    flush_log();
    if (effects->batch || server_is_settled(service->daemon.server))
        fair_queue_end_batch(service->daemon.fair_queue);
    if (effects->batch) {
        service->commit_began = monotonic_seconds();
        db_commit(service->db, effects->batch);
    }
    /* Before the deliveries, which may close a connection. */
    vec_each(link, &effects->resumable)
        connection_resume(*link);
    bool hung_up = connections_deliver(effects);
    vec_each(query, &effects->queries)
        db_query(service->db, *query);
    bool busy =
        slices_are_pending(service->daemon.server) || !server_is_settled(service->daemon.server);
    vec_each(mail, &effects->mails)
        digests_send(service->digests, *mail, busy);
    vec_each(fence, &effects->fences)
        fencer_start(&service->daemon, *fence);
    vec_each(order, &effects->read_orders)
        reader_start(&service->daemon, *order);
    if (effects->start_hook_worker)
        hook_worker_start(&service->daemon);
    vec_free(&effects->resumable);
    vec_free(&effects->deliveries);
    vec_free(&effects->queries);
    bool spawned = effects->fences.count || effects->read_orders.count;
    vec_free(&effects->mails);
    vec_free(&effects->fences);
    vec_free(&effects->read_orders);
    return resumed || hung_up || spawned || effects->start_hook_worker;
}

static void after_events(struct ev_loop *loop, ev_prepare *watcher, UNUSED int events)
{
    struct service *service = watcher->data;
    struct effects effects;
    follow_lease(service);
    fair_queue_run(service->daemon.fair_queue);
    do
        effects = server_collect(service->daemon.server);
    while (perform(service, &effects));

    flush_log();
    fair_queue_plan(service->daemon.fair_queue);
    ev_periodic_stop(loop, &service->wake);
    if (effects.wake_ms) {
        ev_periodic_set(&service->wake, (ev_tstamp)(effects.wake_ms + 1) / 1000, 0, NULL);
        ev_periodic_start(loop, &service->wake);
    }
    if (service->stopping && server_is_settled(service->daemon.server))
        ev_break(loop, EVBREAK_ALL);
}

/* Waking the loop is all that it takes: before_events tells the core the time. */
static void on_wake(UNUSED struct ev_loop *loop, UNUSED ev_periodic *watcher, UNUSED int events)
{
}

static void on_prune(UNUSED struct ev_loop *loop, ev_timer *watcher, UNUSED int events)
{
    struct service *service = watcher->data;
    int64_t now = wall_clock_ms() / 1000;
    db_prune(service->db, now, now - server_history_duration(service->daemon.server));
}

static void on_stop_deadline(struct ev_loop *loop, UNUSED ev_timer *watcher, UNUSED int events)
{
    ev_break(loop, EVBREAK_ALL);
}

static void on_stop(struct ev_loop *loop, ev_signal *watcher, UNUSED int events)
{
    struct service *service = watcher->data;
    if (service->stopping)
        return;
    service->stopping = true;
    set_open(service, false);
    ev_timer_start(loop, &service->stop_deadline);
}

static void watch(struct service *service)
{
    struct ev_loop *loop = service->daemon.loop;
    ev_check_init(&service->before_events, before_events);
    ev_set_priority(&service->before_events, EV_MAXPRI);
    ev_prepare_init(&service->after_events, after_events);
    ev_init(&service->wake, on_wake);
    ev_timer_init(&service->prune, on_prune, first_prune_seconds, prune_every_seconds);
    ev_timer_init(&service->rotation, on_rotation, LOG_FIRST_CHECK_SECONDS, LOG_CHECK_SECONDS);
    ev_timer_init(&service->stop_deadline, on_stop_deadline, stop_patience_seconds, 0);
    ev_signal_init(&service->terminate, on_stop, SIGTERM);
    ev_signal_init(&service->interrupt, on_stop, SIGINT);
    service->before_events.data = service->after_events.data = service->prune.data = service;
    service->terminate.data = service->interrupt.data = service;
    ev_check_start(loop, &service->before_events);
    ev_prepare_start(loop, &service->after_events);
    ev_timer_start(loop, &service->prune);
    ev_timer_start(loop, &service->rotation);
    ev_signal_start(loop, &service->terminate);
    ev_signal_start(loop, &service->interrupt);
}

static bool load_row(void *context, enum table table, const struct row *row, struct error *err)
{
    struct service *service = context;
    if (table != TABLE_ACCOUNTING)
        return server_restore(service->daemon.server, table, row, err);
    vec_push(&service->unwritten,
             (struct row){{row->numbers[0]}, {blob_copy(blob_bytes(row->blobs[0]))}});
    return true;
}

static void summarize_row(void *context, enum table table, const struct row *row,
                          row_list *summaries)
{
    stored_row_summarize(((struct service *)context)->daemon.server, table, row, summaries);
}

static void open_database(struct service *service, bool leased)
{
    static const struct db_handlers handlers = {on_committed, on_answered, on_deposed};
    struct db_loader loader = {service, load_row, accounting_file_mark(service->accounting),
                               summarize_row};
    const struct failover *failover = service->failover;
    int64_t asked_ms = since_boot_ms();
    struct counters counters;
    struct error err;
    if (!db_start(failover->conninfo, leased ? &failover->own : NULL, &loader, &counters, &err)) {
        if (!leased || err.code != E_BUSY)
            log_fatal("%s", err.text);
        log_line("%s", err.text);
        failover_start_anew(failover);
    }
    server_open(service->daemon.server, counters);
    accounting_file_append(service->accounting, &service->unwritten);
    service->db = db_open(failover->loop, failover->conninfo, &handlers, service);
    if (leased)
        service->lease = db_lease_keep(failover->loop, failover->conninfo, counters.epoch, asked_ms,
                                       on_deposed, service);
    log_line("serving at epoch %lld", (long long)counters.epoch);
}

bool service_run(const struct server_options *options, const char *programs,
                 const struct failover *failover, bool leased)
{
    struct service service = {.daemon = {.loop = failover->loop, .host = failover->host},
                              .failover = failover};
    struct daemon *daemon = &service.daemon;
    daemon->programs = programs;
    daemon->server = server_create(options, wall_clock_ms());
    daemon->fair_queue = fair_queue_create(daemon->loop);
    daemon->ready_agents = ready_list_create(daemon->loop, daemon->fair_queue, LINE_OF_AGENTS);
    daemon->ready_scheduler =
        ready_list_create(daemon->loop, daemon->fair_queue, LINE_OF_SCHEDULER);
    daemon->mailer = mailer_create(daemon);
    service.digests = digests_create(daemon->loop, daemon->mailer);
    service.accounting = accounting_file_open(daemon->loop);
    if (leased)
        vec_push(&daemon->addresses, xstrdup(failover->own.address));
    open_database(&service, leased);
    follow_clock(&service);
    children_start(daemon);
    watch(&service);
    log_thread = offload_create(daemon->loop);
    log_divert(keep_log_line);

    ev_run(daemon->loop, 0);

    set_open(&service, false);
    connections_close(daemon);
    ready_list_destroy(daemon->ready_agents);
    ready_list_destroy(daemon->ready_scheduler);
    fair_queue_destroy(daemon->fair_queue);
    strings_free(&daemon->addresses);
    children_stop(daemon);
    fencers_abandon(daemon);
    readers_stop(daemon);
    db_close(service.db);
    db_lease_close(service.lease);
    accounting_file_close(service.accounting);
    digests_destroy(service.digests);
    mailer_destroy(daemon->mailer);
    server_destroy(daemon->server);
    log_divert(NULL);
    flush_log();
    offload_destroy(log_thread);
    log_line("%s", service.deposed ? "another server has taken over" : "stopped");
    return service.stopping;
}
