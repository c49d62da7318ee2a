/* Preemption, case by case. test_preempt_workloads.c has the rules that hold for all plans. */
#include "common/proto/plan_answer.h"
#include "hooks/expr/expr.h"
#include "sched/state/ranked_runs.h"
#include "tests/unit/sched/server.h"

#define ON "preemptive_sched=True "
#define ASK(...) (&(struct ask){.select = __VA_ARGS__})

enum {
    FIRST_RUN = 100000, /* the number of a run, and of its shape */
    FIRST_SHAPE = 500,
    NODES = 1000,
    RUNS_ON_A_NODE = 6,
    EXPRESS_JOBS = 5000,
};

static struct server *start_site(const char *nodes, const char *of_sched)
{
    struct server *server = server_start_backfilling(nodes);
    server->now = 100;
    put_sched(server, of_sched);
    put_queue(server, "fast", "started=True Priority=150");
    return server;
}

/* It started at the time of its number, unless `run` says otherwise. */
static void add_run(struct server *server, int64_t number, const struct ask *ask, const char *nodes,
                    struct run_change run)
{
    AUTO_STRINGS strings names = text_split(nodes, '+');
    run.key = (struct job_key){FIRST_RUN + number, -1};
    run.shape = FIRST_RUN + number;
    run.started = run.started ? run.started : number;
    put_shape(server, run.shape, ask);
    frame_begin(&server->out, SCHEMA(run_change)->op);
    schema_put(&server->out, SCHEMA(run_change), &run);
    put_strings(&server->out, KEY(run_change, nodes), &names);
    frame_end(&server->out);
}

static void add_job(struct server *server, int64_t job, const struct ask *ask, int64_t preempted)
{
    put_shape(server, FIRST_SHAPE + job, ask);
    BEGIN_MESSAGE(&server->out, candidate_change,
                  {{{job, -1}, .rank = job, .count = 1, .preempted = preempted}});
    put_list(&server->out, KEY(waiting_job, members));
    PUT_PART(&server->out, NULL, waiting_member, {1, .shape = FIRST_SHAPE + job});
    put_end(&server->out);
    frame_end(&server->out);
}

#define RERUNNABLE ((struct run_change){.rerunnable = true})

static void add_victims(struct buf *text, const wire_value *victims)
{
    wire_each(entry, as_list(victims)) {
        struct victim victim = READ(victim, entry);
        buf_printf(text, "-%d%c", (int)(victim.key.job - FIRST_RUN), " SRD"[victim.method]);
    }
}

/* The plans of one pass, as "JOB-RUNMETHOD...", which are all refused; and an answer to `place`. */
static const char *plans(struct server *server)
{
    AUTO_WRITER struct writer said = {0};
    struct error err;
    size_t count = 0;
    send_sync(server);
    do
        server->wake = sched_step(server->sched, &said);
    while (sched_is_busy(server->sched));
    buf_resize(&server->trace, 0);
    for (struct bytes frames = writer_bytes(&said); frames.size;) {
        AUTO_MESSAGE struct message *message = frame_take(&frames, &err);
        if (IS_MESSAGE(message, plan_message)) {
            struct plan_message plan = READ(plan_message, message->body);
            buf_printf(&server->trace, "%s%d", count++ ? " " : "", (int)plan.key.job);
            add_victims(&server->trace, plan.victims);
        } else if (IS_MESSAGE(message, answer_message)) {
            buf_add_text(&server->trace, get_error(message->body, &err) ? "none" : "placed");
            add_victims(&server->trace, READ(place_answer, message->body).victims);
        }
    }
    if (count) {
        put_list(BEGIN_MESSAGE(&server->out, pass_done, {}), KEY(pass_done, answers));
        for (; count; count--)
            put_int(&server->out, NULL, PLAN_NO_FIT);
        put_end(&server->out);
        frame_end(&server->out);
    }
    return buf_text(&server->trace);
}

#define assert_plans(server, expected) assert_string_equal(plans(server), expected)

static void assert_why(struct server *server, int64_t job, const char *expected)
{
    put_server(server, "scheduling=False");
    ask_about(server, SCHEMA(why_call), job);
    settle(server);
    if (!strstr(buf_text(&server->why), expected))
        fail_msg("%s", buf_text(&server->why));
}

TEST(it_takes_effect_and_ends_with_its_settings)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=2", "");
    add_run(server, 1, ASK("1:ncpus=1"), "a", RERUNNABLE);
    add_run(server, 2, ASK("1:ncpus=1"), "a", RERUNNABLE);
    submit_plain(server, "1:ncpus=1", .queue = "fast");
    assert_plans(server, "");
    put_sched(server, ON);
    assert_plans(server, "1-2S");
    put_queue(server, "fast", "started=True Priority=149");
    assert_plans(server, "");
    put_sched(server, ON "preempt_queue_prio=149 preempt_order=CR");
    assert_plans(server, "1-2R");
    server->now++;
    put_sched(server, ON "preempt_queue_prio=149 preempt_attempts=0");
    assert_plans(server, "");
}

TEST(only_the_victim_whose_memory_is_needed_is_requeued)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=2 mem=4gb", ON);
    add_run(server, 1, ASK("1:ncpus=1:mem=3gb"), "a", RERUNNABLE);
    add_run(server, 2, ASK("1:ncpus=1:mem=1gb"), "a", RERUNNABLE);
    submit_plain(server, "1:ncpus=2:mem=2gb", .queue = "fast");
    assert_plans(server, "1-2S-1R");
    assert_why(server, 1, "by preempting job 100002 (by suspension), job 100001 (by requeuing).");
}

TEST(it_wakes_when_a_run_gets_a_method)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=1", ON "preempt_order=C~50~D");
    add_run(server, 1, ASK("1:ncpus=1", .walltime = 1000), "a", RERUNNABLE);
    submit_plain(server, "1:ncpus=1", .queue = "fast");
    assert_plans(server, "");
    server->now++;
    assert_plans(server, "");
    assert_int_equal(server->wake, 501);
    server->now = 501;
    assert_plans(server, "1-1D");
}

TEST(a_victims_kill_delay_does_not_carry_the_job_into_a_reservation)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=1", ON "preempt_order=R");
    add_run(server, 1, ASK("1:ncpus=1", .walltime = 150), "a", RERUNNABLE);
    reserve(server, "R", 200, 300, ASK("1:ncpus=1"), "a");
    submit_plain(server, "1:ncpus=1", .queue = "fast", .walltime = 95);
    assert_plans(server, "");
    put_queue(server, "work", "started=True kill_delay=5");
    assert_plans(server, "1-1R");
}

TEST(some_runs_are_never_victims)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=3; b ncpus=1 down", ON);
    put_queue(server, "R", "started=True");
    reserve(server, "R", 1, 1000, ASK("1:ncpus=1"), "a");
    add_run(server, 1, ASK("1:ncpus=1", .queue = "R"), "a", RERUNNABLE);
    add_run(server, 2, ASK("1:ncpus=1"), "a", (struct run_change){.fixed = true});
    add_run(server, 3, ASK("2:ncpus=1"), "a+b", RERUNNABLE);
    submit_plain(server, "1:ncpus=1", .queue = "fast");
    assert_plans(server, "");
    put_node(server, "b ncpus=1 queue=other");
    assert_plans(server, "1-3S");
}

TEST(a_scavenger_goes_before_any_victim)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=3", ON);
    put_queue(server, "low", "started=True preemptible=True");
    add_run(server, 1, ASK("1:ncpus=1", .queue = "low"), "a", RERUNNABLE);
    add_run(server, 2, ASK("1:ncpus=1"), "a", RERUNNABLE);
    add_run(server, 3, ASK("1:ncpus=1"), "a", RERUNNABLE);
    submit_plain(server, "1:ncpus=2", .queue = "fast");
    assert_plans(server, "1-3S-1R");
}

static struct server *start_scavenged_site(const char *nodes)
{
    struct server *server = start_site(nodes, "");
    put_queue(server, "low", "started=True preemptible=True");
    return server;
}

#define SCAVENGER(...) ASK(__VA_ARGS__, .queue = "low")

TEST(the_latest_scavenger_on_any_node_goes_unless_one_is_leaving_or_stuck)
{
    AUTO_SERVER struct server *server = start_scavenged_site("a ncpus=1;b ncpus=1;c ncpus=1");
    add_run(server, 1, SCAVENGER("1:ncpus=1"), "a", RERUNNABLE);
    add_run(server, 3, SCAVENGER("1:ncpus=1"), "b", RERUNNABLE);
    add_run(server, 2, SCAVENGER("1:ncpus=1"), "c", (struct run_change){0});
    submit_plain(server, "1:ncpus=1");
    assert_plans(server, "1-3R");
    add_run(server, 3, SCAVENGER("1:ncpus=1"), "b", (struct run_change){.fixed = true});
    assert_plans(server, "1-2D");
    add_run(server, 1, SCAVENGER("1:ncpus=1"), "a",
            (struct run_change){.rerunnable = true, .stopping = PREEMPT_REQUEUE});
    assert_plans(server, "1-1R");
}

TEST(a_job_for_a_whole_host_stops_the_scavengers_on_its_other_nodes)
{
    AUTO_SERVER struct server *server = start_scavenged_site("a ncpus=2 host=h;b ncpus=1 host=h");
    add_run(server, 1, SCAVENGER("1:ncpus=1"), "b", RERUNNABLE);
    submit_plain(server, "1:ncpus=2", .place = "exclhost");
    assert_plans(server, "1-1R");
}

TEST(a_set_does_not_start_as_a_scavenger_that_the_next_job_would_stop)
{
    struct job set = {.members = {{"1:ncpus=1", .queue = "low"}, {.select = "1:ncpus=1"}}};
    AUTO_SERVER struct server *roomy = start_scavenged_site("a ncpus=2");
    AUTO_SERVER struct server *tight = start_scavenged_site("a ncpus=1");
    submit(roomy, set);
    submit(tight, set);
    submit_plain(roomy, "1:ncpus=1");
    submit_plain(tight, "1:ncpus=1");
    assert_starts(roomy, "2@a 1@a");
    assert_starts(tight, "1.2@a");
}

TEST(a_scavenger_member_starts_although_the_slot_of_its_array_would_finish_sooner)
{
    AUTO_SERVER struct server *server = start_scavenged_site("a ncpus=3");
    add_run(server, 100, ASK("1:ncpus=1", .walltime = 100), "a", RERUNNABLE);
    submit(server, (struct job){.members = {{"1:ncpus=1", .queue = "low", .walltime = 9000},
                                            {"1:ncpus=3", .walltime = 10}},
                                .pick = "earliest_finish",
                                .count = 3});
    assert_starts(server, "1@a 1@a");
    assert_estimates(server, "1.2@200:a");
}

TEST(qrun_outranks_express_jobs)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=1", "");
    add_run(server, 1, ASK("1:ncpus=1", .queue = "fast"), "a", RERUNNABLE);
    submit_plain(server, "1:ncpus=1");
    ask_about(server, SCHEMA(place_call), 1);
    assert_plans(server, "none");
    put_sched(server, ON);
    ask_about(server, SCHEMA(place_call), 1);
    assert_plans(server, "placed-1S");
}

TEST(a_job_that_takes_whole_nodes_frees_its_owners_limit_for_them)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=4; b ncpus=4", ON);
    put_server(server, "max_run_res.ncpus=[u:PBS_GENERIC=5]");
    add_run(server, 1, ASK("1:ncpus=1", .other = "ncpus=1"), "a", RERUNNABLE);
    add_run(server, 2, ASK("1:ncpus=1", .other = "ncpus=1"), "a", RERUNNABLE);
    submit_plain(server, "1:ncpus=1", .place = "excl", .queue = "fast", .other = "ncpus=1");
    assert_plans(server, "1-2S");
}

TEST(a_slot_comes_after_the_rest_of_a_suspended_jobs_walltime)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=1", ON);
    add_run(server, 1, ASK("1:ncpus=1", .walltime = 100), "a",
            (struct run_change){.started = 70, .preempted = 100, .resuming = true});
    add_run(server, 2, ASK("1:ncpus=1", .queue = "fast", .walltime = 500), "a",
            (struct run_change){.started = 100});
    submit_plain(server, "1:ncpus=1", .walltime = 10);
    assert_starts(server, "");
    assert_estimates(server, "1@670:a");
}

TEST(a_requeued_victim_goes_first_and_may_be_owed_a_slot)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=2", ON);
    put_server(server, "backfill_depth=0");
    add_run(server, 1, ASK("1:ncpus=1", .walltime = 199), "a", RERUNNABLE);
    submit_plain(server, "1:ncpus=2", .walltime = 10);
    add_job(server, 2, ASK("1:ncpus=2", .walltime = 10), 50);
    assert_starts(server, "");
    assert_estimates(server, "");
    put_sched(server, ON "sched_preempt_enforce_resumption=True");
    server->job_count++;
    submit_plain(server, "1:ncpus=1", .walltime = 500);
    assert_starts(server, "");
    assert_estimates(server, "2@200:a");
    end_run(server, FIRST_RUN + 1, -1);
    put_sched(server, ON);
    assert_plans(server, "2");
}

TEST(why_says_what_keeps_a_job_from_preempting)
{
    AUTO_SERVER struct server *server = start_site("a ncpus=2", ON);
    add_run(server, 1, ASK("1:ncpus=1", .queue = "fast"), "a", RERUNNABLE);
    submit_plain(server, "1:ncpus=2", .queue = "fast");
    assert_why(server, 1, "no job that could be stopped is of a lower level");
    add_run(server, 2, ASK("1:ncpus=1"), "a", RERUNNABLE);
    assert_why(server, 1, "It would not fit now even if it preempted");
    submit_plain(server, "1:ncpus=1", .queue = "fast", .other = "preempt_targets=NONE");
    assert_why(server, 2, "its preempt_targets is NONE");
}

/* Many jobs, of which none can start. */

static void add_small_run(struct server *server, int64_t number)
{
    AUTO_FREE char *node = xasprintf("n%d", (int)(number % NODES));
    add_run(server, number + 1,
            ASK("1:ncpus=1", .queue = number < NODES ? "fast" : "work", .walltime = 900000), node,
            RERUNNABLE);
}

/* Each node has one express run, and is filled with others. */
static struct server *start_large_site(void)
{
    struct server *server = start_site("", ON);
    server->now = 100000;
    put_server(server, "resources_available.licences=1");
    for (int node = 0; node < NODES; node++) {
        AUTO_FREE char *description = xasprintf("n%d ncpus=%d mem=1tb", node, RUNS_ON_A_NODE);
        put_node(server, description);
    }
    for (int64_t run = 0; run < (int64_t)NODES * RUNS_ON_A_NODE; run++)
        add_small_run(server, run);
    add_run(server, -1, ASK("1:ncpus=0", .queue = "fast", .other = "licences=1"), "n0",
            (struct run_change){.started = 1});
    return server;
}

static uint64_t attempts_in_passes(struct server *server, int passes)
{
    const struct ranked_runs *runs = sched_mirror(server->sched)->preemption->runs;
    uint64_t before = runs->listings;
    for (int pass = 0; pass < passes; pass++) {
        add_small_run(server, NODES + pass);
        assert_plans(server, "");
    }
    return runs->listings - before;
}

TEST(jobs_that_lack_nodes_whatever_they_stop_are_not_tried)
{
    AUTO_SERVER struct server *server = start_large_site();
    for (int job = 1; job <= EXPRESS_JOBS; job++) {
        AUTO_FREE char *select = xasprintf("1:ncpus=%d:mem=%dmb", RUNS_ON_A_NODE, job);
        add_job(server, job, ASK(select, .queue = "fast", .walltime = job), 0);
    }
    assert_plans(server, "");
    assert_in_range(attempts_in_passes(server, 100), 0, 100 * 10);
    add_job(server, EXPRESS_JOBS + 1, ASK("1:ncpus=1", .queue = "fast", .walltime = 10), 0);
    assert_string_not_equal(plans(server), "");
}

TEST(jobs_that_fail_for_another_reason_are_tried_again_at_a_bounded_pace)
{
    AUTO_SERVER struct server *server = start_large_site();
    for (int job = 1; job <= EXPRESS_JOBS; job++)
        add_job(server, job,
                ASK("1:ncpus=1", .queue = "fast", .walltime = job, .other = "licences=1"), 0);
    assert_plans(server, "");
    assert_in_range(attempts_in_passes(server, 100), 0, EXPRESS_JOBS);
    end_run(server, FIRST_RUN - 1, -1);
    for (int seconds = 0; !*plans(server); seconds++) {
        assert_true(seconds < 10 && server->wake > server->now);
        server->now = server->wake;
    }
    assert_true(text_starts_with(server->trace.data, "1-"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_takes_effect_and_ends_with_its_settings),
        cmocka_unit_test(only_the_victim_whose_memory_is_needed_is_requeued),
        cmocka_unit_test(it_wakes_when_a_run_gets_a_method),
        cmocka_unit_test(a_victims_kill_delay_does_not_carry_the_job_into_a_reservation),
        cmocka_unit_test(some_runs_are_never_victims),
        cmocka_unit_test(a_scavenger_goes_before_any_victim),
        cmocka_unit_test(the_latest_scavenger_on_any_node_goes_unless_one_is_leaving_or_stuck),
        cmocka_unit_test(a_job_for_a_whole_host_stops_the_scavengers_on_its_other_nodes),
        cmocka_unit_test(a_set_does_not_start_as_a_scavenger_that_the_next_job_would_stop),
        cmocka_unit_test(
            a_scavenger_member_starts_although_the_slot_of_its_array_would_finish_sooner),
        cmocka_unit_test(qrun_outranks_express_jobs),
        cmocka_unit_test(a_job_that_takes_whole_nodes_frees_its_owners_limit_for_them),
        cmocka_unit_test(a_slot_comes_after_the_rest_of_a_suspended_jobs_walltime),
        cmocka_unit_test(a_requeued_victim_goes_first_and_may_be_owed_a_slot),
        cmocka_unit_test(why_says_what_keeps_a_job_from_preempting),
        cmocka_unit_test(jobs_that_lack_nodes_whatever_they_stop_are_not_tried),
        cmocka_unit_test(jobs_that_fail_for_another_reason_are_tried_again_at_a_bounded_pace),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
