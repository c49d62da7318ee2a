/* Cases that the simulation has found. */
#include "server/node.h"
#include "tests/unit/server/rig.h"

enum {
    HOUR_MS = 3600 * 1000
};

static void say_hello(struct rig *rig, struct wire_end *end, int64_t uptime_ms)
{
    end->peer = server_connect(rig->server, PEER_CLIENT, &rig->user.peer->identity, end);
    struct writer *out = rig_begin(end, "agent.hello");
    put_str(out, "node", "n1");
    put_str(out, "boot_id", "first boot");
    put_int(out, "uptime_ms", uptime_ms);
    put_map(out, "resources");
    put_str(out, "ncpus", "4");
    put_end(out);
    rig_send(rig, end);
    rig_settle(rig);
}

RIG_TEST(a_hello_that_was_overtaken_loses_no_run)
{
    struct wire_end abandoned = {0};
    server_disconnect(rig->server, rig->agent.peer);
    say_hello(rig, &rig->agent, 9000);
    struct job *job = rig_submit(rig, "1", NULL);
    rig_propose(rig, job->id, job->revision, 1);
    rig_report(rig, "run.started", (struct run_key){job->id, INDEX_NONE, 1});

    say_hello(rig, &abandoned, 1000);
    assert_non_null(get(rig_heard(&abandoned, "welcome"), "error"));
    assert_true(peer_is_agent(rig->agent.peer));
    assert_int_equal(job->state, JOB_RUNNING);
    server_disconnect(rig->server, abandoned.peer);
    rig_clear(&abandoned);
    writer_free(&abandoned.out);
}

RIG_TEST(a_clock_that_is_set_back_does_not_renew_the_rest_of_a_node)
{
    struct node *node = node_find(rig->server, "n1");
    int64_t now_ms = rig->server->now_ms;
    node_rest(rig->server, node);
    server_set_time(rig->server, now_ms + HOUR_MS);
    server_set_time(rig->server, now_ms);
    rig_reconnect_agent(rig, "first boot");
    assert_true(node->usable);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hello_that_was_overtaken_loses_no_run),
        cmocka_unit_test(a_clock_that_is_set_back_does_not_renew_the_rest_of_a_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
