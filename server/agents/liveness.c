#include "server/agents/liveness.h"

#include <sys/param.h>

#include "common/base/log.h"
#include "common/proto/agent.h"
#include "server/agents/after_restore.h"
#include "server/jobs/run_hosts.h"
#include "server/store/journal.h"
#include "server/store/outbox.h"

enum {
    /* For a shepherd to notice and to kill. A hundredth is added for clocks that differ in pace. */
    LEASE_MARGIN_MS = 5000,
    MAX_FENCES = 8,
    DEFAULT_FENCE_DELAY = 5 * 60,

    /* An agent tries to connect at least every 2 seconds. */
    GATHERING_GAP_MS = 3000,
    LONGEST_GATHERING_MS = 30 * 1000,
};

/* A job on several hosts keeps its slot on one where its part has ended. */
static bool is_under_way(const struct vnode_slot *tenant)
{
    return tenant->run && !tenant->site->vacated;
}

static bool is_awaited(const struct host *host)
{
    each_host_slot(tenant, host)
        if (is_under_way(tenant))
            return !host->agent;
    return false;
}

bool liveness_fence_fails(const struct host *host)
{
    return host->liveness.fence_failed && is_awaited(host);
}

void host_declare_dead(struct server *server, struct host *host, const char *cause)
{
    const char *name = host->name;
    AUTO_FREE char *why = xasprintf("node %s %s", name, cause);
    log_line("%s", why);
    each_host_slot(tenant, host) {
        if (!is_under_way(tenant))
            continue;
        struct run_host *part = run_host_find(tenant->run, name);
        AUTO_FREE char *part_why = xasprintf("it %s", cause);
        run_host_lose(server, tenant->run, part, part ? part_why : why);
    }
    restore_settle(server, host, (wire_list){0});
}

/* The grant leaves only after the commit of a bound that covers it. */
void liveness_grant_lease(struct server *server, struct host *host, const wire_value *ask)
{
    if (!ask)
        return;
    int64_t seconds = server_seconds(server, "node_lease");
    int64_t left = MIN(READ(lease_state, ask).left.value, INT32_MAX);
    int64_t bound = seconds && left > 0 ? MAX(seconds, left) : 0;
    if (bound != host->liveness.lease)
        journal_object(server, KIND_NODE, host->name);
    host->liveness.lease = bound;
    host->liveness.granted_ms = server->now_ms;
    PUT_MESSAGE(peer_writer(server, host->agent), lease_grant, {seconds});
}

void liveness_settings_changed(struct server *server)
{
    int64_t seconds = server_seconds(server, "node_lease");
    server->liveness->wake_ms = server->now_ms;
    if (seconds == server->liveness->offered)
        return;
    server->liveness->offered = seconds;
    table_each(host, server->config.hosts)
        if (host->agent)
            PUT_MESSAGE(peer_writer(server, host->agent), lease_changed, {});
}

static bool could_take_jobs(const struct host *host)
{
    vec_each(vnode, &host->vnodes)
        if (!vnode_is_offline(*vnode))
            return host->reported.count && !host_is_login(host);
    return false;
}

static void expect_hosts(struct server *server)
{
    server->liveness->expected_hosts = 0;
    table_each(host, server->config.hosts) {
        host->liveness.expected = !host->agent && could_take_jobs(host);
        server->liveness->expected_hosts += host->liveness.expected;
    }
}

static void go_on_gathering(struct server *server)
{
    struct liveness *liveness = server->liveness;
    int64_t until_ms =
        MIN(server->now_ms + GATHERING_GAP_MS, liveness->listening_since_ms + LONGEST_GATHERING_MS);
    liveness->gathering_until_ms = liveness->expected_hosts ? until_ms : 0;
}

void liveness_agent_came(struct server *server, struct host *host)
{
    if (!host->liveness.expected || !server->liveness->gathering_until_ms)
        return;
    host->liveness.expected = false;
    server->liveness->expected_hosts--;
    go_on_gathering(server);
}

void server_count_silence(struct server *server, bool listening)
{
    bool begins = listening && !server->liveness->listening_since_ms;
    server->liveness->listening_since_ms = listening ? server->now_ms : 0;
    if (begins)
        expect_hosts(server);
    if (begins || server->liveness->gathering_until_ms)
        go_on_gathering(server);
    server->liveness->offered = server_seconds(server, "node_lease");
    server->liveness->wake_ms = server->now_ms;
    table_each(host, server->config.hosts)
        host->liveness.granted_ms = host->liveness.fence_from_ms = 0;
}

/* 0 for never. */
static int64_t lease_end_ms(const struct server *server, const struct host *host)
{
    int64_t lease_ms = host->liveness.lease * 1000;
    int64_t from_ms = MAX(host->liveness.granted_ms, server->liveness->listening_since_ms);
    return lease_ms ? from_ms + lease_ms + lease_ms / 100 + LEASE_MARGIN_MS : 0;
}

/* 0 for never. */
static int64_t fence_due_ms(const struct server *server, const struct host *host)
{
    if (!server_setting(server, "fence_command") || host->liveness.fencing ||
        server->liveness->fences_running == MAX_FENCES)
        return 0;
    int64_t delay = server_seconds(server, "fence_delay");
    return MAX(host->liveness.fence_from_ms, server->liveness->listening_since_ms) +
           (delay ? delay : DEFAULT_FENCE_DELAY) * 1000;
}

void liveness_agent_left(struct server *server, struct host *host)
{
    host->liveness.fence_from_ms = server->now_ms;
    /* A command that began before the host's return says nothing about its jobs since. */
    host->liveness.fencing = 0;
    host->liveness.fence_failed = false;
    server->liveness->wake_ms =
        sooner_ms(server->liveness->wake_ms,
                  sooner_ms(lease_end_ms(server, host), fence_due_ms(server, host)));
}

static void begin_fence(struct server *server, struct host *host, struct effects *effects)
{
    host->liveness.fencing = ++server->liveness->fences_begun;
    server->liveness->fences_running++;
    log_line("fencing node %s", host->name);
    vec_push(&effects->fences, (struct fence){xstrdup(server_setting(server, "fence_command")),
                                              xstrdup(host->name), host->liveness.fencing});
}

void server_fenced(struct server *server, struct fence *fence, bool succeeded)
{
    struct host *host = host_find(server, fence->node);
    server->liveness->fences_running--;
    server->liveness->wake_ms = server->now_ms;
    if (host && host->liveness.fencing == fence->serial) {
        host->liveness.fencing = 0;
        host->liveness.fence_from_ms = server->now_ms;
        host->liveness.fence_failed = !succeeded;
        if (succeeded && !host->agent)
            host_declare_dead(server, host, "was fenced");
    }
    free(fence->command);
    free(fence->node);
}

static bool has_come(const struct server *server, int64_t time_ms)
{
    return time_ms && time_ms <= server->now_ms;
}

/* Thousands may be cut off at once. One that has come back meanwhile is spared. */
static bool declare_next_dead(struct server *server, UNUSED struct work *work)
{
    strings *expired = &server->liveness->expired;
    if (!expired->count)
        return false;
    AUTO_FREE char *name = expired->items[--expired->count];
    struct host *host = host_find(server, name);
    if (host && server->liveness->listening_since_ms && is_awaited(host) &&
        has_come(server, lease_end_ms(server, host)))
        host_declare_dead(server, host, "was silent beyond its lease");
    else
        server->liveness->wake_ms = server->now_ms;
    return true;
}

static int64_t follow_silent_hosts(struct server *server, struct effects *effects)
{
    struct liveness *liveness = server->liveness;
    if (!liveness->listening_since_ms)
        return 0;
    if (!has_come(server, liveness->wake_ms))
        return liveness->wake_ms;
    liveness->wake_ms = 0;
    strings_free(&liveness->expired);
    table_each(host, server->config.hosts) {
        if (!is_awaited(host))
            continue;
        if (has_come(server, lease_end_ms(server, host))) {
            vec_push(&liveness->expired, xstrdup(host->name));
            slices_add(server, &liveness->declaring, declare_next_dead, NULL);
            continue;
        }
        if (has_come(server, fence_due_ms(server, host)))
            begin_fence(server, host, effects);
        liveness->wake_ms = sooner_ms(liveness->wake_ms, lease_end_ms(server, host));
        liveness->wake_ms = sooner_ms(liveness->wake_ms, fence_due_ms(server, host));
    }
    return liveness->wake_ms;
}

int64_t liveness_collect(struct server *server, struct effects *effects)
{
    struct liveness *liveness = server->liveness;
    if (has_come(server, liveness->gathering_until_ms))
        liveness->gathering_until_ms = 0;
    return sooner_ms(follow_silent_hosts(server, effects), liveness->gathering_until_ms);
}
