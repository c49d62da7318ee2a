#include "tests/simulation/follower.h"

#include <inttypes.h>

#include "common/proto/events.h"
#include "common/proto/protocol.h"
#include "tests/simulation/database.h"
#include "tests/simulation/head.h"
#include "tests/simulation/network.h"
#include "tests/simulation/truth.h"

static struct connection *connection;
static int64_t next;

static void ask(void)
{
    AUTO_WRITER struct writer out = {0};
    BEGIN_MESSAGE(&out, follow_request, {.from = next, .wait = true});
    frame_end(&out);
    connection_send(connection, &out);
}

static void take_event(struct followed_event event)
{
    int64_t id = 0;
    require(event.number == next++, "event %" PRId64 " is out of turn", event.number);
    if (!text_equal(event.kind, "job") || !text_scan_digits(&event.id, &id))
        return;
    struct job *job = job_with_id(id);
    job->end_followed = text_equal(event.state, "finished");
    require(job->finished || !job->end_followed, "job %" PRId64 "'s end is shown uncommitted", id);
}

static void take_reply(void)
{
    struct error err;
    AUTO_MESSAGE struct message *message =
        mailbox_take(&connection->to_caller, "server", connection->name);
    require(!get_error(message->body, &err) &&
                schema_check(SCHEMA(follow_reply), message->body, &err),
            "event.follow fails: %s", err.text);
    struct follow_reply reply = READ(follow_reply, message->body);
    require(reply.next > next, "the events' numbers do not rise after %" PRId64, next);
    require(reply.next <= database_next_event(), "number %" PRId64 " is uncommitted", reply.next);
    if (reply.missed || !next) {
        next = reply.next;
        vec_each(job, &jobs)
            (*job)->end_followed = (*job)->finished;
    }
    wire_each(event, as_list(reply.events))
        take_event(READ(followed_event, event));
    require(next == reply.next, "events before %" PRId64 " are skipped in silence", reply.next);
}

bool follower_work(void)
{
    if (connection && connection_is_over(connection)) {
        connection_caller_leaves(&connection);
        return true;
    }
    if (!connection && head_is_up())
        connection = connection_open(CALLER_USER, "follower");
    else if (connection && connection->to_caller.count)
        take_reply();
    else
        return false;
    ask();
    return true;
}

void follower_close(void)
{
    vec_each(job, &jobs)
        require((*job)->end_followed || !(*job)->finished,
                "the follower never learns that job %" PRId64 " has finished", (*job)->id);
}
