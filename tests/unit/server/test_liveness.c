/* When a silent node counts as dead. */
#include "server/agents/liveness.h"
#include "server/core.h"
#include "tests/unit/server/rig.h"

static void set(struct rig *rig, const char *name, const char *value)
{
    struct writer *out =
        BEGIN_MESSAGE(&rig->user.out, config_change_request, {.verb = "set", .kind = "server"});
    put_list(out, KEY(config_change_request, changes));
    PUT_PART(out, NULL, attribute_change, {.name = name, .value = value});
    put_end(out);
    rig_send_and_settle(rig, &rig->user);
}

static void ask(struct rig *rig, int64_t left)
{
    AGENT_SAYS(rig, &rig->agent, lease_ask, {.lease.left = GIVEN(left)});
}

static struct job *start_job(struct rig *rig)
{
    struct job *job = rig_submit(rig, "1:ncpus=1", NULL);
    server_count_silence(rig->server, true);
    rig_propose(rig, job->id, job->revision, 1);
    assert_int_equal(job->state, JOB_RUNNING);
    return job;
}

static void fall_silent(struct rig *rig)
{
    server_disconnect(rig->server, rig->agent.peer);
    rig->agent.peer = NULL;
    rig_settle(rig);
}

static void expect_requeue_after(struct rig *rig, const struct job *job, int64_t seconds)
{
    rig_pass_time(rig, seconds - 1);
    assert_int_equal(job->state, JOB_RUNNING);
    rig_pass_time(rig, 1);
    assert_int_equal(job->state, JOB_QUEUED);
}

RIG_TEST(a_lease_that_the_node_never_confirmed_does_not_run_out)
{
    struct job *job = start_job(rig);
    set(rig, "node_lease", "100");
    assert_non_null(HEARD(&rig->agent, lease_changed));
    ask(rig, 0);
    fall_silent(rig);
    rig_pass_time(rig, 100000);
    assert_int_equal(job->state, JOB_RUNNING);
}

RIG_TEST(the_longer_lease_counts_while_the_node_may_hold_it)
{
    struct job *job = start_job(rig);
    set(rig, "node_lease", "100");
    ask(rig, 1000);
    fall_silent(rig);
    expect_requeue_after(rig, job, 1015);
}

RIG_TEST(a_server_that_could_not_listen_waits_a_whole_lease)
{
    struct job *job = start_job(rig);
    set(rig, "node_lease", "100");
    ask(rig, 90);
    fall_silent(rig);
    server_count_silence(rig->server, false);
    rig_pass_time(rig, 1000);
    server_count_silence(rig->server, true);
    expect_requeue_after(rig, job, 106);
}

RIG_TEST(a_fence_says_nothing_of_a_node_that_has_been_back_since)
{
    struct job *job = start_job(rig);
    set(rig, "fence_command", "/fence");
    fall_silent(rig);
    server_set_time(rig->server, rig->server->now_ms + (int64_t)300 * 1000);
    struct effects effects = {0};
    liveness_collect(rig->server, &effects);
    assert_int_equal(effects.fences.count, 1);
    rig_reconnect_agent(rig, job_run(job, INDEX_NONE)->boot_id);
    fall_silent(rig);
    vec_each(fence, &effects.fences)
        server_fenced(rig->server, fence, true);
    vec_free(&effects.fences);
    assert_int_equal(job->state, JOB_RUNNING);
}

static bool is_paused(struct rig *rig)
{
    rig_settle(rig);
    const wire_value *told = HEARD(&rig->scheduler, settings_change);
    return text_equal(as_str(get(get(told, "attributes"), "scheduling")), "False");
}

RIG_TEST(nothing_is_scheduled_until_the_agents_are_back)
{
    fall_silent(rig);
    server_count_silence(rig->server, true);
    assert_true(is_paused(rig));
    rig_reconnect_agent(rig, "first boot");
    assert_false(is_paused(rig));
    fall_silent(rig);
    assert_false(is_paused(rig));
}

RIG_TEST(a_node_that_stays_away_is_awaited_only_while_others_come)
{
    struct wire_end other = {0};
    rig_create(rig, &rig->user, "node", "n2");
    rig_connect_node(rig, &other, "n2", "first boot");
    server_disconnect(rig->server, other.peer);
    fall_silent(rig);
    server_count_silence(rig->server, true);
    rig_pass_time(rig, 2);
    rig_reconnect_agent(rig, "first boot");
    rig_pass_time(rig, 2);
    rig_reconnect_agent(rig, "first boot");
    assert_true(is_paused(rig));
    rig_pass_time(rig, 1);
    assert_false(is_paused(rig));
    rig_clear(&other);
    writer_free(&other.out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lease_that_the_node_never_confirmed_does_not_run_out),
        cmocka_unit_test(the_longer_lease_counts_while_the_node_may_hold_it),
        cmocka_unit_test(a_server_that_could_not_listen_waits_a_whole_lease),
        cmocka_unit_test(a_fence_says_nothing_of_a_node_that_has_been_back_since),
        cmocka_unit_test(nothing_is_scheduled_until_the_agents_are_back),
        cmocka_unit_test(a_node_that_stays_away_is_awaited_only_while_others_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
