#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

#define CPUS(count) "1:ncpus=" #count
#define CONFLICT "Not Running: Job would conflict with reservation or top job"
#define IDLE "resources_assigned['ncpus'] == 0"

TEST(a_job_passes_only_if_it_delays_no_one)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=8");
    submit_plain(server, CPUS(4), .walltime = 100);
    submit_plain(server, CPUS(7), .walltime = 50);
    submit_plain(server, CPUS(2), .walltime = 101);
    submit_plain(server, CPUS(2), .walltime = 100);
    submit_plain(server, CPUS(1));
    assert_starts(server, "1@a 4@a 5@a");
    assert_estimates(server, "2@100:a 3@150:a");
    assert_non_null(strstr(reason_of(server, 2), "ncpus (R: 7 A: 1 T: 8)"));
    end_at(server, 10, 4);
    assert_starts(server, "");
    assert_string_equal(reason_of(server, 3), CONFLICT);
    end_at(server, 20, 1);
    assert_starts(server, "2@a");
    assert_estimates(server, "3@70:a");
}

TEST(bookings_that_follow_each_other_do_not_add_up)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=8");
    for (int i = 0; i < 4; i++)
        submit_plain(server, CPUS(5), .walltime = 10);
    submit_plain(server, CPUS(3), .walltime = 1000);
    assert_starts(server, "1@a 5@a");
    assert_estimates(server, "2@10:a 3@20:a 4@30:a");
}

TEST(the_calendar_holds_backfill_depth_jobs_that_can_run)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=2; b ncpus=9 down");
    put_server(server, "backfill_depth=2");
    submit_plain(server, CPUS(2), .walltime = 10);
    submit_plain(server, CPUS(99), .walltime = 10);
    submit_plain(server, CPUS(9), .walltime = 10);
    for (int i = 0; i < 3; i++)
        submit_plain(server, CPUS(2), .walltime = 10);
    assert_starts(server, "1@a");
    assert_estimates(server, "4@10:a 5@20:a");
    put_server(server, "scheduling=False");
    assert_starts(server, "");
    assert_estimates(server, "");
}

TEST(small_jobs_never_starve_a_large_one)
{
    static const int64_t walltimes[][2] = {{0, 0}, {0, 10}, {10, 0}, {10, 10}};
    each_row(row, walltimes) {
        AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=2");
        submit_plain(server, CPUS(1), .walltime = (*row)[0]);
        assert_starts(server, "1@a");
        server->now = 5;
        int64_t large = submit_plain(server, CPUS(2)), next_to_end = 1;
        for (int i = 0; i < 20; i++)
            submit_plain(server, CPUS(1), .walltime = (*row)[1]);
        settle(server);
        for (int step = 0; step < 2 && !server->jobs[large].started; step++) {
            end_at(server, server->now + 4, next_to_end);
            next_to_end = 3;
            settle(server);
        }
        assert_true(server->jobs[large].started);
    }
}

TEST(without_walltimes_the_free_nodes_and_the_oldest_are_kept)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=1; b ncpus=1; c ncpus=1");
    submit_plain(server, "1:ncpus=1:vnode=b");
    assert_starts(server, "1@b");
    server->now = 1;
    submit_plain(server, CPUS(1));
    submit_plain(server, "2:ncpus=1");
    submit_plain(server, CPUS(1));
    assert_starts(server, "2@a");
    assert_estimates(server, "");
    end_at(server, 2, 2);
    assert_starts(server, "3@a+c");
}

TEST(a_job_past_its_walltime_is_expected_to_end_at_once)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=2");
    submit_plain(server, CPUS(1), .walltime = 10);
    submit_plain(server, CPUS(2), .walltime = 10);
    assert_starts(server, "1@a");
    server->now = 50;
    submit_plain(server, CPUS(1), .walltime = 5);
    assert_starts(server, "");
    assert_estimates(server, "2@51:a 3@61:a");
}

TEST(a_job_that_has_left_one_node_is_expected_to_leave_the_rest)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=1; b ncpus=1");
    submit_plain(server, "2:ncpus=1", .walltime = 5000);
    submit_plain(server, "2:ncpus=1", .walltime = 5000);
    submit_plain(server, CPUS(1), .walltime = 100);
    assert_starts(server, "1@a+b");
    put_run(server, 1, -1, 1, "a+-", false);
    server->now = 50;
    assert_starts(server, "");
    end_at(server, 50, 1);
    assert_starts(server, "2@a+b");
}

/* On so many nodes, a better slot is sought only once a second. */
TEST(on_a_large_cluster_a_job_that_is_ending_leaves_no_gap)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=1; b ncpus=1");
    for (int i = 0; i < 1000; i++) {
        AUTO_FREE char *node = xasprintf("n%d ncpus=0", i);
        put_node(server, node);
    }
    submit_plain(server, "2:ncpus=1", .walltime = 5000);
    submit_plain(server, "2:ncpus=1", .walltime = 5000);
    submit_plain(server, CPUS(1), .walltime = 100);
    assert_starts(server, "1@a+b");
    put_run(server, 1, -1, 1, "a+-", false);
    assert_starts(server, "");
    end_run(server, 1, -1);
    assert_starts(server, "2@a+b");
}

TEST(filters_are_planned_against_the_future)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=8");
    submit_plain(server, CPUS(1), .walltime = 100);
    submit_plain(server, CPUS(1), .walltime = 50, .filter = IDLE);
    submit_plain(server, CPUS(1), .walltime = 200);
    submit_plain(server, CPUS(1), .walltime = 90);
    assert_starts(server, "1@a 4@a");
    assert_estimates(server, "2@100:a 3@100:a");
    end_at(server, 90, 4);
    end_at(server, 100, 1);
    assert_starts(server, "2@a 3@a");
}

TEST(on_a_large_cluster_the_nodes_that_free_first_are_found)
{
    static const int64_t walltimes[] = {90000, 7, 5000, 300};
    AUTO_SERVER struct server *server = server_start_backfilling("");
    for (int i = 0; i < 200; i++) {
        AUTO_FREE char *node = xasprintf("n%d ncpus=2", i);
        put_node(server, node);
    }
    submit_plain(server, "196:ncpus=2");
    each_row(walltime, walltimes)
        submit_plain(server, CPUS(2), .walltime = *walltime);
    submit_plain(server, "3:ncpus=2", .walltime = 10);
    submit_plain(server, CPUS(1), .walltime = 10);
    settle(server);
    assert_estimates(server, "6@5000:n197+n198+n199 7@7:n197");
}

TEST(a_place_that_is_held_through_two_turns_keeps_the_first)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=1");
    const struct ask ask = {.select = CPUS(1), .walltime = 10};
    struct job set = {{ask, ask}, .owner = "ann"};
    set.members[1].queue = "low";
    submit_plain(server, CPUS(1), .walltime = 10);
    submit(server, set);
    submit_plain(server, CPUS(1), .walltime = 10);
    assert_starts(server, "1@a");
    assert_estimates(server, "2@10:a 3@20:a");
    PUT_MESSAGE(&server->out, candidate_gone, {{2, -1}});
    assert_starts(server, "");
    assert_estimates(server, "3@10:a");
}

TEST(a_job_starts_on_the_nodes_that_it_booked)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=1; b ncpus=1");
    submit_plain(server, CPUS(1), .walltime = 20);
    submit_plain(server, CPUS(1), .walltime = 10);
    submit_plain(server, CPUS(1), .walltime = 99);
    submit_plain(server, "1:ncpus=1:vnode=a", .walltime = 99);
    assert_starts(server, "1@a 2@b");
    end_at(server, 10, 1);
    end_at(server, 10, 2);
    assert_starts(server, "3@b 4@a");
}

TEST(a_whole_host_is_drained)
{
    AUTO_SERVER struct server *server =
        server_start_backfilling("a ncpus=2 host=h; b ncpus=2 host=h");
    submit_plain(server, "1:ncpus=1:vnode=b", .walltime = 100);
    submit_plain(server, CPUS(1), .walltime = 10, .place = "exclhost");
    submit_plain(server, "1:ncpus=1:vnode=b", .walltime = 200);
    assert_starts(server, "1@b");
    assert_estimates(server, "2@100:a 3@110:b");
}

static const struct job fast_or_slow = {
    .members = {{.select = "1:ncpus=4", .walltime = 10}, {.select = "1:ncpus=1", .walltime = 40}}};

TEST(a_set_holds_the_place_of_the_member_that_starts_first)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=4; b ncpus=1");
    submit_plain(server, CPUS(4), .walltime = 25);
    submit_plain(server, CPUS(1), .walltime = 20);
    submit(server, fast_or_slow);
    submit(server, fast_or_slow);
    assert_starts(server, "1@a 2@b");
    assert_estimates(server, "3.2@20:b 4@25:a");
    end_at(server, 5, 1);
    assert_starts(server, "3@a");
    assert_estimates(server, "4@15:a");
}

TEST(a_member_with_a_later_turn_moves_the_place_or_starts)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4; b ncpus=1");
    put_server(server, "backfill_depth=1");
    struct job set = fast_or_slow;
    set.members[1].queue = "low";
    submit_plain(server, CPUS(4), .walltime = 25);
    submit_plain(server, CPUS(1), .walltime = 20);
    submit(server, set);
    assert_starts(server, "1@a 2@b");
    assert_estimates(server, "3.2@20:b");
    end_at(server, 20, 2);
    assert_starts(server, "3.2@b");
    assert_estimates(server, "");
}

TEST(earliest_finish_waits_for_the_faster_member_while_that_pays)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4; b ncpus=1");
    put_server(server, "job_set_pick=earliest_finish");
    submit_plain(server, CPUS(4), .walltime = 25);
    submit(server, fast_or_slow);
    submit(server, fast_or_slow);
    assert_starts(server, "1@a 3.2@b");
    assert_estimates(server, "2@25:a");
}

TEST(earliest_finish_without_a_place_takes_the_fastest_that_fits)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=5");
    struct job set = {{fast_or_slow.members[1], fast_or_slow.members[0]},
                      .pick = "earliest_finish"};
    submit(server, set);
    submit(server, set);
    assert_starts(server, "1.2@a 2@a");
}

TEST(earliest_finish_beyond_the_calendar_waits_for_half_of_the_saving)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4; b ncpus=1");
    put_server(server, "job_set_pick=earliest_finish backfill_depth=1");
    submit_plain(server, CPUS(4), .walltime = 5);
    submit_plain(server, CPUS(4), .walltime = 5);
    submit(server, fast_or_slow);
    assert_starts(server, "1@a");
    assert_estimates(server, "2@5:a");
    /* The first job overruns, and the faster member can no longer start before 15. */
    server->now = 9;
    assert_starts(server, "3.2@b");
}

/* With N others waiting, the members cost 10 + 10 N and 22 + 5.5 N seconds. */
static const struct job wide_or_thrifty = {
    .members = {{.select = CPUS(4), .walltime = 10, .other = "ncpus=4"},
                {.select = CPUS(1), .walltime = 22, .other = "ncpus=1"}},
    .pick = "least_delay"};

TEST(least_delay_saves_cpu_time_once_enough_jobs_wait)
{
    for (int behind = 0; behind < 5; behind++) {
        AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=4");
        submit(server, wide_or_thrifty);
        for (int i = 0; i < behind; i++)
            submit_plain(server, CPUS(4), .walltime = 5);
        assert_starts(server, behind < 3 ? "1@a" : "1.2@a");
    }
}

TEST(least_delay_goes_by_the_resource_that_runs_out_first)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=4 mem=4gb");
    struct job set = wide_or_thrifty;
    set.members[1].select = "1:ncpus=1:mem=4gb";
    set.members[1].other = "ncpus=1 mem=4gb";
    submit(server, set);
    for (int i = 0; i < 5; i++)
        submit_plain(server, CPUS(4), .walltime = 5);
    assert_starts(server, "1@a");
}

TEST(least_delay_keeps_its_place_while_the_queue_grows)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=4");
    submit_plain(server, CPUS(4), .walltime = 25);
    assert_starts(server, "1@a");
    submit(server, wide_or_thrifty);
    assert_starts(server, "");
    for (int i = 0; i < 5; i++)
        submit_plain(server, CPUS(4), .walltime = 5);
    end_at(server, 25, 1);
    assert_starts(server, "2@a");
}

TEST(a_job_shrinks_to_the_longest_gap)
{
    static const struct {
        const char *range, *starts;
        int64_t granted;
    } cases[] = {
        {"min_walltime=20 max_walltime=60", "1@a 3@a", 60},
        {"min_walltime=20 max_walltime=500", "1@a 3@a", 100},
        {"min_walltime=20", "1@a 3@a", 100},
        {"min_walltime=101", "1@a", 0},
    };
    each_row(row, cases) {
        AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=2");
        submit_plain(server, CPUS(1), .walltime = 100);
        submit_plain(server, CPUS(2), .walltime = 10);
        submit_plain(server, CPUS(1), .other = row->range);
        assert_starts(server, row->starts);
        assert_int_equal(server->jobs[3].granted, row->granted);
        assert_int_equal(server->estimates[2].start, 100);
    }
}

TEST(job_priority_gives_a_favourite_the_owners_place_and_no_more)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=1");
    const struct ask ask = {.select = CPUS(1), .walltime = 10};
    submit(server, (struct job){.members = {ask}});
    assert_starts(server, "1@a");
    submit(server, (struct job){{ask}, .owner = "ann"});
    submit(server, (struct job){{ask}, .owner = "bob"});
    submit(server, (struct job){{ask}, .owner = "ann", .priority = 5});
    for (int pass = 0; pass < 2; pass++) {
        assert_starts(server, "");
        assert_estimates(server, "2@30:a 3@20:a 4@10:a");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_passes_only_if_it_delays_no_one),
        cmocka_unit_test(bookings_that_follow_each_other_do_not_add_up),
        cmocka_unit_test(the_calendar_holds_backfill_depth_jobs_that_can_run),
        cmocka_unit_test(small_jobs_never_starve_a_large_one),
        cmocka_unit_test(without_walltimes_the_free_nodes_and_the_oldest_are_kept),
        cmocka_unit_test(a_job_past_its_walltime_is_expected_to_end_at_once),
        cmocka_unit_test(a_job_that_has_left_one_node_is_expected_to_leave_the_rest),
        cmocka_unit_test(on_a_large_cluster_a_job_that_is_ending_leaves_no_gap),
        cmocka_unit_test(filters_are_planned_against_the_future),
        cmocka_unit_test(on_a_large_cluster_the_nodes_that_free_first_are_found),
        cmocka_unit_test(a_place_that_is_held_through_two_turns_keeps_the_first),
        cmocka_unit_test(a_job_starts_on_the_nodes_that_it_booked),
        cmocka_unit_test(a_whole_host_is_drained),
        cmocka_unit_test(a_set_holds_the_place_of_the_member_that_starts_first),
        cmocka_unit_test(a_member_with_a_later_turn_moves_the_place_or_starts),
        cmocka_unit_test(earliest_finish_waits_for_the_faster_member_while_that_pays),
        cmocka_unit_test(earliest_finish_without_a_place_takes_the_fastest_that_fits),
        cmocka_unit_test(earliest_finish_beyond_the_calendar_waits_for_half_of_the_saving),
        cmocka_unit_test(least_delay_saves_cpu_time_once_enough_jobs_wait),
        cmocka_unit_test(least_delay_goes_by_the_resource_that_runs_out_first),
        cmocka_unit_test(least_delay_keeps_its_place_while_the_queue_grows),
        cmocka_unit_test(a_job_shrinks_to_the_longest_gap),
        cmocka_unit_test(job_priority_gives_a_favourite_the_owners_place_and_no_more),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
