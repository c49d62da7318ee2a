#include "server/jobs/accrual.h"
#include "server/model/config.h"
#include "server/store/journal.h"
#include "tests/unit/server/rig.h"

static void set(struct rig *rig, const char *name, const char *value)
{
    struct object *settings = object_find(rig->server, KIND_SERVER, SINGLE_NAME);
    props_set(&settings->attributes, name, value);
    object_changed(rig->server, settings);
    rig_settle(rig);
}

static void start(struct rig *rig, const struct job *job)
{
    assert_int_equal(rig_propose(rig, job->id, job->revision, 1), PLAN_ACCEPTED);
}

#define assert_accrual(rig, job, type, seconds)                                                    \
    do {                                                                                           \
        assert_int_equal(job_accrue_type((rig)->server, job, NULL), type);                         \
        assert_int_equal(job_eligible_time((rig)->server, job, NULL), seconds);                    \
    } while (0)

RIG_TEST(a_limit_stops_the_time_of_waiting_jobs_without_changing_them)
{
    set(rig, "eligible_time_enable", "True");
    struct job *first = rig_submit(rig, "1", NULL), *second = rig_submit(rig, "1", NULL);
    set(rig, "max_run", "[u:PBS_GENERIC=1]");
    struct accrual before = *second->accrual;
    rig_pass_time(rig, 10);
    start(rig, first);
    assert_accrual(rig, second, ACCRUE_INELIGIBLE, 10);
    rig_pass_time(rig, 1);
    assert_true(READ(clock_change, HEARD(&rig->scheduler, clock_change)).stopped);
    rig_pass_time(rig, 100);
    assert_accrual(rig, first, ACCRUE_RUNNING, 10);
    assert_accrual(rig, second, ACCRUE_INELIGIBLE, 11);

    rig_report(rig, SCHEMA(ended_report), first_run(first));
    rig_pass_time(rig, 1);
    rig_pass_time(rig, 5);
    assert_accrual(rig, second, ACCRUE_ELIGIBLE, 16);
    assert_memory_equal(second->accrual, &before, sizeof before);
}

RIG_TEST(a_set_accrues_while_any_member_could_start)
{
    set(rig, "eligible_time_enable", "True");
    struct job *large = rig_submit(rig, "1:ncpus=3", NULL);
    struct job *either = rig_submit(rig, "1:ncpus=3|1:ncpus=1", NULL);
    set(rig, "max_run_res.ncpus", "[u:PBS_GENERIC=2]");
    rig_pass_time(rig, 7);
    assert_accrual(rig, large, ACCRUE_INELIGIBLE, 0);
    assert_accrual(rig, either, ACCRUE_ELIGIBLE, 7);
}

RIG_TEST(a_subjob_keeps_what_its_array_had_and_a_requeued_job_what_it_has)
{
    set(rig, "eligible_time_enable", "True");
    struct job *array = rig_submit(rig, "1", "0-1"), *plain = rig_submit(rig, "1", NULL);
    rig_pass_time(rig, 3);
    start(rig, array);
    start(rig, plain);
    rig_report(rig, SCHEMA(started_report), first_run(plain));
    rig_pass_time(rig, 4);
    assert_accrual(rig, array, ACCRUE_ELIGIBLE, 7);
    start(rig, array);
    rig_control(rig, SCHEMA(rerun_request), plain);
    rig_report(rig, SCHEMA(ended_report), first_run(plain));
    rig_pass_time(rig, 5);
    assert_accrual(rig, array, ACCRUE_INELIGIBLE, 7);
    assert_accrual(rig, plain, ACCRUE_ELIGIBLE, 8);
    assert_int_equal(job_eligible_time(rig->server, array, job_run(array, 0)), 3);
}

RIG_TEST(time_stands_still_while_it_is_turned_off)
{
    struct job *job = rig_submit(rig, "1", NULL);
    rig_pass_time(rig, 50);
    assert_null(job->accrual);
    for (int round = 1; round <= 2; round++) {
        set(rig, "eligible_time_enable", "True");
        rig_pass_time(rig, 2);
        assert_accrual(rig, job, ACCRUE_ELIGIBLE, 2 * round);
        assert_true(READ(waiting_job, HEARD(&rig->scheduler, candidate_change)).clock.given);
        set(rig, "eligible_time_enable", NULL);
        assert_false(READ(waiting_job, HEARD(&rig->scheduler, candidate_change)).clock.given);
        rig_pass_time(rig, 50);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_limit_stops_the_time_of_waiting_jobs_without_changing_them),
        cmocka_unit_test(a_set_accrues_while_any_member_could_start),
        cmocka_unit_test(a_subjob_keeps_what_its_array_had_and_a_requeued_job_what_it_has),
        cmocka_unit_test(time_stands_still_while_it_is_turned_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
