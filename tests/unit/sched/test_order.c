/* The order of jobs and who gets a slot, against a plain model of one node. */
#include <math.h>

#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

enum {
    CPUS = 8,
    QUEUES = 4,
    HORIZON = 4000,
};

static const char *const queues[QUEUES] = {"high", "work", "second", "third"};
static const char *const selects[] = {NULL,        "1:ncpus=1", "1:ncpus=2", "1:ncpus=3",
                                      "1:ncpus=4", "1:ncpus=5", "1:ncpus=6"};
static const char *const sums[] = {NULL,      "ncpus=1", "ncpus=2", "ncpus=3",
                                   "ncpus=4", "ncpus=5", "ncpus=6"};

struct plain_job {
    int queue, ncpus, walltime, priority, left, started;
    bool slotless, served;
};

struct plain_run {
    int job, index, end;
};

struct model {
    struct server *server;
    struct plain_job jobs[MAX_JOBS];
    VEC(struct plain_run) runs;

    bool round_robin, priorities, formula;
    int threshold; /* or -1 */
    int key;       /* 0 for none, 1 for `walltime LOW`, 2 for `ncpus HIGH,walltime HIGH` */
    int depth, depths[QUEUES]; /* a queue's is -1 if it has none */
    int went[QUEUES], clock, queues_seen;

    /* For one pass. */
    int used[HORIZON];
    int goes[QUEUES], slots[QUEUES + 1];
    bool has_slot[QUEUES];
};

static size_t backfills, slots_seen;

static int below(int bound)
{
    return (int)random_below(bound);
}

static int score_of(const struct model *model, const struct plain_job *job)
{
    return model->formula ? (int)ceil(job->ncpus / 2.0) : 0;
}

static bool goes_before(const struct model *model, int first, int second)
{
    int keys[2][7];
    for (int i = 0; i < 2; i++) {
        const struct plain_job *job = &model->jobs[i ? second : first];
        const int own[] = {job->queue > 0,
                           model->round_robin ? model->goes[job->queue] : 0,
                           -score_of(model, job),
                           model->key == 2 ? -job->ncpus : 0,
                           model->key == 1 ? job->walltime
                           : model->key    ? -job->walltime
                                           : 0,
                           -job->priority,
                           i ? second : first};
        memcpy(keys[i], own, sizeof own);
    }
    size_t at = 0;
    while (keys[0][at] == keys[1][at])
        at++;
    return keys[0][at] < keys[1][at];
}

/* 0 if all have had their turn. */
static int next_job(const struct model *model)
{
    int best = 0;
    for (int number = 1; number <= model->server->job_count; number++) {
        const struct plain_job *job = &model->jobs[number];
        bool barred = model->formula && score_of(model, job) <= model->threshold;
        if (job->left && !job->served && !barred && (!best || goes_before(model, number, best)))
            best = number;
    }
    return best;
}

/* From now. */
static int earliest_start(const struct model *model, const struct plain_job *job)
{
    int start = 0;
    for (int at = 0; at < start + job->walltime; at++)
        start = model->used[at] + job->ncpus > CPUS ? at + 1 : start;
    return start;
}

static void occupy(struct model *model, int from, int until, int ncpus)
{
    assert_in_range(until, 0, HORIZON / 2);
    while (from < until)
        model->used[from++] += ncpus;
}

static void serve(struct model *model, int number, struct buf *starts, int64_t *places)
{
    struct plain_job *job = &model->jobs[number];
    int now = (int)model->server->now, start = earliest_start(model, job), queue = job->queue;
    bool own_depth = model->depths[queue] >= 0;
    int *slots = &model->slots[own_depth ? queue : QUEUES];
    job->served = start > 0;
    if (start && (job->slotless || *slots == (own_depth ? model->depths[queue] : model->depth)))
        return;
    occupy(model, start, start + job->walltime, job->ncpus);
    model->goes[queue] = ++model->clock;
    if (start) {
        ++*slots;
        slots_seen++;
        model->has_slot[queue] = true;
        places[number] = now + start;
        return;
    }
    backfills += model->has_slot[queue];
    if (!model->has_slot[queue])
        model->went[queue] = model->clock;
    bool is_array = model->server->jobs[number].count;
    vec_push(&model->runs,
             (struct plain_run){number, is_array ? job->started : -1, now + job->walltime});
    job->started++;
    job->left--;
    buf_printf(starts, "%s%d@a", starts->size ? " " : "", number);
}

/* True if it started any. */
static bool check_pass(struct model *model)
{
    AUTO_BUF struct buf starts = {0};
    int64_t places[MAX_JOBS] = {0};
    memset(model->used, 0, sizeof model->used);
    memset(model->slots, 0, sizeof model->slots);
    memset(model->has_slot, 0, sizeof model->has_slot);
    memcpy(model->goes, model->went, sizeof model->goes);
    each_row(job, model->jobs)
        job->served = false;
    vec_each(run, &model->runs)
        occupy(model, 0, run->end - (int)model->server->now, model->jobs[run->job].ncpus);
    for (int number = 0; (number = next_job(model));)
        serve(model, number, &starts, places);
    assert_string_equal(make_pass(model->server), buf_text(&starts));
    for (int number = 1; number <= model->server->job_count; number++)
        assert_int_equal(model->server->estimates[number].start, places[number]);
    return starts.size > 0;
}

static void change_depth(struct model *model, int queue)
{
    model->depths[queue] = below(2) ? -1 : below(3);
    AUTO_FREE char *attributes =
        xasprintf(model->depths[queue] < 0 ? "started=True Priority=%d"
                                           : "started=True Priority=%d backfill_depth=%d",
                  queue == 0, model->depths[queue]);
    put_queue(model->server, queues[queue], attributes);
}

/* With job_priority as the last key, no owner's jobs exchange turns. */
static void change_policy(struct model *model)
{
    static const char *const keys[] = {"preempt_priority~HIGH", "walltime~LOW",
                                       "ncpus~HIGH,\"walltime~high\"~ALL"};
    model->formula = below(2);
    model->threshold = below(2) ? -1 : below(3);
    model->key = below(3);
    model->depth = below(4);
    AUTO_FREE char *of_server = xasprintf("backfill_depth=%d %s", model->depth,
                                          model->formula ? "job_sort_formula=ceil(ncpus/2)" : "");
    AUTO_FREE char *of_sched = xasprintf(
        "round_robin=%d job_sort_key=%s%s job_sort_formula_threshold=%d", model->round_robin,
        keys[model->key], model->priorities ? ",job_priority~HIGH" : "", model->threshold);
    put_server(model->server, of_server);
    put_sched(model->server, of_sched);
}

static void add_job(struct model *model, struct plain_job job)
{
    int64_t number =
        submit(model->server,
               (struct job){.members = {{selects[job.ncpus], .queue = queues[job.queue],
                                         .walltime = job.walltime, .other = sums[job.ncpus]}},
                            .owner = below(2) ? "ann" : "bob",
                            .slotless = job.slotless,
                            .priority = job.priority,
                            .count = job.left > 1 ? job.left : 0});
    model->jobs[number] = job;
    if (!model->went[job.queue])
        model->went[job.queue] = ++model->queues_seen - QUEUES - 1;
}

static void change_something(struct model *model)
{
    int choice = below(20), job = 1 + below(MAX_JOBS - 1);
    if (choice == 0) {
        change_policy(model);
    } else if (choice == 1) {
        change_depth(model, below(QUEUES));
    } else if (choice < 8) {
        model->jobs[job].left = 0;
        PUT_MESSAGE(&model->server->out, candidate_gone, {{job, -1}});
    } else if (model->server->job_count < MAX_JOBS - 1) {
        add_job(model, (struct plain_job){below(8) ? 1 + below(QUEUES - 1) : 0, 1 + below(6),
                                          1 + below(30), model->priorities ? below(3) : 0,
                                          below(5) ? 1 : 3, .slotless = !below(8)});
    }
}

static void let_time_pass(struct model *model, int most)
{
    int next = (int)model->server->now + most;
    vec_each(run, &model->runs)
        next = run->end < next ? run->end : next;
    model->server->now = next;
    for (size_t i = model->runs.count; i-- > 0;) {
        const struct plain_run *run = &model->runs.items[i];
        if (run->end > next && below(30))
            continue;
        end_run(model->server, run->job, run->index);
        vec_remove(&model->runs, i);
    }
}

TEST(every_start_and_every_slot_is_the_one_that_the_model_makes)
{
    for (int round = 0; round < 150; round++) {
        AUTO_SERVER struct server *server = server_start("a ncpus=8");
        struct model model = {server, .round_robin = below(2), .priorities = below(2)};
        change_policy(&model);
        for (int queue = 0; queue < QUEUES; queue++)
            change_depth(&model, queue);
        for (int batch = 0; batch < 100; batch++) {
            let_time_pass(&model, 1 + below(10));
            for (int events = below(3); events > 0; events--)
                change_something(&model);
            while (check_pass(&model)) {
            }
        }
        vec_free(&model.runs);
    }
    assert_true(backfills > 300 && slots_seen > 10000);
}

/* Estimates, and --why. */

static struct server *start_rotation(const char *of_server)
{
    struct server *server = server_start("a ncpus=1");
    put_server(server, of_server);
    put_sched(server, "round_robin=True");
    for (int queue = 2; queue < QUEUES; queue++)
        put_queue(server, queues[queue], "started=True");
    return server;
}

static int64_t submit_to(struct server *server, const char *queue, int64_t priority, int64_t count)
{
    return submit(server, (struct job){.members = {{selects[1], .queue = queue, .walltime = 10}},
                                       .priority = priority,
                                       .count = count});
}

static void assert_why(struct server *server, int64_t job, const char *part)
{
    ask_about(server, SCHEMA(why_call), job);
    settle(server);
    if (!strstr(buf_text(&server->why), part))
        fail_msg("job %d lacks '%s': %s", (int)job, part, buf_text(&server->why));
}

/* Some rounds have arrays. The others have job priorities, and there the preferred jobs count. */
TEST(under_round_robin_each_job_starts_when_its_estimate_says)
{
    for (int round = 0; round < 30; round++) {
        AUTO_SERVER struct server *server = start_rotation(round % 2 ? "" : "backfill_depth=0");
        int64_t expected[MAX_JOBS];
        for (int i = 0; i < 20; i++)
            submit_to(server, queues[below(QUEUES)], round % 3 && below(2),
                      below(4) || round % 3 ? 0 : 3);
        PUT_MESSAGE(&server->out, estimate_call, {.call = {1}});
        int64_t running = strtol(settle(server), NULL, 10);
        memcpy(expected, server->projected, sizeof expected);
        for (int64_t job = 1; job <= 20; job++) {
            AUTO_FREE char *place = xasprintf("number %d in line.", (int)expected[job] / 10);
            if (job != running && !server->jobs[job].count)
                assert_why(server, job, place);
        }
        while (running) {
            const struct job *job = &server->jobs[running];
            server->now += 10;
            end_run(server, running, job->count ? job->started - 1 : -1);
            running = strtol(settle(server), NULL, 10);
            job = &server->jobs[running];
            if (job->started == 1 && (job->priority || round % 3 == 0))
                assert_int_equal(server->now, expected[running]);
        }
    }
}

TEST(a_queue_is_not_lost_behind_a_long_one)
{
    AUTO_SERVER struct server *server = start_rotation("backfill_depth=0");
    submit_to(server, "work", 0, 0);
    assert_starts(server, "1@a");
    for (int64_t job = 1000; job < 26000; job++) {
        frame_begin(&server->out, SCHEMA(candidate_change)->op);
        PUT_FIELDS(&server->out, waiting_job, {{job, -1}, .rank = -job, .count = 1});
        put_list(&server->out, KEY(waiting_job, members));
        PUT_PART(&server->out, NULL, waiting_member, {1, .shape = 11});
        put_end(&server->out);
        frame_end(&server->out);
    }
    for (int i = 0; i < 3; i++)
        submit_to(server, i < 2 ? "second" : "work", 0, 0);
    assert_why(server, 2, "1@10\n");
    assert_why(server, 3, "number 3 in line.");
    assert_why(server, 4, "or further back");
}

TEST(a_set_takes_the_turns_of_its_first_queue)
{
    AUTO_SERVER struct server *server = start_rotation("");
    submit_to(server, "work", 0, 0);
    submit(server, (struct job){.members = {{selects[1], .queue = "work"},
                                            {selects[1], .queue = "second"}}});
    submit_to(server, "second", 0, 0);
    assert_starts(server, "1@a");
    end_at(server, 10, 1);
    assert_starts(server, "3@a");
    end_at(server, 20, 3);
    assert_starts(server, "2@a");
}

TEST(a_job_starts_once_its_age_lifts_it_over_the_threshold)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=2");
    put_server(server, "job_sort_formula=eligible_time");
    put_sched(server, "job_sort_formula_threshold=3");
    submit_plain(server, selects[1], .walltime = 10);
    assert_why(server, 1, "1\nIts job_sort_formula score is 0, and");
    while (server->now <= 3) {
        assert_int_equal(server->jobs[1].started, 0);
        assert_estimates(server, "");
        assert_true(server->wake > server->now);
        server->now = server->wake;
        settle(server);
    }
    assert_int_equal(server->now, 4);
    assert_int_equal(server->jobs[1].started, 1);
}

TEST(a_member_under_the_threshold_does_not_hold_back_the_next)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=2");
    put_server(server, "job_sort_formula=ncpus");
    put_sched(server, "job_sort_formula_threshold=1");
    submit(server, (struct job){.members = {{selects[1], .other = sums[1]},
                                            {selects[2], .other = sums[2]}}});
    assert_starts(server, "1.2@a");
}

TEST(a_job_without_slots_starts_once_it_is_ahead_of_the_slot_in_its_way)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4");
    put_server(server, "job_sort_formula=eligible_time*walltime");
    submit_plain(server, selects[1], .walltime = 100);
    submit_plain(server, selects[4], .walltime = 100);
    assert_starts(server, "1@a");
    server->now = 10;
    submit(server, (struct job){.members = {{selects[1], .walltime = 500}}, .slotless = true});
    for (int pass = 0; pass < 3; pass++)
        assert_starts(server, "");
    server->now = 20;
    assert_starts(server, "3@a");
}

TEST(a_set_waits_in_a_slot_for_its_faster_member_though_the_first_can_have_none)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=2");
    put_queue(server, "second", "started=True backfill_depth=0");
    submit_plain(server, selects[1], .walltime = 10);
    submit(server, (struct job){.members = {{selects[1], .queue = "second", .walltime = 100},
                                            {selects[2], .walltime = 50}},
                                .pick = "earliest_finish"});
    assert_starts(server, "1@a");
    assert_estimates(server, "2.2@10:a");
}

TEST(why_tells_whose_slots_a_job_lacks)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=1");
    put_queue(server, "high", "started=True Priority=1 backfill_depth=1");
    for (int i = 0; i < 4; i++)
        submit_to(server, i < 3 ? "high" : "work", 0, 0);
    submit(server, (struct job){.members = {{selects[1], .walltime = 10}}, .slotless = true});
    assert_starts(server, "1@a");
    assert_estimates(server, "2@10:a 4@20:a");
    assert_why(server, 3, "number 2 in line. Queue high keeps nodes for at most 1 of");
    assert_why(server, 5, "number 4 in line. No nodes are kept for it (topjob_ineligible)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_start_and_every_slot_is_the_one_that_the_model_makes),
        cmocka_unit_test(under_round_robin_each_job_starts_when_its_estimate_says),
        cmocka_unit_test(a_queue_is_not_lost_behind_a_long_one),
        cmocka_unit_test(a_set_takes_the_turns_of_its_first_queue),
        cmocka_unit_test(a_job_starts_once_its_age_lifts_it_over_the_threshold),
        cmocka_unit_test(a_member_under_the_threshold_does_not_hold_back_the_next),
        cmocka_unit_test(a_job_without_slots_starts_once_it_is_ahead_of_the_slot_in_its_way),
        cmocka_unit_test(
            a_set_waits_in_a_slot_for_its_faster_member_though_the_first_can_have_none),
        cmocka_unit_test(why_tells_whose_slots_a_job_lacks),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
