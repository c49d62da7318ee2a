#include "server/core.h"
#include "server/jobs/node_backoff.h"
#include "server/store/record.h"
#include "tests/unit/server/rig.h"

static void fail_on_n1(struct rig *rig, struct job *job, const char *cause)
{
    rig_propose(rig, job->id, job->revision, 1);
    AGENT_SAYS(rig, &rig->agent, failed_report,
               {run_key_of(job->runs), .cause = cause, .text = "the disk is full"});
}

static bool avoids_n1(const struct rig *rig)
{
    return text_equal(
        READ(waiting_job, rig_heard(&rig->scheduler, SCHEMA(candidate_change)->op)).avoid, "n1");
}

RIG_TEST(a_node_that_keeps_failing_rests_longer_each_time_and_holds_no_job)
{
    struct job *job = rig_submit(rig, "1", NULL);
    for (int64_t i = 0, seconds = 10; i<30; i++, seconds = seconds> 300 ? 600 : seconds * 2) {
        fail_on_n1(rig, job, "node");
        rig_pass_time(rig, seconds - 1);
        assert_true(avoids_n1(rig) &&
                    vnode_is_backed_off(rig->server, vnode_find(rig->server, "n1")));
        rig_pass_time(rig, 1);
        assert_false(avoids_n1(rig));
        assert_int_equal(job->state, JOB_QUEUED);
    }

    /* Nor do those failures count as runs, when it then loses one. */
    rig_propose(rig, job->id, job->revision, 1);
    rig_report(rig, SCHEMA(started_report), run_key_of(job->runs));
    rig_reconnect_agent(rig, "second boot");
    assert_int_equal(job->state, JOB_QUEUED);
    assert_null(node_fault(rig->server, vnode_find(rig->server, "n1")));
}

RIG_TEST(a_job_goes_back_to_a_suspect_node_if_no_other_takes_it)
{
    struct wire_end other = {0};
    rig_create(rig, &rig->user, "node", "n2");
    rig_connect_node(rig, &other, "n2", "first boot");

    struct job *job = rig_submit(rig, "1", NULL);
    for (int64_t i = 0; i < 12; i++) {
        fail_on_n1(rig, job, "owner");
        assert_true(avoids_n1(rig));
        rig_pass_time(rig, 600);
        assert_false(avoids_n1(rig));
    }
    assert_int_equal(job->state, JOB_QUEUED);
    assert_null(node_fault(rig->server, vnode_find(rig->server, "n1")));
    server_disconnect(rig->server, other.peer);
    rig_clear(&other);
    writer_free(&other.out);
}

/* As while runjob hooks consider it. */
RIG_TEST(a_reboot_loses_no_job_whose_order_has_not_left)
{
    struct job *job = rig_submit(rig, "1", NULL);
    job_set_attribute(job, JOB_RERUNABLE, "False");
    rig_propose(rig, job->id, job->revision, 1);
    job->runs->vetted = false;
    rig_reconnect_agent(rig, "second boot");
    assert_int_equal(job->state, JOB_QUEUED);
    assert_int_equal(job->runs->number, 0);
}

TEST(a_stored_offline_is_the_admins_unless_its_comment_is_a_hooks)
{
    static const char *const cases[][3] = {
        {"new fan", "state", "offline"},
        {"health check: no /home", HOOK_OFFLINE, "True"},
        {"offlined by hook 'probe' due to hook error", FAILED_HOOKS, "probe"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_PROPS props attributes = {0};
        props_set(&attributes, "state", "offline");
        props_set(&attributes, "comment", cases[i][0]);
        node_separate_offline(&attributes);
        assert_string_equal(props_get(&attributes, cases[i][1]), cases[i][2]);
        assert_true(i == 0 || !props_get(&attributes, "state"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_that_keeps_failing_rests_longer_each_time_and_holds_no_job),
        cmocka_unit_test(a_job_goes_back_to_a_suspect_node_if_no_other_takes_it),
        cmocka_unit_test(a_reboot_loses_no_job_whose_order_has_not_left),
        cmocka_unit_test(a_stored_offline_is_the_admins_unless_its_comment_is_a_hooks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
