#include "server/agents/agent.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/base/intern.h"
#include "common/base/log.h"
#include "common/proto/hooks.h"
#include "server/agents/after_restore.h"
#include "server/agents/liveness.h"
#include "server/agents/orders.h"
#include "server/jobs/delete.h"
#include "server/jobs/node_backoff.h"
#include "server/jobs/paths.h"
#include "server/jobs/restore_holds.h"
#include "server/jobs/retries.h"
#include "server/jobs/run_hosts.h"
#include "server/jobs/run_lifecycle.h"
#include "server/jobs/victims.h"
#include "server/model/job_index.h"
#include "server/model/problems.h"
#include "server/request/access.h"
#include "server/store/journal.h"

enum {
    DOUBT_MS = 60 * 60 * 1000,
    STUCK_SHOWN_SECONDS = 5,
    CURE_SHOWN_SECONDS = 60,
    FAILED_STARTS_NAMED = 3,
    /* Five minutes of them. Counting reports leaves out the time of an outage. */
    MAX_UNATTENDED_REPORTS = 75,
};

/* What a host has of a run. */
struct share {
    struct run *run;       /* NULL if it has nothing */
    struct run_host *part; /* NULL for a run on one host */
    const struct host *host;
};

/* An agent speaks only of what is under way on its own host. */
static struct share find_share(struct server *server, const struct host *host, struct run_key key)
{
    struct run *run = run_find(server, key);
    if (!run)
        return (struct share){0};
    struct run_host *part = run_host_find(run, host->name);
    bool is_own = part ? part->state != HOST_ENDED
                       : run_is_under_way(run) && site_is_on(run->sites.items, host);
    return is_own ? (struct share){run, part, host} : (struct share){0};
}

static bool *order_sent(struct share share)
{
    return share.part ? &share.part->order_sent : &share.run->order_sent;
}

static bool is_stopping(const struct run *run)
{
    return run->hosts ? run->hosts->outcome != OUTCOME_NONE : run->action != ACTION_NONE;
}

static void reconcile_known(struct server *server, struct host *host, struct run_key key)
{
    struct share share = find_share(server, host, key);
    if (!share.run && restore_spares_run(server, host, key))
        return;
    if (!share.run) {
        /* Another run may have taken its place, whose output must stand. */
        PUT_MESSAGE(peer_writer(server, host->agent), kill_order,
                    {key, .force = true, .requeue = true});
        return;
    }
    *order_sent(share) = true;
    if (share.part)
        share.part->unheard = true;
    order_update_on(server, share.run, host);
    if (is_stopping(share.run))
        order_kill_on(server, share.run, host);
}

/* The agent has no record of it. Within one boot, that proves that it never started. */
static void reconcile_unknown(struct server *server, struct share share)
{
    const struct host *host = share.host;
    struct run *run = share.run;
    struct run_host *part = share.part;
    bool unconfirmed = part ? part->state == HOST_ORDERED : run->state == RUN_ORDERED;
    if (part && unconfirmed)
        run_host_note_unfinished(server, run, part);
    if (host->restore.awaited && restore_doubts_run(server, run))
        run_host_lose(server, run, part, "it has ended since the backup");
    else if (part && part->state == HOST_WAITING)
        run_host_ready(server, run, part);
    else if (!unconfirmed || !text_equal(part ? part->boot_id : run->boot_id, host->boot_id))
        run_host_lose(server, run, part,
                      part ? "it no longer knows of the job" : "its node no longer knows of it");
    else if (is_stopping(run))
        run_host_fail(server, run, part, FAILURE_KILLED, "it was stopped first");
    else
        order_start(server, run);
}

static void reconcile(struct server *server, struct host *host, wire_list reported)
{
    VEC(struct run_key) expected = {0};
    each_host_slot(slot, host) {
        struct run_key key = slot->run ? run_key_of(slot->run) : (struct run_key){0};
        struct share share = find_share(server, host, key);
        if (share.run) {
            *order_sent(share) = false;
            vec_push(&expected, key);
        }
    }
    wire_each(key, reported)
        reconcile_known(server, host, READ(run_key, key));
    vec_each(key, &expected) {
        struct share share = find_share(server, host, *key);
        if (share.run && !*order_sent(share))
            reconcile_unknown(server, share);
    }
    vec_free(&expected);
    restore_settle(server, host, reported);
}

static void take_description(struct server *server, struct host *host,
                             const struct agent_hello *hello)
{
    props reported = {0};
    AUTO_FREE char *pcpus = value_format(TYPE_LONG, hello->pcpus);
    props_set(&reported, "Mom", hello->host);
    props_set(&reported, "pbs_version", hello->pbs_version);
    props_set(&reported, "pcpus", pcpus);
    props_set(&reported, "containment", hello->containment);
    wire_each(pair, as_map(hello->resources))
        props_set_in(&reported, "resources_available", wire_key(pair), as_str(&pair->val));
    for (size_t i = reported.count; i-- > 0;)
        if (!host_may_report(host, reported.items[i].name))
            props_set(&reported, reported.items[i].name, NULL);
    if (!props_equal(&reported, &host->reported))
        journal_object(server, KIND_NODE, host->name);
    host->restore.is_new = !host->reported.count;
    props_free(&host->reported);
    host->reported = reported;
    intern_assign(&host->boot_id, hello->boot_id);
    host->hello_uptime_ms = hello->uptime_ms;
}

/* A hello may be held up on a connection that its agent has since replaced. Its list lacks the runs
 * that have started since, which would be taken for lost and started again. */
static bool is_overtaken(const struct host *host, const struct agent_hello *hello)
{
    return text_equal(hello->boot_id, host->boot_id) && hello->uptime_ms < host->hello_uptime_ms;
}

/* Whether the peer may be the agent of the host of this name. `node` is NULL if there is none. */
static bool check_agent(const struct server *server, const struct identity *peer, const char *name,
                        const struct host *host, struct error *err)
{
    if (peer->origin == ORIGIN_LOCAL) {
        if (!identity_owns_cluster(server, peer))
            return fail_plain(err, E_UNAUTHORIZED, "user id %u may not run an agent", peer->uid);
        return !host || !host_has_joined(host) ||
               fail_plain(err, E_UNAUTHORIZED, "node %s is on another host", name);
    }
    if (peer->origin != ORIGIN_CERTIFIED)
        return fail_plain(err, E_UNAUTHORIZED, "it has no certificate");
    if (!text_equal(peer->host, name))
        return fail_plain(err, E_UNAUTHORIZED, "the agent of %s may not speak for node %.80s",
                          peer->host, name);
    return server_trusts_host(server, name, peer->key) ||
           fail_plain(err, E_UNAUTHORIZED,
                      "the certificate of %s is revoked: its node was deleted, or has joined anew",
                      name);
}

static struct host *check_hello(struct server *server, const struct peer *peer,
                                const wire_value *body, struct error *err)
{
    struct agent_hello hello = READ(agent_hello, body);
    const char *name = hello.node ? hello.node : "";
    struct host *host = host_find(server, name);
    if (hello.version != WIRE_VERSION)
        error_set(err, E_PROTOCOL, "", "the agent and the server are of different versions");
    else if (!check_agent(server, &peer->identity, name, host, err) ||
             !schema_check(SCHEMA(agent_hello), body, err))
        log_sparingly("refused an agent on %s: %s", peer->identity.host, err->text);
    else if (!host)
        error_set(err, E_UNKNOWN_NODE, "", "the server has no node %s; create it with qmgr", name);
    else if (is_overtaken(host, &hello))
        error_set(err, E_PROTOCOL, "", "the server has had a later hello from this node");
    return err->code ? NULL : host;
}

/* Its shepherds are about to end their runs. Parts elsewhere must not carry on without them. */
static void take_leave(struct server *server, struct host *host)
{
    log_line("node %s is shutting down", host->name);
    host->leaving = true;
    host_refresh(server, host);
    each_host_slot(slot, host)
        if (slot->run)
            run_host_expect_loss(server, slot->run, run_host_find(slot->run, host->name),
                                 "it shut down");
}

void agent_hello(struct server *server, struct peer *peer, const wire_value *body)
{
    struct error err = {0};
    struct host *host = check_hello(server, peer, body, &err);
    if (!host) {
        struct writer *out = peer_frame(server, peer, SCHEMA(agent_welcome)->op);
        put_error(out, &err);
        frame_end(out);
        peer_hang_up(server, peer);
        return;
    }
    struct agent_hello hello = READ(agent_hello, body);
    PUT_MESSAGE(peer_writer(server, peer), agent_welcome, {server->journal->counters.epoch});
    agent_detach(server, host);
    log_line("node %s is up", host->name);
    peer->kind = PEER_AGENT;
    peer->host = host;
    host->agent = peer;
    host->warns = hello.warns;
    take_description(server, host, &hello);
    liveness_agent_came(server, host);
    liveness_grant_lease(server, host, get(body, KEY(agent_hello, lease)));
    if (hello.starting)
        vec_each(vnode, &host->vnodes)
            backoff_end(server, *vnode);
    emit(server, EVENT_HOST_CONNECTED, .host = host, .message = body);
    if (hello.leaving)
        take_leave(server, host);
    host_refresh(server, host);
    reconcile(server, host, as_list(hello.runs));
}

void agent_detach(struct server *server, struct host *host)
{
    if (!host->agent)
        return;
    log_line("node %s is down", host->name);
    peer_hang_up(server, host->agent);
    host->agent->host = NULL;
    host->agent = NULL;
    host->leaving = false;
    liveness_agent_left(server, host);
    each_host_slot(slot, host)
        if (slot->run)
            run_await_hosts(server, slot->run);
    host_refresh(server, host);
}

#define STARTS_TOPIC "starts"

static void count_start(struct server *server, struct run *run)
{
    run->in_doubt = false;
    server->failed_starts = 0;
    problem_clear(server, STARTS_TOPIC, "");
    retries_note_start(server, run);
}

/* A start clears its nodes, so for a while none counts that may yet fail in the same way. */
static void doubt_logins(struct server *server)
{
    server->logins_doubted_until_ms = server->now_ms + DOUBT_MS;
}

static void order_clear(struct server *server, const struct run *run, const struct run_host *part,
                        int64_t leftovers)
{
    struct peer *agent = host_find(server, part->name)->agent;
    if (agent && run_host_is_live(part))
        PUT_MESSAGE(peer_writer(server, agent), clear_order, {run_key_of(run), leftovers});
}

/* The part knows of the end of the job's top process. */
static void note_over(struct server *server, struct run *run, struct run_host *part,
                      struct maybe_int leftovers)
{
    int64_t sum = 0;
    bool from_sister = run_host_is_sister(run, part), complete = true;
    if (from_sister && part->cleared)
        return;
    part->over = true;
    part->cleared = leftovers.given;
    part->leftovers = MAX(leftovers.value, 0);
    each_run_host(other, run) {
        if (!run_host_is_sister(run, other))
            continue;
        if (!from_sister && !other->over)
            order_clear(server, run, other, 0);
        sum += other->leftovers;
        complete = complete && (other->cleared || !run_host_is_live(other) ||
                                run_host_is_silent(server, other));
        if (from_sister && !complete)
            return;
    }
    if (complete)
        order_clear(server, run, run->hosts->table, sum);
}

/* For each report of a run's use. Deletes an interactive job whose qsub stays away. */
static void note_terminal(struct server *server, struct run *run, bool unattended)
{
    run->unattended_reports = unattended ? run->unattended_reports + 1 : 0;
    if (run->unattended_reports == MAX_UNATTENDED_REPORTS)
        job_abort(server, run->job, "Job deleted: its terminal is gone");
}

static void on_usage(struct server *server, struct share share, const wire_value *body)
{
    struct usage_report report = READ(usage_report, body);
    run_host_use(server, share.run, share.part, report.usage);
    bool first = !run_host_is_sister(share.run, share.part);
    if (first && share.run->in_doubt && !report.login)
        count_start(server, share.run);
    victim_note_report(server, share.run, share.part, report.suspension);
    if (first)
        note_terminal(server, share.run, report.unattended);
    if (share.part && report.clearing.over)
        note_over(server, share.run, share.part, report.clearing.leftovers);
    else if (share.part)
        run_host_note_unfinished(server, share.run, share.part);
}

/* The agent repeats this each second while a shepherd does not answer. */
static void on_stuck(struct server *server, struct share share, const wire_value *body)
{
    struct stuck_report report = READ(stuck_report, body);
    AUTO_FREE char *id = job_id(server, share.run->job, share.run->index);
    AUTO_FREE char *subject = xasprintf("job %s on node %s", id, share.host->name);
    if (report.remedy)
        problem_report(server, "shepherd", subject, CURE_SHOWN_SECONDS,
                       "The shepherd of %s did not answer for %" PRId64 " s, and was %.20s",
                       subject, report.seconds, report.remedy);
    else
        problem_report(server, "shepherd", subject, STUCK_SHOWN_SECONDS,
                       "The shepherd of %s is stopped or stuck: it has not answered for %" PRId64
                       " s",
                       subject, report.seconds);
}

static void confirm_start(struct server *server, struct share share, struct top_process top,
                          bool lost)
{
    struct run *run = share.run;
    run_host_ready(server, run, share.part);
    if (run->state != RUN_ORDERED || run_host_is_sister(run, share.part))
        return;
    run->session = top.session;
    intern_assign(&run->jobdir, top.jobdir);
    intern_assign(&run->home, top.home);
    run->in_doubt = server->logins_doubted_until_ms > server->now_ms || lost;
    if (!run->in_doubt)
        count_start(server, run);
    run_confirm(server, run);
}

static void on_started(struct server *server, struct share share, const wire_value *body)
{
    confirm_start(server, share, READ(started_report, body).top, false);
}

/* The cause may name a user's files, so it is left to the log. */
static void count_failed_start(struct server *server, const char *node)
{
    if (++server->failed_starts >= FAILED_STARTS_NAMED)
        problem_report(
            server, STARTS_TOPIC, "", PROBLEM_HOUR,
            "The last %" PRId64
            " starts of jobs have all failed, the latest on node %s. The server's log says why",
            server->failed_starts, node);
}

static void on_failed(struct server *server, struct share share, const wire_value *body)
{
    static const char *const causes[] = {
        [FAILURE_OWNER] = "owner", [FAILURE_STAGEIN] = "stagein", [FAILURE_KILLED] = "killed",
        [FAILURE_HOOK] = "hook",   [FAILURE_LAUNCH] = "launch",   [FAILURE_LOGIN] = "login",
    };
    struct failed_report report = READ(failed_report, body);
    enum start_failure failure = FAILURE_NODE;
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (text_equal(causes[i], report.cause))
            failure = (enum start_failure)i;
    if (failure == FAILURE_LOGIN)
        doubt_logins(server);
    /* One job with a mistyped folder is no sign that every start fails. */
    if (failure != FAILURE_KILLED && failure != FAILURE_STAGEIN &&
        (failure == FAILURE_NODE || failure == FAILURE_HOOK || !share.run->failed_starts))
        count_failed_start(server, share.host->name);
    run_host_fail(server, share.run, share.part, failure, report.text);
}

static void take_results(struct server *server, struct run *run, const struct ended_report *report)
{
    /* A node's clock may be off. */
    bool is_plausible = report->ended >= run->started && report->ended <= server_now(server);
    run->ended = is_plausible ? report->ended : server_now(server);
    run->exit_status = report->exit_status;
    run->delivered = report->delivered;
    bool shared_output = job_shares_file(server, run->job, JOB_OUTPUT_PATH);
    bool shared_error = job_shares_file(server, run->job, JOB_ERROR_PATH);
    run->output_span = shared_output ? report->output_span : (struct output_span){0};
    run->error_span = shared_error ? report->error_span : (struct output_span){0};
    intern_assign(&run->exceeded, report->exceeded);
    intern_assign(&run->note, report->note);
}

static void judge_login(struct server *server, struct run *run, const struct ended_report *report)
{
    if (report->login) {
        doubt_logins(server);
        if (!run->failed_starts)
            count_failed_start(server, run_first_host(server, run)->name);
    } else if (run->in_doubt && !report->lost) {
        count_start(server, run);
    }
}

static void on_ended(struct server *server, struct share share, const wire_value *body)
{
    struct ended_report report = READ(ended_report, body);
    if (!run_host_is_sister(share.run, share.part)) {
        confirm_start(server, share, report.top, report.lost);
        judge_login(server, share.run, &report);
        take_results(server, share.run, &report);
        if (report.undisturbed && !report.lost)
            victim_note_own_end(share.run);
    }
    if (get(body, KEY(ended_report, usage)))
        run_host_use(server, share.run, share.part, report.usage);
    /* This server may not have heard it before. */
    if (share.part && report.clearing.over)
        share.part->over = true;
    if (report.lost)
        run_host_lose(server, share.run, share.part, share.part ? "its part there was lost" : NULL);
    else
        run_host_end(server, share.run, share.part, report.exceeded, report.exit_status);
}

/* Reports of runs are repeated on every connection, but what hooks ask is done once. */
static bool is_news(struct share share, const struct message *report)
{
    if (!share.run)
        return IS_MESSAGE(report, reports_message);
    return !IS_MESSAGE(report, started_report) ||
           (share.part ? share.part->state == HOST_ORDERED : share.run->state == RUN_ORDERED);
}

static void take_report(struct server *server, struct peer *agent, const struct message *message)
{
    static const struct {
        const struct schema *schema;
        void (*handle)(struct server *server, struct share share, const wire_value *body);
    } reports[] = {
        {SCHEMA(usage_report), on_usage},     {SCHEMA(stuck_report), on_stuck},
        {SCHEMA(started_report), on_started}, {SCHEMA(ended_report), on_ended},
        {SCHEMA(failed_report), on_failed},
    };
    struct host *host = agent->host;
    const wire_value *body = message->body;
    struct run_key key = READ(run_key, body);
    bool is_last = IS_MESSAGE(message, ended_report) || IS_MESSAGE(message, failed_report);
    if (READ(hook_news, body).hook_reports && is_news(find_share(server, host, key), message))
        emit(server, EVENT_HOST_REPORTED, .host = host, .message = body);
    struct share share = find_share(server, host, key);
    if (!share.run && is_last)
        restore_note_end(server, host, message);
    for (size_t i = 0; share.run && i < COUNT_OF(reports); i++)
        if (text_equal(message->op, reports[i].schema->op))
            reports[i].handle(server, share, body);
    if (is_last)
        PUT_MESSAGE(peer_writer(server, agent), forget_order, {key});
}

void agent_report(struct server *server, struct peer *agent, const struct message *message)
{
    struct error err;
    if (!CHECK_AMONG(message, &err, SCHEMA(usage_report), SCHEMA(started_report),
                     SCHEMA(ended_report), SCHEMA(failed_report), SCHEMA(stuck_report),
                     SCHEMA(lease_ask), SCHEMA(reports_message))) {
        log_sparingly("node %s sent a bad %s: %s", agent->host->name, message->op, err.text);
        peer_hang_up(server, agent);
    } else if (IS_MESSAGE(message, lease_ask)) {
        liveness_grant_lease(server, agent->host, message->body);
    } else if (IS_MESSAGE(message, agent_leaving)) {
        take_leave(server, agent->host);
    } else {
        take_report(server, agent, message);
    }
}
