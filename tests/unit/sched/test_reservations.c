#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

#define CPUS(count) "1:ncpus=" #count

static const char *ask_for(struct server *server, const char *name, int64_t start, int64_t end,
                           struct ask ask)
{
    reserve(server, name, start, end, &ask, NULL);
    settle(server);
    return buf_text(&server->answer);
}

#define assert_holds(text, part) assert_non_null(strstr(text, part))

TEST(a_reservation_goes_around_runs_and_its_like_but_before_waiting_jobs)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=2; b ncpus=2");
    const struct ask node = {.select = CPUS(2)};
    submit_plain(server, CPUS(2), .walltime = 150);
    submit_plain(server, "2:ncpus=2", .walltime = 10);
    assert_starts(server, "1@a");
    assert_string_equal(ask_for(server, "R1", 100, 200, node), "b");
    assert_estimates(server, "2@200:a+b");
    assert_holds(ask_for(server, "R2", 140, 160, node), "Not enough free nodes");
    assert_string_equal(ask_for(server, "R3", 150, 160, node), "a");
    assert_string_equal(ask_for(server, "R4", 900, 990, (struct ask){.select = CPUS(3)}),
                        "Insufficient amount of resource: ncpus (R: 3 A: 2 T: 2)");
    PUT_MESSAGE(&server->out, reservation_gone, {"R1"});
    assert_starts(server, "");
    assert_estimates(server, "2@160:a+b");
}

TEST(its_jobs_have_its_share_and_others_the_rest)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=4 mem=1gb; b ncpus=1");
    assert_string_equal(ask_for(server, "R1", 10, 100, (struct ask){.select = CPUS(2)}), "a");
    submit(server, (struct job){{{.select = "1:ncpus=1:mem=1mb", .queue = "R1"}}, .count = 3});
    assert_starts(server, "");
    server->now = 10;
    put_queue(server, "R1", "started=True");
    assert_starts(server, "1@a 1@a");
    assert_holds(reason_of(server, 1), "in the reservation");
    end_run(server, 1, 0);
    end_run(server, 1, 1);
    submit(server, (struct job){{{.select = CPUS(1), .walltime = 500}}, .count = 4});
    assert_starts(server, "1@a 2@b 2@a 2@a");
    assert_estimates(server, "2@100:a");
    server->now = 100;
    PUT_MESSAGE(&server->out, reservation_gone, {"R1"});
    assert_starts(server, "2@a");
}

TEST(what_its_jobs_take_beyond_the_share_is_planned_for)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=8 mem=4gb");
    assert_string_equal(ask_for(server, "R1", 0, 100, (struct ask){.select = CPUS(3)}), "a");
    put_queue(server, "R1", "started=True");
    submit_plain(server, "1:ncpus=1:mem=1gb", .queue = "R1", .walltime = 50);
    submit_plain(server, "1:ncpus=1:mem=4gb", .walltime = 10);
    submit_plain(server, "1:ncpus=1:mem=1gb", .queue = "R1", .walltime = 60);
    submit_plain(server, "1:ncpus=1:mem=1gb", .queue = "R1", .walltime = 40);
    assert_starts(server, "1@a 4@a");
    assert_estimates(server, "2@50:a");
}

TEST(its_jobs_do_not_take_a_whole_node_that_is_promised_to_another)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=8");
    assert_string_equal(ask_for(server, "R1", 0, 100, (struct ask){.select = CPUS(1)}), "a");
    assert_string_equal(ask_for(server, "R2", 50, 100, (struct ask){.select = CPUS(1)}), "a");
    put_queue(server, "R1", "started=True");
    submit_plain(server, CPUS(1), .queue = "R1", .place = "excl", .walltime = 60);
    submit_plain(server, CPUS(1), .queue = "R1", .place = "excl", .walltime = 50);
    assert_starts(server, "2@a");
}

TEST(a_job_that_overstays_is_not_overbooked)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=2");
    submit_plain(server, CPUS(2), .walltime = 10);
    assert_string_equal(ask_for(server, "R1", 10, 100, (struct ask){.select = CPUS(2)}), "a");
    server->now = 10;
    put_queue(server, "R1", "started=True");
    submit_plain(server, CPUS(1), .queue = "R1", .other = "min_walltime=5");
    assert_starts(server, "");
    end_at(server, 12, 1);
    assert_starts(server, "2@a");
    assert_int_equal(server->jobs[2].granted, 88);
}

TEST(licences_can_be_reserved)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=8");
    const struct ask ask = {.select = CPUS(1), .other = "licences=1"};
    put_server(server, "resources_available.licences=1");
    assert_string_equal(ask_for(server, "R1", 0, 100, ask), "a");
    assert_holds(ask_for(server, "R2", 50, 60, ask), "server resource: licences");
    put_queue(server, "R1", "started=True resources_available.licences=1");
    submit_plain(server, CPUS(1), .other = "licences=1");
    submit_plain(server, CPUS(1), .other = "licences=1", .queue = "R1");
    assert_starts(server, "2@a");
    assert_estimates(server, "1@100:a");
}

TEST(reserved_licences_wait_for_a_job_that_overstays)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=8");
    const struct ask ask = {.select = CPUS(1), .other = "licences=1"};
    put_server(server, "resources_available.licences=1");
    submit_plain(server, CPUS(1), .other = "licences=1", .walltime = 10);
    assert_starts(server, "1@a");
    assert_string_equal(ask_for(server, "R1", 10, 100, ask), "a");
    server->now = 10;
    put_queue(server, "R1", "started=True resources_available.licences=1");
    submit_plain(server, CPUS(1), .other = "licences=1", .queue = "R1");
    assert_starts(server, "");
    end_at(server, 11, 1);
    assert_starts(server, "2@a");
}

TEST(reserved_licences_of_a_home_queue_wait_too)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=8");
    const struct ask ask = {.select = CPUS(1), .other = "licences=1", .queue = "R1"};
    put_queue(server, "work", "started=True resources_available.licences=1");
    submit_plain(server, CPUS(1), .other = "licences=1", .walltime = 10);
    assert_starts(server, "1@a");
    server->now = 10;
    end_with_attributes(
        BEGIN_MESSAGE(&server->out, settings_change, {KIND_QUEUE, "R1", .home = "work"}),
        "started=True resources_available.licences=1");
    reserve(server, "R1", 10, 100, &ask, "a");
    submit_plain(server, CPUS(1), .other = "licences=1", .queue = "R1");
    assert_starts(server, "");
    end_at(server, 11, 1);
    assert_starts(server, "2@a");
}

TEST(maintenance_drains_its_nodes_in_time_even_without_backfill)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=8");
    reserve(server, "M1", 100, 200, NULL, "a+gone");
    submit_plain(server, CPUS(1));
    submit_plain(server, CPUS(1), .walltime = 101);
    submit_plain(server, CPUS(1), .walltime = 100);
    submit_plain(server, CPUS(1), .other = "min_walltime=10");
    assert_starts(server, "3@a 4@a");
    assert_int_equal(server->jobs[4].granted, 100);
    assert_holds(reason_of(server, 1), "would conflict with reservation");
    server->now = 201;
    assert_starts(server, "");
    PUT_MESSAGE(&server->out, reservation_gone, {"M1"});
    assert_starts(server, "1@a 2@a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reservation_goes_around_runs_and_its_like_but_before_waiting_jobs),
        cmocka_unit_test(its_jobs_have_its_share_and_others_the_rest),
        cmocka_unit_test(what_its_jobs_take_beyond_the_share_is_planned_for),
        cmocka_unit_test(its_jobs_do_not_take_a_whole_node_that_is_promised_to_another),
        cmocka_unit_test(a_job_that_overstays_is_not_overbooked),
        cmocka_unit_test(licences_can_be_reserved),
        cmocka_unit_test(reserved_licences_wait_for_a_job_that_overstays),
        cmocka_unit_test(reserved_licences_of_a_home_queue_wait_too),
        cmocka_unit_test(maintenance_drains_its_nodes_in_time_even_without_backfill),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
