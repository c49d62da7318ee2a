#include "common/pbs/wait_clocks.h"
#include "tests/unit/common/check.h"

enum {
    JOBS = 40,
};

static const char *const users[] = {"ann", "bob", "cy"};
static const char *const queues[] = {"long", "short"};

struct site {
    resource_table resources;
    struct limiters server, queue; /* `long` has limits, and `short` none */
    struct wait_clocks clocks;
    int64_t now, changes;
};

struct ask {
    size_t queue;
    int64_t cpus;
};

struct job {
    size_t user, count;
    struct ask asks[2];
    bool runs;
    struct accrual accrual;
    int64_t expected;
};

static struct start_limits limits_of(void *context, const char *queue)
{
    struct site *site = context;
    return (struct start_limits){{text_equal(queue, "long") ? &site->queue : NULL, &site->server}};
}

static void count_change(void *context, UNUSED int64_t id)
{
    ((struct site *)context)->changes++;
}

static void read_limits(struct site *site, struct limiters *limiters, const char *const *words)
{
    AUTO_PROPS props attributes = {0};
    for (; *words; words += 2)
        props_set(&attributes, words[0], words[1]);
    limiters_read(limiters, LIMIT_RUN, NULL, &attributes, &site->resources);
}

static void site_open(struct site *site)
{
    *site = (struct site){.resources = resources_create(), .now = 1000};
    site->clocks = (struct wait_clocks){site, limits_of, .changed = count_change};
}

static void site_close(struct site *site)
{
    wait_clocks_free(&site->clocks);
    limiters_free(&site->server);
    limiters_free(&site->queue);
    resources_free(&site->resources);
}

static const char *group_of(size_t user)
{
    return user < 2 ? "staff" : "guests";
}

static props cpus(int64_t count)
{
    props resources = {0};
    AUTO_FREE char *text = value_format(TYPE_LONG, count);
    props_set(&resources, "ncpus", text);
    return resources;
}

static void begin_waiting(struct site *site, struct job *job)
{
    props resources[] = {cpus(job->asks[0].cpus), cpus(job->asks[1].cpus)};
    struct limit_claim owner = {users[job->user], group_of(job->user), .project = "p"};
    wait_choices requests = {0};
    for (size_t i = 0; i < job->count; i++)
        vec_push(&requests, (struct wait_choice){queues[job->asks[i].queue], &resources[i]});
    accrual_follow(&site->clocks, &job->accrual, &owner, &requests, site->now);
    vec_free(&requests);
    props_free(&resources[0]);
    props_free(&resources[1]);
}

/* Starts its first member, or requeues it. */
static void toggle(struct site *site, struct job *job)
{
    AUTO_PROPS props resources = cpus(job->asks[0].cpus);
    struct start_limits limits = limits_of(site, queues[job->asks[0].queue]);
    struct limit_claim claim = {users[job->user], group_of(job->user), "p", &resources, false};
    job->runs = !job->runs;
    start_limits_add(&limits, &claim, job->runs ? 1 : -1);
    wait_clocks_note_run(&site->clocks, &limits, &claim);
    if (job->runs)
        accrual_switch(&site->clocks, &job->accrual, WAIT_STOPPED, site->now);
    else
        begin_waiting(site, job);
}

static void review_all(struct site *site)
{
    while (wait_clocks_review_next(&site->clocks, site->now))
        continue;
}

/* States the seeded test's limits again, on a plain count. */
static bool is_eligible(const struct job *jobs, const struct job *job)
{
    int64_t own_cpus = 0, own_long = 0, of_group = 0;
    for (const struct job *other = jobs; other < jobs + JOBS; other++) {
        bool own = other->runs && other->user == job->user;
        own_cpus += own ? other->asks[0].cpus : 0;
        own_long += own && other->asks[0].queue == 0;
        of_group += other->runs && text_equal(group_of(other->user), group_of(job->user));
    }
    for (size_t i = 0; !job->runs && of_group <= 4 && i < job->count; i++)
        if (own_cpus + job->asks[i].cpus <= 12 && (job->asks[i].queue == 1 || own_long < 1))
            return true;
    return false;
}

TEST(shared_clocks_agree_with_adding_up_every_second)
{
    struct site site;
    struct job jobs[JOBS];
    site_open(&site);
    read_limits(&site, &site.server,
                WORDS("max_run_res.ncpus", "[u:PBS_GENERIC=12]", "max_run", "[o:PBS_ALL=1]",
                      "max_run_soft", "[g:PBS_GENERIC=4]"));
    read_limits(&site, &site.queue, WORDS("max_run", "[u:PBS_GENERIC=1]"));
    each_row(job, jobs) {
        *job = (struct job){(size_t)random_below(3), .count = 1 + (size_t)random_below(2)};
        each_row(ask, job->asks)
            *ask = (struct ask){(size_t)random_below(2), 1 + random_below(7)};
        begin_waiting(&site, job);
    }
    for (int step = 0; step < 3000; step++) {
        struct job *chosen = &jobs[random_below(JOBS)];
        if (chosen->runs || random_below(5) == 0)
            toggle(&site, chosen);
        each_row(job, jobs)
            assert_int_equal(accrual_is_growing(&site.clocks, &job->accrual),
                             is_eligible(jobs, job));
        review_all(&site);
        int64_t seconds = random_below(4);
        site.now += seconds;
        each_row(job, jobs) {
            job->expected += is_eligible(jobs, job) ? seconds : 0;
            assert_int_equal(accrual_read(&site.clocks, &job->accrual, site.now), job->expected);
        }
    }
    each_row(job, jobs)
        accrual_switch(&site.clocks, &job->accrual, WAIT_STOPPED, site.now);
    assert_null(site.clocks.by_id);
    site_close(&site);
}

TEST(a_flood_of_jobs_that_all_differ_has_few_clocks_and_earns_nothing)
{
    enum {
        FLOOD = 5000
    };
    struct site site;
    site_open(&site);
    read_limits(&site, &site.server, WORDS("max_run_res.ncpus", "[u:ann=10000]"));
    struct job large = {.count = 1, .asks = {{0, 10000}}};
    AUTO_FREE struct job *flood = xcalloc(FLOOD, sizeof *flood);
    for (int64_t i = 0; i < FLOOD; i++) {
        flood[i] = (struct job){.count = 1, .asks = {{0, 1 + i}}};
        begin_waiting(&site, &flood[i]);
    }
    toggle(&site, &large);
    review_all(&site);
    assert_in_range(site.changes, 100, 110);

    site.now += 60;
    site.changes = 0;
    toggle(&site, &large);
    toggle(&site, &large);
    review_all(&site);
    assert_int_equal(site.changes, 0);
    for (int64_t i = 0; i < FLOOD; i++) {
        int64_t clock = flood[i].accrual.clock;
        begin_waiting(&site, &flood[i]);
        assert_int_equal(flood[i].accrual.clock, clock);
        assert_int_equal(accrual_read(&site.clocks, &flood[i].accrual, site.now), 0);
    }
    site_close(&site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_clocks_agree_with_adding_up_every_second),
        cmocka_unit_test(a_flood_of_jobs_that_all_differ_has_few_clocks_and_earns_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
