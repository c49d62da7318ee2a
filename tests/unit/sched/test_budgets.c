/* Budgets through the scheduler's core. The test keeps the books itself. */
#include <inttypes.h>

#include "common/pbs/credit.h"
#include "common/proto/budgets.h"
#include "common/proto/plan_answer.h"
#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

enum {
    NODES = 3,
    PROJECTS = 3,
    HOUR = 3600,
};

static const int64_t node_cpus[NODES] = {8, 4, 2};
static const char *const projects[PROJECTS] = {"p0", "p1", "p2"};

struct way {
    int64_t ncpus, seconds;
    bool whole;
};

struct work {
    struct way ways[2]; /* the second may be zeroed */
    int project, owner;
    bool waits;
    int node; /* these three while it runs */
    int64_t cpus, cost;
};

struct site {
    struct server *server;
    VEC(struct work) works; /* by id, from 1 */
    int64_t rate;           /* the price of a cpu */
    int64_t left[PROJECTS], used[NODES];
};

static struct work *work_of(const struct site *site, int64_t id)
{
    if (!site->works.items || id < 1 || id > (int64_t)site->works.count)
        abort();
    return &site->works.items[id - 1];
}

#define AUTO_SITE __attribute__((cleanup(site_close)))

static void set_policy(struct site *site, int64_t rate, int depth)
{
    AUTO_FREE char *text =
        xasprintf("budgets=True backfill_depth=%d charge_formula=ncpus*%" PRId64, depth, rate);
    site->rate = rate;
    put_server(site->server, text);
}

static struct site site_open(int depth)
{
    struct site site = {.server = server_start("0 ncpus=8;1 ncpus=4;2 ncpus=2")};
    site.server->now = 1;
    set_policy(&site, 1, depth);
    return site;
}

static void site_close(struct site *site)
{
    server_stop(&site->server);
    vec_free(&site->works);
}

static void credit(struct site *site, int project, int64_t amount)
{
    site->left[project] += amount;
    PUT_MESSAGE(&site->server->out, budget_change, {projects[project], site->left[project]});
}

static struct job_owner owner_of(const struct work *work)
{
    return (struct job_owner){work->owner ? "ann" : "bo", .project = projects[work->project]};
}

static int64_t add(struct site *site, struct work work)
{
    struct writer *out = &site->server->out;
    int64_t id = (int64_t)site->works.count + 1, count = work.ways[1].ncpus ? 2 : 1;
    work.waits = true;
    vec_push(&site->works, work);
    for (int64_t i = 0; i < count; i++) {
        AUTO_FREE char *select = xasprintf("1:ncpus=%" PRId64, work.ways[i].ncpus);
        put_shape(site->server, id * 2 + i,
                  &(struct ask){select, work.ways[i].whole ? "excl" : NULL,
                                .walltime = work.ways[i].seconds, .other = select + strlen("1:")});
    }
    BEGIN_MESSAGE(out, candidate_change, {{{id, -1}, owner_of(&work), .rank = id, .count = 1}});
    put_list(out, KEY(waiting_job, members));
    for (int64_t i = 0; i < count; i++)
        PUT_PART(out, NULL, waiting_member, {i + 1, .shape = id * 2 + i});
    put_end(out);
    frame_end(out);
    return id;
}

static int64_t cpus_taken(const struct way *way, int node)
{
    return way->whole ? node_cpus[node] : way->ncpus;
}

static int64_t cost_on(const struct site *site, const struct way *way, int node)
{
    return cpus_taken(way, node) * site->rate * CREDIT_SCALE * way->seconds / HOUR;
}

static bool may_start(const struct site *site, const struct work *work, const struct way *way,
                      int node)
{
    return way->ncpus && way->ncpus <= node_cpus[node] &&
           site->used[node] + cpus_taken(way, node) <= node_cpus[node] &&
           cost_on(site, way, node) <= site->left[work->project];
}

static void start(struct site *site, struct plan_message plan, int64_t quoted)
{
    struct work *work = work_of(site, plan.key.job);
    const struct way *way = &work->ways[plan.member - 1];
    work->node = *as_str(as_list(plan.nodes).ptr) - '0';
    assert_true(work->waits && may_start(site, work, way, work->node));
    work->waits = false;
    work->cpus = cpus_taken(way, work->node);
    work->cost = cost_on(site, way, work->node);
    assert_int_equal(quoted, work->cpus * site->rate * CREDIT_SCALE);
    site->used[work->node] += work->cpus;
    credit(site, work->project, -work->cost);
    PUT_MESSAGE(&site->server->out, run_change,
                {plan.key, owner_of(work), plan.key.job * 2 + plan.member - 1,
                 .started = site->server->now, .nodes = plan.nodes});
    PUT_MESSAGE(&site->server->out, candidate_gone, {plan.key});
}

static void finish(struct site *site, int64_t id, int64_t percent_used)
{
    struct work *work = work_of(site, id);
    site->used[work->node] -= work->cpus;
    work->cpus = 0;
    credit(site, work->project, work->cost - work->cost * percent_used / 100);
    PUT_MESSAGE(&site->server->out, run_gone, {{id, -1}});
}

/* Accepts the plans of one pass, each of which must be valid. Gives how many there were. */
static size_t accept_plans(struct site *site)
{
    AUTO_WRITER struct writer said = {0};
    struct writer *out = &site->server->out;
    struct error err;
    size_t count = 0;
    int64_t quoted = 0;
    send_sync(site->server);
    do
        sched_step(site->server->sched, &said);
    while (sched_is_busy(site->server->sched));
    for (struct bytes frames = writer_bytes(&said); frames.size;) {
        AUTO_MESSAGE struct message *message = frame_take(&frames, &err);
        if (IS_MESSAGE(message, price_report))
            quoted = READ(quoted_price, message->body).price;
        if (IS_MESSAGE(message, plan_message))
            start(site, READ(plan_message, message->body), quoted);
        count += IS_MESSAGE(message, plan_message);
    }
    put_list(BEGIN_MESSAGE(out, pass_done, {}), KEY(pass_done, answers));
    for (size_t i = 0; i < count; i++)
        put_int(out, NULL, PLAN_ACCEPTED);
    put_end(out);
    frame_end(out);
    return count;
}

static void come_to_rest(struct site *site)
{
    while (accept_plans(site))
        continue;
}

static bool waits(const struct site *site, int64_t id)
{
    return work_of(site, id)->waits;
}

static struct way any_way(void)
{
    return (struct way){1 + random_below(6), 600 * (1 + random_below(12)), random_below(6) == 0};
}

static void do_anything(struct site *site, int depth)
{
    int64_t id = 1 + random_below((int64_t)site->works.count + 1), what = random_below(40);
    if (what == 0)
        set_policy(site, 1 + random_below(3), depth);
    else if (what < 8)
        credit(site, (int)random_below(PROJECTS), random_below(8 * CREDIT_SCALE));
    else if (what < 18)
        add(site, (struct work){{any_way(), random_below(3) ? (struct way){0} : any_way()},
                                (int)random_below(PROJECTS),
                                .owner = (int)random_below(2)});
    for (; what >= 18 && id <= (int64_t)site->works.count; id++) {
        if (work_of(site, id)->cpus) {
            finish(site, id, random_below(101));
            return;
        }
    }
}

TEST(what_can_be_paid_for_starts_and_nothing_else_does)
{
    for (int round = 0; round < 40; round++) {
        int depth = round % 2 ? 3 : 0;
        AUTO_SITE struct site site = site_open(depth);
        for (int step = 0; step < 300; step++) {
            do_anything(&site, depth);
            come_to_rest(&site);
            vec_each(work, &site.works)
                each_row(way, work->ways)
                    for (int node = 0; node < NODES && work->waits && !depth; node++)
                        assert_false(may_start(&site, work, way, node));
        }
    }
}

TEST(a_job_holds_a_place_only_while_it_can_be_paid_for)
{
    AUTO_SITE struct site site = site_open(3);
    credit(&site, 0, 100 * CREDIT_SCALE);
    credit(&site, 1, 7 * CREDIT_SCALE);
    add(&site, (struct work){{{6, HOUR, false}}, .project = 0});
    add(&site, (struct work){{{4, HOUR, false}}, .project = 0});
    add(&site, (struct work){{{2, HOUR, false}}, .project = 0});
    come_to_rest(&site);
    add(&site, (struct work){{{8, HOUR, false}}, .project = 1});
    int64_t overtaker = add(&site, (struct work){{{1, 5 * HOUR, false}}, .project = 0});
    come_to_rest(&site);
    assert_false(waits(&site, overtaker));

    /* With a place, it keeps its cost from the later jobs of its project. */
    credit(&site, 1, CREDIT_SCALE);
    int64_t small = add(&site, (struct work){{{1, HOUR / 2, false}}, .project = 1});
    come_to_rest(&site);
    assert_true(waits(&site, small));
    credit(&site, 1, CREDIT_SCALE / 2);
    come_to_rest(&site);
    assert_false(waits(&site, small));
}

/* Each price is one evaluation, so their cost tells how many jobs were looked at. */
static uint64_t work_for_a_settlement(int waiting)
{
    AUTO_SITE struct site site = site_open(3);
    credit(&site, 0, CREDIT_SCALE);
    for (int i = 0; i < waiting; i++)
        add(&site, (struct work){{{1 + i % 4, 2 * HOUR + i, i % 5 == 0}}, .owner = i % 2});
    come_to_rest(&site);
    uint64_t before = expr_work();
    for (int i = 0; i < 10; i++) {
        int64_t cheap = add(&site, (struct work){{{1, 60, false}}, .project = 0});
        come_to_rest(&site);
        assert_false(waits(&site, cheap));
        finish(&site, cheap, 50);
        come_to_rest(&site);
    }
    return expr_work() - before;
}

TEST(a_settlement_does_not_look_at_every_job_of_the_project)
{
    assert_true(work_for_a_settlement(20000) < 2 * work_for_a_settlement(2000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_can_be_paid_for_starts_and_nothing_else_does),
        cmocka_unit_test(a_job_holds_a_place_only_while_it_can_be_paid_for),
        cmocka_unit_test(a_settlement_does_not_look_at_every_job_of_the_project),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
