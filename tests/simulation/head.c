#include "tests/simulation/head.h"

#include <inttypes.h>

#include "common/base/table.h"
#include "server/agents/liveness.h"
#include "server/jobs/depend_news.h"
#include "server/model/job_index.h"
#include "server/model/reservation.h"
#include "server/store/journal.h"
#include "tests/simulation/budgets.h"
#include "tests/simulation/database.h"
#include "tests/simulation/hook_workers.h"
#include "tests/simulation/network.h"
#include "tests/simulation/recount.h"
#include "tests/simulation/reservations.h"
#include "tests/simulation/searches.h"
#include "tests/simulation/site.h"

static struct server *server;
static int64_t clock_offset_ms, wake_ms;
static bool had_events;

bool head_is_up(void)
{
    return server != NULL;
}

int64_t head_clock_ms(void)
{
    return world.now_ms + clock_offset_ms;
}

struct server *head_wake(void)
{
    if (!had_events)
        server_set_time(server, head_clock_ms());
    had_events = true;
    return server;
}

bool head_start(void)
{
    if (server || !database_is_up())
        return false;
    trace("server: starts");
    server =
        server_create(&(struct server_options){.name = "head", .host = "head"}, head_clock_ms());
    if (site_has(FEATURE_SMALL_SLICES)) {
        server->slices->size = 1 + roll(COST_OF_CHANGE);
        server->journal->longest_list = (size_t)roll(3);
    }
    database_start(server);
    server_count_silence(server, true);
    had_events = true;
    return true;
}

static void hang_up(struct connection *connection)
{
    trace("server: closes %s", connection->name);
    if (connection->peer)
        server_disconnect(head_wake(), connection->peer);
    connection_server_leaves(connection);
}

static struct peer *accept_caller(struct connection *connection)
{
    static const struct identity root = {
        .user = "root", .group = "root", .groups = "root", .host = "head"};
    static const struct identity alice = {
        .uid = 1000, .user = "alice", .group = "staff", .groups = "staff", .host = "head"};
    if (connection->caller == CALLER_SCHEDULER)
        return server_connect(head_wake(), PEER_SCHEDULER, NULL, connection);
    if (connection->caller == CALLER_HOOK_WORKER)
        return server_connect(head_wake(), PEER_HOOK_WORKER, NULL, connection);
    return server_connect(head_wake(), PEER_CLIENT,
                          connection->caller == CALLER_ORDINARY_USER ? &alice : &root, connection);
}

static bool receive(struct connection *connection)
{
    if (connection->server_left ||
        (connection->peer && world.now_ms < connection->stalled_until_ms))
        return false;
    if (!connection->peer) {
        connection->peer = accept_caller(connection);
        return true;
    }
    if (connection->resumable && (!connection->severed || roll(2))) {
        connection->resumable = false;
        head_wake();
        server_resume(connection->peer);
        return true;
    }
    struct message *message = mailbox_take(&connection->to_server, connection->name, "server");
    if (message)
        server_receive(head_wake(), connection->peer, message);
    else if (connection->severed)
        hang_up(connection);
    else
        return false;
    return true;
}

bool head_receive(void)
{
    size_t first = (size_t)roll((int64_t)connections.count);
    for (size_t i = 0; i < connections.count; i++)
        if (receive(connections.items[(first + i) % connections.count]))
            return true;
    return false;
}

static void deliver(struct delivery *delivery)
{
    struct connection *connection = delivery->link;
    if (!connection->severed)
        mailbox_add(&connection->to_caller,
                    (struct bytes){delivery->frames.data, delivery->frames.size});
    buf_free(&delivery->frames);
    if (delivery->hang_up)
        hang_up(connection);
}

/* As in the daemon, the core learns the time only with an event, or when it has asked to. */
bool head_collect(void)
{
    if (!server || (!had_events && (!wake_ms || wake_ms >= head_clock_ms())))
        return false;
    struct effects effects = server_collect(head_wake());
    had_events = false;
    recount(server);
    check_searches(server);
    reservations_check(server);
    budgets_check(server);
    if (effects.start_hook_worker)
        hook_workers_start();
    wake_ms = effects.wake_ms;
    if (effects.batch)
        database_commit(effects.batch);
    vec_each(link, &effects.resumable)
        ((struct connection *)*link)->resumable = true;
    vec_each(delivery, &effects.deliveries)
        deliver(delivery);
    vec_each(query, &effects.queries)
        database_query(*query);
    vec_each(mail, &effects.mails)
        mail_free(*mail);
    vec_free(&effects.resumable);
    vec_free(&effects.deliveries);
    vec_free(&effects.queries);
    vec_free(&effects.mails);
    return true;
}

/* Any of its last effects may be lost, just as if it had died between two of them. */
bool head_crash(void)
{
    if (!server)
        return false;
    trace("FAULT: the server crashes");
    for (size_t i = connections.count; i-- > 0;) {
        struct connection *connection = connections.items[i];
        connection_break(connection);
        if (!connection->server_left)
            hang_up(connection);
    }
    database_server_died();
    server_destroy(server);
    server = NULL;
    return true;
}

bool head_crash_between_slices(void)
{
    if (!server)
        return false;
    bool is_half_done = server->depend_news->untold;
    each_job(job, server)
        is_half_done = is_half_done || (job->array && job->array->stopping);
    table_each(reservation, server->reservations)
        is_half_done = is_half_done || work_is_queued(&reservation->eviction);
    return is_half_done && head_crash();
}

bool head_jump_clock(void)
{
    clock_offset_ms = clock_error_ms();
    trace("FAULT: the server's clock is now off by %" PRId64 " s", clock_offset_ms / 1000);
    if (server && site_has(FEATURE_LEASES)) {
        server_set_time(head_wake(), head_clock_ms());
        server_count_silence(server, true);
    }
    return true;
}
