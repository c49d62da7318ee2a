#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

#define CPUS(count) "1:ncpus=" #count

enum {
    JOBS = 40,
    TRIALS = 18,
};

static void project(struct server *server)
{
    PUT_MESSAGE(&server->out, estimate_call, {.call = {1}});
    settle(server);
}

struct ending {
    int64_t time, job, index;
};

typedef VEC(struct ending) endings;

/* Notes when each new run will end, and holds a job's first start against its estimate. */
static void follow_starts(struct server *server, int64_t *seen, endings *ends)
{
    settle(server);
    for (int64_t number = 1; number <= server->job_count; number++) {
        const struct job *job = &server->jobs[number];
        if (server->now && job->started > seen[number] && server->projected[number] >= 0) {
            assert_int_equal(server->projected[number], server->now);
            server->projected[number] = -1;
        }
        for (; seen[number] < job->started; seen[number]++)
            vec_push(ends, (struct ending){server->now + job->members->walltime, number,
                                           job->count ? seen[number] : -1});
    }
}

static void end_next_runs(struct server *server, endings *ends)
{
    server->now = INT64_MAX;
    vec_each(end, ends)
        server->now = end->time < server->now ? end->time : server->now;
    for (size_t i = ends->count; i-- > 0;) {
        if (ends->items[i].time != server->now)
            continue;
        end_run(server, ends->items[i].job, ends->items[i].index);
        vec_remove(ends, i);
    }
}

/* With chunks of one size nothing overtakes, so the estimates must be exact. */
TEST(jobs_start_when_they_were_expected_to)
{
    static const char *const selects[] = {CPUS(1), CPUS(2), "2:ncpus=1"};
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        AUTO_SERVER struct server *server =
            server_start_backfilling("a ncpus=4; b ncpus=2; c ncpus=40");
        const char *select = selects[trial % COUNT_OF(selects)];
        bool licensed = trial % 2;
        int64_t seen[JOBS + 1] = {0};
        endings ends = {0};
        put_server(server, "resources_available.licences=9");
        for (int i = 0; i < JOBS; i++)
            submit(server, (struct job){{{.select = select,
                                          .walltime = 2 + random_below(30),
                                          .other = licensed ? "licences=2" : NULL}},
                                        .count = random_below(3) ? 0 : random_below(200)});
        follow_starts(server, seen, &ends);
        project(server);
        while (ends.count) {
            end_next_runs(server, &ends);
            follow_starts(server, seen, &ends);
        }
        vec_free(&ends);
    }
}

TEST(an_array_goes_around_a_maintenance_window)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=2");
    reserve(server, "M1", 95, 200, NULL, "a");
    submit(server, (struct job){{{.select = CPUS(1), .walltime = 10}}, .count = 1000000});
    submit_plain(server, CPUS(2), .walltime = 10);
    submit_plain(server, CPUS(2), .walltime = 5);
    settle(server);
    project(server);
    assert_int_equal(server->projected[1], 10);
    assert_int_equal(server->projected[2], 200 + (1000000 - 18) / 2 * 10);
    assert_int_equal(server->projected[3], 90);
}

TEST(jobs_in_a_reservation_take_turns_in_its_share)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=8");
    reserve(server, "R1", 100, 200, &(struct ask){.select = CPUS(2)}, "a");
    put_queue(server, "R1", "started=False resources_available.ncpus=2");
    for (int i = 0; i < 3; i++)
        submit_plain(server, CPUS(2), .queue = "R1", .walltime = 60, .other = "ncpus=2");
    project(server);
    assert_int_equal(server->projected[1], 100);
    assert_int_equal(server->projected[2], 160);
    assert_int_equal(server->projected[3], 0);
}

TEST(what_runs_counts_against_a_limit_of_any_scope)
{
    static const struct {
        const char *limit, *owner, *group;
        int64_t start;
    } cases[] = {
        {"max_run=[u:PBS_GENERIC=2]", "ann", "y", 100},
        {"max_run=[g:PBS_GENERIC=2]", "bob", "x", 100},
        {"max_run=[p:PBS_GENERIC=2]", "bob", "y", 100},
        {"max_run=[o:PBS_ALL=2]", "bob", "y", 100},
        {"max_run=[u:PBS_GENERIC=2]", "bob", "x", 50},
    };
    each_row(row, cases) {
        AUTO_SERVER struct server *server = server_start("a ncpus=4");
        submit(server, (struct job){{{CPUS(1), .walltime = 100}}, .owner = "ann", .group = "x"});
        put_server(server, row->limit);
        assert_starts(server, "1@a");
        reserve(server, "M1", 0, 50, NULL, "a");
        for (int i = 0; i < 2; i++)
            submit(server, (struct job){{{CPUS(1), .walltime = 500}},
                                        .owner = row->owner,
                                        .group = row->group});
        project(server);
        assert_int_equal(server->projected[2], 50);
        assert_int_equal(server->projected[3], row->start);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_start_when_they_were_expected_to),
        cmocka_unit_test(what_runs_counts_against_a_limit_of_any_scope),
        cmocka_unit_test(an_array_goes_around_a_maintenance_window),
        cmocka_unit_test(jobs_in_a_reservation_take_turns_in_its_share),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
