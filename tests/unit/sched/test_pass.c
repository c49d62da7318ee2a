#include "hooks/expr/expr.h"
#include "sched/policy/pass.h"
#include "tests/unit/sched/server.h"

#define ONE "1:ncpus=1"
#define IN(name)                                                                                   \
    {                                                                                              \
        .select = ONE, .queue = (name)                                                             \
    }

static void submit_as(struct server *server, const char *owner, int64_t priority, int64_t count)
{
    submit(server,
           (struct job){{IN("work")}, .owner = owner, .priority = priority, .count = count});
}

TEST(queue_priority_comes_before_rank)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=2");
    submit_plain(server, ONE, .queue = "low");
    submit_plain(server, ONE);
    submit_plain(server, ONE);
    submit_plain(server, ONE, .queue = "high");
    assert_starts(server, "4@a 2@a");
    put_queue(server, "low", "started=True Priority=9");
    end_run(server, 4, -1);
    assert_starts(server, "1@a");
}

TEST(job_priority_orders_only_the_owners_jobs)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=9");
    submit_as(server, "ann", 0, 0);
    submit_as(server, "bob", -5, 0);
    submit_as(server, "ann", 10, 0);
    submit_as(server, "cy", 1000, 0);
    submit_as(server, "ann", 20, 0);
    assert_starts(server, "5@a 2@a 3@a 4@a 1@a");
}

TEST(a_job_that_does_not_fit_still_lends_its_turn)
{
    for (int between = 0; between <= 80; between += 80) {
        AUTO_SERVER struct server *server = server_start("a ncpus=4");
        submit_as(server, "ann", 0, 0);
        for (int i = 0; i < between; i++)
            submit_plain(server, "1:ncpus=4");
        submit(server, (struct job){{{.select = "1:ncpus=4"}}, .owner = "ann"});
        submit(server, (struct job){{{.select = "1:ncpus=2"}}, .owner = "bob"});
        submit_as(server, "ann", 3, 0);
        submit(server, (struct job){{{.select = "1:ncpus=2"}}, .owner = "ann", .priority = 3});
        assert_starts(server, between ? "84@a 85@a 1@a" : "4@a 5@a 1@a");
    }
}

TEST(so_does_one_that_has_long_been_blocked_behind_the_top_jobs)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4");
    const struct ask half = {"1:ncpus=2", .walltime = 99}, whole = {"1:ncpus=4", .walltime = 99};
    put_server(server, "backfill_depth=1");
    submit_plain(server, "1:ncpus=2", .walltime = 9999);
    submit(server, (struct job){.members = {half}});
    submit(server, (struct job){.members = {whole}});
    submit(server, (struct job){{whole}, .owner = "ann"});
    submit(server, (struct job){{half}, .owner = "bob"});
    submit(server, (struct job){{half}, .owner = "ann", .priority = 1});
    assert_starts(server, "1@a 2@a");
    end_run(server, 2, -1);
    assert_starts(server, "6@a");
}

TEST(an_array_borrows_one_turn_for_one_subjob)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=9");
    submit_as(server, "ann", 0, 0);
    submit_as(server, "bob", 0, 0);
    submit_as(server, "ann", 10, 3);
    assert_starts(server, "3@a 2@a 3@a 3@a 1@a");
}

TEST(the_first_member_that_fits_starts_alone)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=8");
    struct job set = {.members = {{.select = "1:ncpus=9"}, {.select = "1:ncpus=3"}, IN("work")}};
    submit(server, set);
    set.count = 9;
    submit(server, set);
    assert_starts(server, "1.2@a 2.2@a 2.3@a 2.3@a");
    assert_non_null(strstr(reason_of(server, 1), "ncpus (R: 9 A: 8 T: 8)"));
}

TEST(a_member_never_passes_one_written_before_it)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=9");
    submit(server, (struct job){.members = {IN("low"), IN("high")}});
    submit_plain(server, ONE);
    assert_starts(server, "2@a 1@a");
}

TEST(a_member_that_can_never_run_holds_back_nothing)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=1");
    struct job set = {.members = {{.select = "1:ncpus=2", .queue = "low"}, IN("high")}};
    submit_plain(server, ONE);
    submit(server, set);
    submit(server, set);
    assert_starts(server, "2.2@a");
    put_node(server, "b ncpus=2 down");
    end_run(server, 2, -1);
    assert_starts(server, "1@a");
}

TEST(a_blocked_job_is_passed_and_starts_when_there_is_room)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=2; b ncpus=2");
    submit_plain(server, "1:ncpus=2");
    submit_plain(server, "4:ncpus=1");
    submit_plain(server, ONE);
    assert_starts(server, "1@a 3@b");
    assert_non_null(strstr(reason_of(server, 2), "ncpus (R: 4 A: 1 T: 4)"));
    size_t sent = server->reasons_sent;
    assert_starts(server, "");
    assert_int_equal(server->reasons_sent, sent);
    end_run(server, 1, -1);
    assert_starts(server, "");
    assert_non_null(strstr(reason_of(server, 2), "ncpus (R: 4 A: 3 T: 4)"));
    put_run(server, 3, -1, 1, "b", true);
    assert_starts(server, "2@a+a+b+b");
}

TEST(filters_see_the_starts_of_the_same_pass)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4; b ncpus=4");
    submit_plain(server, ONE, .filter = "resources_assigned['ncpus'] == 1");
    assert_starts(server, "");
    submit(server, (struct job){{{.select = ONE, .filter = "not resources_assigned['ncpus']"}},
                                .count = 3});
    assert_starts(server, "2@a 2@b 1@a");
}

TEST(stopped_queues_and_scheduling)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4");
    put_queue(server, "work", "started=False");
    submit_plain(server, ONE);
    submit(server, (struct job){.members = {IN("work"), IN("low")}});
    assert_starts(server, "2.2@a");
    assert_string_equal(reason_of(server, 1), "Not Running: Queue not started.");
    put_server(server, "scheduling=False");
    put_queue(server, "work", "started=True");
    assert_starts(server, "");
    put_server(server, "scheduling=True");
    assert_starts(server, "1@a");
}

TEST(changes_to_nodes_and_resources_are_followed)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=1 model=p");
    submit_plain(server, ONE);
    submit_plain(server, ONE, .filter = "model == 'q'");
    assert_starts(server, "1@a");
    put_node(server, "a ncpus=1 model=q");
    assert_starts(server, "");
    define_resources(server, "model");
    put_node(server, "b ncpus=1 model=q down");
    assert_starts(server, "");
    assert_string_equal(reason_of(server, 2),
                        "Can Never Run: Unknown resource: model in nfilter, column 1");
    define_resources(server, NULL);
    PUT_MESSAGE(&server->out, node_gone, {"a"});
    end_run(server, 1, -1);
    assert_starts(server, "");
    put_node(server, "b ncpus=1 model=q");
    assert_starts(server, "2@b");
}

TEST(a_plan_that_the_server_refuses_is_proposed_again)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=1");
    submit_plain(server, ONE);
    server->refused_job = 1;
    assert_starts(server, "1@a 1@a");
}

TEST(a_job_whose_plans_are_always_refused_is_tried_once_a_second)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=1");
    submit_plain(server, ONE);
    submit_plain(server, ONE);
    for (int i = 0; i < 3; i++) {
        server->refused_job = 1;
        assert_string_equal(make_pass(server), "1@a");
    }
    assert_starts(server, "2@a");
    end_run(server, 2, -1);
    assert_starts(server, "");
    assert_int_equal(server->wake, ++server->now);
    assert_starts(server, "1@a");
}

TEST(only_the_refused_plans_of_a_pass_are_proposed_again)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4");
    submit_plain(server, ONE);
    submit_as(server, "ann", 0, 2);
    submit_plain(server, ONE);
    server->refused_job = 2;
    assert_string_equal(make_pass(server), "1@a 2@a 2@a 3@a");
    assert_starts(server, "2@a 2@a");
}

TEST(a_node_that_was_overbooked_by_force_recovers)
{
    AUTO_SERVER struct server *server = server_start("a mem=1gb");
    submit_plain(server, "2:mem=5000pb");
    put_run(server, 1, -1, 1, "a+a", false);
    submit_plain(server, "1:mem=1gb");
    assert_starts(server, "");
    end_run(server, 1, -1);
    assert_starts(server, "2@a");
}

TEST(a_pass_is_bounded)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=9999");
    submit_as(server, "ann", 0, PASS_MAX_STARTS + 1);
    settle(server);
    assert_int_equal(server->jobs[1].started, PASS_MAX_STARTS + 1);
    assert_int_equal(server->passes, 2);
}

TEST(no_pass_begins_within_a_batch_or_before_the_last_is_done)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=2");
    AUTO_WRITER struct writer frames = {0};
    submit_plain(server, ONE);
    deliver(server);
    assert_false(sched_is_ready(server->sched));
    send_sync(server);
    sched_step(server->sched, &frames);
    assert_true(frames.buf.size > 0);
    submit_plain(server, ONE);
    send_sync(server);
    assert_false(sched_is_ready(server->sched));
}

static const char *ask_filter(struct server *server, const char *filter)
{
    PUT_MESSAGE(&server->out, filter_call, {.call.payer = "", .filter = filter});
    settle(server);
    return buf_text(&server->answer);
}

static const char *ask_place(struct server *server, int64_t job, int members)
{
    BEGIN_MESSAGE(&server->out, place_call, {.call.payer = ""});
    put_list(&server->out, KEY(waiting_job, members));
    for (int member = 1; member <= members; member++)
        PUT_PART(&server->out, NULL, waiting_member, {member, .shape = job * 10 + member});
    put_end(&server->out);
    frame_end(&server->out);
    settle(server);
    return buf_text(&server->answer);
}

TEST(questions)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=1; b ncpus=2; c ncpus=1 down");
    submit_plain(server, ONE);
    assert_starts(server, "1@a");
    assert_string_equal(ask_filter(server, "resources_free['ncpus'] > 0"), "b+c");
    assert_non_null(strstr(ask_filter(server, "modle"), "did you mean model?"));
    put_queue(server, "work", "started=False");
    submit(server, (struct job){.members = {{.select = "3:ncpus=1"}, {.select = "2:ncpus=1"}}});
    assert_string_equal(ask_place(server, 2, 2), "2@b+b");
    assert_string_equal(ask_place(server, 2, 1),
                        "Insufficient amount of resource: ncpus (R: 3 A: 2 T: 3)");
}

TEST(costly_filters_hold_up_only_their_owner)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=99");
    AUTO_STRINGS strings filters = {0};
    for (int i = 0; i < 7; i++) {
        vec_push(&filters, xasprintf("ncpus > %d%*s+ 0", i, 16000, ""));
        submit(server, (struct job){{{ONE, .filter = filters.items[i]}}, .owner = "ann"});
    }
    submit(server, (struct job){{{ONE, .filter = "ncpus > 9"}}, .owner = "bob"});
    submit_as(server, "ann", 0, 0);
    assert_starts(server, "1@a 2@a 3@a 4@a 5@a 8@a 9@a");
    assert_int_equal(server->wake, server->now + 1);
    server->now++;
    assert_starts(server, "6@a 7@a");
    assert_int_equal(server->wake, 0);
}

TEST(costly_filters_are_shared_out_again_when_the_cluster_changes)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=0");
    AUTO_STRINGS strings filters = {0};
    for (int i = 0; i < 7; i++) {
        vec_push(&filters, xasprintf("ncpus > %d%*s+ 0", i, 16000, ""));
        submit(server, (struct job){{{ONE, .filter = filters.items[i]}}, .owner = "ann"});
        assert_starts(server, "");
        server->now++;
    }
    define_resources(server, "age");
    put_node(server, "a ncpus=99");
    assert_starts(server, "1@a 2@a 3@a 4@a 5@a");
    server->now = server->wake;
    assert_starts(server, "6@a 7@a");
}

TEST(costly_questions_wait_for_the_next_second)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=1");
    AUTO_FREE char *filter = xasprintf("ncpus > 1%*s+ 0", 16000, "");
    for (int i = 0; i < 9; i++)
        ask_filter(server, filter);
    assert_string_equal(ask_filter(server, "True"), "");
    server->now = server->wake;
    settle(server);
    assert_string_equal(buf_text(&server->answer), "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queue_priority_comes_before_rank),
        cmocka_unit_test(job_priority_orders_only_the_owners_jobs),
        cmocka_unit_test(a_job_that_does_not_fit_still_lends_its_turn),
        cmocka_unit_test(so_does_one_that_has_long_been_blocked_behind_the_top_jobs),
        cmocka_unit_test(an_array_borrows_one_turn_for_one_subjob),
        cmocka_unit_test(the_first_member_that_fits_starts_alone),
        cmocka_unit_test(a_member_never_passes_one_written_before_it),
        cmocka_unit_test(a_member_that_can_never_run_holds_back_nothing),
        cmocka_unit_test(a_blocked_job_is_passed_and_starts_when_there_is_room),
        cmocka_unit_test(filters_see_the_starts_of_the_same_pass),
        cmocka_unit_test(stopped_queues_and_scheduling),
        cmocka_unit_test(changes_to_nodes_and_resources_are_followed),
        cmocka_unit_test(a_plan_that_the_server_refuses_is_proposed_again),
        cmocka_unit_test(a_job_whose_plans_are_always_refused_is_tried_once_a_second),
        cmocka_unit_test(only_the_refused_plans_of_a_pass_are_proposed_again),
        cmocka_unit_test(a_node_that_was_overbooked_by_force_recovers),
        cmocka_unit_test(a_pass_is_bounded),
        cmocka_unit_test(no_pass_begins_within_a_batch_or_before_the_last_is_done),
        cmocka_unit_test(questions),
        cmocka_unit_test(costly_filters_hold_up_only_their_owner),
        cmocka_unit_test(costly_filters_are_shared_out_again_when_the_cluster_changes),
        cmocka_unit_test(costly_questions_wait_for_the_next_second),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
