/* Random workloads, in which every pass is checked against the reference: who starts, who is booked
 * for when, and that each placement overbooks nothing and delays no one ahead. */
#include "hooks/expr/expr.h"
#include "tests/unit/sched/reference.h"

enum {
    MAX_SUBJOBS = 3,
    MODELS = 2,
    LICENCES = 3,
};

static const char *const queues[QUEUES] = {"low", "work", "high"};
static const char *const filters[] = {NULL, "model == 'm1'", "not resources_assigned['ncpus']"};
static const char *const sharings[] = {"default_shared", "default_excl", "default_exclhost",
                                       "ignore_excl",    "force_excl",   "force_exclhost"};

enum weather {
    UNTIMED,   /* no walltimes and no calendar; a set's members differ in their queues */
    TURBULENT, /* jobs end early and late, nodes change, and later jobs can go ahead */
    CALM,      /* all goes as planned */
};

struct trial {
    enum weather weather;
    struct server *server;
    struct world world;
    strings starts; /* of the pass that is being checked */
    size_t starts_checked, places;
    struct estimate last_estimates[JOBS + 1];
    size_t start_count, place_count, backfill_count;
};

static int below(int bound)
{
    return (int)random_below(bound);
}

/* The comparison. */

/* Lower is better. At a tie, starting beats waiting. */
static int cost_of(const struct world *world, const struct plain_run *run)
{
    int time = run->start + (world->jobs[run->job].by_finish ? run->member->walltime : 0);
    return 2 * time + (run->start > world->now);
}

static bool awaits_faster_member(const struct world *world, const struct plain_run *at_once)
{
    const struct plain_job *job = &world->jobs[at_once->job];
    for (int i = 0; i < job->member_count && job->by_finish && world->depth; i++) {
        struct plain_run run = *at_once;
        run.member = &job->members[i];
        int saving = at_once->member->walltime - run.member->walltime;
        if (saving > 0 && is_within_limit(world, run.job, run.member) &&
            earliest_fit(world, &run) && run.start < job->since + saving / 2)
            return true;
    }
    return false;
}

static bool best_choice(const struct trial *trial, int number, int tier, struct plain_run *best)
{
    const struct world *world = &trial->world;
    const struct plain_job *job = &world->jobs[number];
    bool may_wait = trial->places < (size_t)world->depth;
    best->member = NULL;
    for (int i = 0; i < job->member_count && job->started < job->count; i++) {
        struct plain_run run = {
            .member = &job->members[i], .job = number, .index = job->started, .start = world->now};
        if (tier_of(world, job, i) == tier && is_within_limit(world, number, run.member) &&
            (may_wait ? earliest_fit(world, &run) : first_fit(world, &run)) &&
            (!best->member || cost_of(world, &run) < cost_of(world, best)))
            *best = run;
    }
    if (best->member && !may_wait && awaits_faster_member(world, best))
        best->member = NULL;
    return best->member != NULL;
}

/* Where there is a choice of placements, or a job may keep the nodes that it had booked, any that
 * are valid will do. */
static void check_nodes(const struct trial *trial, struct plain_run *run, const char *nodes)
{
    const struct plain_member *member = run->member;
    AUTO_STRINGS strings names = text_split(nodes, '+');
    bool determined = member->uniform && member->place.arrangement != PLACE_PACK &&
                      !*member->place.group &&
                      !text_equal(nodes, trial->last_estimates[run->job].nodes);
    assert_true(first_fit(&trial->world, run));
    assert_int_equal(names.count, member->chunk_count);
    for (int i = 0; i < member->chunk_count; i++) {
        if (determined)
            assert_int_equal(*names.items[i] - 'a', run->nodes[i]);
        run->nodes[i] = *names.items[i] - 'a';
    }
    assert_true(is_valid(&trial->world, run));
}

static void check_start(struct trial *trial, struct plain_run run)
{
    struct plain_job *job = &trial->world.jobs[run.job];
    char *rest = NULL;
    assert_true(trial->starts_checked < trial->starts.count);
    const char *start = trial->starts.items[trial->starts_checked++];
    assert_int_equal(strtol(start, &rest, 10), run.job);
    assert_int_equal(*rest == '.' ? rest[1] - '1' : 0, run.member - job->members);
    check_nodes(trial, &run, strchr(start, '@') + 1);
    int walltime = run.member->walltime;
    run.real_end =
        run.start + (trial->weather == CALM || below(3) == 0 ? walltime : 1 + below(walltime + 5));
    job->started++;
    trial->start_count++;
    trial->backfill_count += trial->places > 0;
    vec_push(&trial->world.runs, run);
}

/* Of members that are as good as each other, a job keeps the one that it has booked. */
static void check_place(struct trial *trial, const struct plain_run *best)
{
    const struct estimate *estimate = &trial->server->estimates[best->job];
    struct plain_run run = *best;
    assert_true(estimate->member > 0);
    run.member = &trial->world.jobs[run.job].members[estimate->member - 1];
    run.start = (int)estimate->start;
    run.booked = true;
    assert_int_equal(cost_of(&trial->world, &run), cost_of(&trial->world, best));
    assert_true(is_within_limit(&trial->world, run.job, run.member));
    check_nodes(trial, &run, estimate->nodes);
    trial->places++;
    trial->place_count++;
    vec_push(&trial->world.runs, run);
}

static void check_turn(struct trial *trial, int job, int tier)
{
    struct plain_run best;
    while (best_choice(trial, job, tier, &best) && best.start == trial->world.now)
        check_start(trial, best);
    if (best.member)
        check_place(trial, &best);
}

static void check_promises(struct trial *trial)
{
    size_t places = 0;
    for (int job = 1; job <= trial->world.job_count; job++) {
        const struct estimate *estimate = &trial->server->estimates[job];
        struct estimate *last = &trial->last_estimates[job];
        if (trial->weather == CALM && last->member && !trial->world.jobs[job].started)
            assert_in_range(estimate->start, trial->world.now + 1, last->start);
        places += estimate->member > 0;
        *last = *estimate;
    }
    assert_int_equal(places, trial->places);
}

static bool check_pass(struct trial *trial)
{
    struct world *world = &trial->world;
    AUTO_STRINGS strings starts = text_split(make_pass(trial->server), ' ');
    trial->starts = starts;
    trial->starts_checked = trial->places = 0;
    for (int tier = QUEUES - 1; tier >= 0; tier--)
        for (int job = 1; job <= world->job_count; job++)
            check_turn(trial, job, tier);
    assert_int_equal(trial->starts_checked, starts.count);
    check_promises(trial);
    for (size_t i = world->runs.count; i-- > 0;)
        if (world->runs.items[i].booked)
            vec_remove(&world->runs, i);
    return starts.count > 0;
}

static void check_reasons(const struct trial *trial)
{
    for (int number = 1; number <= trial->world.job_count; number++) {
        const struct plain_job *job = &trial->world.jobs[number];
        if (job->started < job->count)
            assert_true(text_starts_with(
                reason_of(trial->server, number),
                ever_fits(&trial->world, job->members) ? "Not Running: " : "Can Never Run: "));
    }
}

/* The workload. */

static void send_node(struct trial *trial, int at)
{
    const struct plain_node *node = &trial->world.nodes[at];
    AUTO_FREE char *description = xasprintf(
        "%c ncpus=%d mem=%dgb host=h%d model=m%d sharing=%s %s", 'a' + at, node->ncpus, node->mem,
        node->host, node->model, sharings[node->sharing], node->down ? "down" : "");
    put_node(trial->server, description);
}

/* The reference counts only what is asked against a limit. */
static enum node_sharing invent_sharing(const struct trial *trial)
{
    bool usual = trial->world.ncpus_per_owner || below(3);
    return usual ? DEFAULT_SHARED : (enum node_sharing)below(COUNT_OF(sharings));
}

static void replace_node(struct trial *trial, int at)
{
    struct plain_node *node = &trial->world.nodes[at];
    *node = (struct plain_node){2 + below(7), 2 + below(7), below(4), .model = below(MODELS)};
    node->sharing = invent_sharing(trial);
    send_node(trial, at);
}

static void invent_select(struct plain_member *member)
{
    AUTO_BUF struct buf select = {0};
    int parts = below(3) ? 1 : 2;
    for (int part = 0; part < parts; part++) {
        int count = 1 + below(MAX_CHUNKS / parts), ncpus = 1 + below(4), mem = below(4);
        buf_printf(&select, "%s%d:ncpus=%d:mem=%dgb", part ? "+" : "", count, ncpus, mem);
        for (; count > 0; count--) {
            member->total_ncpus += ncpus;
            member->ncpus[member->chunk_count] = ncpus;
            member->mem[member->chunk_count++] = mem;
        }
    }
    snprintf(member->select, sizeof member->select, "%s", select.data);
    member->uniform = parts == 1;
}

/* The reference counts only what is asked against a limit, so then no job takes whole nodes. */
static struct ask invent_member(struct plain_member *member, int queue, bool timed, bool limited)
{
    static const char *const arrangements[] = {"free", "free", "pack", "scatter", "vscatter"};
    static const char *const extras[] = {"",      "",         "", ":shared", ":group=model",
                                         ":excl", ":exclhost"};
    struct error err;
    invent_select(member);
    snprintf(member->place_text, sizeof member->place_text, "%s%s",
             arrangements[below(COUNT_OF(arrangements))],
             extras[below(COUNT_OF(extras) - (limited ? 2 : 0))]);
    assert_true(place_parse(member->place_text, &member->place, &err));
    member->queue = queue;
    member->filter = below(2) ? NO_FILTER : (enum plain_filter)(1 + below(2));
    member->walltime = timed ? 1 + below(60) : NO_WALLTIME;
    member->licences = timed && below(3) == 0 ? 1 + below(LICENCES) : 0;
    snprintf(member->other, sizeof member->other, "ncpus=%d licences=%d", member->total_ncpus,
             member->licences);
    return (struct ask){member->select, member->place_text,           filters[member->filter],
                        queues[queue],  timed ? member->walltime : 0, member->other};
}

static void submit_random_job(struct trial *trial)
{
    struct plain_job *plain = &trial->world.jobs[++trial->world.job_count];
    bool calm = trial->weather == CALM, timed = trial->weather != UNTIMED;
    int queue = calm ? 1 : below(QUEUES);
    plain->count = calm ? 1 : 1 + below(MAX_SUBJOBS);
    plain->member_count = 1 + below(3);
    plain->owner = below(2);
    plain->since = trial->world.now;
    plain->by_finish = trial->weather == TURBULENT && below(2);
    struct job job = {.owner = plain->owner ? "ann" : "bob",
                      .count = plain->count,
                      .pick = plain->by_finish ? "earliest_finish" : NULL};
    for (int i = 0; i < plain->member_count; i++)
        job.members[i] = invent_member(&plain->members[i], timed ? queue : below(QUEUES), timed,
                                       trial->world.ncpus_per_owner);
    submit(trial->server, job);
}

static void end_run_at(struct trial *trial, size_t at)
{
    end_run(trial->server, trial->world.runs.items[at].job, trial->world.runs.items[at].index);
    vec_remove(&trial->world.runs, at);
}

/* The clock stops at each end. */
static void let_time_pass(struct trial *trial)
{
    struct world *world = &trial->world;
    int next = world->now + 1 + below(10);
    vec_each(run, &world->runs)
        next = run->real_end < next ? run->real_end : next;
    if (world->maintenance.end && world->maintenance.end <= next) {
        next = world->maintenance.end;
        world->maintenance.end = 0;
        PUT_MESSAGE(&trial->server->out, reservation_gone, {"M"});
    }
    trial->server->now = world->now = next;
    for (size_t i = world->runs.count; i-- > 0;)
        if (world->runs.items[i].real_end == next)
            end_run_at(trial, i);
}

static void random_event(struct trial *trial)
{
    struct world *world = &trial->world;
    int choice = trial->weather == CALM ? 2 + below(18) : below(20), node = below(NODES);
    if (choice == 0) {
        replace_node(trial, node);
    } else if (choice == 1) {
        world->nodes[node].down = !world->nodes[node].down;
        world->nodes[node].sharing = invent_sharing(trial);
        send_node(trial, node);
    } else if (choice < 8 && world->job_count < JOBS) {
        submit_random_job(trial);
    } else if (trial->weather == UNTIMED && world->runs.count) {
        end_run_at(trial, (size_t)below((int)world->runs.count));
    }
}

static void set_up_site(struct trial *trial)
{
    struct world *world = &trial->world;
    *world = (struct world){.now = 1, .licences = LICENCES};
    memset(trial->last_estimates, 0, sizeof trial->last_estimates);
    trial->server->now = world->now;
    world->ncpus_per_owner = trial->weather == TURBULENT && below(2) ? 8 + below(12) : 0;
    for (int node = 0; node < NODES; node++)
        replace_node(trial, node);
    if (trial->weather == UNTIMED)
        return;
    world->depth = 1 + below(6);
    world->maintenance.node = below(NODES);
    world->maintenance.start = 1 + below(80);
    world->maintenance.end = world->maintenance.start + 1 + below(40);
    reserve(trial->server, "M", world->maintenance.start, world->maintenance.end, NULL,
            (char[]){(char)('a' + world->maintenance.node), 0});
    AUTO_FREE char *attributes =
        xasprintf("backfill_depth=%d resources_available.licences=%d max_run_res.ncpus=[u:%s=%d]",
                  world->depth, LICENCES, world->ncpus_per_owner ? "PBS_GENERIC" : "cy",
                  world->ncpus_per_owner);
    put_server(trial->server, attributes);
}

/* The caller frees it. */
static struct trial *run_trials(enum weather weather, int rounds)
{
    struct trial *trial = NEW(struct trial);
    trial->weather = weather;
    for (int round = 0; round < rounds; round++) {
        AUTO_SERVER struct server *server = server_start("");
        trial->server = server;
        set_up_site(trial);
        for (int batch = 0; batch < 40; batch++) {
            if (weather != UNTIMED)
                let_time_pass(trial);
            for (int events = 1 + below(4); events > 0; events--)
                random_event(trial);
            while (check_pass(trial)) {
            }
            if (weather == UNTIMED)
                check_reasons(trial);
        }
        vec_free(&trial->world.runs);
    }
    return trial;
}

TEST(without_a_calendar_every_start_is_the_one_that_the_reference_makes)
{
    AUTO_FREE struct trial *trial = run_trials(UNTIMED, 150);
    assert_true(trial->start_count > 3000);
}

TEST(every_start_and_every_place_is_the_one_that_the_reference_makes)
{
    AUTO_FREE struct trial *trial = run_trials(TURBULENT, 150);
    assert_true(trial->backfill_count > 500 && trial->place_count > 5000);
}

TEST(when_jobs_end_on_time_no_estimate_ever_slips)
{
    AUTO_FREE struct trial *trial = run_trials(CALM, 100);
    assert_true(trial->backfill_count > 200 && trial->place_count > 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_calendar_every_start_is_the_one_that_the_reference_makes),
        cmocka_unit_test(every_start_and_every_place_is_the_one_that_the_reference_makes),
        cmocka_unit_test(when_jobs_end_on_time_no_estimate_ever_slips),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
