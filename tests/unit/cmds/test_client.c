/* The client library, as a program with threads would use it. The server is a stand-in. */
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/client/follow.h"
#include "common/client/submission.h"
#include "tests/unit/common/check.h"

enum {
    THREADS = 8,
    ROUNDS = 200,
};

struct user {
    int number, right_replies;
    struct client client;
    int server_end;
    pthread_t submitter, server;
};

/* The id that it gives sums up the submission. */
static void answer(const wire_value *job, struct writer *reply)
{
    AUTO_BUF struct buf id = {0};
    struct submit_request asked = READ(submit_request, job);
    const wire_value *attributes = asked.attributes;
    struct bytes variables = asked.variables;
    buf_printf(&id, "%s %s", get_text(attributes, "Job_Name"),
               strchrnul(get_text(attributes, "Output_Path"), '/'));
    wire_each(member, as_list(asked.members))
        buf_printf(&id, " %s", get_text(READ(asked_member, member).resources, "select"));
    buf_printf(&id, " %s", (char *)memrchr(variables.data, '\0', variables.size - 1) + 1);
    PUT_FIELDS(BEGIN_MESSAGE(reply, reply_message, {}), submit_reply, {buf_text(&id)});
    frame_end(reply);
}

static void *serve(void *context)
{
    const struct user *user = context;
    AUTO_WRITER struct writer reply = {0};
    struct error err;
    for (struct message *job; (job = wire_receive(user->server_end, &err)); message_free(job)) {
        answer(job->body, &reply);
        wire_send(user->server_end, &reply, &err);
    }
    return NULL;
}

static bool submit_one(struct user *user, int round)
{
    AUTO_SUBMISSION struct submission job = {0};
    AUTO_FREE char *name = xasprintf("-zNjob%d", round), *who = xasprintf("WHO=u%d", user->number);
    AUTO_FREE char *directory = xasprintf("/work%d", user->number);
    AUTO_FREE char *expected =
        xasprintf("job%d %s/u%d/out 1:ncpus=%d 2 %s", round, directory, user->number, round, who);
    char *argv[] = {"qsub", name, "-v", "WHO", "job.sh"}, *environment[] = {who, NULL};
    struct error err;
    buf_printf(&job.script, "#PBS -o $WHO/out -l 'select=1:ncpus=%d||2'\ntrue\n", round);
    if (!submission_parse(&job, COUNT_OF(argv), argv, &err) ||
        !submission_build(&job, environment, directory, &err))
        return false;
    put_submission(BEGIN_CHANGE(&user->client, submit_request, {}), &job);
    AUTO_MESSAGE struct message *reply = client_call(&user->client, SCHEMA(submit_reply), &err);
    return reply && text_equal(READ(submit_reply, reply->body).id, expected);
}

/* cmocka's assertions are for the main thread alone. */
static void *submit_all(void *context)
{
    struct user *user = context;
    for (int round = 1; round <= ROUNDS; round++)
        user->right_replies += submit_one(user, round);
    client_close(&user->client);
    return NULL;
}

/* A client that is connected, and whose cluster is nowhere to be found again. */
static struct client client_of(int *server_end)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *server_end = ends[1];
    return (struct client){.conf = {.home = xstrdup("/dev/null"), .server = xstrdup("head")},
                           .fd = ends[0]};
}

TEST(threads_submit_at_once)
{
    struct user users[THREADS] = {0};
    each_row(user, users) {
        user->number = (int)(user - users);
        user->client = client_of(&user->server_end);
        assert_int_equal(pthread_create(&user->server, NULL, serve, user), 0);
        assert_int_equal(pthread_create(&user->submitter, NULL, submit_all, user), 0);
    }
    each_row(user, users) {
        pthread_join(user->submitter, NULL);
        pthread_join(user->server, NULL);
        close(user->server_end);
    }
    each_row(user, users)
        assert_int_equal(user->right_replies, ROUNDS);
}

TEST(a_server_that_hangs_up_is_an_error_and_no_signal)
{
    int server_end = -1;
    struct client client = client_of(&server_end);
    struct error err;
    signal(SIGPIPE, SIG_DFL);
    close(server_end);
    BEGIN_CHANGE(&client, submit_request, {});
    assert_null(client_call(&client, SCHEMA(submit_reply), &err));
    assert_true(client.unreachable);
    assert_non_null(strstr(err.text, "cannot connect to server head"));
    assert_non_null(strstr(err.text, "may or may not have been carried out"));
    assert_false(client_check_server(&client, "other", &err));
    client_close(&client);
}

static void note_event(void *context, const struct followed_event *event)
{
    buf_printf(context, "%s %s", event->id, event->state);
}

TEST(a_follower_moves_on_and_is_told_to_list_afresh)
{
    int server_end = -1;
    AUTO_CLIENT struct client client = client_of(&server_end);
    AUTO_WRITER struct writer replies = {0};
    AUTO_BUF struct buf seen = {0};
    struct error err;
    const struct {
        struct follow_reply reply;
        bool has_event;
        enum follow_result result;
    } steps[] = {{{.next = 10}, false, FOLLOW_LIST_AFRESH},
                 {{.next = 12}, true, FOLLOW_OK},
                 {{.next = 99, .missed = true}, false, FOLLOW_LIST_AFRESH}};
    struct follow_request asked = {.wait = true};
    each_row(step, steps) {
        int64_t before = asked.from;
        BEGIN_MESSAGE(&replies, reply_message, {});
        PUT_FIELDS(&replies, follow_reply, step->reply);
        put_list(&replies, KEY(follow_reply, events));
        if (step->has_event)
            PUT_PART(&replies, NULL, followed_event, {11, "job", "7.head", "held", {0}});
        put_end(&replies);
        frame_end(&replies);
        assert_true(wire_send(server_end, &replies, &err));
        assert_int_equal(events_follow(&client, &asked, note_event, &seen, &err), step->result);
        AUTO_MESSAGE struct message *request = wire_receive(server_end, &err);
        assert_int_equal(READ(follow_request, request->body).from, before);
        assert_int_equal(asked.from, step->reply.next);
    }
    assert_string_equal(buf_text(&seen), "7.head held");
    close(server_end);
    asked.wait = false;
    assert_int_equal(events_follow(&client, &asked, note_event, &seen, &err), FOLLOW_FAILED);
}

TEST(a_reply_is_checked_and_told_from_a_refusal)
{
    int server_end = -1;
    AUTO_CLIENT struct client client = client_of(&server_end);
    AUTO_WRITER struct writer replies = {0};
    struct error err;
    PUT_MESSAGE(&replies, reply_message, {});
    put_error(BEGIN_MESSAGE(&replies, reply_message, {}), &(struct error){E_BUSY, "not now"});
    frame_end(&replies);
    assert_true(wire_send(server_end, &replies, &err));

    BEGIN_QUERY(&client, metrics_request, {});
    assert_null(client_call(&client, SCHEMA(metrics_reply), &err));
    assert_false(client.refused || client.unreachable);
    assert_non_null(strstr(err.text, "field metrics"));

    BEGIN_QUERY(&client, metrics_request, {});
    assert_null(client_call(&client, SCHEMA(metrics_reply), &err));
    assert_true(client.refused);
    assert_string_equal(err.text, "not now");
    close(server_end);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_submit_at_once),
        cmocka_unit_test(a_reply_is_checked_and_told_from_a_refusal),
        cmocka_unit_test(a_server_that_hangs_up_is_an_error_and_no_signal),
        cmocka_unit_test(a_follower_moves_on_and_is_told_to_list_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
