#include "common/base/log.h"
#include "server/model/config.h"
#include "server/model/reservation.h"
#include "server/report/metrics.h"
#include "server/store/outbox.h"
#include "tests/unit/server/rig.h"

static struct buf logged;

static void keep_refusal(const char *line, size_t size)
{
    if (strstr(line, "refused the scheduler's plan"))
        buf_add(&logged, line, size);
}

static void set(struct rig *rig, struct object *object, const char *name, const char *value)
{
    props_set(&object->attributes, name, value);
    object_changed(rig->server, object);
    rig_settle(rig);
}

static enum plan_answer propose(struct rig *rig, const struct job *job)
{
    return rig_propose(rig, job->id, job->revision, 1);
}

static void assert_counted(const struct rig *rig, const char *reason, int count)
{
    AUTO_FREE char *text = metrics_format(rig->server);
    AUTO_FREE char *line =
        xasprintf("\nquiver_refused_plans_total{reason=\"%s\"} %d\n", reason, count);
    assert_non_null(strstr(text, line));
}

RIG_TEST(each_plan_is_answered_and_each_refusal_is_counted_by_its_reason)
{
    struct job *first = rig_submit(rig, "1", NULL), *job = rig_submit(rig, "1", NULL);
    struct object *settings = object_find(rig->server, KIND_SERVER, SINGLE_NAME);
    struct object *queue = object_find(rig->server, KIND_QUEUE, job_member(job, 1)->shape->queue);
    assert_int_equal(propose(rig, first), PLAN_ACCEPTED);
    assert_int_equal(propose(rig, first), PLAN_STALE);
    assert_int_equal(rig_propose(rig, job->id, job->revision + 1, 1), PLAN_STALE);
    assert_int_equal(rig_propose(rig, 999, 0, 1), PLAN_STALE);
    assert_int_equal(propose(rig, rig_submit(rig, "1:ncpus=4", NULL)), PLAN_NO_FIT);
    set(rig, settings, "scheduling", "False");
    assert_int_equal(propose(rig, job), PLAN_NOT_SCHEDULING);
    set(rig, settings, "scheduling", "True");
    set(rig, queue, "started", "False");
    assert_int_equal(propose(rig, job), PLAN_QUEUE_STOPPED);
    set(rig, queue, "started", "True");
    set(rig, settings, "max_run", "[u:PBS_GENERIC=1]");
    assert_int_equal(propose(rig, job), PLAN_OVER_LIMIT);
    set(rig, settings, "max_run", NULL);
    assert_int_equal(job->state, JOB_QUEUED);
    assert_int_equal(propose(rig, job), PLAN_ACCEPTED);
    assert_int_equal(job->state, JOB_RUNNING);

    assert_counted(rig, "stale", 3);
    assert_counted(rig, "no_fit", 1);
    assert_counted(rig, "not_scheduling", 1);
    assert_counted(rig, "queue_stopped", 1);
    assert_counted(rig, "over_limit", 1);
}

RIG_TEST(each_reason_is_logged_once_a_minute)
{
    struct job *job = rig_submit(rig, "1:ncpus=5", NULL);
    log_divert(keep_refusal);
    for (int i = 0; i < 50; i++)
        rig_propose(rig, 999, 0, 1);
    propose(rig, job);
    rig_pass_time(rig, 60);
    rig_propose(rig, 999, 0, 1);
    log_divert(NULL);

    const char *text = buf_text(&logged);
    assert_non_null(strstr(text, "job 999: stale (1 such so far)"));
    assert_null(strstr(text, "stale (2 such"));
    assert_null(strstr(text, "stale (50 such"));
    assert_non_null(strstr(text, "no_fit (1 such so far)"));
    assert_non_null(strstr(text, "stale (51 such so far)"));
    buf_free(&logged);
}

RIG_TEST(a_malformed_plan_starts_nothing_and_ends_the_link)
{
    struct job *job = rig_submit(rig, "1", NULL);
    BEGIN_MESSAGE(&rig->scheduler.out, plan_message,
                  {{job->id, INDEX_NONE}, job->revision, .member = 1});
    rig_send(rig, &rig->scheduler);
    assert_true(rig->scheduler.peer->hanging_up);
    assert_int_equal(job->state, JOB_QUEUED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_plan_is_answered_and_each_refusal_is_counted_by_its_reason),
        cmocka_unit_test(each_reason_is_logged_once_a_minute),
        cmocka_unit_test(a_malformed_plan_starts_nothing_and_ends_the_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
