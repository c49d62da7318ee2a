#include "server/core.h"

#include "common/base/intern.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "common/net/certificate.h"
#include "common/proto/hosts.h"
#include "common/proto/requests.h"
#include "server/admit/backlog.h"
#include "server/admit/parse_cache.h"
#include "server/agents/after_restore.h"
#include "server/agents/agent.h"
#include "server/agents/joining.h"
#include "server/agents/liveness.h"
#include "server/agents/orders.h"
#include "server/api/dispatch.h"
#include "server/api/follow.h"
#include "server/api/larger_copies.h"
#include "server/hooks/hooks.h"
#include "server/hooks/notices.h"
#include "server/hooks/pool.h"
#include "server/hooks/state.h"
#include "server/jobs/accrual.h"
#include "server/jobs/delete.h"
#include "server/jobs/depend_news.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/node_backoff.h"
#include "server/jobs/preemptors.h"
#include "server/jobs/reservation_lifecycle.h"
#include "server/jobs/retries.h"
#include "server/jobs/run_hosts.h"
#include "server/jobs/run_lifecycle.h"
#include "server/limits/budgets.h"
#include "server/limits/fairshare.h"
#include "server/limits/limits.h"
#include "server/limits/readings.h"
#include "server/listeners.h"
#include "server/model/config.h"
#include "server/model/job_index.h"
#include "server/model/job_walk.h"
#include "server/model/problems.h"
#include "server/report/estimates.h"
#include "server/report/feed.h"
#include "server/report/metrics.h"
#include "server/report/recent_exits.h"
#include "server/request/history.h"
#include "server/request/pending_call.h"
#include "server/sched/forecast.h"
#include "server/sched/mirror.h"
#include "server/sched/never_runs.h"
#include "server/sched/proposals.h"
#include "server/sched/resumption.h"
#include "server/store/contents.h"
#include "server/store/damaged_jobs.h"
#include "server/store/job_lists.h"
#include "server/store/journal.h"
#include "server/store/record.h"

/* Every part's state, in one allocation. */
struct core {
    struct server server;
    struct job_index by_id, by_rank;
    struct slices slices;
    struct work due_timers;
    struct job_walk timer_renewal;
    struct journal journal;
    struct contents contents;
    struct outbox outbox;
    struct requests requests;
    struct limits limits;
    struct readings readings;
    struct accruals accruals;
    struct fairshare fairshare;
    struct budgets budgets;
    struct backlog backlog;
    struct depend_news depend_news;
    struct backoff backoff;
    struct preemptions preemptions;
    struct recent_exits exits;
    struct feed feed;
    struct estimates estimates;
    struct liveness liveness;
    struct after_restore restore;
    struct mirror mirror;
    struct forecast forecast;
    struct never_runs never_runs;
    struct hooks hooks;
    struct metrics metrics;
};

struct server *server_create(const struct server_options *options, int64_t now_ms)
{
    struct core *core = NEW(struct core);
    struct server *server = &core->server;
    *server = (struct server){.name = intern(options->name),
                              .host = intern(options->host),
                              .uid = options->uid,
                              .personal = options->personal,
                              .now_ms = now_ms,
                              .dispatch = listeners_dispatch,
                              .by_id = &core->by_id,
                              .by_rank = &core->by_rank,
                              .slices = &core->slices,
                              .journal = &core->journal,
                              .contents = &core->contents,
                              .outbox = &core->outbox,
                              .requests = &core->requests,
                              .limits = &core->limits,
                              .readings = &core->readings,
                              .accruals = &core->accruals,
                              .fairshare = &core->fairshare,
                              .budgets = &core->budgets,
                              .backlog = &core->backlog,
                              .depend_news = &core->depend_news,
                              .backoff = &core->backoff,
                              .preemptions = &core->preemptions,
                              .exits = &core->exits,
                              .feed = &core->feed,
                              .estimates = &core->estimates,
                              .liveness = &core->liveness,
                              .restore = &core->restore,
                              .mirror = &core->mirror,
                              .forecast = &core->forecast,
                              .never_runs = &core->never_runs,
                              .hooks = &core->hooks,
                              .metrics = &core->metrics};
    core->slices.size = SLICE_SIZE;
    core->journal.longest_list = LONGEST_LIST;
    config_init(server);
    return server;
}

static bool restore_job(struct server *server, const struct row *row)
{
    struct error err;
    struct job *job = job_decode(server, row->numbers[0], blob_bytes(row->blobs[0]), &err);
    if (job)
        job_remember(server, job);
    return job != NULL;
}

static bool restore_subjob(struct server *server, const struct row *row)
{
    struct error err;
    struct job *job = job_find(server, row->numbers[0]);
    if (job && row->numbers[1] == INDEX_LISTS)
        return job_lists_restore(job, blob_bytes(row->blobs[0]));
    struct run *run =
        job ? subjob_decode(server, row->numbers[1], blob_bytes(row->blobs[0]), &err) : NULL;
    if (run)
        job_add_run(job, run);
    return run && (!run_is_active(run) || run->shape);
}

static bool restore_record(struct server *server, const char *key, struct bytes record,
                           struct error *err)
{
    AUTO_MESSAGE struct message *message = message_decode(record.data, record.size, err);
    const wire_value *body = message ? message->body : NULL;
    if (body && text_starts_with(key, RESERVATION_KEY))
        reservation_restore(server, key + strlen(RESERVATION_KEY), body);
    else if (body && text_starts_with(key, USAGE_KEY))
        fairshare_restore(server, key + strlen(USAGE_KEY), body);
    else if (body && text_starts_with(key, BUDGET_KEY))
        budget_restore(server, key + strlen(BUDGET_KEY), body);
    else if (body && text_starts_with(key, CLOCK_KEY))
        accruals_restore(server, key + strlen(CLOCK_KEY), body);
    else if (body && text_starts_with(key, NEWS_KEY))
        depend_news_restore(server, key + strlen(NEWS_KEY), body);
    else if (body && text_equal(key, RESTORE_KEY))
        restore_load_record(server, body);
    else if (!body || !(notice_restore(server, key, body) || object_restore(server, key, body)))
        return fail_plain(err, E_SYSTEM, "the record of %s is damaged", key);
    return true;
}

bool server_restore(struct server *server, enum table table, const struct row *row,
                    struct error *err)
{
    if (table == TABLE_OBJECT)
        return restore_record(server, row->blobs[1].data, blob_bytes(row->blobs[0]), err);
    bool restored = table == TABLE_SUBJOB ? restore_subjob(server, row) : restore_job(server, row);
    if (!restored && !job_is_damaged(server, row->numbers[0]))
        damaged_job_set_aside(server, row->numbers[0]);
    return true;
}

static void set_aside_incomplete(struct server *server)
{
    struct job *job = NULL;
    for (int64_t id = 1; (job = job_index_from(server->by_id, &id)); id++)
        if (job->journal.lists_awaited)
            damaged_job_set_aside(server, id);
}

void server_open(struct server *server, struct counters counters)
{
    server->journal->counters = counters;
    server->journal->committed = counters.sequence;
    if (counters.sequence == 0)
        config_set_up(server);
    hooks_changed(server);
    job_index_sort(server->by_rank);
    set_aside_incomplete(server);
    vnodes_refresh(server);
    each_job(job, server) {
        table_each(run, job->runs)
            if (run_is_active(run))
                run_restore(server, run);
        depends_restore(server, job);
        job_resume(server, job);
        stopping_resume(server, job);
    }
    limits_rebuild(server);
    accruals_open(server);
    readings_open(server);
    budgets_open(server);
    fairshare_open(server);
    restore_open(server);
    /* A job's time may have come while the server was down. */
    jobs_route(server);
    feed_open(server);
    depend_news_open(server);
    preemptors_open(server);
    resumption_open(server);
    larger_copies_open(server);
}

void server_destroy(struct server *server)
{
    server->scheduler = NULL;
    slices_clear(server);
    larger_copies_free(server);
    requests_free(server);
    hook_pool_free(server);
    hook_clocks_free(server);
    writer_free(&server->hooks->for_agents);
    strings_free(&server->liveness->expired);
    backlog_free(server->backlog);
    limits_free(server);
    wait_clocks_free(&server->accruals->clocks);
    readings_free(server->readings);
    reservations_free(server);
    fairshare_free(server->fairshare);
    budgets_close(server);
    estimates_free(server->estimates);
    never_runs_free(server->never_runs);
    parse_cache_clear(server);
    problems_free(server);
    each_job(job, server)
        job_free(server, job);
    job_index_free(server->by_id);
    job_index_free(server->by_rank);
    config_free(&server->config);
    contents_free(server->contents);
    recent_exits_free(server->exits);
    feed_free(server->feed);
    backoff_free(server->backoff);
    preemptions_free(server->preemptions);
    journal_free(server->journal);
    outbox_free(server->outbox);
    vec_free(&server->mirror->jobs);
    vec_free(&server->mirror->runs);
    vec_free(&server->mirror->answers);
    vec_free(&server->mirror->gone_shapes);
    vec_free(&server->timers.heap);
    vec_free(&server->node_timers.heap);
    vec_free(&server->unordered);
    vec_free(&server->damaged_jobs);
    depend_news_free(server->depend_news);
    props_free(&server->restore->ended_strays);
    intern_release(server->name);
    intern_release(server->host);
    free(server);
}

static bool is_due(const struct server *server, const struct timers *timers)
{
    return timers->heap.count && timers_next_ms(timers) <= server->now_ms;
}

static void end_backoffs(struct server *server)
{
    while (is_due(server, &server->node_timers))
        timers_pop(&server->node_timers);
    backoff_review(server);
    each_object(object, server, KIND_NODE) {
        struct vnode *vnode = (struct vnode *)object;
        if (vnode->backoff_until_ms && vnode->backoff_until_ms <= server->now_ms)
            vnode_refresh(server, vnode);
    }
}

static bool take_if_due(const struct server *server, int64_t *due_ms)
{
    if (!*due_ms || *due_ms > server->now_ms)
        return false;
    *due_ms = 0;
    return true;
}

static void wake_job(struct server *server, struct job *job, struct timer timer)
{
    struct run *run = job_run(job, timer.index);
    if (run) {
        run_hosts_check_patience(server, run);
        retries_wake(server, run);
        preemptor_wake(server, run);
    }
    if (job->lifecycle.wake_ms == timer.at_ms)
        job_refresh(server, job);
}

static bool fire_timer(struct server *server, UNUSED struct work *work)
{
    if (!is_due(server, &server->timers))
        return false;
    struct timer timer = timers_pop(&server->timers);
    struct job *job = job_find(server, timer.job);
    if (job)
        wake_job(server, job, timer);
    return true;
}

/* The walk may come so late that the job's timer is due. That must still fire. */
static void renew_timer(struct server *server, struct job *job)
{
    if (!job->lifecycle.wake_ms || job->lifecycle.wake_ms > server->now_ms)
        job_set_timer(server, job);
}

void server_set_time(struct server *server, int64_t now_ms)
{
    struct core *core = CONTAINER_OF(server, struct core, server);
    if (now_ms < server->now_ms)
        job_walk_begin(server, &core->timer_renewal, renew_timer);
    server->now_ms = now_ms;
    if (is_due(server, &server->timers))
        slices_add(server, &core->due_timers, fire_timer, NULL);
    if (is_due(server, &server->node_timers))
        end_backoffs(server);
    if (take_if_due(server, &server->forecast->wake_ms))
        server->mirror->unsynced = true;
    if (take_if_due(server, &server->requests->answer_due_ms))
        calls_expire(server);
    if (take_if_due(server, &server->reservations_due_ms))
        reservations_advance(server);
    if (take_if_due(server, &server->accruals->due_ms))
        accruals_review(server);
    if (take_if_due(server, &server->fairshare->due_ms))
        fairshare_publish(server);
    if (take_if_due(server, &server->budgets->due_ms))
        budgets_advance(server);
}

struct peer *server_connect(struct server *server, enum peer_kind kind,
                            const struct identity *identity, void *link)
{
    struct peer *peer = peer_create(kind, identity, link);
    if (kind == PEER_SCHEDULER) {
        forecast_clear(server);
        mirror_attach(server, peer);
    }
    if (kind == PEER_HOOK_WORKER)
        hooks_worker_came(server, peer);
    if (kind == PEER_CHECKER) {
        server->checker = peer;
        mirror_resources(server);
    }
    return peer;
}

void server_disconnect(struct server *server, struct peer *peer)
{
    if (peer->request)
        request_abandon(peer->request);
    if (peer->host)
        agent_detach(server, peer->host);
    if (peer == server->scheduler)
        server->scheduler = NULL;
    if (peer == server->checker)
        server->checker = NULL;
    if (peer->kind == PEER_HOOK_WORKER)
        hooks_worker_left(server, peer);
    if (peer->kind != PEER_CLIENT)
        calls_peer_gone(server, peer);
    peer_destroy(server, peer);
}

/* True if it took the message. */
static bool receive_from_client(struct server *server, struct peer *peer, struct message *message)
{
    if (peer->awaits_reply) {
        log_sparingly("user id %u asked again without waiting for the reply", peer->identity.uid);
        peer_hang_up(server, peer);
    } else if (IS_MESSAGE(message, agent_hello)) {
        agent_hello(server, peer, message->body);
    } else if (!identity_is_user(&peer->identity)) {
        joining_receive(server, peer, message);
    } else {
        request_begin(server, peer, message);
        return true;
    }
    return false;
}

static bool hooks_may_ask(const struct message *message)
{
    return IS_MESSAGE(message, config_list_request) || IS_MESSAGE(message, status_request) ||
           IS_MESSAGE(message, reservations_request);
}

static bool receive_from_daemon(struct server *server, struct peer *peer, struct message *message)
{
    if (peer->kind == PEER_HOOK_WORKER) {
        if (hooks_may_ask(message) && !peer->request)
            request_begin(server, peer, message);
        else
            hooks_worker_said(server, peer, message);
        return true;
    }
    if (strcmp(message->op, "answer") == 0) {
        call_answered(server, peer, message);
        return true;
    }
    if (IS_MESSAGE(message, host_renew))
        joining_renew(server, peer);
    else if (peer->kind == PEER_AGENT)
        agent_report(server, peer, message);
    else if (strcmp(message->op, "ready") == 0)
        peer->ready = true;
    else if (peer->kind == PEER_SCHEDULER)
        scheduler_report(server, message);
    return false;
}

void server_receive(struct server *server, struct peer *peer, struct message *message)
{
    bool taken = !peer->hanging_up &&
                 (peer->kind == PEER_CLIENT ? receive_from_client(server, peer, message)
                                            : receive_from_daemon(server, peer, message));
    if (!taken)
        message_free(message);
}

void server_resume(struct peer *peer)
{
    if (peer->request)
        request_run(peer->request);
}

void server_answered(struct server *server, struct query *query)
{
    if (query->asker) {
        history_receive(query->asker, query);
        return;
    }
    contents_receive(server, query);
    query_free(query);
    orders_contents_arrived(server);
    requests_contents_arrived(server);
}

void server_committed(struct server *server)
{
    server->journal->committed = server->journal->counters.sequence;
    followers_wake(server);
}

static void put_record(const struct server *server, const char *key, struct writer *out)
{
    if (text_starts_with(key, RESERVATION_KEY))
        reservation_put_record(server, key + strlen(RESERVATION_KEY), out);
    else if (text_starts_with(key, USAGE_KEY))
        fairshare_put_record(server, key + strlen(USAGE_KEY), out);
    else if (text_starts_with(key, BUDGET_KEY))
        budget_put_record(server, key + strlen(BUDGET_KEY), out);
    else if (text_starts_with(key, CLOCK_KEY))
        accruals_put_record(server, key + strlen(CLOCK_KEY), out);
    else if (text_equal(key, RESTORE_KEY))
        restore_put_record(server, out);
    else
        object_put_record(server, key, out);
}

static bool is_committing(const struct server *server)
{
    return server->journal->committed < server->journal->counters.sequence;
}

/* The end of a commit wakes the server anyway. */
static int64_t work_due_ms(const struct server *server)
{
    if (is_committing(server))
        return 0;
    return slices_are_pending(server) ? server->now_ms : timers_next_ms(&server->timers);
}

struct effects server_collect(struct server *server)
{
    struct effects effects = {0};
    if (!is_committing(server))
        slices_run(server);
    int64_t copies_wake_ms = larger_copies_tick(server);
    int64_t liveness_wake_ms = liveness_collect(server, &effects);
    int64_t readings_wake_ms = readings_collect(server, &effects);
    int64_t periodic_wake_ms = hook_clocks_tick(server);
    int64_t hooks_wake_ms = hook_pool_collect(server, &effects);
    preemptors_review(server);
    resumption_review(server);
    contents_collect(server);
    shapes_trim(server);
    journal_sweep(server, history_oldest_view(server));
    mirror_flush(server);
    if (!is_committing(server))
        depend_news_store(server);
    effects.batch = journal_take(server, put_record);
    outbox_release(server, &effects);
    requests_collect(server, &effects);
    const int64_t due[] = {work_due_ms(server),
                           timers_next_ms(&server->node_timers),
                           server->forecast->wake_ms,
                           server->requests->answer_due_ms,
                           server->reservations_due_ms,
                           server->accruals->due_ms,
                           server->fairshare->due_ms,
                           server->budgets->due_ms,
                           periodic_wake_ms,
                           copies_wake_ms,
                           readings_wake_ms,
                           hooks_wake_ms,
                           liveness_wake_ms};
    for (size_t i = 0; i < COUNT_OF(due); i++)
        effects.wake_ms = sooner_ms(effects.wake_ms, due[i]);
    return effects;
}

bool server_is_settled(const struct server *server)
{
    return journal_covering_sequence(server->journal) == server->journal->committed;
}

int64_t server_history_duration(const struct server *server)
{
    return server_seconds(server, "job_history_duration");
}

void server_admit_hosts(struct server *server, const struct credentials *authority,
                        const char *address)
{
    server->authority = authority;
    server->address = address;
}
