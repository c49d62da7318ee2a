#include "sched/simulate/replay.h"

#include "common/base/table.h"
#include "common/proto/plan_answer.h"
#include "sched/simulate/core.h"
#include "sched/simulate/shares.h"

/* The clock starts here, since the scheduler takes a time of 0 for none. */
#define EPOCH ((int64_t)1)
#define NEVER INT64_MAX

/* As at the server, members that ask the same of the same queue share a shape. */
struct shared_shape {
    struct shape_key {
        const struct way *way;
        const char *queue;
        int64_t walltime;
    } key;
    int64_t id;
    size_t holders;
    UT_hash_handle hh;
};

struct replay {
    const struct trace *trace;
    const struct variants *variants;
    const struct scenario *scenario;
    struct outcome *outcomes;
    struct core core;
    struct shares shares;
    struct shared_shape *shapes;
    int64_t shape_count;
    int64_t now, wake;
    size_t arrived, ended;
    VEC(size_t) running; /* the one that ends first is last */
};

static struct shared_shape *shape_of(struct replay *replay, size_t index, const struct way *way)
{
    const struct trace_job *job = &replay->trace->jobs.items[index];
    struct shape_key key = {way, job->queue, way_scale(way, job->walltime)};
    struct shared_shape *shape = table_find_key(replay->shapes, key);
    if (shape)
        return shape;
    shape = NEW(struct shared_shape);
    shape->key = key;
    shape->id = ++replay->shape_count;
    HASH_ADD(hh, replay->shapes, key, sizeof key, shape);
    put_way(&replay->core.out, shape->id, way, key.queue, key.walltime);
    return shape;
}

static void release_shape(struct replay *replay, size_t index, const struct way *way)
{
    struct shared_shape *shape = shape_of(replay, index, way);
    if (--shape->holders)
        return;
    PUT_MESSAGE(&replay->core.out, shape_gone, {shape->id});
    HASH_DEL(replay->shapes, shape);
    free(shape);
}

static const struct ways *ways_of(const struct replay *replay, size_t index)
{
    return variants_ways(replay->variants, &replay->trace->jobs.items[index]);
}

static const struct way *members_of(const struct replay *replay, size_t index, size_t *count)
{
    const struct ways *ways = ways_of(replay, index);
    bool flexible = replay->outcomes[index].flexible;
    *count = flexible ? ways->members.count : 1;
    return flexible ? ways->members.items : &ways->recorded;
}

static struct job_key key_of(size_t index)
{
    return (struct job_key){(int64_t)index + 1, -1};
}

static struct job_owner owner_of(const struct trace_job *job)
{
    return (struct job_owner){job->owner, job->group, job->project};
}

/* From 0 to 100, by SplitMix64, which gives the same on every machine. */
static double draw(uint64_t seed, size_t index)
{
    uint64_t bits = ((seed << 32) + index + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (double)((bits ^ bits >> 31) >> 32) * 0x1p-32 * 100;
}

static void submit(struct replay *replay, size_t index)
{
    const struct ways *ways = ways_of(replay, index);
    if (!ways->recorded.select)
        return;
    replay->outcomes[index].flexible =
        ways->members.count > 1 && draw(replay->scenario->seed, index) < replay->scenario->percent;
    size_t count = 0;
    const struct way *members = members_of(replay, index, &count);
    for (size_t i = 0; i < count; i++)
        shape_of(replay, index, &members[i])->holders++;
    struct writer *out = &replay->core.out;
    BEGIN_MESSAGE(out, candidate_change,
                  {{key_of(index), owner_of(&replay->trace->jobs.items[index]),
                    .rank = (int64_t)index + 1, .count = 1, .pick = replay->scenario->pick}});
    put_list(out, KEY(waiting_job, members));
    for (size_t i = 0; i < count; i++)
        PUT_PART(out, NULL, waiting_member,
                 {(int64_t)i + 1, shape_of(replay, index, &members[i])->id, .since = replay->now});
    put_end(out);
    frame_end(out);
}

static void add_running(struct replay *replay, size_t index)
{
    size_t at = replay->running.count;
    while (at && replay->outcomes[replay->running.items[at - 1]].end <= replay->outcomes[index].end)
        at--;
    vec_insert(&replay->running, at, index);
}

static void start(struct replay *replay, struct plan_message plan)
{
    size_t index = (size_t)plan.key.job - 1, count = 0;
    const struct trace_job *job = &replay->trace->jobs.items[index];
    const struct way *members = members_of(replay, index, &count);
    struct outcome *outcome = &replay->outcomes[index];
    outcome->way = &members[plan.member - 1];
    outcome->start = replay->now - EPOCH;
    outcome->end = outcome->start + way_scale(outcome->way, job->runtime);
    add_running(replay, index);
    shares_book(&replay->shares, job, outcome->way, 1, replay->now);

    PUT_MESSAGE(&replay->core.out, run_change,
                {plan.key, owner_of(job), shape_of(replay, index, outcome->way)->id,
                 .started = replay->now, .nodes = plan.nodes});
    PUT_MESSAGE(&replay->core.out, candidate_gone, {plan.key});
    for (size_t i = 0; i < count; i++)
        if (&members[i] != outcome->way)
            release_shape(replay, index, &members[i]);
}

static void finish(struct replay *replay, size_t index)
{
    PUT_MESSAGE(&replay->core.out, run_gone, {key_of(index)});
    const struct way *way = replay->outcomes[index].way;
    release_shape(replay, index, way);
    shares_book(&replay->shares, &replay->trace->jobs.items[index], way, -1, replay->now);
    replay->ended++;
}

/* True if the pass started jobs, after which the scheduler expects another. */
static bool schedule(struct replay *replay)
{
    struct core *core = &replay->core;
    size_t before = replay->running.count;
    replay->wake = core_sync(core, replay->now);
    for (struct message *message; (message = core_receive(core)); message_free(message))
        if (IS_MESSAGE(message, plan_message))
            start(replay, READ(plan_message, message->body));
    if (replay->running.count == before)
        return false;
    put_list(BEGIN_MESSAGE(&core->out, pass_done, {}), KEY(pass_done, answers));
    for (size_t i = before; i < replay->running.count; i++)
        put_int(&core->out, NULL, PLAN_ACCEPTED);
    put_end(&core->out);
    frame_end(&core->out);
    return true;
}

static int64_t next_arrival(const struct replay *replay)
{
    const struct trace *trace = replay->trace;
    return replay->arrived < trace->jobs.count
               ? EPOCH + trace->jobs.items[replay->arrived].submitted
               : NEVER;
}

static int64_t next_end(const struct replay *replay)
{
    size_t count = replay->running.count;
    return count ? EPOCH + replay->outcomes[replay->running.items[count - 1]].end : NEVER;
}

/* False when nothing can change any more: what waits on an idle cluster is over a limit. */
static bool advance(struct replay *replay)
{
    int64_t arrival = next_arrival(replay), end = next_end(replay);
    int64_t next = arrival < end ? arrival : end;
    if (next == NEVER)
        return false;
    bool woken = end != NEVER && replay->wake > replay->now && replay->wake < next;
    replay->now = woken ? replay->wake : next;
    while (next_end(replay) == replay->now)
        finish(replay, replay->running.items[--replay->running.count]);
    while (next_arrival(replay) == replay->now)
        submit(replay, replay->arrived++);
    return true;
}

struct outcome *replay(const struct experiment *experiment, const struct scenario *scenario,
                       struct progress *progress)
{
    size_t count = experiment->trace->jobs.count;
    struct replay replay = {
        .trace = experiment->trace,
        .variants = experiment->variants,
        .scenario = scenario,
        .shares = shares_create(experiment->site),
        .outcomes = xcalloc(count, sizeof(struct outcome)),
    };
    core_start(&replay.core, experiment->site);
    while (advance(&replay)) {
        shares_publish(&replay.shares, &replay.core, replay.now);
        while (schedule(&replay))
            continue;
        progress_show(progress, replay.ended, count);
    }
    core_stop(&replay.core);
    shares_free(&replay.shares);
    table_clear(replay.shapes, free);
    vec_free(&replay.running);
    return replay.outcomes;
}
