#include "server/hooks/notices.h"

#include "common/intern.h"
#include "common/log.h"
#include "server/hooks/catalog.h"
#include "server/hooks/consult.h"
#include "server/hooks/nodes.h"
#include "server/state.h"

static void on_noticed(UNUSED struct server *server, UNUSED const struct task *task,
                       struct message *answer)
{
    struct error err;
    if (get_error(answer->body, &err))
        log_line("a hook's rejection changes nothing in this event: %s", err.text);
    message_free(answer);
}

void hooks_notify(struct server *server, enum hook_event event, const struct job *job,
                  const struct run *subjob)
{
    if (!(server->hooks.events & event))
        return;
    struct task *task = task_create(server, 0, hook_event_name(event));
    task->sequence = journal_covering_sequence(&server->journal);
    task->done = on_noticed;
    if (event == HOOK_POSTQUEUEJOB) {
        put_str(&task->frame, "requestor", job->owner.user);
        put_str(&task->frame, "requestor_host", job->owner.host);
    }
    put_hook_job(server, ROLE_MANAGER, job, subjob, job_is_set(job), &task->frame);
    task_submit(server, task, TASK_NOTICE, job->owner.uid);
}

static int64_t next_due_ms(const struct server *server, const struct object *hook)
{
    return server->now_ms + 1000 * value_amount(TYPE_LONG, object_value(hook, "freq"));
}

void hook_clocks_set(struct server *server)
{
    __typeof__(server->hooks.clocks) clocks = {0};
    each_object(hook, server, KIND_HOOK) {
        if (!(hook_events(hook) & HOOK_PERIODIC))
            continue;
        struct hook_clock clock = {intern(hook->name), next_due_ms(server, hook), 0};
        vec_each(old, &server->hooks.clocks) {
            if (old->hook == clock.hook) {
                clock.due_ms = old->due_ms < clock.due_ms ? old->due_ms : clock.due_ms;
                clock.ask = old->ask;
            }
        }
        vec_push(&clocks, clock);
    }
    hook_clocks_free(server);
    server->hooks.clocks = clocks;
}

static void on_period_over(struct server *server, const struct task *task, struct message *answer)
{
    vec_each(clock, &server->hooks.clocks) {
        if (clock->ask == task->ask) {
            clock->ask = 0;
            clock->due_ms = next_due_ms(server, object_find(server, KIND_HOOK, clock->hook));
        }
    }
    wire_each(pair, get_map(answer->body, "nodes"))
        if (node_find(server, wire_key(pair)))
            node_take_changes(server, node_find(server, wire_key(pair)), &pair->val);
    on_noticed(server, task, answer);
}

int64_t hook_clocks_tick(struct server *server)
{
    int64_t next_ms = 0;
    vec_each(clock, &server->hooks.clocks) {
        if (!clock->ask && clock->due_ms <= server->now_ms) {
            struct task *task = task_create(server, 0, hook_event_name(HOOK_PERIODIC));
            task->done = on_period_over;
            clock->ask = task->ask;
            put_str(&task->frame, "hook", clock->hook);
            task_submit(server, task, TASK_PERIODIC, server->uid);
        }
        if (!clock->ask)
            next_ms = sooner_ms(next_ms, clock->due_ms);
    }
    return next_ms;
}

void hook_clocks_free(struct server *server)
{
    vec_each(clock, &server->hooks.clocks)
        intern_release(clock->hook);
    vec_free(&server->hooks.clocks);
}
