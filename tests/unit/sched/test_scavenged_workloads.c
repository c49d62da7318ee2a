/* Random workloads with scavengers, played second by second against plain books. The scheduler
 * hears of the time only when something happens, or when it has asked to. */
#include <sys/param.h>

#include "common/proto/plan_answer.h"
#include "hooks/expr/expr.h"
#include "sched/state/mirror.h"
#include "tests/unit/sched/server.h"

enum {
    NODES = 4,
    JOBS = 60,
    OWNERS = 2,
    LICENCES = 4,
    LEAST_RUN = 3,
    ARRIVALS_END = 150,
    NEVER = 1000000,
};

enum kind {
    ORDINARY,
    SCAVENGER,
    RESERVED,
};

enum state {
    UNSUBMITTED,
    WAITING,
    PREEMPTING,
    RUNNING,
    STOPPING,
    GONE,
};

static const char *const queues[] = {"work", "idle", "R"}, *const owners[] = {"ann", "bob"};

struct plain_job {
    enum kind kinds[2]; /* of its members, which ask for the same */
    int member_count, owner, chunks, ncpus, licences;
    int arrival, walltime, runtime; /* it may have no walltime */
    bool excl, wants_empty, rerunnable, slow, is_hopeful;

    enum state state;
    int member, nodes[2], planned, ready, started, stopped, ends;
};

struct window {
    int node, ncpus, start, end; /* maintenance has no ncpus */
};

struct world {
    struct server *server;
    int node_count, ncpus[NODES], depth, kill_delay, owner_limit;
    struct window windows[2];
    struct plain_job jobs[JOBS + 1];
};

struct load {
    int ncpus[NODES], jobs[NODES], excl[NODES];
    int licences, by_owner[OWNERS];
};

static struct {
    int displaced, cleared, on_kept_room, in_reservation;
} seen;

#define each_job(job, world)                                                                       \
    for (__typeof__ (&(world)->jobs[1])(job) = &(world)->jobs[1]; (job) <= &(world)->jobs[JOBS];   \
         (job)++)

static int below(int bound)
{
    return (int)random_below(bound);
}

/* The books. */

static bool scavenges(const struct plain_job *job)
{
    return job->kinds[job->member] == SCAVENGER;
}

static bool is_active(const struct plain_job *job)
{
    return job->state >= PREEMPTING && job->state <= STOPPING;
}

static void add_job(struct load *load, const struct plain_job *job)
{
    for (int i = 0; i < job->chunks; i++) {
        load->ncpus[job->nodes[i]] += job->ncpus;
        load->jobs[job->nodes[i]] += !i || job->nodes[1] != job->nodes[0];
        load->excl[job->nodes[i]] += job->excl;
    }
    load->licences += job->licences;
    load->by_owner[job->owner]++;
}

/* Of the jobs whose states are in the set. */
static struct load load_of(const struct world *world, unsigned states)
{
    struct load load = {0};
    each_job(job, world)
        if (states & 1U << job->state)
            add_job(&load, job);
    return load;
}

enum {
    LIVE = 1U << RUNNING | 1U << STOPPING,
    BOOKED = LIVE | 1U << PREEMPTING,
    STAYING = BOOKED & ~(1U << STOPPING),
};

static bool is_overbooked(const struct world *world, const struct load *load, int node)
{
    return load->ncpus[node] > world->ncpus[node] || (load->excl[node] && load->jobs[node] > 1);
}

static bool has_room(const struct world *world, struct load load, const struct plain_job *job)
{
    for (int i = 0; i < job->chunks; i++)
        if (job->wants_empty && load.ncpus[job->nodes[i]])
            return false;
    add_job(&load, job);
    for (int i = 0; i < job->chunks; i++)
        if (is_overbooked(world, &load, job->nodes[i]))
            return false;
    return (!job->licences || load.licences <= LICENCES) &&
           load.by_owner[job->owner] <= world->owner_limit;
}

static bool has_room_anywhere(const struct world *world, struct load load, struct plain_job job)
{
    for (job.nodes[0] = 0; job.nodes[0] < world->node_count; job.nodes[0]++)
        for (job.nodes[1] = 0; job.nodes[1] < world->node_count; job.nodes[1]++)
            if (has_room(world, load, &job))
                return true;
    return false;
}

/* What is booked. */

struct claim_at {
    struct plain_job job; /* with its nodes */
    int start, end;
    bool is_top_job;
};

typedef VEC(struct claim_at) claim_list;

static claim_list read_calendar(const struct world *world)
{
    claim_list claims = {0};
    int now = (int)world->server->now;
    vec_each(entry, &sched_mirror(world->server->sched)->top_jobs.entries) {
        const struct offer *offer = &(*entry)->offer;
        struct claim_at claim = {world->jobs[(*entry)->key.job], (int)MIN(offer->start, NEVER),
                                 (int)MIN(offer->start + offer->duration, NEVER), true};
        assert_int_equal(claim.job.kinds[(*entry)->member - 1], ORDINARY);
        for (size_t i = 0; i < offer->nodes.count; i++)
            claim.job.nodes[i] = (int)offer->nodes.items[i];
        vec_push(&claims, claim);
    }
    each_row(window, world->windows) {
        struct plain_job holder = {
            .chunks = 1, .ncpus = window->ncpus, .excl = !window->ncpus, .nodes = {window->node}};
        if (now < (window->ncpus ? window->start : window->end))
            vec_push(&claims, (struct claim_at){holder, MAX(window->start, now), window->end, 0});
    }
    return claims;
}

static bool lasts_until(const struct world *world, const struct plain_job *job, int time)
{
    int end = job->walltime ? job->started + job->walltime : NEVER;
    if (job->kinds[job->member] == RESERVED)
        end = MIN(end, world->windows[1].end);
    return end > time || (time == sched_mirror(world->server->sched)->now && !scavenges(job));
}

/* Whether the scavenger has any of what the claim needs when it begins. */
static bool is_in_way(const struct world *world, const claim_list *claims,
                      const struct claim_at *claim, const struct plain_job *scavenger)
{
    struct load load = {0};
    if (!lasts_until(world, scavenger, claim->start))
        return false;
    each_job(job, world)
        if (job == scavenger ||
            (STAYING & 1U << job->state && lasts_until(world, job, claim->start)))
            add_job(&load, job);
    each_job(job, world) /* the calendar lets it have its share until the reservation ends */
        if (job->kinds[0] == RESERVED && is_active(job) && !lasts_until(world, job, claim->start) &&
            claim->start < world->windows[1].end)
            load.ncpus[job->nodes[0]] += job->ncpus;
    int own = load.by_owner[claim->job.owner] + 1;
    vec_each(other, claims)
        if (other->start <= claim->start && claim->start < other->end)
            add_job(&load, &other->job);
    for (int i = 0; i < scavenger->chunks; i++)
        for (int k = 0; k < claim->job.chunks; k++)
            if (scavenger->nodes[i] == claim->job.nodes[k] &&
                (claim->job.wants_empty || is_overbooked(world, &load, scavenger->nodes[i])))
                return true;
    return (scavenger->licences && load.licences > LICENCES) ||
           (claim->is_top_job && scavenger->owner == claim->job.owner && own > world->owner_limit);
}

/* Of anything that begins within that many seconds. */
static bool is_in_way_within(const struct world *world, const struct plain_job *job, int seconds)
{
    claim_list claims = read_calendar(world);
    bool in_way = false;
    vec_each(claim, &claims)
        in_way |=
            claim->start <= world->server->now + seconds && is_in_way(world, &claims, claim, job);
    vec_free(&claims);
    return in_way;
}

static bool anything_begins_within(const struct world *world, int seconds)
{
    claim_list claims = read_calendar(world);
    bool begins = false;
    vec_each(claim, &claims)
        begins |= claim->start <= world->server->now + seconds;
    vec_free(&claims);
    return begins;
}

/* The server's part. */

static struct job_key key_of(const struct world *world, const struct plain_job *job)
{
    return (struct job_key){job - world->jobs, -1};
}

static void enter_state(struct world *world, struct plain_job *job, enum state state)
{
    struct writer *out = &world->server->out;
    struct job_key key = key_of(world, job);
    struct job_owner identity = {.owner = owners[job->owner]};
    job->state = state;
    if (is_active(job)) {
        BEGIN_MESSAGE(out, run_change,
                      {key, identity, key.job * 10 + job->member + 1, job->started,
                       .rerunnable = job->rerunnable, .preempting = state == PREEMPTING,
                       .stopping = state == STOPPING ? PREEMPT_REQUEUE : PREEMPT_NONE});
        put_list(out, KEY(run_change, nodes));
        for (int i = 0; i < job->chunks; i++)
            put_str(out, NULL, (char[]){(char)('a' + job->nodes[i]), 0});
        put_end(out);
        frame_end(out);
    } else {
        PUT_MESSAGE(out, run_gone, {key});
    }
    if (state != WAITING) {
        PUT_MESSAGE(out, candidate_gone, {key});
        return;
    }
    BEGIN_MESSAGE(out, candidate_change,
                  {{key, identity, .rank = key.job, .count = 1, .preempted = job->stopped}});
    put_list(out, KEY(waiting_job, members));
    for (int i = 1; i <= job->member_count; i++)
        PUT_PART(out, NULL, waiting_member, {i, .shape = key.job * 10 + i});
    put_end(out);
    frame_end(out);
}

static void arrive(struct world *world, struct plain_job *job)
{
    AUTO_FREE char *select = xasprintf("%d:ncpus=%d", job->chunks, job->ncpus);
    AUTO_FREE char *other =
        xasprintf("licences=%d %s", job->licences, job->is_hopeful ? "soft_walltime=1" : "");
    for (int i = 0; i < job->member_count; i++)
        put_shape(world->server, key_of(world, job).job * 10 + i + 1,
                  &(struct ask){select, job->excl ? "excl" : NULL,
                                job->wants_empty ? "not resources_assigned['ncpus']" : NULL,
                                queues[job->kinds[i]], job->walltime, other});
    enter_state(world, job, WAITING);
}

/* A filter is judged only when the start is planned. */
static bool can_begin(const struct world *world, struct plain_job job)
{
    job.wants_empty = false;
    return job.ready <= world->server->now && has_room(world, load_of(world, LIVE), &job);
}

static void begin_run(struct world *world, struct plain_job *job)
{
    job->started = (int)world->server->now;
    job->ends = job->started + job->runtime;
    assert_in_range(job->started - job->planned, 0, world->kill_delay);
    enter_state(world, job, RUNNING);
}

/* Gives those that were not stopping already. */
static size_t stop_victims(struct world *world, const wire_value *victims, struct plain_job **fresh)
{
    size_t count = 0;
    wire_each(entry, as_list(victims)) {
        struct victim victim = READ(victim, entry);
        struct plain_job *job = &world->jobs[victim.key.job];
        assert_true(scavenges(job) && LIVE & 1U << job->state);
        assert_int_equal(victim.method, job->rerunnable ? PREEMPT_REQUEUE : PREEMPT_DELETE);
        if (job->state == STOPPING)
            continue;
        job->ends = MIN(job->ends, (int)world->server->now + (job->slow ? world->kill_delay : 0));
        job->stopped = (int)world->server->now;
        enter_state(world, job, STOPPING);
        fresh[count++] = job;
    }
    return count;
}

static void check_victims(struct world *world, const struct plain_job *job,
                          const wire_value *victims)
{
    struct plain_job *fresh[JOBS];
    bool is_free_to_move = !world->depth && world->server->now >= world->windows[1].end &&
                           !anything_begins_within(world, NEVER);
    bool none_stops =
        !load_of(world, 1U << STOPPING).by_owner[0] && !load_of(world, 1U << STOPPING).by_owner[1];
    size_t count = stop_victims(world, victims, fresh);
    assert_true(has_room(world, load_of(world, STAYING), job));
    for (size_t i = 0; i < count; i++) {
        struct load load = load_of(world, STAYING);
        add_job(&load, fresh[i]);
        assert_false(has_room(world, load, job));
        assert_false(is_free_to_move && none_stops && has_room_anywhere(world, load, *job));
        seen.displaced++;
    }
}

static void on_plan(struct world *world, struct plan_message plan)
{
    struct plain_job *job = &world->jobs[plan.key.job];
    assert_int_equal(job->state, WAITING);
    job->member = (int)plan.member - 1;
    job->planned = job->started = (int)world->server->now;
    for (int i = 0; i < job->chunks; i++)
        job->nodes[i] = *as_str(&as_list(plan.nodes).ptr[i]) - 'a';
    if (!plan.victims) {
        assert_true(has_room(world, load_of(world, BOOKED), job));
        begin_run(world, job);
        return;
    }
    assert_false(scavenges(job));
    check_victims(world, job, plan.victims);
    wire_each(victim, as_list(plan.victims))
        job->ready = MAX(job->ready, world->jobs[READ(job_key, victim).job].ends);
    enter_state(world, job, PREEMPTING);
}

/* A job that waits for its victims to go may have stopped some for its filter. */
static void on_stop(struct world *world, struct stop_plan plan)
{
    struct plain_job *fresh[JOBS];
    size_t count = stop_victims(world, plan.victims, fresh);
    const struct top_job *entry =
        top_jobs_find(&sched_mirror(world->server->sched)->top_jobs, plan.job);
    bool waits = entry && entry->offer.start == world->server->now;
    for (size_t i = 0; i < count && !waits; i++)
        assert_true(is_in_way_within(world, fresh[i], world->kill_delay));
    seen.cleared += (int)count;
}

/* What a pass has started is judged by the calendar that it leaves. */
static void check_new_scavengers(const struct world *world, const bool *is_new)
{
    each_job(job, world) {
        if (!is_new[job - world->jobs] || !scavenges(job) || job->member_count > 1)
            continue;
        assert_false(is_in_way_within(world, job, world->kill_delay + LEAST_RUN - 1));
        seen.on_kept_room += is_in_way_within(world, job, NEVER - 1);
        const struct window *reservation = &world->windows[1];
        seen.in_reservation += job->nodes[0] == reservation->node &&
                               job->started >= reservation->start &&
                               job->started < reservation->end;
    }
}

static void run_one_pass(struct world *world)
{
    struct server *server = world->server;
    AUTO_WRITER struct writer said = {0};
    struct error err;
    bool is_new[JOBS + 1] = {0};
    size_t plans = 0;
    send_sync(server);
    do
        server->wake = sched_step(server->sched, &said);
    while (sched_is_busy(server->sched));
    for (struct bytes frames = writer_bytes(&said); frames.size;) {
        AUTO_MESSAGE struct message *message = frame_take(&frames, &err);
        if (IS_MESSAGE(message, plan_message)) {
            on_plan(world, READ(plan_message, message->body));
            is_new[READ(job_key, message->body).job] = true;
        } else if (IS_MESSAGE(message, stop_plan)) {
            on_stop(world, READ(stop_plan, message->body));
        } else {
            continue;
        }
        plans++;
    }
    check_new_scavengers(world, is_new);
    if (!plans)
        return;
    put_list(BEGIN_MESSAGE(&server->out, pass_done, {}), KEY(pass_done, answers));
    while (plans--)
        put_int(&server->out, NULL, PLAN_ACCEPTED);
    put_end(&server->out);
    frame_end(&server->out);
}

static void follow_jobs(struct world *world)
{
    int now = (int)world->server->now;
    each_job(job, world) {
        bool is_over = job->kinds[0] == RESERVED && now >= world->windows[1].end;
        if (is_over && job->state != GONE)
            enter_state(world, job, GONE);
        if (job->state == UNSUBMITTED && job->arrival == now)
            arrive(world, job);
        if (LIVE & 1U << job->state && job->ends <= now)
            enter_state(world, job, job->state == STOPPING && job->rerunnable ? WAITING : GONE);
    }
    each_job(job, world)
        if (job->state == PREEMPTING && can_begin(world, *job))
            begin_run(world, job);
}

static void follow_windows(struct world *world)
{
    struct server *server = world->server;
    if (server->now == world->windows[0].end)
        PUT_MESSAGE(&server->out, reservation_gone, {"M"});
    if (server->now == world->windows[1].start)
        put_queue(server, "R", "started=True");
    if (server->now == world->windows[1].end)
        PUT_MESSAGE(&server->out, reservation_gone, {"R"});
}

/* Every second, once the scheduler has no more to say. */
static void check_promises(const struct world *world)
{
    bool may_start = !anything_begins_within(world, world->kill_delay + LEAST_RUN);
    each_job(job, world) {
        if (job->state == RUNNING && scavenges(job))
            assert_false(is_in_way_within(world, job, world->kill_delay));
        if (job->state == PREEMPTING)
            assert_true(world->server->now - job->planned < world->kill_delay);
        bool may_keep_slot = job->stopped && job->member_count > 1;
        for (int i = 0; i < job->member_count && job->state == WAITING && !may_keep_slot; i++)
            assert_false(job->kinds[i] == SCAVENGER && may_start &&
                         has_room_anywhere(world, load_of(world, BOOKED), *job));
    }
}

static void play_second(struct world *world)
{
    struct server *server = world->server;
    follow_windows(world);
    follow_jobs(world);
    for (int passes = 0; writer_bytes(&server->out).size || server->wake == server->now; passes++) {
        assert_true(passes < JOBS);
        run_one_pass(world);
        follow_jobs(world);
    }
    check_promises(world);
}

static void set_up_site(struct world *world)
{
    struct server *server = world->server;
    const struct window *windows = world->windows;
    AUTO_FREE char *rules =
        xasprintf("backfill_depth=%d resources_available.licences=%d max_run=[u:PBS_GENERIC=%d]",
                  world->depth, LICENCES, world->owner_limit);
    AUTO_FREE char *idle =
        xasprintf("started=True Priority=9 preemptible=True kill_delay=%d", world->kill_delay);
    AUTO_FREE char *share = xasprintf("1:ncpus=%d", windows[1].ncpus);
    put_server(server, rules);
    put_queue(server, "idle", idle);
    put_queue(server, "R", "started=False");
    for (int i = 0; i < world->node_count; i++) {
        AUTO_FREE char *node = xasprintf("%c ncpus=%d", 'a' + i, world->ncpus[i]);
        put_node(server, node);
    }
    reserve(server, "M", windows[0].start, windows[0].end, NULL,
            (char[]){(char)('a' + windows[0].node), 0});
    reserve(server, "R", windows[1].start, windows[1].end, &(struct ask){share, .queue = "R"},
            (char[]){(char)('a' + windows[1].node), 0});
}

static void play(struct world *world)
{
    AUTO_SERVER struct server *server = world->server = server_start("");
    set_up_site(world);
    for (server->now = 1; server->now < 3 * ARRIVALS_END; server->now++)
        play_second(world);
}

/* The workloads. */

static struct plain_job invent_job(int number, bool with_sets)
{
    struct plain_job job = {
        .kinds = {below(12) ? (enum kind)below(2) : RESERVED},
        .member_count = 1,
        .owner = below(OWNERS),
        .chunks = 1 + below(2),
        .ncpus = 1 + below(4),
        .licences = below(4) ? 0 : 1 + below(LICENCES),
        .arrival = 1 + number * ARRIVALS_END / JOBS,
        .walltime = 1 + below(40),
        .excl = !below(8),
        .wants_empty = !below(10),
        .rerunnable = below(5),
        .slow = below(2),
    };
    job.runtime = below(2) ? job.walltime : 1 + below(job.walltime);
    if (job.kinds[0] == RESERVED) {
        job.chunks = 1;
        job.excl = false;
    } else if (with_sets && !below(6)) {
        job.wants_empty = false; /* its plan may be sent after those of later jobs */
        job.kinds[job.member_count++] = job.kinds[0] == ORDINARY ? SCAVENGER : ORDINARY;
    } else if (job.kinds[0] == SCAVENGER && below(2)) {
        job.walltime = 0;
    } else {
        job.is_hopeful = job.kinds[0] == SCAVENGER && job.slow;
    }
    return job;
}

static struct world invent_world(int node_count, int kill_delay)
{
    struct world world = {.node_count = node_count,
                          .depth = below(4),
                          .kill_delay = kill_delay,
                          .owner_limit = below(2) ? 2 + below(3) : JOBS};
    for (int i = 0; i < node_count; i++)
        world.ncpus[i] = node_count > 1 ? 4 + below(5) : 16;
    int start = 2;
    for (int i = 0; i < 2; i++) {
        start += below(50);
        world.windows[i] = (struct window){below(node_count), i * 4, start, start + 1 + below(40)};
        start = world.windows[i].end;
    }
    for (int number = 1; number <= JOBS; number++)
        world.jobs[number] = invent_job(number, node_count > 1);
    return world;
}

TEST(scavengers_fill_what_is_idle_and_only_those_in_the_way_are_stopped_in_time)
{
    for (int round = 0; round < 120; round++) {
        struct world world = invent_world(NODES, below(8));
        play(&world);
    }
    assert_true(seen.displaced > 500 && seen.cleared > 200);
    assert_true(seen.on_kept_room > 200 && seen.in_reservation > 50);
}

/* On one node there is no choice of nodes, which scavengers do sway. */
TEST(without_a_kill_delay_ordinary_jobs_start_just_as_they_do_without_scavengers)
{
    for (int round = 0; round < 60; round++) {
        struct world with = invent_world(1, 0), without = with;
        each_job(job, &without)
            job->state = job->kinds[0] == SCAVENGER ? GONE : UNSUBMITTED;
        play(&with);
        play(&without);
        for (int number = 1; number <= JOBS; number++)
            if (with.jobs[number].kinds[0] != SCAVENGER)
                assert_int_equal(with.jobs[number].started, without.jobs[number].started);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            scavengers_fill_what_is_idle_and_only_those_in_the_way_are_stopped_in_time),
        cmocka_unit_test(
            without_a_kill_delay_ordinary_jobs_start_just_as_they_do_without_scavengers),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
