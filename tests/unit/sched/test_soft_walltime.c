#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

#define SOFT(cpus, soft, hard) "1:ncpus=" #cpus, .walltime = (hard), .other = "soft_walltime=" #soft

TEST(backfill_goes_by_the_soft_walltime_which_grows_as_it_is_outlived)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=4");
    submit_plain(server, "1:ncpus=2", .walltime = 100);
    submit_plain(server, "1:ncpus=4", .walltime = 100);
    submit_plain(server, "1:ncpus=2", .walltime = 200);
    submit_plain(server, SOFT(2, 80, 200));
    assert_starts(server, "1@a 4@a");
    assert_estimates(server, "2@100:a 3@200:a");
    assert_int_equal(server->wake, 81);
    server->now = 81;
    settle(server);
    assert_estimates(server, "2@160:a 3@260:a");
    end_at(server, 170, 1);
    settle(server);
    assert_estimates(server, "2@200:a 3@300:a");
}

TEST(without_a_walltime_the_estimate_grows_for_ever)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=1");
    submit_plain(server, SOFT(1, 10, 0));
    submit_plain(server, SOFT(1, 10, 0));
    submit_plain(server, SOFT(1, 10, 0));
    assert_starts(server, "1@a");
    assert_estimates(server, "2@10:a 3@20:a");
    server->now = 1005;
    settle(server);
    assert_estimates(server, "2@1010:a 3@1020:a");
}

TEST(maintenance_is_guarded_with_the_hard_walltime)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=4");
    reserve(server, "M1", 100, 150, NULL, "a");
    submit_plain(server, SOFT(1, 10, 101));
    submit_plain(server, SOFT(1, 10, 0));
    submit_plain(server, SOFT(1, 10, 100));
    assert_starts(server, "3@a");
    assert_estimates(server, "1@150:a 2@150:a");
}

TEST(so_are_the_licences_of_a_reservation)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4;b ncpus=4");
    put_server(server, "resources_available.licences=2");
    reserve(server, "R1", 100, 150, &(struct ask){"1:ncpus=1", .other = "licences=1"}, "b");
    for (int64_t walltime = 300; walltime >= 100; walltime -= 100)
        submit_plain(server, "1:ncpus=1", .walltime = walltime,
                     .other = "licences=1 soft_walltime=10");
    assert_starts(server, "1@a 3@a");
}

TEST(a_new_reservation_keeps_clear_of_a_run_until_its_hard_walltime)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=4;b ncpus=4");
    submit_plain(server, SOFT(4, 10, 200));
    assert_starts(server, "1@a");
    reserve(server, "R1", 100, 150, &(struct ask){.select = "1:ncpus=4"}, NULL);
    settle(server);
    assert_string_equal(buf_text(&server->answer), "b");
    reserve(server, "R2", 200, 250, &(struct ask){.select = "2:ncpus=4"}, NULL);
    settle(server);
    assert_string_equal(buf_text(&server->answer), "a+b");
}

TEST(earliest_finish_compares_soft_walltimes)
{
    AUTO_SERVER struct server *server = server_start_backfilling("a ncpus=4");
    submit(server, (struct job){{{"1:ncpus=1", .walltime = 50}, {SOFT(2, 20, 500)}},
                                .pick = "earliest_finish"});
    assert_starts(server, "1.2@a");
}

/* A seeded workload on one node, without slots. There a job starts just if there is room now, and
 * at the start of each reservation that its hard walltime reaches. */

enum {
    CPUS = 8,
    RESERVATIONS = 6,
    PERIOD = 60, /* each begins one, and takes a third of it */
};

struct model {
    int64_t reserved[RESERVATIONS];
    struct modelled {
        int64_t cpus, walltime, start, end; /* the start is -1 while it waits */
        char select[16], other[32];
    } jobs[MAX_JOBS];
    int64_t count, now;
};

static int64_t taken_at(const struct model *model, int64_t time)
{
    int64_t period = time / PERIOD - 1;
    bool reserved = period >= 0 && period < RESERVATIONS && time % PERIOD < PERIOD / 3;
    int64_t taken = reserved ? model->reserved[period] : 0;
    for (const struct modelled *job = model->jobs + 1; job <= model->jobs + model->count; job++)
        if (job->start >= 0 && job->end > model->now && job->start + job->walltime > time)
            taken += job->cpus;
    return taken;
}

static bool has_room(const struct model *model, int64_t cpus, int64_t walltime)
{
    for (int64_t time = model->now; time < model->now + walltime; time++)
        if (taken_at(model, time) + cpus > CPUS)
            return false;
    return true;
}

static void add_reservations(struct server *server, struct model *model)
{
    for (int64_t i = 0; i < RESERVATIONS; i++) {
        model->reserved[i] = 1 + random_below(CPUS);
        AUTO_FREE char *name = xasprintf("R%d", (int)i);
        AUTO_FREE char *select = xasprintf("1:ncpus=%d", (int)model->reserved[i]);
        int64_t start = (i + 1) * PERIOD;
        reserve(server, name, start, start + PERIOD / 3, &(struct ask){.select = select}, "a");
    }
}

static void add_job(struct server *server, struct model *model)
{
    struct modelled *job = &model->jobs[++model->count];
    *job = (struct modelled){1 + random_below(4), 1 + random_below(100), .start = -1};
    snprintf(job->select, sizeof job->select, "1:ncpus=%d", (int)job->cpus);
    snprintf(job->other, sizeof job->other, "soft_walltime=%d",
             (int)(1 + random_below(job->walltime)));
    submit_plain(server, job->select, .walltime = job->walltime,
                 .other = random_below(4) ? job->other : NULL);
}

static void check_starts(const struct server *server, struct model *model)
{
    for (int64_t id = 1; id <= model->count; id++) {
        struct modelled *job = &model->jobs[id];
        if (job->start >= 0)
            continue;
        assert_int_equal(server->jobs[id].started, has_room(model, job->cpus, job->walltime));
        if (server->jobs[id].started) {
            job->start = model->now;
            job->end = model->now + 1 + random_below(job->walltime);
        }
    }
}

static void step(struct server *server, struct model *model)
{
    server->now = model->now;
    if (model->now % PERIOD == PERIOD / 3 && model->now > PERIOD) {
        AUTO_FREE char *name = xasprintf("R%d", (int)(model->now / PERIOD - 1));
        PUT_MESSAGE(&server->out, reservation_gone, {name});
    }
    for (int64_t id = 1; id <= model->count; id++)
        if (model->jobs[id].start >= 0 && model->jobs[id].end == model->now)
            end_run(server, id, -1);
    if (model->count < MAX_JOBS - 1 && random_below(5) == 0)
        add_job(server, model);
    settle(server);
    check_starts(server, model);
}

TEST(jobs_start_just_when_their_hard_walltimes_leave_reservations_their_room)
{
    for (int seed = 0; seed < 10; seed++) {
        AUTO_SERVER struct server *server = server_start("a ncpus=8");
        struct model model = {0};
        add_reservations(server, &model);
        for (; model.now < (RESERVATIONS + 1) * PERIOD; model.now++)
            step(server, &model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(backfill_goes_by_the_soft_walltime_which_grows_as_it_is_outlived),
        cmocka_unit_test(without_a_walltime_the_estimate_grows_for_ever),
        cmocka_unit_test(maintenance_is_guarded_with_the_hard_walltime),
        cmocka_unit_test(so_are_the_licences_of_a_reservation),
        cmocka_unit_test(a_new_reservation_keeps_clear_of_a_run_until_its_hard_walltime),
        cmocka_unit_test(earliest_finish_compares_soft_walltimes),
        cmocka_unit_test(jobs_start_just_when_their_hard_walltimes_leave_reservations_their_room),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
