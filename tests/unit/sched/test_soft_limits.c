#include "hooks/expr/expr.h"
#include "sched/state/soft_limits.h"
#include "tests/unit/sched/server.h"

static const char *const users[] = {"ann", "bob", "cy"};
static const char *const queues[] = {"work", "low"};

static struct mirror *mirror_of(const struct server *server)
{
    return (struct mirror *)sched_mirror(server->sched);
}

static const struct queue *queue_named(const struct server *server, const char *name)
{
    return table_find(mirror_of(server)->catalog.queues, name);
}

static struct job_owner owner_named(const char *user)
{
    return (struct job_owner){user, text_equal(user, "cy") ? "guests" : "staff", .project = ""};
}

static unsigned standing_of(const struct server *server, const char *user, const char *queue)
{
    struct job_owner owner = owner_named(user);
    return soft_limits_over(mirror_of(server), &owner, queue_named(server, queue));
}

static int64_t start_as(struct server *server, const char *user, const char *queue, bool large)
{
    struct ask ask = {large ? "1:ncpus=3" : "1:ncpus=1", .queue = queue,
                      .other = large ? "ncpus=3" : "ncpus=1"};
    int64_t job =
        submit(server, (struct job){{ask}, .owner = user, .group = owner_named(user).group});
    settle(server);
    assert_true(server->jobs[job].started);
    return job;
}

TEST(a_soft_limit_stops_nothing_and_is_over_only_beyond_its_value)
{
    static const char *const limits[] = {
        "max_run_soft=[u:PBS_GENERIC=1]",
        "max_run_soft=[g:staff=1]",
        "max_run_res_soft.ncpus=[u:ann=1]",
        "max_user_run_soft=1",
        "max_group_run_soft=1",
        "max_user_res_soft.ncpus=1",
        "max_group_res_soft.ncpus=1",
    };
    each_row(limit, limits) {
        AUTO_SERVER struct server *server = server_start("a ncpus=8");
        put_server(server, *limit);
        start_as(server, "ann", "work", false);
        assert_int_equal(standing_of(server, "ann", "work"), 0);
        start_as(server, "ann", "work", false);
        assert_int_equal(standing_of(server, "ann", "low"), OVER_SERVER_LIMIT);
        assert_int_equal(standing_of(server, "cy", "work"), 0);

        AUTO_FREE char *of_queue = xasprintf("started=True %s", *limit);
        put_server(server, "");
        put_queue(server, "work", of_queue);
        settle(server);
        assert_int_equal(standing_of(server, "ann", "work"), OVER_QUEUE_LIMIT);
        assert_int_equal(standing_of(server, "ann", "low"), 0);
        end_at(server, 10, 1);
        settle(server);
        assert_int_equal(standing_of(server, "ann", "work"), 0);
    }
}

/* A plain count of what the seeded test's limits look at. */
static unsigned counted_standing(const struct server *server, const bool *runs, const char *user,
                                 const char *queue)
{
    int64_t jobs = 0, cpus = 0;
    for (int64_t id = 1; id <= server->job_count; id++) {
        const struct job *job = &server->jobs[id];
        if (runs[id] && text_equal(job->group, owner_named(user).group))
            cpus += text_equal(job->members[0].other, "ncpus=3") ? 3 : 1;
        jobs += runs[id] && job->owner == user && job->members[0].queue == queues[0];
    }
    return (queue == queues[0] && jobs > (user == users[1] ? 2 : 1) ? OVER_QUEUE_LIMIT : 0U) |
           (cpus > 5 ? OVER_SERVER_LIMIT : 0U);
}

static bool is_named(const soft_changes *changes, const char *user)
{
    vec_each(change, changes)
        if (text_equal(change->name, change->queue ? user : owner_named(user).group))
            return true;
    return false;
}

/* Ends the job. The standings after that were foreseen. */
static void end_as_foreseen(struct server *server, int64_t job)
{
    struct job_key key = {job, -1};
    const struct run *run = table_find_key(mirror_of(server)->runs, key);
    struct run_step stop = {&run->identity, run->shape, NULL, -1};
    unsigned foreseen[COUNT_OF(users)];
    for (size_t i = 0; i < COUNT_OF(users); i++) {
        struct job_owner owner = owner_named(users[i]);
        foreseen[i] = soft_limits_over_after(mirror_of(server), &owner, queue_named(server, "work"),
                                             &stop, 1);
    }
    end_run(server, job, -1);
    settle(server);
    for (size_t i = 0; i < COUNT_OF(users); i++)
        assert_int_equal(standing_of(server, users[i], "work"), foreseen[i]);
}

TEST(standings_and_their_changes_agree_with_a_plain_count)
{
    AUTO_SERVER struct server *server = server_start("a ncpus=300");
    put_server(server, "max_run_res_soft.ncpus=[g:PBS_GENERIC=5]");
    put_queue(server, "work", "started=True max_run_soft=[u:PBS_GENERIC=1],[u:bob=2]");
    settle(server);
    bool runs[MAX_JOBS] = {0};
    unsigned before[COUNT_OF(users)] = {0};
    while (server->job_count < MAX_JOBS - 1) {
        int64_t job = server->job_count - random_below(12);
        if (job > 0 && runs[job])
            end_as_foreseen(server, job);
        else
            job = start_as(server, users[random_below(3)], queues[random_below(2)],
                           random_below(4) == 0);
        runs[job] = !runs[job];
        for (job = 1; job < server->job_count - 8; runs[job++] = false)
            if (runs[job])
                end_as_foreseen(server, job);
        for (size_t i = 0; i < COUNT_OF(users); i++)
            each_row(queue, queues)
                assert_int_equal(standing_of(server, users[i], *queue),
                                 counted_standing(server, runs, users[i], *queue));
        soft_changes changes = {0};
        bool complete = soft_limits_take_changes(mirror_of(server), &changes);
        for (size_t i = 0; i < COUNT_OF(users); i++) {
            unsigned now = standing_of(server, users[i], "work");
            assert_true(!complete || is_named(&changes, users[i]) >= (now != before[i]));
            before[i] = now;
        }
        soft_changes_free(&changes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_soft_limit_stops_nothing_and_is_over_only_beyond_its_value),
        cmocka_unit_test(standings_and_their_changes_agree_with_a_plain_count),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
