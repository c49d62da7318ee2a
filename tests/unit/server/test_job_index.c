#include "tests/unit/common/check.h"

#include "server/model/job_index.h"

enum {
    JOBS = 6000,
    OWNERS = 50,
};

struct fixture {
    struct server server;
    struct job_index by_id, by_rank;
    struct job jobs[JOBS];
    bool gone[JOBS];
    char names[OWNERS][16];
};

static void change(struct fixture *fixture, struct job *job)
{
    job->state = random_below(20) ? JOB_QUEUED : JOB_HELD;
    job->owner.user = fixture->names[random_below(OWNERS)];
    job->modified = job->id + random_below(100);
    job_index_on_event(&fixture->server, &(struct event){.kind = EVENT_JOB_CHANGED, .job = job});
}

static struct fixture *fixture_create(void)
{
    struct fixture *fixture = NEW(struct fixture);
    fixture->server.by_id = &fixture->by_id;
    fixture->server.by_rank = &fixture->by_rank;
    for (int i = 0; i < OWNERS; i++)
        snprintf(fixture->names[i], sizeof fixture->names[i], "user%d", i);
    each_row(job, fixture->jobs) {
        job->id = job->rank = job - fixture->jobs + 1;
        job_remember(&fixture->server, job);
        change(fixture, job);
    }
    return fixture;
}

/* Marks what passes, in steps that each have a small budget. Gives how many did. */
static int search_all(const struct fixture *fixture, const struct sieve *sieve, bool *found)
{
    int count = 0;
    for (int64_t key = 0; key != INT64_MAX;) {
        struct job_search search =
            job_search_from(&fixture->by_id, sieve, key, 1 + random_below(500));
        for (const struct job *job; (job = job_search_next(&search, &key)); count++) {
            assert_false(found[job->id - 1]);
            found[job->id - 1] = true;
        }
    }
    return count;
}

static void check_search(struct fixture *fixture)
{
    char *names[] = {fixture->names[random_below(OWNERS)], fixture->names[random_below(OWNERS)]};
    strings owners = {names, 1 + (size_t)random_below(2), 0};
    int64_t least = random_below(JOBS), most = least + random_below(JOBS);
    bool held = random_below(2), found[JOBS] = {0};
    AUTO_SIEVE struct sieve sieve = sieve_of_states(held ? "H" : NULL);
    sieve_require(&sieve, &(struct condition){COLUMN_OWNER, .texts = owners});
    sieve_require(&sieve, &(struct condition){COLUMN_FINISHED, .least = least, .most = most});
    assert_true(search_all(fixture, &sieve, found) < JOBS / 10);
    each_row(job, fixture->jobs) {
        if (fixture->gone[job->id - 1])
            assert_false(found[job->id - 1]);
        else if (strings_contain(&owners, job->owner.user) && (!held || job->state == JOB_HELD) &&
                 job->modified >= least && job->modified <= most)
            assert_true(found[job->id - 1]);
    }
}

TEST(a_search_finds_what_a_scan_does_and_little_else)
{
    AUTO_FREE struct fixture *fixture = fixture_create();
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < 150; i++) {
            int64_t at = random_below(JOBS);
            if (fixture->gone[at])
                continue;
            fixture->gone[at] = random_below(2);
            if (fixture->gone[at])
                job_index_set(&fixture->by_id, at + 1, NULL);
            else
                change(fixture, &fixture->jobs[at]);
        }
        check_search(fixture);
    }
    job_index_free(&fixture->by_id);
    job_index_free(&fixture->by_rank);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_finds_what_a_scan_does_and_little_else)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
