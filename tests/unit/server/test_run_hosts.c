/* A job on n1 and n2, with the test as both agents. */
#include "server/core.h"
#include "server/jobs/run_lifecycle.h"
#include "tests/unit/server/rig.h"

struct pair {
    struct rig *rig;
    struct wire_end *first, sister;
    struct job *job;
};

static void disconnect_sister(struct pair *pair)
{
    if (pair->sister.peer)
        server_disconnect(pair->rig->server, pair->sister.peer);
    pair->sister.peer = NULL;
    rig_clear(&pair->sister);
}

static void pair_open(struct pair *pair)
{
    struct rig *rig = pair->rig;
    rig_create(pair->rig, &rig->user, "node", "n2");
    rig_connect_node(pair->rig, &pair->sister, "n2", "first boot");
    pair->job = rig_submit(rig, "2:ncpus=3", NULL);
    struct vnode *vnodes[] = {vnode_find(rig->server, "n1"), vnode_find(rig->server, "n2")};
    run_order(rig->server, pair->job, INDEX_NONE, job_member(pair->job, 1), vnodes, 0);
    rig_settle(rig);
}

#define PAIR_TEST(name)                                                                            \
    static void name##_on(struct pair *pair);                                                      \
    RIG_TEST(name)                                                                                 \
    {                                                                                              \
        struct pair pair = {.rig = rig, .first = &rig->agent};                                     \
        pair_open(&pair);                                                                          \
        name##_on(&pair);                                                                          \
        disconnect_sister(&pair);                                                                  \
        writer_free(&pair.sister.out);                                                             \
    }                                                                                              \
    static void name##_on(struct pair *pair)

static void report(struct pair *pair, struct wire_end *end, const struct schema *kind)
{
    rig_report_from(pair->rig, end, kind, first_run(pair->job));
}

static void start(struct pair *pair)
{
    report(pair, &pair->sister, SCHEMA(started_report));
    report(pair, pair->first, SCHEMA(started_report));
}

static void assert_assigned(const struct pair *pair, int64_t first, int64_t sister)
{
    const struct server *server = pair->rig->server;
    const struct resource *ncpus = resource_find(&server->config.resources, "ncpus");
    assert_int_equal(vnode_assigned(vnode_find(server, "n1"), ncpus), first);
    assert_int_equal(vnode_assigned(vnode_find(server, "n2"), ncpus), sister);
}

static void assert_queued_after(const struct pair *pair, const char *records)
{
    assert_string_equal(buf_text(&pair->rig->accounting), records);
    assert_int_equal(pair->job->state, JOB_QUEUED);
    assert_assigned(pair, 0, 0);
}

PAIR_TEST(the_first_node_is_ordered_once_the_other_is_ready)
{
    rig_connect_node(pair->rig, &pair->sister, "n2", "first boot");
    assert_true(READ(start_order, HEARD(&pair->sister, start_order)).sister);
    assert_null(HEARD(pair->first, start_order));
    report(pair, &pair->sister, SCHEMA(started_report));
    assert_non_null(READ(start_order, HEARD(pair->first, start_order)).script.data);
    assert_null(HEARD(&pair->sister, update_order));
    report(pair, pair->first, SCHEMA(started_report));
    assert_non_null(HEARD(&pair->sister, update_order));
}

PAIR_TEST(a_run_ends_with_its_last_part)
{
    start(pair);
    report(pair, pair->first, SCHEMA(ended_report));
    assert_assigned(pair, 0, 3);
    assert_string_equal(buf_text(&pair->rig->accounting), "QS");
    assert_non_null(HEARD(&pair->sister, kill_order));
    report(pair, &pair->sister, SCHEMA(ended_report));
    assert_assigned(pair, 0, 0);
    assert_string_equal(buf_text(&pair->rig->accounting), "QSE");
}

PAIR_TEST(a_reboot_requeues_the_job_once_the_rest_has_ended)
{
    start(pair);
    rig_connect_node(pair->rig, &pair->sister, "n2", "second boot");
    assert_true(READ(kill_order, HEARD(pair->first, kill_order)).requeue);
    assert_int_equal(pair->job->state, JOB_RUNNING);
    assert_assigned(pair, 3, 0);
    report(pair, pair->first, SCHEMA(ended_report));
    assert_queued_after(pair, "QSR");
}

PAIR_TEST(a_reboot_of_the_first_node_does_too)
{
    start(pair);
    rig_reconnect_agent(pair->rig, "second boot");
    assert_assigned(pair, 0, 3);
    report(pair, &pair->sister, SCHEMA(ended_report));
    assert_queued_after(pair, "QSR");
}

PAIR_TEST(a_first_node_that_fails_waits_for_the_other)
{
    report(pair, &pair->sister, SCHEMA(started_report));
    AGENT_SAYS(pair->rig, pair->first, failed_report,
               {first_run(pair->job), .cause = "node", .text = ""});
    assert_assigned(pair, 0, 3);
    report(pair, &pair->sister, SCHEMA(ended_report));
    assert_queued_after(pair, "Q");
}

PAIR_TEST(a_job_that_never_ran_is_not_accounted_as_lost)
{
    report(pair, &pair->sister, SCHEMA(started_report));
    rig_connect_node(pair->rig, &pair->sister, "n2", "second boot");
    AGENT_SAYS(pair->rig, pair->first, failed_report,
               {first_run(pair->job), .cause = "node", .text = ""});
    assert_queued_after(pair, "Q");
}

PAIR_TEST(liveness_before_the_launch_fails_the_start)
{
    struct server *server = pair->rig->server;
    disconnect_sister(pair);
    server_set_time(server, server->now_ms + 9000);
    assert_assigned(pair, 3, 3);
    server_set_time(server, server->now_ms + 1000);
    rig_settle(pair->rig);
    assert_queued_after(pair, "Q");
    assert_null(HEARD(pair->first, start_order));
}

PAIR_TEST(liveness_after_it_proves_nothing)
{
    start(pair);
    disconnect_sister(pair);
    server_set_time(pair->rig->server, pair->rig->server->now_ms + 1000000);
    rig_settle(pair->rig);
    assert_assigned(pair, 3, 3);
    assert_null(HEARD(pair->first, kill_order));
}

PAIR_TEST(the_latest_use_of_each_node_is_summed)
{
    struct wire_end *ends[] = {pair->first, &pair->sister, pair->first};
    start(pair);
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        AGENT_SAYS(pair->rig, ends[i], usage_report,
                   {first_run(pair->job), .usage = {.cput = 1 << i, .walltime = 1 << i}});
    assert_int_equal(pair->job->runs->usage.cput, 6);
    assert_int_equal(pair->job->runs->usage.walltime, 4);
}

PAIR_TEST(a_terminal_that_stays_unattended_ends_the_job)
{
    start(pair);
    for (int i = 0; i < 150; i++) {
        assert_null(HEARD(pair->first, kill_order));
        AGENT_SAYS(pair->rig, pair->first, usage_report,
                   {first_run(pair->job), .unattended = i != 74});
    }
    assert_non_null(HEARD(pair->first, kill_order));
}

static void report_over(struct pair *pair, struct wire_end *end, struct maybe_int leftovers)
{
    AGENT_SAYS(pair->rig, end, usage_report, {first_run(pair->job), .clearing = {true, leftovers}});
}

PAIR_TEST(the_first_node_learns_what_the_other_has_killed)
{
    start(pair);
    report_over(pair, pair->first, (struct maybe_int){0});
    assert_non_null(HEARD(&pair->sister, clear_order));
    report_over(pair, &pair->sister, (struct maybe_int){0});
    assert_null(HEARD(pair->first, clear_order));
    report_over(pair, &pair->sister, GIVEN(3));
    assert_int_equal(READ(clear_order, HEARD(pair->first, clear_order)).leftovers, 3);
}

PAIR_TEST(a_sister_that_is_lost_after_the_scripts_end_changes_nothing)
{
    start(pair);
    AGENT_SAYS(pair->rig, &pair->sister, ended_report,
               {first_run(pair->job), .lost = true, .clearing = {true, GIVEN(0)}});
    assert_null(HEARD(pair->first, kill_order));
    assert_assigned(pair, 3, 0);
    report(pair, pair->first, SCHEMA(ended_report));
    assert_string_equal(buf_text(&pair->rig->accounting), "QSE");
}

static void lose_sister_unknown_to_first(struct pair *pair)
{
    start(pair);
    server_disconnect(pair->rig->server, pair->first->peer);
    pair->first->peer = NULL;
    rig_connect_node(pair->rig, &pair->sister, "n2", "second boot");
    struct run_key key = first_run(pair->job);
    rig_say_hello(pair->rig, pair->first,
                  (struct agent_hello){.node = "n1", .boot_id = "first boot"}, &key);
    assert_null(HEARD(pair->first, kill_order));
}

PAIR_TEST(an_end_that_is_heard_after_a_later_loss_stands)
{
    lose_sister_unknown_to_first(pair);
    report(pair, pair->first, SCHEMA(ended_report));
    assert_string_equal(buf_text(&pair->rig->accounting), "QSE");
}

PAIR_TEST(a_script_that_runs_on_after_a_loss_is_stopped)
{
    lose_sister_unknown_to_first(pair);
    report(pair, pair->first, SCHEMA(usage_report));
    assert_true(READ(kill_order, HEARD(pair->first, kill_order)).requeue);
    report(pair, pair->first, SCHEMA(ended_report));
    assert_queued_after(pair, "QSR");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_node_is_ordered_once_the_other_is_ready),
        cmocka_unit_test(a_run_ends_with_its_last_part),
        cmocka_unit_test(a_reboot_requeues_the_job_once_the_rest_has_ended),
        cmocka_unit_test(a_reboot_of_the_first_node_does_too),
        cmocka_unit_test(a_first_node_that_fails_waits_for_the_other),
        cmocka_unit_test(a_job_that_never_ran_is_not_accounted_as_lost),
        cmocka_unit_test(liveness_before_the_launch_fails_the_start),
        cmocka_unit_test(liveness_after_it_proves_nothing),
        cmocka_unit_test(the_latest_use_of_each_node_is_summed),
        cmocka_unit_test(a_terminal_that_stays_unattended_ends_the_job),
        cmocka_unit_test(the_first_node_learns_what_the_other_has_killed),
        cmocka_unit_test(a_sister_that_is_lost_after_the_scripts_end_changes_nothing),
        cmocka_unit_test(an_end_that_is_heard_after_a_later_loss_stands),
        cmocka_unit_test(a_script_that_runs_on_after_a_loss_is_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
