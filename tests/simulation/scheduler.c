#include "tests/simulation/scheduler.h"

#include "common/base/table.h"
#include "common/proto/scheduler.h"
#include "mom/messages.h"
#include "sched/sched.h"
#include "sched/state/mirror.h"
#include "tests/simulation/head.h"
#include "tests/simulation/network.h"
#include "tests/simulation/overrides.h"
#include "tests/simulation/refusals.h"
#include "tests/simulation/site.h"

static struct sched *sched;
static struct connection *connection;

/* The server starts another only once it has seen the last one go. */
static bool is_wanted(void)
{
    vec_each(other, &connections)
        if ((*other)->caller == CALLER_SCHEDULER)
            return false;
    return head_is_up();
}

static void start(struct writer *out)
{
    sched = sched_create();
    connection = connection_open(CALLER_SCHEDULER, "scheduler");
    PUT_MESSAGE(out, ready_message, {});
}

static void stop(void)
{
    connection_caller_leaves(&connection);
    sched_free(sched);
    sched = NULL;
    refusals_forget_plans();
}

static void put_any_victims(struct writer *out)
{
    static const enum preempt_method methods[] = {PREEMPT_SUSPEND, PREEMPT_SUSPEND, PREEMPT_SUSPEND,
                                                  PREEMPT_REQUEUE, PREEMPT_REQUEUE, PREEMPT_DELETE};
    put_list(out, KEY(plan_message, victims));
    table_each(run, sched_mirror(sched)->runs)
        if (!one_in(3))
            PUT_PART(out, NULL, victim, {run->key, any_of(methods), roll(3)});
    put_end(out);
}

static void put_on_any_nodes(struct writer *out, struct plan_message plan)
{
    note_misplaced(plan.key.job);
    BEGIN_MESSAGE(out, plan_message, {plan.key, plan.revision, .member = plan.member});
    put_list(out, KEY(plan_message, nodes));
    for (size_t i = 0; i < as_list(plan.nodes).size; i++)
        put_str(out, NULL, node_name((int)roll(NODE_COUNT)));
    put_end(out);
    if (site_has(FEATURE_PREEMPTION))
        put_any_victims(out);
    frame_end(out);
}

/* The scheduler only proposes, so the promises must hold even when it is wrong. */
static void review_plans(struct writer *out, bool makes_mistakes)
{
    mailbox frames = {0};
    mailbox_add(&frames, writer_bytes(out));
    writer_clear(out);
    vec_each(frame, &frames) {
        bool is_plan = IS_MESSAGE(*frame, plan_message);
        bool is_wrong = is_plan && makes_mistakes && one_in(2);
        if (is_plan)
            refusals_note_plan(READ(plan_message, (*frame)->body).key.job, !is_wrong);
        if (IS_MESSAGE(*frame, stop_plan))
            refusals_note_plan(0, true);
        if (is_wrong) {
            trace("FAULT: the scheduler picks nodes at random");
            put_on_any_nodes(out, READ(plan_message, (*frame)->body));
        } else {
            put_frame_copy(out, *frame);
        }
    }
    mailbox_clear(&frames);
}

static void read_some(struct writer *out)
{
    do {
        struct message *message = mailbox_take(&connection->to_caller, "server", connection->name);
        if (IS_MESSAGE(message, pass_done))
            refusals_note_answers(as_list(READ(pass_done, message->body).answers));
        sched_receive(sched, message);
    } while (connection->to_caller.count && !one_in(8));
    for (bool due = sched_is_ready(sched); due; due = sched_is_busy(sched)) {
        int64_t wake = sched_step(sched, out);
        PUT_MESSAGE(out, pass_end, {.wake = wake, .synced = sched_synced(sched)});
    }
    review_plans(out, mishap(site_has(FEATURE_PREEMPTION) ? 3 : 10));
}

bool scheduler_work(void)
{
    AUTO_WRITER struct writer out = {0};
    if (is_wanted())
        start(&out);
    else if (sched && connection_is_over(connection))
        stop();
    else if (sched && connection->to_caller.count)
        read_some(&out);
    else
        return false;
    connection_send(connection, &out);
    return true;
}

bool scheduler_crash(void)
{
    if (!sched)
        return false;
    trace("FAULT: the scheduler crashes");
    connection_break(connection);
    stop();
    return true;
}
