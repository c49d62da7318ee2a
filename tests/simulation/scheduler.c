#include "tests/simulation/scheduler.h"

#include "sched/sched.h"
#include "tests/simulation/head.h"
#include "tests/simulation/network.h"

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
    frame_begin(out, "ready");
    frame_end(out);
}

static void stop(void)
{
    connection_caller_leaves(&connection);
    sched_free(sched);
    sched = NULL;
}

static void read_some(struct writer *out)
{
    do
        sched_receive(sched, mailbox_take(&connection->to_caller, "server", connection->name));
    while (connection->to_caller.count && !one_in(8));
    sched_step(sched, out);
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
