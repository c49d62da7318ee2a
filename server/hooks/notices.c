#include "server/hooks/notices.h"

#include <inttypes.h>

#include "common/base/intern.h"
#include "common/base/log.h"
#include "server/hooks/catalog.h"
#include "server/hooks/nodes.h"
#include "server/hooks/pool.h"
#include "server/hooks/state.h"
#include "server/report/view.h"
#include "server/store/journal.h"

#define NOTICE_KEY "notice/"

static void log_rejection(struct message *answer)
{
    struct error err;
    if (get_error(answer->body, &err))
        log_line("a hook's rejection changes nothing in this event: %s", err.text);
    message_free(answer);
}

/* A notice is stored, as the body of its frame, until its hooks have run. An empty record deletes
 * it. */
static void store_notice(struct server *server, const struct task *task, struct bytes record)
{
    AUTO_FREE char *key =
        xasprintf(NOTICE_KEY "%" PRId64 ".%" PRId64, task->sequence, task->serial);
    journal_record(server, key, record);
}

static void on_noticed(struct server *server, const struct task *task, struct message *answer)
{
    store_notice(server, task, (struct bytes){"", 0});
    log_rejection(answer);
}

void hooks_notify(struct server *server, enum hook_event event, const struct job *job,
                  const struct run *subjob)
{
    if (!(server->config.hook_events & event))
        return;
    struct event_message message = {.event = hook_event_name(event)};
    if (event == HOOK_POSTQUEUEJOB) {
        message.requestor = job->owner.user;
        message.requestor_host = job->owner.host;
    }
    struct task *task = task_create(server, message);
    journal_touch(server);
    task->sequence = journal_covering_sequence(server->journal);
    task->serial = task->ask;
    task->done = on_noticed;
    PUT_FIELDS(&task->frame, job_event, {.owner = job->owner.uid, .sequence = task->sequence});
    put_hook_job(server, ROLE_MANAGER, job, subjob, job_is_set(job), &task->frame);
    task_submit(server, task, TASK_NOTICE, job->owner.uid);
    struct bytes frame = writer_bytes(&task->frame);
    store_notice(server, task,
                 (struct bytes){frame.data + WIRE_HEADER_SIZE, frame.size - WIRE_HEADER_SIZE});
}

bool notice_restore(struct server *server, const char *key, const wire_value *record)
{
    if (!text_starts_with(key, NOTICE_KEY))
        return false;
    struct event_message message = READ(event_message, record);
    struct job_event notice = READ(job_event, record);
    int64_t serial = message.ask;
    message.ask = 0;
    struct task *task = task_create(server, message);
    task->sequence = notice.sequence;
    task->serial = serial;
    task->done = on_noticed;
    PUT_FIELDS(&task->frame, job_event, notice);
    task_submit(server, task, TASK_NOTICE, (uid_t)notice.owner);
    return true;
}

static int64_t next_due_ms(const struct server *server, const struct object *hook)
{
    return server->now_ms + 1000 * value_amount(TYPE_LONG, object_value(hook, "freq"));
}

void hook_clocks_set(struct server *server)
{
    __typeof__(server->hooks->clocks) clocks = {0};
    each_object(hook, server, KIND_HOOK) {
        if (!(hook_events(hook) & HOOK_PERIODIC))
            continue;
        struct hook_clock clock = {intern(hook->name), next_due_ms(server, hook), 0};
        vec_each(old, &server->hooks->clocks) {
            if (old->hook == clock.hook) {
                clock.due_ms = old->due_ms < clock.due_ms ? old->due_ms : clock.due_ms;
                clock.ask = old->ask;
            }
        }
        vec_push(&clocks, clock);
    }
    hook_clocks_free(server);
    server->hooks->clocks = clocks;
}

static void on_period_over(struct server *server, const struct task *task, struct message *answer)
{
    vec_each(clock, &server->hooks->clocks) {
        if (clock->ask == task->ask) {
            clock->ask = 0;
            clock->due_ms = next_due_ms(server, object_find(server, KIND_HOOK, clock->hook));
        }
    }
    wire_each(pair, as_map(READ(job_verdict, answer->body).nodes))
        if (vnode_find(server, wire_key(pair)))
            vnode_take_changes(server, vnode_find(server, wire_key(pair)), &pair->val);
    log_rejection(answer);
}

int64_t hook_clocks_tick(struct server *server)
{
    int64_t next_ms = 0;
    vec_each(clock, &server->hooks->clocks) {
        if (!clock->ask && clock->due_ms <= server->now_ms) {
            struct task *task =
                task_create(server, (struct event_message){.event = hook_event_name(HOOK_PERIODIC),
                                                           .hook = clock->hook});
            task->done = on_period_over;
            clock->ask = task->ask;
            task_submit(server, task, TASK_PERIODIC, server->uid);
        }
        if (!clock->ask)
            next_ms = sooner_ms(next_ms, clock->due_ms);
    }
    return next_ms;
}

void hook_clocks_free(struct server *server)
{
    vec_each(clock, &server->hooks->clocks)
        intern_release(clock->hook);
    vec_free(&server->hooks->clocks);
}
