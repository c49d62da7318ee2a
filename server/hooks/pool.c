#include "server/hooks/pool.h"

#include <utlist.h>

#include "common/base/log.h"
#include "common/proto/hook_worker.h"
#include "server/hooks/catalog.h"
#include "server/hooks/state.h"
#include "server/model/problems.h"
#include "server/request/pending_call.h"
#include "server/store/journal.h"

enum {
    WORKERS_PER_LANE = 3,
    WORKERS_PER_KIND = 12,
    IDLE_MS = 60 * 1000,
    PAUSE_AFTER_FAILED_START_MS = 1000,
};

struct lane {
    enum task_kind kind;
    uid_t user;
    struct task *waiting;
    size_t running;
    struct lane *prev, *next;
};

struct worker {
    struct peer *peer;
    struct task *task;
    int64_t generation, idle_since_ms;
    struct worker *prev, *next;
};

struct task *task_create(struct server *server, struct event_message event)
{
    struct task *task = NEW(struct task);
    task->ask = event.ask = event.ask ? event.ask : ++server->requests->calls_made;
    BEGIN_MESSAGE(&task->frame, event_message, event);
    return task;
}

static void task_free(struct task *task)
{
    writer_free(&task->frame);
    free(task);
}

void task_submit(struct server *server, struct task *task, enum task_kind kind, uid_t user)
{
    struct lane *lane = server->hooks->lanes;
    while (lane && (lane->kind != kind || lane->user != user))
        lane = lane->next;
    if (!lane) {
        lane = NEW(struct lane);
        *lane = (struct lane){.kind = kind, .user = user};
        DL_APPEND(server->hooks->lanes, lane);
    }
    frame_end(&task->frame);
    task->lane = lane;
    DL_APPEND(lane->waiting, task);
}

/* Drops a request's task, unless a worker has it. */
static void task_withdraw(struct server *server, int64_t ask)
{
    for (struct lane *lane = server->hooks->lanes; lane; lane = lane->next) {
        struct task *task = lane->kind >= TASK_REQUEST ? lane->waiting : NULL;
        while (task && task->ask != ask)
            task = task->next;
        if (!task)
            continue;
        DL_DELETE(lane->waiting, task);
        task_free(task);
        return;
    }
}

static struct task *take_first(struct lane *lane)
{
    struct task *task = lane->waiting;
    DL_DELETE(lane->waiting, task);
    return task;
}

static void fail(struct server *server, struct task *task, const char *why)
{
    task->done(server, task, hook_worker_failure(task->ask, why));
    task_free(task);
}

static struct worker *find_worker(const struct server *server, const struct peer *peer)
{
    struct worker *worker = NULL;
    DL_SEARCH_SCALAR(server->hooks->workers, worker, peer, peer);
    return worker;
}

void hooks_worker_came(struct server *server, struct peer *peer)
{
    struct worker *worker = NEW(struct worker);
    *worker = (struct worker){.peer = peer, .generation = -1, .idle_since_ms = server->now_ms};
    peer->identity = identity_copy(&(struct identity){
        .uid = server->uid, .user = "hook", .group = "", .groups = "", .host = server->host});
    DL_APPEND(server->hooks->workers, worker);
}

/* Nobody could send a notice again, so the pool does, once. */
static bool may_repeat(const struct task *task)
{
    return task->lane->kind == TASK_NOTICE && !task->repeated;
}

static void take_back(struct server *server, struct task *task)
{
    task->lane->running--;
    if (may_repeat(task)) {
        task->repeated = true;
        DL_PREPEND(task->lane->waiting, task);
    } else {
        fail(server, task, "the worker that ran the hooks was lost");
    }
}

void hooks_worker_left(struct server *server, struct peer *peer)
{
    struct hooks *hooks = server->hooks;
    struct worker *worker = find_worker(server, peer);
    DL_DELETE(hooks->workers, worker);
    if (worker->task)
        take_back(server, worker->task);
    free(worker);
    if (peer->ready)
        return;
    hooks->no_start_until_ms = server->now_ms + PAUSE_AFTER_FAILED_START_MS;
    for (struct lane *lane = hooks->lanes; lane && !hooks->workers; lane = lane->next)
        while (lane->waiting && lane->kind != TASK_NOTICE)
            fail(server, take_first(lane), "no worker for hooks can be started");
}

static void note_broken_hook(struct server *server, struct hook_report report)
{
    wire_each(name, as_list(report.passed))
        problem_clear(server, HOOKS_TOPIC, as_str(name));
    const char *broken = report.broken;
    if (broken && object_find(server, KIND_HOOK, broken))
        problem_report(server, HOOKS_TOPIC, broken, PROBLEM_HOUR,
                       "Hook '%s' failed on the server. The server's log says how", broken);
}

static void on_answer(struct server *server, struct worker *worker, struct message *answer)
{
    struct task *task = worker->task;
    struct hook_answer said = READ(hook_answer, answer->body);
    worker->task = NULL;
    worker->idle_since_ms = server->now_ms;
    DL_DELETE(server->hooks->workers, worker);
    DL_PREPEND(server->hooks->workers, worker);
    if (said.last)
        peer_hang_up(server, worker->peer);
    note_broken_hook(server, READ(hook_report, said.report));
    task->lane->running--;
    task->done(server, task, answer);
    task_free(task);
}

void hooks_worker_said(struct server *server, struct peer *peer, struct message *message)
{
    struct worker *worker = find_worker(server, peer);
    struct error err = {E_PROTOCOL, "it was not asked for that"};
    if (IS_MESSAGE(message, answer_message) && worker->task &&
        READ(call, message->body).ask == worker->task->ask &&
        hook_answer_check(message->body, SCHEMA(job_verdict), &err)) {
        on_answer(server, worker, message);
        return;
    }
    if (IS_MESSAGE(message, ready_message)) {
        peer->ready = true;
    } else {
        log_line("dismissing a hook worker after its %.40s: %s", message->op, err.text);
        peer_hang_up(server, peer);
    }
    message_free(message);
}

static bool is_idle(const struct worker *worker)
{
    return worker->peer->ready && !worker->peer->hanging_up && !worker->task;
}

static struct worker *idle_worker(const struct server *server)
{
    struct worker *worker = server->hooks->workers;
    while (worker && !is_idle(worker))
        worker = worker->next;
    return worker;
}

static void assign(struct server *server, struct worker *worker, struct task *task)
{
    if (worker->generation != server->hooks->generation) {
        put_hooks(server, HOOKS_OF_SERVER, peer_writer(server, worker->peer));
        worker->generation = server->hooks->generation;
    }
    buf_add(&peer_writer(server, worker->peer)->buf, task->frame.buf.data, task->frame.buf.size);
    if (!may_repeat(task)) {
        writer_free(&task->frame);
        task->frame = (struct writer){0};
    }
    worker->task = task;
    task->lane->running++;
}

static bool may_go(const struct server *server, const struct lane *lane)
{
    size_t of_kind = 0;
    /* One notice at a time, so that a job's end never overtakes its submission. */
    if (!lane->waiting || lane->waiting->sequence > server->journal->committed ||
        lane->running >= (lane->kind == TASK_NOTICE ? 1 : WORKERS_PER_LANE))
        return false;
    for (const struct worker *worker = server->hooks->workers; worker; worker = worker->next)
        of_kind += worker->task && worker->task->lane->kind == lane->kind;
    return of_kind < WORKERS_PER_KIND;
}

/* A lane that has had its turn goes to the back. */
static bool hand_out_one(struct server *server)
{
    struct worker *worker = idle_worker(server);
    struct lane *lane = worker ? server->hooks->lanes : NULL;
    while (lane && !may_go(server, lane))
        lane = lane->next;
    if (!lane)
        return false;
    struct task *task = take_first(lane);
    DL_DELETE(server->hooks->lanes, lane);
    DL_APPEND(server->hooks->lanes, lane);
    if (!task->is_wanted || task->is_wanted(server, task))
        assign(server, worker, task);
    else
        task_free(task);
    return true;
}

static void drop_empty_lanes(struct hooks *hooks)
{
    struct lane *lane = NULL, *next = NULL, *kept = NULL;
    DL_FOREACH_SAFE(hooks->lanes, lane, next) {
        if (lane->waiting || lane->running)
            DL_APPEND(kept, lane);
        else
            free(lane);
    }
    hooks->lanes = kept;
}

/* While there is any use for workers, one is kept idle, so that a task rarely waits for a start. */
static int64_t keep_one_spare(struct server *server, struct effects *effects)
{
    struct hooks *hooks = server->hooks;
    bool needed = server->config.hook_events & HOOKS_OF_SERVER || hooks->lanes, starting = false;
    const struct worker *spare = needed ? idle_worker(server) : NULL;
    int64_t wake_ms = 0;
    for (struct worker *worker = hooks->workers; worker; worker = worker->next) {
        starting = starting || !worker->peer->ready;
        if (worker == spare || !is_idle(worker))
            continue;
        if (worker->idle_since_ms + IDLE_MS <= server->now_ms)
            peer_hang_up(server, worker->peer);
        else
            wake_ms = sooner_ms(wake_ms, worker->idle_since_ms + IDLE_MS);
    }
    if (!needed || spare || starting)
        return wake_ms;
    effects->start_hook_worker = hooks->no_start_until_ms <= server->now_ms;
    return effects->start_hook_worker ? wake_ms : sooner_ms(wake_ms, hooks->no_start_until_ms);
}

int64_t hook_pool_collect(struct server *server, struct effects *effects)
{
    while (hand_out_one(server))
        continue;
    drop_empty_lanes(server->hooks);
    return keep_one_spare(server, effects);
}

bool hooks_keep_requests(const struct server *server)
{
    const struct lane *lane = server->hooks->lanes;
    while (lane && lane->kind < TASK_REQUEST)
        lane = lane->next;
    return lane != NULL;
}

void hook_pool_free(struct server *server)
{
    struct hooks *hooks = server->hooks;
    for (struct lane *lane = hooks->lanes; lane; lane = lane->next)
        while (lane->waiting)
            task_free(take_first(lane));
    drop_empty_lanes(hooks);
}

void tasks_withdraw(const struct request *request)
{
    struct server *server = request->server;
    vec_each(call, &server->requests->calls)
        if (call->request == request && call->peer == &server->hooks->any_worker)
            task_withdraw(server, call->number);
}
