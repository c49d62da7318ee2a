#include "tests/simulation/hook_workers.h"

#include "common/proto/hooks.h"
#include "tests/simulation/network.h"
#include "tests/simulation/truth.h"

static connection_list workers;

void hook_workers_start(void)
{
    AUTO_WRITER struct writer out = {0};
    vec_each(worker, &workers)
        if (!(*worker)->peer && !(*worker)->server_left)
            return;
    struct connection *worker = connection_open(CALLER_HOOK_WORKER, "worker");
    vec_push(&workers, worker);
    PUT_MESSAGE(&out, ready_message, {});
    connection_send(worker, &out);
}

static void judge_start(struct writer *out, const wire_value *item)
{
    struct job *job = job_with_name(get_text(get(item, "attributes"), "Job_Name"));
    struct error refusal;
    if (mishap(6)) {
        error_set(&refusal, E_HOOK, "", "a hook says no");
        put_error(out, &refusal);
    } else {
        job->starts_allowed++;
    }
    if (!mishap(6))
        return;
    put_map(out, KEY(member_changes, resources));
    put_str(out, "walltime", one_in(2) ? "90" : "45");
    put_end(out);
}

static void answer(struct connection *worker)
{
    AUTO_WRITER struct writer out = {0};
    AUTO_MESSAGE struct message *message = mailbox_take(&worker->to_caller, "server", worker->name);
    if (!IS_MESSAGE(message, event_message))
        return;
    struct event_message event = READ(event_message, message->body);
    frame_begin(&out, SCHEMA(answer_message)->op);
    PUT_FIELDS(&out, hook_answer, {.call = {event.ask}, .last = one_in(50)});
    if (text_equal(event.event, "runjob"))
        judge_start(&out, READ(job_event, message->body).job);
    frame_end(&out);
    connection_send(worker, &out);
}

bool hook_workers_work(void)
{
    size_t first = (size_t)roll((int64_t)workers.count);
    for (size_t i = 0; i < workers.count; i++) {
        size_t at = (first + i) % workers.count;
        if (workers.items[at]->to_caller.count) {
            answer(workers.items[at]);
            return true;
        }
        if (connection_is_over(workers.items[at])) {
            connection_caller_leaves(&workers.items[at]);
            vec_remove(&workers, at);
            return true;
        }
    }
    return false;
}
