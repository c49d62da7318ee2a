/* server_dyn_res against a licence server that the test plays. */
#include "server/core.h"
#include "server/limits/readings.h"
#include "tests/unit/server/rig.h"

enum {
    LICENCES = 5,
    GRACE = 20,
    MAX_RUNS = 16,
};

struct plain_run {
    struct job *job; /* NULL for none */
    int64_t checks_out_at, checks_in_at, ends_at;
    bool has;
};

struct trial {
    struct rig *rig;
    int64_t free, sampled; /* `sampled` is -1 until the command has looked */
    struct plain_run runs[MAX_RUNS];
    struct job *waiting;
    size_t starts;
};

static void change(struct rig *rig, const char *verb, const char *kind, const char *name,
                   const char *attribute, const char *value)
{
    writer_clear(&rig->user.out);
    struct writer *out = BEGIN_MESSAGE(&rig->user.out, config_change_request,
                                       {.verb = verb, .kind = kind, .name = name});
    put_list(out, KEY(config_change_request, changes));
    PUT_PART(out, NULL, attribute_change, {.name = attribute, .value = value});
    put_end(out);
    rig_send_and_settle(rig, &rig->user);
}

static struct trial open_trial(struct rig *rig)
{
    change(rig, "create", "resource", "lic", "type", "long");
    change(rig, "set", "node", "n1", "resources_available.ncpus", "99");
    change(rig, "set", "server", NULL, "resources_default.lic", "1");
    change(rig, "set", "sched", NULL, "server_dyn_res_period", "3");
    change(rig, "set", "sched", NULL, "server_dyn_res_grace", "20");
    change(rig, "set", "sched", NULL, "server_dyn_res", "lic !ask");
    return (struct trial){rig, LICENCES, .sampled = -1};
}

/* The command looks at one call, and answers at the next. */
static void run_command(struct trial *trial)
{
    struct rig *rig = trial->rig;
    if (!rig->read_order.command)
        return;
    if (trial->sampled < 0) {
        trial->sampled = trial->free;
        return;
    }
    AUTO_FREE char *line = value_format(TYPE_LONG, trial->sampled);
    trial->sampled = -1;
    rig_answer_read(rig, line);
}

/* NULL if the server refuses. */
static struct plain_run *try_start(struct trial *trial)
{
    struct plain_run *run = trial->runs;
    while (run->job)
        run++;
    struct job *job = trial->waiting ? trial->waiting : rig_submit(trial->rig, "1:ncpus=1", NULL);
    bool starts = rig_propose(trial->rig, job->id, job->revision, 1) == PLAN_ACCEPTED;
    trial->waiting = starts ? NULL : job;
    if (!starts)
        return NULL;
    rig_report(trial->rig, SCHEMA(started_report), first_run(job));
    trial->starts++;
    *run = (struct plain_run){.job = job};
    return run;
}

static void advance(struct trial *trial, struct plain_run *run, int64_t now)
{
    if (now == run->checks_out_at) {
        assert_true(trial->free-- > 0);
        run->has = true;
    }
    if (run->has && (now == run->checks_in_at || now == run->ends_at)) {
        trial->free++;
        run->has = false;
    }
    if (now != run->ends_at)
        return;
    rig_report(trial->rig, SCHEMA(ended_report), first_run(run->job));
    run->job = NULL;
}

RIG_TEST(no_job_finds_its_licence_taken)
{
    struct trial trial = open_trial(rig);
    for (int step = 0; step < 6000; step++) {
        rig_pass_time(rig, 1);
        int64_t now = server_now(rig->server);
        for (size_t i = 0; i < MAX_RUNS; i++)
            if (trial.runs[i].job)
                advance(&trial, &trial.runs[i], now);
        if (random_below(2))
            run_command(&trial);
        for (struct plain_run *run = NULL; random_below(3) && (run = try_start(&trial));) {
            run->checks_out_at = now + 1 + random_below(GRACE - 1);
            run->checks_in_at = run->checks_out_at + 1 + random_below(60);
            run->ends_at = now + 1 + random_below(50);
        }
        rig_clear(&rig->scheduler);
        rig_clear(&rig->agent);
    }
    assert_true(trial.starts > 600);
}

static size_t start_all_after_a_reading(struct trial *trial)
{
    size_t before = trial->starts;
    rig_pass_time(trial->rig, 3);
    run_command(trial);
    run_command(trial);
    while (try_start(trial)) {
    }
    return trial->starts - before;
}

RIG_TEST(a_start_counts_once)
{
    struct trial trial = open_trial(rig);
    assert_null(try_start(&trial));
    trial.free = 2;
    assert_int_equal(start_all_after_a_reading(&trial), 2);
    assert_int_equal(start_all_after_a_reading(&trial), 0);
    trial.free = 0;
    assert_int_equal(start_all_after_a_reading(&trial), 0);
    trial.free = 1;
    assert_int_equal(start_all_after_a_reading(&trial), 1);
    rig_pass_time(rig, GRACE);
    assert_int_equal(start_all_after_a_reading(&trial), 0); /* that one began within the grace */
    assert_int_equal(start_all_after_a_reading(&trial), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_job_finds_its_licence_taken),
        cmocka_unit_test(a_start_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
