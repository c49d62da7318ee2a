#include "hooks/expr/expr.h"
#include "sched/explain/clauses.h"
#include "tests/unit/sched/server.h"

#define CPUS(count) "1:ncpus=" #count

static const char *why(struct server *server, int64_t job)
{
    ask_about(server, SCHEMA(why_call), job);
    settle(server);
    return buf_text(&server->why);
}

static void assert_says(const char *text, const char *opening, const char *part)
{
    if (!text_starts_with(text, opening) || !strstr(text, part))
        fail_msg("%s", text);
}

static char *joined_clauses(const char *filter)
{
    AUTO_STRINGS strings clauses = {0};
    clauses_add(filter, &clauses);
    return strings_join(&clauses, "|");
}

TEST(clauses)
{
    static const struct example examples[] = {
        {"a and not b", "a|not b"},
        {"((a and b)) and(c or d)", "a|b|c or d"},
        {"a and b or c", "a and b or c"},
        {"a and b if c else d", "a and b if c else d"},
        {"brand == 'x and y' and color", "brand == 'x and y'|color"},
        {"(a + 1) == (b + 2)", "(a + 1) == (b + 2)"},
        {"(a) in [b] or (')')", "(a) in [b] or (')')"},
    };
    check_examples(joined_clauses, examples, COUNT_OF(examples));
}

TEST(each_resource_and_clause_says_what_it_leaves)
{
    AUTO_SERVER struct server *server = server_start_backfilling(
        "a ncpus=8 model=p age=1; b ncpus=8 model=p age=0; c ncpus=8 model=p age=1 down;"
        "d ncpus=2 model=p; e ncpus=8 model=q; f ncpus=8 queue=high");
    submit_plain(server, CPUS(1), .walltime = 100);
    submit_plain(server, "1:ncpus=4:model=p",
                 .filter = "ncpus and resources_assigned['ncpus'] == 0 and 1 / age > 0");
    assert_string_equal(why(server, 2),
                        "1@100\n"
                        "The cluster has 6 nodes, and queue work may use 5:\n"
                        "  4 of the 5 have model=p\n"
                        "  3 of the 4 have 4 ncpus or more\n"
                        "  all 3 pass the filter ncpus\n"
                        "  2 of the 3 pass the filter 1 / age > 0\n"
                        "    on 1 node it ran into an error, which counts as no "
                        "(division by zero on b)\n"
                        "  1 of the 2 is in service\n"
                        "  that node has 4 ncpus free now\n"
                        "  that node fails the filter resources_assigned['ncpus'] == 0 now\n"
                        "It is number 1 in line. Nodes are being kept for it, and no job behind it "
                        "may delay it.\n");
}

TEST(limits_pools_and_what_can_never_run)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=8; b ncpus=9 down");
    put_server(server, "max_run=[u:ann=1] resources_available.licences=2");
    submit(server, (struct job){{{.select = CPUS(1), .walltime = 50, .other = "licences=2"}},
                                .owner = "ann",
                                .count = 2});
    submit_plain(server, CPUS(1), .other = "licences=1");
    submit_plain(server, CPUS(1), .other = "licences=3");
    submit_plain(server, CPUS(10));
    submit_plain(server, CPUS(9));
    submit_plain(server, CPUS(1), .filter = "modle");
    assert_says(why(server, 1), "1\n", "user ann may have 1 job running, and has 1");
    assert_says(why(server, 2), "1@100\n", "the cluster has 2 in all, with 2 in use");
    assert_says(why(server, 3), "1 never\n", "It needs 3 licences");
    assert_says(why(server, 4), "1 never\n", "none of the 2 has 10 ncpus or more (the most is 9)");
    assert_says(why(server, 5), "1\n", "out of service");
    assert_says(why(server, 6), "1 never\n", "Unknown resource: modle");
}

TEST(the_calendar_is_explained_and_left_as_it_was)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4");
    put_server(server, "backfill_depth=2");
    submit_plain(server, CPUS(1), .walltime = 100);
    submit(server,
           (struct job){{{.select = CPUS(4), .walltime = 10}, {.select = CPUS(1), .walltime = 500}},
                        .pick = "earliest_finish"});
    submit_plain(server, CPUS(3));
    submit_plain(server, CPUS(2), .walltime = 200);
    assert_says(why(server, 2), "1@100\n", "2@0\n");
    assert_says(why(server, 2), "1@100\n", "member 1 is expected to finish sooner");
    assert_string_equal(buf_text(&server->answer), "1@");
    assert_says(why(server, 3), "1@110\n", "It has no walltime");
    assert_says(why(server, 4), "1\n", "cannot be foreseen");
    assert_says(why(server, 4), "1\n", "only for the first 2 waiting jobs");
    assert_estimates(server, "2@100:a 3@110:a");
}

TEST(a_set_beyond_the_calendar_names_the_member_that_it_waits_for)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4; b ncpus=1");
    put_server(server, "job_set_pick=earliest_finish backfill_depth=1");
    submit_plain(server, CPUS(4), .walltime = 5);
    submit_plain(server, CPUS(4), .walltime = 5);
    submit(server, (struct job){.members = {{.select = CPUS(4), .walltime = 10},
                                            {.select = CPUS(1), .walltime = 500}}});
    assert_starts(server, "1@a");
    assert_says(why(server, 3), "1@10\n", "member 1 is expected to finish sooner");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clauses),
        cmocka_unit_test(each_resource_and_clause_says_what_it_leaves),
        cmocka_unit_test(limits_pools_and_what_can_never_run),
        cmocka_unit_test(the_calendar_is_explained_and_left_as_it_was),
        cmocka_unit_test(a_set_beyond_the_calendar_names_the_member_that_it_waits_for),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
