/* Cases that the simulation has found. */
#include "server/core.h"
#include "server/jobs/delete.h"
#include "server/model/vnode.h"
#include "server/sched/mirror.h"
#include "tests/unit/server/rig.h"

enum {
    HOUR_MS = 3600 * 1000
};

static void say_hello(struct rig *rig, struct wire_end *end, int64_t uptime_ms)
{
    struct agent_hello hello = {.node = "n1", .boot_id = "first boot", .uptime_ms = uptime_ms};
    rig_say_hello(rig, end, hello, NULL);
}

RIG_TEST(a_hello_that_was_overtaken_loses_no_run)
{
    struct wire_end abandoned = {0};
    say_hello(rig, &rig->agent, 9000);
    struct job *job = rig_submit(rig, "1", NULL);
    rig_propose(rig, job->id, job->revision, 1);
    rig_report(rig, SCHEMA(started_report), first_run(job));

    say_hello(rig, &abandoned, 1000);
    assert_non_null(get(HEARD(&abandoned, agent_welcome), "error"));
    assert_true(peer_is_agent(rig->agent.peer));
    assert_int_equal(job->state, JOB_RUNNING);
    server_disconnect(rig->server, abandoned.peer);
    rig_clear(&abandoned);
    writer_free(&abandoned.out);
}

RIG_TEST(a_clock_that_is_set_back_does_not_renew_the_rest_of_a_node)
{
    struct vnode *vnode = vnode_find(rig->server, "n1");
    int64_t now_ms = rig->server->now_ms;
    vnode_back_off(rig->server, vnode, now_ms + 10000);
    server_set_time(rig->server, now_ms + HOUR_MS);
    server_set_time(rig->server, now_ms);
    rig_reconnect_agent(rig, "first boot");
    assert_true(vnode->usable);
}

RIG_TEST(a_node_that_fails_again_rests_from_then)
{
    struct vnode *vnode = vnode_find(rig->server, "n1");
    vnode_back_off(rig->server, vnode, rig->server->now_ms + 10000);
    rig_pass_time(rig, 5);
    vnode_back_off(rig->server, vnode, rig->server->now_ms + 10000);
    rig_pass_time(rig, 5);
    assert_false(vnode->usable);
    rig_pass_time(rig, 5);
    assert_true(vnode->usable);
}

RIG_TEST(runs_whose_parts_end_by_turns_are_sent_once_each)
{
    struct job *jobs[] = {rig_submit(rig, "1", NULL), rig_submit(rig, "1", NULL)};
    size_t sent = 0;
    for (size_t i = 0; i < 2; i++)
        rig_propose(rig, jobs[i]->id, jobs[i]->revision, 1);
    rig_clear(&rig->scheduler);
    for (size_t i = 0; i < 6; i++)
        emit_run(rig->server, EVENT_RUN_LEFT_HOST, jobs[i % 2]->runs);
    rig_settle(rig);
    vec_each(message, &rig->scheduler.inbox)
        sent += IS_MESSAGE(*message, run_change);
    assert_int_equal(sent, 2);
}

RIG_TEST(a_member_that_a_clock_sets_back_gets_its_turn_again)
{
    struct job *job = rig_submit(rig, "1|1", NULL);
    int64_t now_ms = rig->server->now_ms;
    vec_each(member, &job->members)
        member->after = 60;
    server_set_time(rig->server, now_ms + HOUR_MS);
    server_set_time(rig->server, now_ms);
    rig_propose(rig, job->id, job->revision, 1);
    assert_non_null(rig_heard(&rig->scheduler, SCHEMA(candidate_gone)->op));
    rig_clear(&rig->scheduler);
    server_set_time(rig->server, now_ms + HOUR_MS);
    rig_settle(rig);
    assert_non_null(rig_heard(&rig->scheduler, SCHEMA(candidate_change)->op));
}

static void submit_attempt(struct rig *rig, int64_t attempt)
{
    static const char token[16] = "the same token";
    rig_begin_submit(rig, "1", NULL);
    PUT_FIELDS(&rig->user.out, request_header,
               {.token = {token, sizeof token}, .attempt = attempt});
    frame_end(&rig->user.out);
    struct error err;
    struct bytes frame = writer_bytes(&rig->user.out);
    server_receive(
        rig->server, rig->user.peer,
        message_decode(frame.data + WIRE_HEADER_SIZE, frame.size - WIRE_HEADER_SIZE, &err));
    writer_clear(&rig->user.out);

    /* The database has no reply under that token yet. */
    struct effects effects = server_collect(rig->server);
    vec_each(query, &effects.queries)
        server_answered(rig->server, *query);
    vec_each(delivery, &effects.deliveries)
        buf_free(&delivery->frames);
    vec_free(&effects.queries);
    vec_free(&effects.deliveries);
    rig->in_flight = effects.batch;
    rig_settle(rig);
}

RIG_TEST(a_late_first_attempt_does_not_act_after_the_clock_has_jumped)
{
    submit_attempt(rig, 1);
    server_set_time(rig->server, rig->server->now_ms + 2 * HOUR_MS);
    submit_attempt(rig, 0);
    assert_string_equal(buf_text(&rig->accounting), "Q");
}

RIG_TEST(a_new_scheduler_is_not_offered_a_job_that_is_about_to_be_freed)
{
    struct job *job = rig_submit(rig, "1", NULL);
    server_disconnect(rig->server, rig->scheduler.peer);
    job_delete(rig->server, job, "root", false);
    rig->scheduler.peer = server_connect(rig->server, PEER_SCHEDULER, NULL, &rig->scheduler);
    assert_int_equal(rig->server->mirror->jobs.count, 0);
}

RIG_TEST(a_filter_is_vetted_again_if_the_resources_change_meanwhile)
{
    struct wire_end checker = {0}, *manager = &rig->agent;
    checker.peer = server_connect(rig->server, PEER_CHECKER, NULL, &checker);
    server_disconnect(rig->server, manager->peer);
    manager->peer = server_connect(rig->server, PEER_CLIENT, &rig->user.peer->identity, manager);

    struct writer *out =
        BEGIN_MESSAGE(&rig->user.out, submit_request, {.script = {"true", strlen("true")}});
    put_list(out, KEY(submit_request, members));
    put_map(out, NULL);
    put_list(out, KEY(asked_member, filters));
    put_str(out, NULL, "ncpus > 1");
    put_end(out);
    put_end(out);
    put_end(out);
    rig_send_and_settle(rig, &rig->user);

    rig_create(rig, manager, "resource", "model");

    for (int verdicts = 0; verdicts < 2; verdicts++) {
        assert_null(rig_reply(&rig->user));
        int64_t ask = get_int(rig_heard(&checker, "check"), "ask", 0);
        put_int(rig_begin(&checker, "answer"), "ask", ask);
        rig_send_and_settle(rig, &checker);
    }
    assert_non_null(READ(submit_reply, rig_reply(&rig->user)).id);
    server_disconnect(rig->server, checker.peer);
    rig_clear(&checker);
    writer_free(&checker.out);
}

RIG_TEST(a_report_that_lacks_a_field_changes_no_run)
{
    struct job *job = rig_submit(rig, "1", NULL);
    rig_propose(rig, job->id, job->revision, 1);
    AGENT_SAYS(rig, &rig->agent, failed_report, {first_run(job), .text = "it has no cause"});
    assert_null(HEARD(&rig->agent, forget_order));
    assert_int_equal(job->runs->state, RUN_ORDERED);
    assert_true(!rig->agent.peer || rig->agent.peer->hanging_up);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hello_that_was_overtaken_loses_no_run),
        cmocka_unit_test(a_report_that_lacks_a_field_changes_no_run),
        cmocka_unit_test(a_clock_that_is_set_back_does_not_renew_the_rest_of_a_node),
        cmocka_unit_test(a_node_that_fails_again_rests_from_then),
        cmocka_unit_test(runs_whose_parts_end_by_turns_are_sent_once_each),
        cmocka_unit_test(a_member_that_a_clock_sets_back_gets_its_turn_again),
        cmocka_unit_test(a_late_first_attempt_does_not_act_after_the_clock_has_jumped),
        cmocka_unit_test(a_new_scheduler_is_not_offered_a_job_that_is_about_to_be_freed),
        cmocka_unit_test(a_filter_is_vetted_again_if_the_resources_change_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
