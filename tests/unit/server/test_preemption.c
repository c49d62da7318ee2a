#include "server/core.h"
#include "server/model/config.h"
#include "server/model/preemption.h"
#include "server/model/vnode.h"
#include "tests/unit/server/rig.h"

static int64_t last_sync(const struct rig *rig)
{
    return READ(sync_message, HEARD(&rig->scheduler, sync_message)).number;
}

static void end_pass_of(struct rig *rig, int64_t sync)
{
    BEGIN_MESSAGE(&rig->scheduler.out, pass_end, {.synced = sync});
    rig_send_and_settle(rig, &rig->scheduler);
}

static void end_pass(struct rig *rig)
{
    end_pass_of(rig, last_sync(rig));
}

/* `victims` ends with one that has no method. */
static enum plan_answer preempt_all(struct rig *rig, const struct job *job,
                                    const struct victim *victims)
{
    struct writer *out = &rig->scheduler.out;
    BEGIN_MESSAGE(out, plan_message, {{job->id, INDEX_NONE}, job->revision, .member = 1});
    put_list(out, KEY(plan_message, nodes));
    put_str(out, NULL, "n1");
    put_end(out);
    put_list(out, KEY(plan_message, victims));
    for (; victims->method; victims++)
        PUT_PART(out, NULL, victim, *victims);
    put_end(out);
    rig_send(rig, &rig->scheduler);
    end_pass(rig);
    return as_int(as_list(READ(pass_done, HEARD(&rig->scheduler, pass_done)).answers).ptr, -1);
}

#define VICTIM(job, ...)                                                                           \
    {                                                                                              \
        {(job)->id, INDEX_NONE}, .method = __VA_ARGS__                                             \
    }
#define preempt(rig, job, ...) preempt_all(rig, job, (struct victim[]){__VA_ARGS__, {}})

static void confirm(struct rig *rig, const struct job *job)
{
    rig_report(rig, SCHEMA(started_report), run_key_of(job->runs));
}

static void end(struct rig *rig, const struct job *job)
{
    rig_report(rig, SCHEMA(ended_report), run_key_of(job->runs));
}

static void start(struct rig *rig, const struct job *job)
{
    assert_int_equal(rig_propose(rig, job->id, job->revision, 1), PLAN_ACCEPTED);
    confirm(rig, job);
}

static struct job *running(struct rig *rig, const char *select)
{
    struct job *job = rig_submit(rig, select, NULL);
    start(rig, job);
    return job;
}

static void say_stopped(struct rig *rig, const struct job *job, int64_t suspension)
{
    AGENT_SAYS(rig, &rig->agent, usage_report,
               {run_key_of(job->runs), .suspension = GIVEN(suspension)});
}

static struct job *suspending(struct rig *rig, const char *select, const struct job *victim,
                              int64_t rank)
{
    struct job *job = rig_submit(rig, select, NULL);
    assert_int_equal(preempt(rig, job, VICTIM(victim, PREEMPT_SUSPEND, .rank = rank)),
                     PLAN_ACCEPTED);
    say_stopped(rig, victim, run_preemption(victim->runs)->suspensions);
    confirm(rig, job);
    return job;
}

static int64_t cpus_in_use(const struct rig *rig)
{
    return vnode_in_use(vnode_find(rig->server, "n1"),
                        resource_find(&rig->server->config.resources, "ncpus"));
}

static void set_on_server(struct rig *rig, const char *name, const char *value)
{
    struct object *settings = object_find(rig->server, KIND_SERVER, SINGLE_NAME);
    props_set(&settings->attributes, name, value);
    object_changed(rig->server, settings);
    rig_settle(rig);
}

RIG_TEST(a_plan_is_carried_out_whole_or_not_at_all)
{
    struct job *one = running(rig, "1:ncpus=2"), *other = running(rig, "1:ncpus=2");
    struct job *job = rig_submit(rig, "1:ncpus=4", NULL);
    job_set_attribute(other, JOB_RERUNABLE, "False");
    assert_int_equal(preempt(rig, job, VICTIM(one, PREEMPT_REQUEUE)), PLAN_NO_FIT);
    assert_int_equal(preempt(rig, job, VICTIM(one, PREEMPT_REQUEUE), VICTIM(one, PREEMPT_DELETE)),
                     PLAN_NO_FIT);
    assert_int_equal(
        preempt(rig, job, VICTIM(one, PREEMPT_REQUEUE), VICTIM(other, PREEMPT_REQUEUE)),
        PLAN_BAD_VICTIM);
    assert_null(HEARD(&rig->agent, kill_order));
    assert_int_equal(preempt(rig, job, VICTIM(one, PREEMPT_REQUEUE), VICTIM(other, PREEMPT_DELETE)),
                     PLAN_ACCEPTED);
    struct job *small = rig_submit(rig, "1", NULL);
    end(rig, one);
    assert_int_equal(job->state, JOB_QUEUED);
    assert_int_equal(cpus_in_use(rig), 2);
    assert_int_equal(rig_propose(rig, small->id, small->revision, 1), PLAN_NO_FIT);
    end(rig, other);
    assert_int_equal(READ(start_order, HEARD(&rig->agent, start_order)).key.job, job->id);
    assert_int_equal(cpus_in_use(rig), 4);
}

RIG_TEST(only_the_report_of_this_suspension_lets_the_job_start)
{
    struct job *victim = running(rig, "1:ncpus=4");
    end(rig, suspending(rig, "1", victim, 0));
    end_pass(rig);
    assert_int_equal(victim->state, JOB_RUNNING);
    struct job *job = rig_submit(rig, "1", NULL);
    preempt(rig, job, VICTIM(victim, PREEMPT_SUSPEND));
    for (int i = 0; i < 5; i++)
        say_stopped(rig, victim, 1);
    assert_int_equal(job->state, JOB_QUEUED);
    say_stopped(rig, victim, 2);
    assert_int_equal(victim->state, JOB_SUSPENDED);
    assert_int_equal(job->state, JOB_RUNNING);
}

RIG_TEST(a_shepherd_that_confirms_nothing_is_believed_after_three_reports)
{
    struct job *victim = running(rig, "1:ncpus=4"), *job = rig_submit(rig, "1", NULL);
    preempt(rig, job, VICTIM(victim, PREEMPT_SUSPEND));
    for (int i = 0; i < 3; i++) {
        assert_int_equal(job->state, JOB_QUEUED);
        rig_report(rig, SCHEMA(usage_report), first_run(victim));
    }
    assert_int_equal(job->state, JOB_RUNNING);
}

RIG_TEST(a_second_job_waits_for_a_victim_that_is_leaving_already)
{
    struct job *large = running(rig, "1:ncpus=3"), *small = running(rig, "1");
    struct job *first = rig_submit(rig, "1:ncpus=2", NULL),
               *next = rig_submit(rig, "1:ncpus=2", NULL);
    assert_int_equal(preempt(rig, first, VICTIM(large, PREEMPT_REQUEUE)), PLAN_ACCEPTED);
    assert_int_equal(preempt(rig, next, VICTIM(small, PREEMPT_REQUEUE)), PLAN_ACCEPTED);
    end(rig, small);
    assert_int_equal(next->state, JOB_QUEUED);
    end(rig, large);
    assert_int_equal(first->state, JOB_RUNNING);
    assert_int_equal(next->state, JOB_RUNNING);
}

RIG_TEST(a_victim_that_does_not_stop_is_given_up_on)
{
    struct job *victim = running(rig, "1:ncpus=4"), *job = rig_submit(rig, "1", NULL);
    preempt(rig, job, VICTIM(victim, PREEMPT_REQUEUE));
    rig_pass_time(rig, 69);
    assert_int_equal(job->runs->state, RUN_PREEMPTING);
    rig_pass_time(rig, 1);
    assert_int_equal(job->runs->state, RUN_WAITING);
    assert_int_equal(job->runs->number, 0);
    assert_true(READ(run_change, HEARD(&rig->scheduler, run_change)).fixed);
    assert_int_equal(preempt(rig, job, VICTIM(victim, PREEMPT_REQUEUE)), PLAN_BAD_VICTIM);
}

RIG_TEST(a_place_on_a_node_that_stays_down_is_given_up)
{
    struct job *victim = running(rig, "1:ncpus=4"), *job = rig_submit(rig, "1", NULL);
    preempt(rig, job, VICTIM(victim, PREEMPT_SUSPEND));
    server_disconnect(rig->server, rig->agent.peer);
    rig->agent.peer = NULL;
    rig_settle(rig);
    rig_pass_time(rig, 9);
    assert_int_equal(job->runs->state, RUN_PREEMPTING);
    rig_pass_time(rig, 1);
    assert_int_equal(job->runs->state, RUN_WAITING);
    struct run_key key = first_run(victim);
    rig_say_hello(rig, &rig->agent, (struct agent_hello){.node = "n1", .boot_id = "first boot"},
                  &key);
    assert_true(READ(update_order, HEARD(&rig->agent, update_order)).suspended);
    say_stopped(rig, victim, 1);
    end_pass(rig);
    assert_false(READ(update_order, HEARD(&rig->agent, update_order)).suspended);
}

RIG_TEST(a_job_that_is_preempting_gives_way_without_a_run)
{
    struct job *victim = running(rig, "1:ncpus=4"), *job = rig_submit(rig, "1:ncpus=4", NULL);
    struct job *higher = rig_submit(rig, "1:ncpus=4", NULL);
    preempt(rig, job, VICTIM(victim, PREEMPT_REQUEUE));
    assert_int_equal(preempt(rig, higher, VICTIM(job, PREEMPT_DELETE)), PLAN_ACCEPTED);
    assert_int_equal(higher->state, JOB_QUEUED);
    end(rig, victim);
    assert_int_equal(higher->state, JOB_RUNNING);
    assert_int_equal(job->state, JOB_QUEUED);
    assert_int_equal(job->runs->number, 0);
}

RIG_TEST(a_victim_that_had_ended_by_itself_is_not_run_again)
{
    struct job *victim = running(rig, "1:ncpus=4"), *job = rig_submit(rig, "1", NULL);
    preempt(rig, job, VICTIM(victim, PREEMPT_REQUEUE));
    assert_true(READ(kill_order, HEARD(&rig->agent, kill_order)).unless_over);
    AGENT_SAYS(rig, &rig->agent, ended_report, {first_run(victim), .undisturbed = true});
    assert_null(strchr(buf_text(&rig->accounting), 'R'));
    assert_non_null(strchr(buf_text(&rig->accounting), 'E'));
    assert_int_equal(job->state, JOB_RUNNING);
}

RIG_TEST(preemption_does_not_count_towards_the_limit_of_runs)
{
    struct job *victim = running(rig, "1:ncpus=4");
    for (int i = 0; i < 25; i++) {
        struct job *job = rig_submit(rig, "1", NULL);
        preempt(rig, job, VICTIM(victim, PREEMPT_REQUEUE));
        end(rig, victim);
        assert_int_equal(
            READ(candidate_change, HEARD(&rig->scheduler, candidate_change)).job.preempted_by,
            job->id);
        end(rig, job);
        start(rig, victim);
    }
    AGENT_SAYS(rig, &rig->agent, ended_report, {run_key_of(victim->runs), .lost = true});
    assert_int_equal(victim->state, JOB_QUEUED);
}

RIG_TEST(the_higher_rank_resumes_first)
{
    struct job *low = running(rig, "1:ncpus=2");
    struct job *middle = suspending(rig, "1:ncpus=4", low, 1);
    struct job *high = suspending(rig, "1:ncpus=2", middle, 2);
    end_pass(rig);
    assert_int_equal(low->state, JOB_SUSPENDED);
    int64_t earlier = last_sync(rig);
    end(rig, high);
    end_pass_of(rig, earlier);
    assert_int_equal(middle->state, JOB_SUSPENDED);
    end_pass(rig);
    assert_int_equal(middle->state, JOB_RUNNING);
    assert_int_equal(low->state, JOB_SUSPENDED);
    end(rig, middle);
    end_pass(rig);
    assert_int_equal(low->state, JOB_RUNNING);
}

RIG_TEST(a_pool_is_freed_unless_the_suspended_run_keeps_it)
{
    set_on_server(rig, "resources_available.ncpus", "2");
    struct job *victim = running(rig, "1:ncpus=2"), *job = rig_submit(rig, "1", NULL);
    set_on_server(rig, "restrict_res_to_release_on_suspend", "mem");
    assert_int_equal(preempt(rig, job, VICTIM(victim, PREEMPT_SUSPEND)), PLAN_OVER_LIMIT);
    set_on_server(rig, "restrict_res_to_release_on_suspend", "ncpus");
    assert_int_equal(preempt(rig, job, VICTIM(victim, PREEMPT_SUSPEND)), PLAN_ACCEPTED);
    set_on_server(rig, "restrict_res_to_release_on_suspend", "mem");
    say_stopped(rig, victim, 1);
    assert_int_equal(cpus_in_use(rig), 1);
    end(rig, job);
    end_pass(rig);
    assert_int_equal(cpus_in_use(rig), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_is_carried_out_whole_or_not_at_all),
        cmocka_unit_test(only_the_report_of_this_suspension_lets_the_job_start),
        cmocka_unit_test(a_shepherd_that_confirms_nothing_is_believed_after_three_reports),
        cmocka_unit_test(a_second_job_waits_for_a_victim_that_is_leaving_already),
        cmocka_unit_test(a_victim_that_does_not_stop_is_given_up_on),
        cmocka_unit_test(a_place_on_a_node_that_stays_down_is_given_up),
        cmocka_unit_test(a_job_that_is_preempting_gives_way_without_a_run),
        cmocka_unit_test(a_victim_that_had_ended_by_itself_is_not_run_again),
        cmocka_unit_test(preemption_does_not_count_towards_the_limit_of_runs),
        cmocka_unit_test(the_higher_rank_resumes_first),
        cmocka_unit_test(a_pool_is_freed_unless_the_suspended_run_keeps_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
