#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

#define CPUS(count) .select = "1:ncpus=" #count, .other = "ncpus=" #count

TEST(the_front_then_the_queue_then_the_formula)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=99");
    put_server(server, "job_sort_formula=ncpus+job_priority");
    submit(server, (struct job){.members = {{CPUS(1)}}});
    submit(server, (struct job){.members = {{CPUS(3)}}});
    submit(server, (struct job){.members = {{CPUS(1), .queue = "high"}}});
    submit(server, (struct job){{{CPUS(1), .queue = "low"}}, .front = true});
    submit(server, (struct job){{{CPUS(1)}}, .owner = "bob", .priority = 1});
    assert_starts(server, "4@a 3@a 2@a 5@a 1@a");
}

TEST(a_score_takes_no_member_past_an_earlier_one)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=99");
    put_server(server, "job_sort_formula=ncpus");
    submit(server, (struct job){.members = {{CPUS(1)}, {CPUS(9)}}});
    submit(server, (struct job){.members = {{CPUS(2)}}});
    assert_starts(server, "2@a 1@a");
}

TEST(a_member_goes_past_an_earlier_one_only_while_that_can_never_run)
{
    for (int grows = 0; grows < 2; grows++) {
        AUTO_SERVER struct server *server = server_start(grows ? "a ncpus=4" : "a ncpus=99");
        put_server(server, "scheduling=false");
        submit(server,
               (struct job){.members = {{CPUS(9), .queue = "low"}, {CPUS(1), .queue = "high"}}});
        submit(server, (struct job){.members = {{CPUS(1)}}});
        assert_starts(server, "");
        put_node(server, grows ? "a ncpus=99" : "a ncpus=4");
        put_server(server, "");
        assert_starts(server, grows ? "2@a 1@a" : "1.2@a 2@a");
    }
}

TEST(an_error_in_the_formula_scores_nothing)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=99");
    put_server(server, "job_sort_formula=1/(ncpus-1)");
    submit(server, (struct job){.members = {{CPUS(1)}}});
    submit(server, (struct job){.members = {{CPUS(2)}}});
    assert_starts(server, "2@a 1@a");
}

TEST(waiting_changes_the_order_and_asks_for_a_wake)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4");
    put_server(server, "job_sort_formula=eligible_time*ncpus");
    submit(server, (struct job){.members = {{CPUS(4), .walltime = 1000}}});
    assert_starts(server, "1@a");
    submit(server, (struct job){.members = {{CPUS(1), .walltime = 10}}});
    assert_starts(server, "");
    assert_int_equal(server->wake, 0);
    server->now = 100;
    submit(server, (struct job){.members = {{CPUS(4), .walltime = 10}}});
    assert_starts(server, "");
    assert_estimates(server, "2@1000:a 3@1010:a");
    assert_int_equal(server->wake, 160);
    server->now = server->wake;
    assert_starts(server, "");
    assert_estimates(server, "2@1010:a 3@1000:a");
}

static void put_factor(struct server *server, const char *name, double factor)
{
    BEGIN_MESSAGE(&server->out, fairshare_change, {.others = 0.5});
    put_map(&server->out, KEY(fairshare_change, factors));
    put_float(&server->out, name, factor);
    put_end(&server->out);
    frame_end(&server->out);
}

TEST(fairshare_follows_its_factors_and_its_entity)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=1");
    put_server(server, "job_sort_formula=fairshare_factor");
    put_factor(server, "ann", 0.1);
    submit(server, (struct job){{{CPUS(1)}}, .owner = "ann", .group = "x", .count = 9});
    submit(server, (struct job){{{CPUS(1)}}, .owner = "bob", .group = "ann", .count = 9});
    assert_starts(server, "2@a");
    put_factor(server, "ann", 0.9);
    end_run(server, 2, 0);
    assert_starts(server, "1@a");
    put_sched(server, "fairshare_entity=egroup");
    end_run(server, 1, 0);
    assert_starts(server, "2@a");
}

TEST(node_sort_keys)
{
    static const struct {
        const char *keys, *starts;
    } cases[] = {
        {"", "1@b 1@b 1@b 2@b+b"},
        {"node_sort_key=ncpus~LOW", "1@a 1@a 1@c 2@c+c"},
        {"node_sort_key=ncpus~HIGH~unused", "1@b 1@b 1@b 2@c+c"},
        {"node_sort_key=ncpus~LOW~assigned,age~HIGH", "1@c 1@a 1@b 2@c+c"},
        {"node_sort_key=sort_priority~LOW", "1@a 1@a 1@c 2@c+c"},
    };
    each_row(row, cases) {
        AUTO_SERVER struct server *server =
            server_start("a ncpus=2 age=1; b ncpus=5 Priority=1; c ncpus=3 age=2");
        put_sched(server, row->keys);
        submit(server, (struct job){{{CPUS(1)}}, .count = 3});
        submit_plain(server, "2:ncpus=1", .place = "pack");
        assert_starts(server, row->starts);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_front_then_the_queue_then_the_formula),
        cmocka_unit_test(a_score_takes_no_member_past_an_earlier_one),
        cmocka_unit_test(a_member_goes_past_an_earlier_one_only_while_that_can_never_run),
        cmocka_unit_test(an_error_in_the_formula_scores_nothing),
        cmocka_unit_test(waiting_changes_the_order_and_asks_for_a_wake),
        cmocka_unit_test(fairshare_follows_its_factors_and_its_entity),
        cmocka_unit_test(node_sort_keys),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
