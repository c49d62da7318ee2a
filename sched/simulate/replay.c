#include "sched/simulate/replay.h"

#include <sys/param.h>

#include "common/base/table.h"
#include "common/pbs/attribute.h"
#include "common/proto/plan_answer.h"
#include "common/proto/preempt_method.h"
#include "sched/simulate/aging.h"
#include "sched/simulate/payments.h"
#include "sched/simulate/resuming.h"
#include "sched/simulate/shares.h"

/* The clock starts here, since the scheduler takes a time of 0 for none. */
#define EPOCH ((int64_t)1)
#define NEVER INT64_MAX

/* As at the server, members that ask the same of the same queue share a shape. */
struct shared_shape {
    struct shape_key {
        const struct way *way;
        const char *queue;
        int64_t walltime, soft_walltime;
    } key;
    int64_t id;
    size_t holders;
    UT_hash_handle hh;
};

/* What the server keeps of a job that has started. */
struct placement {
    strings nodes; /* empty unless it runs or is suspended */
    props whole;   /* its Resource_List if it has nodes to itself, or else empty */
    int64_t paused, suspended_at;
};

enum {
    AGING_SECONDS = 60,
    MOST_IDLE_SECONDS = 30 * 24 * 60 * 60,
};

struct replay {
    const struct trace *trace;
    const struct site *site;
    const struct variants *variants;
    const struct scenario *scenario;
    struct outcome *outcomes;
    struct placement *placements;
    suspension_list suspended;
    struct core core;
    struct shares shares;
    struct aging aging;
    struct payments payments;
    struct shared_shape *shapes;
    int64_t shape_count;
    int64_t now, wake;
    int64_t event_at; /* of the latest arrival or end */
    bool has_threshold;
    int64_t retry_limit;
    size_t arrived, ended;
    VEC(size_t) running; /* the one that ends first is last */
};

static int64_t retry_limit_of(const struct site *site)
{
    const char *limit = props_get(&site->server, "retry_limit");
    return value_amount(TYPE_LONG,
                        limit ? limit : attribute_find(KIND_SERVER, "retry_limit")->fallback);
}

/* The job, in the queue of that member. */
static struct trace_job job_as(const struct replay *replay, size_t index, const struct way *way)
{
    struct trace_job job = replay->trace->jobs.items[index];
    job.queue = way_queue(way, &job);
    return job;
}

static int64_t soft_walltime_of(const struct replay *replay, const struct trace_job *job)
{
    const char *fallback = site_queue_default(replay->site, job->queue, "soft_walltime");
    return job->soft_walltime ? job->soft_walltime : value_amount(TYPE_DURATION, fallback);
}

static struct shared_shape *shape_of(struct replay *replay, size_t index, const struct way *way)
{
    struct trace_job job = job_as(replay, index, way);
    struct shape_key key = {way, job.queue, way_scale(way, job.walltime),
                            way_scale(way, soft_walltime_of(replay, &job))};
    struct shared_shape *shape = table_find_key(replay->shapes, key);
    if (shape)
        return shape;
    shape = NEW(struct shared_shape);
    shape->key = key;
    shape->id = ++replay->shape_count;
    HASH_ADD(hh, replay->shapes, key, sizeof key, shape);
    put_way(&replay->core.out, shape->id, way, key.queue, key.walltime, key.soft_walltime,
            site_queue_default(replay->site, key.queue, "preempt_targets"));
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

/* Whether it is a set with a preemptible member, and `retry=preempt`. */
static bool retries(const struct replay *replay, size_t index)
{
    return replay->site->scavenging && replay->outcomes[index].flexible;
}

static bool is_on_standby(const struct replay *replay, size_t index)
{
    return replay->placements[index].nodes.count && replay->outcomes[index].way->scavenges;
}

static bool is_out_of_retries(const struct replay *replay, size_t index)
{
    int requeues = replay->outcomes[index].preemptions[PREEMPT_REQUEUE];
    return requeues && requeues >= replay->retry_limit;
}

/* Those in play. A start pins its member, unless the set retries. */
static const struct way *members_of(const struct replay *replay, size_t index, size_t *count)
{
    const struct ways *ways = ways_of(replay, index);
    if (retries(replay, index)) {
        bool ordinary_only = is_on_standby(replay, index) || is_out_of_retries(replay, index);
        *count = ways->members.count - ordinary_only;
        return ways->members.items;
    }
    const struct way *pinned = replay->outcomes[index].way;
    bool flexible = replay->outcomes[index].flexible && !pinned;
    *count = flexible ? ways->members.count : 1;
    return flexible ? ways->members.items : pinned ? pinned : &ways->recorded;
}

static struct job_key key_of(size_t index)
{
    return (struct job_key){(int64_t)index + 1, -1};
}

static struct job_owner owner_of(const struct trace_job *job)
{
    return (struct job_owner){job->owner, job->group, job->project, job->account};
}

/* From 0 to 100, by SplitMix64, which gives the same on every machine. */
static double draw(uint64_t seed, size_t index)
{
    uint64_t bits = ((seed << 32) + index + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (double)((bits ^ bits >> 31) >> 32) * 0x1p-32 * 100;
}

/* `preempted_by` is 0 unless it has just been requeued for that job. */
static void put_candidate(struct replay *replay, size_t index, int64_t preempted_by)
{
    size_t count = 0;
    const struct way *members = members_of(replay, index, &count);
    struct writer *out = &replay->core.out;
    struct waiting_job job = {key_of(index),
                              owner_of(&replay->trace->jobs.items[index]),
                              .rank = (int64_t)index + 1,
                              .count = 1,
                              .pick = replay->scenario->pick,
                              .keeps_slot = retries(replay, index),
                              .standby = is_on_standby(replay, index),
                              .preempted = preempted_by ? replay->now : 0,
                              .preempted_by = preempted_by};
    int64_t submitted = EPOCH + replay->trace->jobs.items[index].submitted;
    int64_t since =
        retries(replay, index) ? submitted + replay->outcomes[index].uncounted : replay->now;
    BEGIN_MESSAGE(out, candidate_change, {aging_describe(&replay->aging, job)});
    put_list(out, KEY(waiting_job, members));
    for (size_t i = 0; i < count; i++)
        PUT_PART(out, NULL, waiting_member,
                 {(int64_t)i + 1, shape_of(replay, index, &members[i])->id, .since = since});
    put_end(out);
    frame_end(out);
}

static bool let_age(struct replay *replay, size_t index, wire_list barred)
{
    size_t count = 0;
    const struct way *members = members_of(replay, index, &count);
    return aging_wait(&replay->aging, index, members, count, barred, replay->now);
}

static void take_threshold(struct replay *replay, struct threshold_report report)
{
    size_t index = (size_t)report.key.job - 1;
    if (!replay->placements[index].nodes.count && let_age(replay, index, as_list(report.members)))
        put_candidate(replay, index, 0);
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
    let_age(replay, index, (wire_list){0});
    put_candidate(replay, index, 0);
}

/* Runs. */

static void put_run(struct replay *replay, size_t index)
{
    const struct outcome *outcome = &replay->outcomes[index];
    const struct placement *placement = &replay->placements[index];
    const char *released = props_get(&replay->site->server, "restrict_res_to_release_on_suspend");
    struct writer *out = &replay->core.out;
    BEGIN_MESSAGE(out, run_change,
                  {key_of(index), owner_of(&replay->trace->jobs.items[index]),
                   shape_of(replay, index, outcome->way)->id, EPOCH + outcome->start,
                   placement->paused, .rerunnable = true, .resuming = placement->suspended_at != 0,
                   .released = placement->suspended_at ? released : NULL,
                   .preempted = placement->suspended_at});
    put_strings(out, KEY(run_change, nodes), &placement->nodes);
    frame_end(out);
    aging_note_run(&replay->aging, index, placement->suspended_at != 0, replay->now);
}

static const props *charge_of(const struct replay *replay, size_t index)
{
    const props *whole = &replay->placements[index].whole;
    return whole->count ? whole : &replay->outcomes[index].way->resources;
}

static void book_share(struct replay *replay, size_t index, int sign)
{
    struct trace_job job = job_as(replay, index, replay->outcomes[index].way);
    const props *charge = charge_of(replay, index);
    if (replay->shares.measure)
        shares_book(&replay->shares, &job, charge, payments_price(&replay->payments, &job, charge),
                    sign, replay->now);
}

/* Lets it go on until it has had its run time. */
static void set_going(struct replay *replay, size_t index)
{
    const struct trace_job *job = &replay->trace->jobs.items[index];
    struct outcome *outcome = &replay->outcomes[index];
    size_t at = replay->running.count;
    outcome->end =
        outcome->start + replay->placements[index].paused + way_scale(outcome->way, job->runtime);
    while (at && replay->outcomes[replay->running.items[at - 1]].end <= outcome->end)
        at--;
    vec_insert(&replay->running, at, index);
    book_share(replay, index, 1);
    put_run(replay, index);
}

/* Takes it out of the runs that go on, or of those that are suspended. */
static void halt(struct replay *replay, size_t index)
{
    struct placement *placement = &replay->placements[index];
    if (placement->suspended_at) {
        size_t at = 0;
        while (replay->suspended.items[at].job != key_of(index).job)
            at++;
        vec_remove(&replay->suspended, at);
        placement->paused += replay->now - placement->suspended_at;
        placement->suspended_at = 0;
        return;
    }
    size_t at = replay->running.count - 1;
    while (replay->running.items[at] != index)
        at--;
    vec_remove(&replay->running, at);
    book_share(replay, index, -1);
}

static void end_run(struct replay *replay, size_t index)
{
    const struct outcome *outcome = &replay->outcomes[index];
    struct trace_job job = job_as(replay, index, outcome->way);
    payments_settle(&replay->payments, &replay->core, &job, outcome->way, charge_of(replay, index),
                    outcome->end - outcome->start - replay->placements[index].paused);
    PUT_MESSAGE(&replay->core.out, run_gone, {key_of(index)});
    aging_note_run(&replay->aging, index, false, replay->now);
    strings_free(&replay->placements[index].nodes);
    props_free(&replay->placements[index].whole);
    replay->placements[index] = (struct placement){0};
}

static void finish(struct replay *replay, size_t index)
{
    if (is_on_standby(replay, index))
        PUT_MESSAGE(&replay->core.out, candidate_gone, {key_of(index)});
    end_run(replay, index);
    if (retries(replay, index)) {
        vec_each(member, &ways_of(replay, index)->members)
            release_shape(replay, index, member);
    } else {
        release_shape(replay, index, replay->outcomes[index].way);
    }
    replay->ended++;
}

static void start(struct replay *replay, struct plan_message plan)
{
    size_t index = (size_t)plan.key.job - 1, count = 0;
    const struct way *members = members_of(replay, index, &count);
    struct outcome *outcome = &replay->outcomes[index];
    outcome->way = &members[plan.member - 1];
    outcome->start = replay->now - EPOCH;
    wire_each(node, as_list(plan.nodes))
        vec_push(&replay->placements[index].nodes, xstrdup(as_str(node)));
    replay->placements[index].whole = payments_whole_nodes(
        &replay->core, shape_of(replay, index, outcome->way)->id, &replay->placements[index].nodes);
    struct trace_job job = job_as(replay, index, outcome->way);
    payments_reserve(&replay->payments, &replay->core, &job, outcome->way,
                     charge_of(replay, index));
    set_going(replay, index);
    if (is_on_standby(replay, index))
        put_candidate(replay, index, 0);
    else
        PUT_MESSAGE(&replay->core.out, candidate_gone, {plan.key});
    for (size_t i = 0; i < count; i++)
        if (&members[i] != outcome->way && !retries(replay, index))
            release_shape(replay, index, &members[i]);
}

/* Preemption. A victim stops at once. */

static void suspend(struct replay *replay, size_t index, int64_t rank)
{
    size_t at = replay->suspended.count;
    while (at && replay->suspended.items[at - 1].rank < rank)
        at--;
    vec_insert(&replay->suspended, at, (struct suspension){key_of(index).job, .rank = rank});
    replay->placements[index].suspended_at = replay->now;
    put_run(replay, index);
}

/* Several plans may name the same victim. */
static void stop(struct replay *replay, struct victim victim, int64_t for_job)
{
    size_t index = (size_t)victim.key.job - 1;
    const struct placement *placement = &replay->placements[index];
    struct outcome *outcome = &replay->outcomes[index];
    if (!placement->nodes.count || (placement->suspended_at && victim.method == PREEMPT_SUSPEND))
        return;
    halt(replay, index);
    outcome->preemptions[victim.method]++;
    if (victim.method == PREEMPT_SUSPEND) {
        suspend(replay, index, victim.rank);
        return;
    }
    outcome->end = replay->now - EPOCH;
    outcome->uncounted += outcome->end - outcome->start;
    outcome->lost +=
        (double)(outcome->end - outcome->start - placement->paused) * (double)outcome->way->ncpus;
    if (victim.method == PREEMPT_DELETE) {
        finish(replay, index);
    } else {
        end_run(replay, index);
        let_age(replay, index, (wire_list){0});
        put_candidate(replay, index, for_job);
    }
}

static void stop_all(struct replay *replay, const wire_value *victims, int64_t for_job)
{
    wire_each(victim, as_list(victims))
        stop(replay, READ(victim, victim), for_job);
}

/* True if any did. */
static bool resume_some(struct replay *replay)
{
    size_t before = replay->suspended.count;
    find_resuming(&replay->core, &replay->suspended);
    for (size_t at = before; at-- > 0;) {
        size_t index = (size_t)replay->suspended.items[at].job - 1;
        if (replay->suspended.items[at].resumes) {
            halt(replay, index);
            set_going(replay, index);
        }
    }
    return replay->suspended.count < before;
}

/* False if the message is no plan. */
static bool carry_out(struct replay *replay, const struct message *message)
{
    if (IS_MESSAGE(message, threshold_report))
        take_threshold(replay, READ(threshold_report, message->body));
    if (IS_MESSAGE(message, stop_plan)) {
        struct stop_plan plan = READ(stop_plan, message->body);
        stop_all(replay, plan.victims, plan.job.job);
        return true;
    }
    if (!IS_MESSAGE(message, plan_message))
        return false;
    struct plan_message plan = READ(plan_message, message->body);
    stop_all(replay, plan.victims, plan.key.job);
    start(replay, plan);
    return true;
}

/* True if something changed, after which the scheduler expects another pass. */
static bool schedule(struct replay *replay)
{
    struct core *core = &replay->core;
    size_t plans = 0;
    replay->wake = core_sync(core, replay->now);
    for (struct message *message; (message = core_receive(core)); message_free(message))
        plans += carry_out(replay, message);
    if (!plans)
        return resume_some(replay);
    put_list(BEGIN_MESSAGE(&core->out, pass_done, {}), KEY(pass_done, answers));
    for (; plans; plans--)
        put_int(&core->out, NULL, PLAN_ACCEPTED);
    put_end(&core->out);
    frame_end(&core->out);
    return true;
}

/* The clock. */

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

/* Once the slot of a set on standby is due, it moves with the clock, and the scheduler asks for a
 * pass every second. The time between those doubles from the latest event, up to a minute. */
static int64_t spaced_wake(const struct replay *replay)
{
    if (!replay->site->scavenging || replay->scenario->percent <= 0 ||
        replay->wake > replay->now + 1)
        return replay->wake;
    return replay->now + MAX(1, MIN(replay->now - replay->event_at, AGING_SECONDS));
}

/* On an idle cluster, only age that lifts a job over the formula's threshold can start one. The
 * scheduler would look for that every second, and for ever. */
static int64_t next_wake(const struct replay *replay, bool busy)
{
    if (replay->wake <= replay->now)
        return NEVER;
    if (!replay->has_threshold)
        return busy ? spaced_wake(replay) : NEVER;
    if (!busy && replay->now > replay->event_at + MOST_IDLE_SECONDS)
        return NEVER;
    return replay->wake > replay->now + AGING_SECONDS ? replay->wake : replay->now + AGING_SECONDS;
}

/* False when nothing can change any more: what waits on an idle cluster is over a limit. */
static bool advance(struct replay *replay)
{
    int64_t arrival = next_arrival(replay), end = next_end(replay);
    int64_t next = arrival < end ? arrival : end;
    int64_t wake = next_wake(replay, end != NEVER);
    if (next == NEVER && wake == NEVER)
        return false;
    replay->now = wake < next ? wake : next;
    replay->event_at = wake < next ? replay->event_at : next;
    while (next_end(replay) == replay->now) {
        size_t index = replay->running.items[replay->running.count - 1];
        halt(replay, index);
        finish(replay, index);
    }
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
        .site = experiment->site,
        .variants = experiment->variants,
        .scenario = scenario,
        .has_threshold = props_get(&experiment->site->sched, "job_sort_formula_threshold") != NULL,
        .retry_limit = retry_limit_of(experiment->site),
        .shares = shares_create(experiment->site),
        .outcomes = xcalloc(count, sizeof(struct outcome)),
        .placements = xcalloc(count, sizeof(struct placement)),
    };
    core_start(&replay.core, experiment->site);
    aging_start(&replay.aging, &replay.core, experiment->site, experiment->trace);
    replay.payments = payments_create(experiment->site, experiment->trace, &replay.core);
    while (advance(&replay)) {
        shares_publish(&replay.shares, &replay.core, replay.now);
        while (schedule(&replay))
            continue;
        aging_review(&replay.aging, replay.now);
        progress_show(progress, replay.ended, count);
    }
    aging_stop(&replay.aging);
    core_stop(&replay.core);
    shares_free(&replay.shares);
    payments_free(&replay.payments);
    table_clear(replay.shapes, free);
    vec_free(&replay.running);
    vec_free(&replay.suspended);
    free(replay.placements);
    return replay.outcomes;
}
