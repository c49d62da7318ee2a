/* What the scheduler makes of the resources of server_dyn_res. */
#include "hooks/expr/expr.h"
#include "sched/state/mirror.h"
#include "tests/unit/sched/server.h"

static void put_reading(struct server *server, int64_t reported, int64_t pending)
{
    put_list(BEGIN_MESSAGE(&server->out, readings_change, {}), KEY(readings_change, resources));
    PUT_PART(&server->out, NULL, resource_reading, {"licences", reported, .pending = pending});
    put_end(&server->out);
    frame_end(&server->out);
}

TEST(a_pass_starts_no_more_than_is_free_and_visits_none_of_the_rest)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=99");
    struct mirror *mirror = (struct mirror *)sched_mirror(server->sched);
    put_reading(server, 0, 0);
    while (server->job_count < MAX_JOBS - 1)
        submit_plain(server, "1:ncpus=1", .walltime = 1 + server->job_count, .other = "licences=2");
    assert_starts(server, "");
    assert_string_equal(reason_of(server, 1), "Not Running: Insufficient amount of server "
                                              "resource: licences (R: 2 A: 0 T: 0)");
    assert_estimates(server, "");
    put_reading(server, 6, 1);
    assert_string_equal(make_pass(server), "1@a 2@a");
    put_reading(server, 6, 5);
    assert_starts(server, "");
    const struct cohort *common = candidate_find(mirror->candidates, (struct job_key){50, -1})
                                      ->members->lane->key.cohort->common;
    assert_int_equal(common->refusals.count, 1);
}

TEST(no_job_is_preempted_for_one_that_lacks_a_licence)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=1");
    put_sched(server, "preemptive_sched=True preempt_queue_prio=1");
    put_reading(server, 1, 0);
    submit_plain(server, "1:ncpus=1", .other = "licences=1");
    assert_starts(server, "1@a");
    put_reading(server, 1, 1);
    submit_plain(server, "1:ncpus=1", .queue = "high", .other = "licences=1");
    assert_starts(server, "");
    put_reading(server, 2, 1);
    assert_true(text_starts_with(make_pass(server), "2@a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_starts_no_more_than_is_free_and_visits_none_of_the_rest),
        cmocka_unit_test(no_job_is_preempted_for_one_that_lacks_a_licence),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
