#include "server/agents/agent.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/base/intern.h"
#include "common/base/log.h"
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
    struct run_host *part = run ? run_host_find(run, host->name) : NULL;
    bool is_own = part ? part->state != HOST_ENDED : run && run_first_host(server, run) == host;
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
        struct writer *out = order_begin(server, host->agent, "run.kill", key);
        put_bool(out, "force", true);
        /* Another run may have taken its place, whose output must stand. */
        put_bool(out, "requeue", true);
        frame_end(out);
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

static void take_description(struct server *server, struct host *host, const wire_value *hello)
{
    props reported = {0};
    AUTO_FREE char *pcpus = value_format(TYPE_LONG, get_int(hello, "pcpus", 0));
    props_set(&reported, "Mom", get_str(hello, "host"));
    props_set(&reported, "pbs_version", get_str(hello, "pbs_version"));
    props_set(&reported, "pcpus", pcpus);
    props_set(&reported, "containment", get_str(hello, "containment"));
    wire_each(pair, get_map(hello, "resources"))
        props_set_in(&reported, "resources_available", wire_key(pair), as_str(&pair->val));
    for (size_t i = reported.count; i-- > 0;)
        if (!host_may_report(host, reported.items[i].name))
            props_set(&reported, reported.items[i].name, NULL);
    if (!props_equal(&reported, &host->reported))
        journal_object(server, KIND_NODE, host->name);
    host->restore.is_new = !host->reported.count;
    props_free(&host->reported);
    host->reported = reported;
    intern_assign(&host->boot_id, get_text(hello, "boot_id"));
    host->hello_uptime_ms = get_int(hello, "uptime_ms", 0);
}

/* A hello may be held up on a connection that its agent has since replaced. Its list lacks the runs
 * that have started since, which would be taken for lost and started again. */
static bool is_overtaken(const struct host *host, const wire_value *hello)
{
    return text_equal(get_text(hello, "boot_id"), host->boot_id) &&
           get_int(hello, "uptime_ms", 0) < host->hello_uptime_ms;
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
                                const wire_value *hello, struct error *err)
{
    struct host *host = host_find(server, get_text(hello, "node"));
    if (get_int(hello, "version", 0) != WIRE_VERSION)
        error_set(err, E_PROTOCOL, "", "the agent and the server are of different versions");
    else if (!check_agent(server, &peer->identity, get_text(hello, "node"), host, err))
        log_sparingly("refused an agent on %s: %s", peer->identity.host, err->text);
    else if (!host)
        error_set(err, E_UNKNOWN_NODE, "", "the server has no node %s; create it with qmgr",
                  get_text(hello, "node"));
    else if (is_overtaken(host, hello))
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

void agent_hello(struct server *server, struct peer *peer, const wire_value *hello)
{
    struct error err = {0};
    struct host *host = check_hello(server, peer, hello, &err);
    struct writer *out = peer_frame(server, peer, "welcome");
    if (host)
        put_int(out, "epoch", server->journal->counters.epoch);
    else
        put_error(out, &err);
    frame_end(out);
    if (!host) {
        peer_hang_up(server, peer);
        return;
    }
    agent_detach(server, host);
    log_line("node %s is up", host->name);
    peer->kind = PEER_AGENT;
    peer->host = host;
    host->agent = peer;
    take_description(server, host, hello);
    liveness_grant_lease(server, host, get(hello, "lease"));
    if (get_bool(hello, "starting"))
        vec_each(vnode, &host->vnodes)
            backoff_end(server, *vnode);
    emit(server, EVENT_HOST_CONNECTED, .host = host, .message = hello);
    if (get_bool(hello, "leaving"))
        take_leave(server, host);
    host_refresh(server, host);
    reconcile(server, host, get_list(hello, "runs"));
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

static void take_usage(struct server *server, struct share share, const wire_value *report)
{
    const wire_value *usage = get(report, "usage");
    if (usage)
        run_host_use(server, share.run, share.part, READ(usage, usage));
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
    if (!agent || !run_host_is_live(part))
        return;
    struct writer *out = order_begin(server, agent, "run.clear", run_key_of(run));
    put_int(out, "leftovers", leftovers);
    frame_end(out);
}

/* The part knows of the end of the job's top process. `leftovers` is -1 until it has no process
 * left. */
static void note_over(struct server *server, struct run *run, struct run_host *part,
                      int64_t leftovers)
{
    int64_t sum = 0;
    bool from_sister = run_host_is_sister(run, part), complete = true;
    if (from_sister && part->cleared)
        return;
    part->over = true;
    part->cleared = leftovers >= 0;
    part->leftovers = MAX(leftovers, 0);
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

static void on_usage(struct server *server, struct share share, const wire_value *report)
{
    take_usage(server, share, report);
    bool first = !run_host_is_sister(share.run, share.part);
    if (first && share.run->in_doubt && !get_bool(report, "login"))
        count_start(server, share.run);
    if (first)
        note_terminal(server, share.run, get_bool(report, "unattended"));
    if (share.part && get_bool(report, "over"))
        note_over(server, share.run, share.part, get_int(report, "leftovers", -1));
    else if (share.part)
        run_host_note_unfinished(server, share.run, share.part);
}

/* The agent repeats this each second while a shepherd does not answer. */
static void on_stuck(struct server *server, struct share share, const wire_value *report)
{
    const char *remedy = get_str(report, "remedy");
    AUTO_FREE char *id = job_id(server, share.run->job, share.run->index);
    AUTO_FREE char *subject = xasprintf("job %s on node %s", id, share.host->name);
    int64_t seconds = get_int(report, "seconds", 0);
    if (remedy)
        problem_report(server, "shepherd", subject, CURE_SHOWN_SECONDS,
                       "The shepherd of %s did not answer for %" PRId64 " s, and was %.20s",
                       subject, seconds, remedy);
    else
        problem_report(server, "shepherd", subject, STUCK_SHOWN_SECONDS,
                       "The shepherd of %s is stopped or stuck: it has not answered for %" PRId64
                       " s",
                       subject, seconds);
}

static void on_started(struct server *server, struct share share, const wire_value *report)
{
    struct run *run = share.run;
    run_host_ready(server, run, share.part);
    if (run->state != RUN_ORDERED || run_host_is_sister(run, share.part))
        return;
    run->session = get_int(report, "session", 0);
    intern_assign(&run->jobdir, get_str(report, "jobdir"));
    intern_assign(&run->home, get_str(report, "home"));
    run->in_doubt = server->logins_doubted_until_ms > server->now_ms || get_bool(report, "lost");
    if (!run->in_doubt)
        count_start(server, run);
    run_confirm(server, run);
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

static void on_failed(struct server *server, struct share share, const wire_value *report)
{
    static const char *const causes[] = {
        [FAILURE_OWNER] = "owner", [FAILURE_STAGEIN] = "stagein", [FAILURE_KILLED] = "killed",
        [FAILURE_HOOK] = "hook",   [FAILURE_LAUNCH] = "launch",   [FAILURE_LOGIN] = "login",
    };
    enum start_failure failure = FAILURE_NODE;
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (causes[i] && text_equal(causes[i], get_str(report, "cause")))
            failure = (enum start_failure)i;
    if (failure == FAILURE_LOGIN)
        doubt_logins(server);
    /* One job with a mistyped folder is no sign that every start fails. */
    if (failure != FAILURE_KILLED && failure != FAILURE_STAGEIN &&
        (failure == FAILURE_NODE || failure == FAILURE_HOOK || !share.run->failed_starts))
        count_failed_start(server, share.host->name);
    run_host_fail(server, share.run, share.part, failure, get_text(report, "text"));
}

static void take_results(struct server *server, struct run *run, const wire_value *report)
{
    if (!as_time(get(report, "ended"), &run->ended))
        run->ended = get_int(report, "ended", 0);
    /* A node's clock may be off. */
    if (run->ended < run->started || run->ended > server_now(server))
        run->ended = server_now(server);
    run->exit_status = get_int(report, "exit_status", EXIT_STATUS_LOST);
    run->delivered = get_bool(report, "delivered");
    bool shared_output = job_shares_file(server, run->job, JOB_OUTPUT_PATH);
    bool shared_error = job_shares_file(server, run->job, JOB_ERROR_PATH);
    run->output_span = READ(output_span, get(shared_output ? report : NULL, "output_span"));
    run->error_span = READ(output_span, get(shared_error ? report : NULL, "error_span"));
    intern_assign(&run->exceeded, get_str(report, "exceeded"));
    intern_assign(&run->note, get_str(report, "note"));
}

static void judge_login(struct server *server, struct run *run, const wire_value *report)
{
    if (get_bool(report, "login")) {
        doubt_logins(server);
        if (!run->failed_starts)
            count_failed_start(server, run_first_host(server, run)->name);
    } else if (run->in_doubt && !get_bool(report, "lost")) {
        count_start(server, run);
    }
}

static void on_ended(struct server *server, struct share share, const wire_value *report)
{
    if (!run_host_is_sister(share.run, share.part)) {
        on_started(server, share, report);
        judge_login(server, share.run, report);
        take_results(server, share.run, report);
    }
    take_usage(server, share, report);
    /* This server may not have heard it before. */
    if (share.part && get_bool(report, "over"))
        share.part->over = true;
    if (get_bool(report, "lost"))
        run_host_lose(server, share.run, share.part, share.part ? "its part there was lost" : NULL);
    else
        run_host_end(server, share.run, share.part, get_str(report, "exceeded"),
                     get_int(report, "exit_status", EXIT_STATUS_LOST));
}

/* Reports of runs are repeated on every connection, but what hooks ask is done once. */
static bool is_news(struct server *server, const struct host *host, struct run_key key,
                    const char *op)
{
    struct share share = find_share(server, host, key);
    if (!share.run)
        return text_equal(op, "hook.report");
    return !text_equal(op, "run.started") ||
           (share.part ? share.part->state == HOST_ORDERED : share.run->state == RUN_ORDERED);
}

void agent_report(struct server *server, struct peer *agent, const struct message *message)
{
    static const struct {
        const char *op;
        void (*handle)(struct server *server, struct share share, const wire_value *report);
        bool final;
    } reports[] = {
        {"run.usage", on_usage, false},     {"run.stuck", on_stuck, false},
        {"run.started", on_started, false}, {"run.ended", on_ended, true},
        {"run.failed", on_failed, true},
    };
    struct run_key key = READ(run_key, message->body);
    if (text_equal(message->op, "agent.leaving"))
        take_leave(server, agent->host);
    if (get(message->body, "hook_reports") && is_news(server, agent->host, key, message->op))
        emit(server, EVENT_HOST_REPORTED, .host = agent->host, .message = message->body);
    struct share share = find_share(server, agent->host, key);
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        if (strcmp(reports[i].op, message->op) != 0)
            continue;
        if (share.run)
            reports[i].handle(server, share, message->body);
        else if (reports[i].final)
            restore_note_end(server, agent->host, message->body);
        if (reports[i].final)
            frame_end(order_begin(server, agent, "run.forget", key));
    }
}
