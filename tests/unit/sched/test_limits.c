#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

#define CPUS(count) .select = "1:ncpus=" #count, .other = "ncpus=" #count
#define LICENCES(count) "1:ncpus=1", .other = "licences=" #count

static void submit_as(struct server *server, const char *owner, struct ask ask)
{
    submit(server, (struct job){{ask}, .owner = owner, .group = "staff"});
}

static void put_limits(struct server *server, bool in_queue, const char *attributes)
{
    if (in_queue)
        put_queue(server, "work", attributes);
    else
        put_server(server, attributes);
}

TEST(each_scope_stops_its_own_jobs_until_one_ends)
{
    static const struct {
        const char *limit, *first, *then;
    } cases[] = {
        {"max_run=[u:PBS_GENERIC=1]", "1@a 3@a", "2@a"},   {"max_run=[u:bob=0]", "1@a 2@a", ""},
        {"max_run=[g:staff=2]", "1@a 2@a", "3@a"},         {"max_run=[o:PBS_ALL=1]", "1@a", "2@a"},
        {"max_run_res.ncpus=[u:ann=3]", "1@a 3@a", "2@a"}, {"max_user_run=1", "1@a 3@a", "2@a"},
    };
    each_row(row, cases) {
        for (int in_queue = 0; in_queue < 2; in_queue++) {
            AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=8");
            AUTO_FREE char *attributes = xasprintf("started=True %s", row->limit);
            put_limits(server, in_queue, attributes);
            submit_as(server, "ann", (struct ask){CPUS(2), .walltime = 10});
            submit_as(server, "ann", (struct ask){CPUS(2), .walltime = 10});
            submit_as(server, "bob", (struct ask){CPUS(2), .walltime = 10});
            assert_starts(server, row->first);
            assert_estimates(server, "");
            end_at(server, 10, 1);
            assert_starts(server, row->then);
            put_limits(server, in_queue, "started=True");
            settle(server);
            assert_true(server->jobs[2].started && server->jobs[3].started);
        }
    }
}

TEST(a_job_over_a_limit_delays_no_one)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4");
    put_server(server, "max_run=[u:ann=1]");
    submit_as(server, "ann", (struct ask){CPUS(1), .walltime = 10});
    submit_as(server, "ann", (struct ask){CPUS(4), .walltime = 10});
    submit_as(server, "bob", (struct ask){CPUS(1), .walltime = 99});
    assert_starts(server, "1@a 3@a");
    end_at(server, 10, 1);
    assert_starts(server, "");
    assert_estimates(server, "2@99:a");
}

TEST(backfill_does_not_take_the_limit_from_under_a_booked_job)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4");
    put_server(server, "max_run=[u:ann=1]");
    submit_as(server, "bob", (struct ask){CPUS(1), .walltime = 10});
    submit_as(server, "ann", (struct ask){CPUS(3), .place = "excl", .walltime = 10});
    submit_as(server, "ann", (struct ask){CPUS(1), .walltime = 5});
    assert_starts(server, "1@a");
    assert_estimates(server, "2@10:a");
    assert_non_null(strstr(reason_of(server, 3), "conflict"));
}

#define WHOLE(count, how)                                                                          \
    .select = #count ":ncpus=1", .other = "ncpus=" #count, .place = (how), .walltime = 10

TEST(whole_nodes_are_chosen_within_each_limit)
{
    static const char *const limits[] = {"max_run_res.ncpus=[u:ann=12]", "resources_max.ncpus=12",
                                         "resources_available.ncpus=12"};
    static const struct {
        struct ask ask;
        const char *starts;
    } cases[] = {
        {{WHOLE(1, "excl")}, "1@b"},
        {{WHOLE(1, "exclhost")}, "1@c"},
        {{WHOLE(2, "vscatter:excl")}, "1@b+e"},
        {{WHOLE(3, "vscatter:excl")}, ""},
    };
    each_row(limit, limits) {
        each_row(row, cases) {
            AUTO_SERVER struct server *server = server_start_backfilling(
                "a ncpus=16 Priority=5; b ncpus=8 host=a Priority=4; c ncpus=8 Priority=3;"
                "d ncpus=8 Priority=2; e ncpus=4");
            put_server(server, *limit);
            submit_as(server, "ann", row->ask);
            assert_starts(server, row->starts);
            assert_estimates(server, "");
            assert_true(*row->starts || strstr(reason_of(server, 1), "takes whole nodes"));
        }
    }
}

TEST(one_large_node_is_taken_where_small_ones_come_to_too_much)
{
    AUTO_SERVER struct server *server = server_start_backfilling("b ncpus=2; c ncpus=3; a ncpus=4");
    put_server(server, "max_run_res.ncpus=[u:PBS_GENERIC=4]");
    submit_as(server, "ann", (struct ask){WHOLE(4, "free:excl")});
    assert_starts(server, "1@a+a+a+a");
}

TEST(one_pass_charges_whole_nodes_and_stops_only_their_owner)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=8; b ncpus=8; c ncpus=8");
    put_server(server, "max_run_res.ncpus=[u:PBS_GENERIC=8]");
    submit(server, (struct job){{{WHOLE(1, "excl")}}, .owner = "ann", .count = 3});
    submit_as(server, "ann", (struct ask){CPUS(1), .walltime = 10});
    submit_as(server, "bob", (struct ask){WHOLE(1, "excl")});
    assert_string_equal(make_pass(server), "1@a 3@b");
}

TEST(a_job_waits_on_the_calendar_for_a_node_that_it_can_afford)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=4 Priority=1; b ncpus=8");
    put_server(server, "max_run_res.ncpus=[u:ann=4]");
    submit_as(server, "bob", (struct ask){CPUS(1), .walltime = 10});
    submit_as(server, "ann", (struct ask){WHOLE(1, "excl")});
    submit_as(server, "ann", (struct ask){CPUS(1), .walltime = 99});
    assert_starts(server, "1@a");
    assert_estimates(server, "2@10:a");
    end_at(server, 10, 1);
    assert_string_equal(make_pass(server), "2@a");
}

TEST(a_limit_sets_aside_only_the_members_that_break_it)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=8");
    put_server(server, "max_run_res.ncpus=[u:PBS_GENERIC=5]");
    submit(server, (struct job){{{CPUS(6)}, {CPUS(4)}, {CPUS(1)}}, .count = 3});
    assert_starts(server, "1.2@a 1.3@a");
}

TEST(licences_are_on_the_calendar)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=8");
    put_server(server, "resources_available.licences=3");
    submit_plain(server, LICENCES(2), .walltime = 100);
    submit_plain(server, LICENCES(3), .walltime = 10);
    submit_plain(server, LICENCES(1), .walltime = 200);
    submit_plain(server, LICENCES(1), .walltime = 50);
    submit_plain(server, LICENCES(4), .walltime = 50);
    assert_starts(server, "1@a 4@a");
    assert_estimates(server, "2@100:a 3@110:a");
    assert_string_equal(
        reason_of(server, 2),
        "Not Running: Insufficient amount of server resource: licences (R: 3 A: 0 T: 3)");
    assert_true(text_starts_with(reason_of(server, 5), "Can Never Run: Insufficient"));
    put_server(server, "resources_available.licences=6");
    assert_starts(server, "2@a");
}

TEST(a_queue_has_consumables_of_its_own)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=8");
    put_queue(server, "work", "started=True resources_available.ncpus=1");
    submit(server, (struct job){{{CPUS(1)}}, .count = 2});
    submit(server, (struct job){.members = {{CPUS(1), .queue = "low"}}});
    assert_starts(server, "1@a 2@a");
    assert_string_equal(
        reason_of(server, 1),
        "Not Running: Insufficient amount of queue resource: ncpus (R: 1 A: 0 T: 1)");
}

TEST(a_job_that_outlasts_its_reservation_counts_against_its_home_queue)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4");
    put_queue(server, "work", "started=True max_run=[o:PBS_ALL=1]");
    end_with_attributes(
        BEGIN_MESSAGE(&server->out, settings_change, {KIND_QUEUE, "R1", .home = "work"}),
        "started=True");
    reserve(server, "R1", 0, 100, &(struct ask){CPUS(1), .queue = "R1"}, "a");
    submit_as(server, "ann", (struct ask){CPUS(1), .queue = "R1", .walltime = 10});
    assert_starts(server, "1@a");
    PUT_MESSAGE(&server->out, reservation_gone, {"R1"});
    submit_as(server, "ann", (struct ask){CPUS(1), .walltime = 10});
    assert_starts(server, "");
    end_at(server, 10, 1);
    assert_starts(server, "2@a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scope_stops_its_own_jobs_until_one_ends),
        cmocka_unit_test(a_job_over_a_limit_delays_no_one),
        cmocka_unit_test(backfill_does_not_take_the_limit_from_under_a_booked_job),
        cmocka_unit_test(whole_nodes_are_chosen_within_each_limit),
        cmocka_unit_test(one_large_node_is_taken_where_small_ones_come_to_too_much),
        cmocka_unit_test(one_pass_charges_whole_nodes_and_stops_only_their_owner),
        cmocka_unit_test(a_job_waits_on_the_calendar_for_a_node_that_it_can_afford),
        cmocka_unit_test(a_limit_sets_aside_only_the_members_that_break_it),
        cmocka_unit_test(a_job_that_outlasts_its_reservation_counts_against_its_home_queue),
        cmocka_unit_test(licences_are_on_the_calendar),
        cmocka_unit_test(a_queue_has_consumables_of_its_own),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
