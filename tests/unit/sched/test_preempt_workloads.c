/* Random workloads with preemption. A plain model plays the server, and checks each plan by
 * counting: nobody is stopped without need or right, nothing is overbooked, and no job waits that
 * could start by preempting. */
#include <sys/param.h>

#include "common/proto/plan_answer.h"
#include "common/proto/preempt_method.h"
#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

enum {
    MOST_NODES = 48,
    MOST_JOBS = 400,
    MOST_CHUNKS = 3,
    OWNERS = 3,
    QUEUES = 4, /* the last two are express */
    LICENCES = 4,
    LEAVING = -1,
};

static const char *const queues[QUEUES] = {"low", "work", "fast", "urgent"};
static const char *const owners[OWNERS] = {"ann", "bob", "cy"};

struct wish {
    int queue, chunks, ncpus, mem, licences, walltime;
    enum {
        FREE,
        SCATTER,
        PACK,
        GROUP,
        EXCL,
        FILTER,
        WISH_KINDS
    } kind;
    enum {
        ANYONE,
        LOW_QUEUE,
        ONE_CPU,
        NOBODY,
        TARGET_KINDS
    } targets;
};

struct plain_job {
    struct wish members[2];
    int member_count, owner, count, started;
    bool rerunnable;
    int preempted, preempted_by;
};

struct plain_run {
    int job, index, nodes[MOST_CHUNKS], started, paused, end;
    const struct wish *wish;
    bool preempting, resuming;
    bool is_new; /* it comes from the pass that is being checked, which cannot stop it */
    enum preempt_method stopping;
    enum preempt_method trial; /* how it would be stopped */
};

struct site {
    struct server *server;
    int node_count, ncpus[MOST_NODES], mem[MOST_NODES];
    int closed_node, closed_from;    /* for maintenance */
    int depth, most_runs, soft_runs; /* 0 for none; the limits are for each owner */
    bool by_share, over_share[OWNERS], releases_all;
    const char *early, *late; /* the letters for the two halves of a walltime */
    struct plain_job jobs[MOST_JOBS + 1];
    int job_count;
    VEC(struct plain_run) runs;
    size_t plans_with_victims, by_method[PREEMPT_METHOD_COUNT];
};

static int below(int bound)
{
    return (int)random_below(bound);
}

static int now_of(const struct site *site)
{
    return (int)site->server->now;
}

static int owner_of(const struct site *site, const struct plain_run *run)
{
    return site->jobs[run->job].owner;
}

/* What fits. */

struct use {
    int ncpus[MOST_NODES], mem[MOST_NODES], chunks[MOST_NODES], excl[MOST_NODES];
    int licences, runs[OWNERS];
};

static void add_use(const struct site *site, const struct plain_run *run, bool suspended,
                    struct use *use)
{
    const struct wish *wish = run->wish;
    for (int i = 0; i < wish->chunks; i++) {
        int node = run->nodes[i];
        use->mem[node] += suspended && site->releases_all ? 0 : wish->mem;
        use->ncpus[node] += suspended ? 0 : wish->ncpus;
        use->chunks[node] += !suspended;
        use->excl[node] += !suspended && wish->kind == EXCL;
    }
    use->licences += suspended ? 0 : wish->licences;
    use->runs[owner_of(site, run)] += !suspended;
}

/* Every run counts in full, but for those that are tried as victims. */
static struct use booked_use(const struct site *site)
{
    struct use use = {0};
    vec_each(run, &site->runs)
        if (run->trial <= PREEMPT_SUSPEND)
            add_use(site, run, run->trial, &use);
    return use;
}

static int room_on(const struct site *site, const struct use *use, const struct wish *wish,
                   int node)
{
    if (use->excl[node] || (wish->kind == EXCL && use->chunks[node]) ||
        (wish->kind == FILTER && node % 2) ||
        (node == site->closed_node && now_of(site) + wish->walltime > site->closed_from))
        return 0;
    int room = MIN((site->ncpus[node] - use->ncpus[node]) / wish->ncpus,
                   wish->mem ? (site->mem[node] - use->mem[node]) / wish->mem : MOST_CHUNKS);
    return MAX(0, wish->kind == SCATTER ? MIN(room, 1) : room);
}

static bool is_within_limits(const struct site *site, const struct use *use, int owner,
                             const struct wish *wish)
{
    return (!wish->licences || use->licences + wish->licences <= LICENCES) &&
           (!site->most_runs || use->runs[owner] < site->most_runs);
}

static bool fits(const struct site *site, int job, const struct wish *wish)
{
    struct use use = booked_use(site);
    int rooms[MOST_NODES] = {0}, most = 0;
    for (int node = 0; node < site->node_count; node++) {
        int *room = &rooms[wish->kind == PACK ? node : wish->kind == GROUP ? node % 2 : 0];
        *room += room_on(site, &use, wish, node);
        most = MAX(most, *room);
    }
    return most >= wish->chunks && is_within_limits(site, &use, site->jobs[job].owner, wish);
}

static bool fits_as_placed(const struct site *site, const struct use *use,
                           const struct plain_run *run)
{
    const struct wish *wish = run->wish;
    for (int i = 0; i < wish->chunks; i++) {
        int node = run->nodes[i], chunks = 0;
        for (int other = 0; other < wish->chunks; other++)
            chunks += run->nodes[other] == node;
        if (room_on(site, use, wish, node) < chunks ||
            (wish->kind == PACK && node != run->nodes[0]) ||
            (wish->kind == GROUP && node % 2 != run->nodes[0] % 2))
            return false;
    }
    return is_within_limits(site, use, owner_of(site, run), wish);
}

/* Who may be stopped, and how. */

/* With `more` further runs of the owner. */
static int rank_of(const struct site *site, int owner, int queue, int more)
{
    int runs = more;
    vec_each(run, &site->runs)
        runs += owner_of(site, run) == owner && !run->stopping && !run->resuming;
    bool is_over =
        site->by_share ? site->over_share[owner] : site->soft_runs && runs > site->soft_runs;
    return queue >= 2 ? queue : !is_over;
}

static int rank_of_run(const struct site *site, const struct plain_run *run)
{
    return run->stopping > PREEMPT_SUSPEND
               ? LEAVING
               : rank_of(site, owner_of(site, run), run->wish->queue, 0);
}

static bool is_target(const struct wish *wish, const struct plain_run *run)
{
    return wish->targets == ANYONE || (wish->targets == LOW_QUEUE && run->wish->queue == 0) ||
           (wish->targets == ONE_CPU && run->wish->chunks * run->wish->ncpus == 1);
}

/* The first that the run allows, or the first that frees all. */
static enum preempt_method method_for(const struct site *site, int job, const struct wish *wish,
                                      const struct plain_run *run, bool strongest)
{
    if (wish->targets == NOBODY || run->is_new ||
        rank_of_run(site, run) >= rank_of(site, site->jobs[job].owner, wish->queue, 0))
        return PREEMPT_NONE;
    if (run->stopping)
        return run->stopping;
    if (run->job == site->jobs[job].preempted_by)
        return PREEMPT_NONE;
    enum preempt_method method = run->resuming ? PREEMPT_SUSPEND : PREEMPT_NONE;
    if (!is_target(wish, run))
        return method;
    if (run->preempting)
        return PREEMPT_REQUEUE;
    bool is_early = 2 * (now_of(site) - run->started - run->paused) < run->wish->walltime;
    for (const char *letter = is_early ? site->early : site->late;
         *letter && (!method || (strongest && method == PREEMPT_SUSPEND)); letter++)
        method = *letter == 'S'                                      ? PREEMPT_SUSPEND
                 : *letter == 'R' && site->jobs[run->job].rerunnable ? PREEMPT_REQUEUE
                 : *letter == 'D'                                    ? PREEMPT_DELETE
                                                                     : method;
    return method;
}

static void clear_trial(const struct site *site)
{
    vec_each(run, &site->runs)
        run->trial = PREEMPT_NONE;
}

/* The messages. */

static struct job_key key_of(const struct site *site, const struct plain_run *run)
{
    return (struct job_key){run->job, site->jobs[run->job].count > 1 ? run->index : -1};
}

static int64_t shape_of(const struct site *site, int job, const struct wish *wish)
{
    return job * 10 + (wish - site->jobs[job].members) + 1;
}

static void send_job(const struct site *site, int number)
{
    const struct plain_job *job = &site->jobs[number];
    struct writer *out = &site->server->out;
    if (job->started == job->count) {
        PUT_MESSAGE(out, candidate_gone, {{number, -1}});
        return;
    }
    BEGIN_MESSAGE(out, candidate_change,
                  {{{number, -1},
                    {.owner = owners[job->owner]},
                    .rank = number,
                    .count = job->count - job->started,
                    .preempted = job->preempted,
                    .preempted_by = job->preempted_by}});
    put_list(out, KEY(waiting_job, members));
    for (int i = 0; i < job->member_count; i++)
        PUT_PART(out, NULL, waiting_member,
                 {i + 1, .shape = shape_of(site, number, &job->members[i])});
    put_end(out);
    frame_end(out);
}

static void send_run(const struct site *site, const struct plain_run *run)
{
    struct writer *out = &site->server->out;
    BEGIN_MESSAGE(out, run_change,
                  {key_of(site, run),
                   {.owner = owners[owner_of(site, run)]},
                   shape_of(site, run->job, run->wish),
                   run->started,
                   run->paused,
                   .rerunnable = site->jobs[run->job].rerunnable,
                   .resuming = run->resuming,
                   .released = run->resuming && site->releases_all ? "ncpus,mem,licences" : NULL,
                   .preempting = run->preempting,
                   .stopping = run->stopping});
    put_list(out, KEY(run_change, nodes));
    for (int i = 0; i < run->wish->chunks; i++) {
        AUTO_FREE char *name = xasprintf("n%d", run->nodes[i]);
        put_str(out, NULL, name);
    }
    put_end(out);
    frame_end(out);
}

static void drop_run(struct site *site, size_t at, bool requeues)
{
    const struct plain_run run = site->runs.items[at];
    PUT_MESSAGE(&site->server->out, run_gone, {key_of(site, &run)});
    vec_remove(&site->runs, at);
    site->jobs[run.job].started -= requeues;
    send_job(site, run.job);
}

/* The checks of a plan. */

static bool goes_before(const struct site *site, const struct plain_run *a,
                        const struct plain_run *b)
{
    int keys[2][5];
    for (int side = 0; side < 2; side++) {
        const struct plain_run *run = side ? b : a;
        memcpy(keys[side],
               (int[]){run->stopping > PREEMPT_SUSPEND ? 0 : 2 - (run->stopping || run->resuming),
                       rank_of_run(site, run), -run->started, -run->job, -run->index},
               sizeof keys[side]);
    }
    for (size_t i = 0; i < COUNT_OF(keys[0]); i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] < keys[1][i];
    return false;
}

/* All that should go before the last victim are not enough. */
static void check_order(const struct site *site, const struct plain_run *start)
{
    const struct plain_run *last = NULL;
    bool escalated = false;
    vec_each(run, &site->runs) {
        last = run->trial && (!last || goes_before(site, last, run)) ? run : last;
        escalated |= run->trial > method_for(site, start->job, start->wish, run, false);
    }
    vec_each(run, &site->runs)
        run->trial = escalated || (last && goes_before(site, run, last))
                         ? method_for(site, start->job, start->wish, run, false)
                         : PREEMPT_NONE;
    assert_false(fits(site, start->job, start->wish));
}

static void check_victim(const struct site *site, const struct plain_run *start,
                         struct plain_run *run)
{
    enum preempt_method method = run->trial,
                        first = method_for(site, start->job, start->wish, run, false);
    assert_int_not_equal(first, PREEMPT_NONE);
    if (method != first)
        assert_int_equal(method, method_for(site, start->job, start->wish, run, true));
    run->trial = method == first ? PREEMPT_NONE : first;
    assert_false(fits(site, start->job, start->wish));
    run->trial = method;
}

/* An owner loses runs to a job of the normal level only while over the soft limit. */
static void check_soft_limit(const struct site *site, const struct plain_run *start)
{
    int owner = owner_of(site, start), queue = start->wish->queue, lost[OWNERS] = {0};
    assert_int_equal(rank_of(site, owner, queue, 1), rank_of(site, owner, queue, 0));
    vec_each(run, &site->runs)
        if (run->trial && !run->stopping && !run->resuming)
            assert_true(rank_of(site, owner_of(site, run), run->wish->queue,
                                -lost[owner_of(site, run)]++) < rank_of(site, owner, queue, 0) ||
                        queue >= 2);
}

static void check_victims(struct site *site, const struct plain_run *start)
{
    const struct plain_job *job = &site->jobs[start->job];
    check_soft_limit(site, start);
    vec_each(run, &site->runs)
        if (run->trial && !site->depth)
            check_victim(site, start, run);
        else if (run->trial)
            assert_in_range(run->trial, PREEMPT_SUSPEND,
                            method_for(site, start->job, start->wish, run, true));
    if (!site->depth && !site->soft_runs && site->node_count < MOST_NODES)
        check_order(site, start);
    clear_trial(site);
    for (int i = 0; i < job->member_count && !site->depth; i++)
        assert_false(fits(site, start->job, &job->members[i]));
    site->plans_with_victims++;
}

static size_t find_run(const struct site *site, struct job_key key)
{
    size_t at = 0;
    for (; at < site->runs.count; at++) {
        struct job_key own = key_of(site, &site->runs.items[at]);
        if (own.job == key.job && own.index == key.index)
            break;
    }
    assert_true(at < site->runs.count);
    return at;
}

static void stop(struct site *site, struct victim victim, int for_job)
{
    struct plain_run *run = &site->runs.items[find_run(site, victim.key)];
    struct plain_job *job = &site->jobs[run->job];
    if (!run->stopping && !(run->resuming && victim.method == PREEMPT_SUSPEND)) {
        run->stopping = (enum preempt_method)victim.method;
        site->by_method[victim.method]++;
        if (victim.method == PREEMPT_REQUEUE && job->count == 1) {
            job->preempted = now_of(site);
            job->preempted_by = for_job;
        }
    }
    send_run(site, run);
}

static void carry_out(struct site *site, struct plan_message plan)
{
    static int next_index;
    struct plain_job *job = &site->jobs[plan.key.job];
    wire_list victims = as_list(plan.victims), nodes = as_list(plan.nodes);
    struct plain_run start = {(int)plan.key.job, next_index++, .started = now_of(site),
                              .wish = &job->members[plan.member - 1], .is_new = true};
    start.end = start.started + 1 + below(start.wish->walltime);
    assert_int_equal(nodes.size, start.wish->chunks);
    for (size_t i = 0; i < nodes.size; i++)
        start.nodes[i] = (int)strtol(as_str(&nodes.ptr[i]) + 1, NULL, 10);
    wire_each(entry, victims) {
        struct victim victim = READ(victim, entry);
        site->runs.items[find_run(site, victim.key)].trial = (enum preempt_method)victim.method;
    }
    struct use use = booked_use(site);
    assert_true(fits_as_placed(site, &use, &start));
    if (victims.size)
        check_victims(site, &start);
    wire_each(entry, victims)
        stop(site, READ(victim, entry), start.job);
    assert_true(job->started++ < job->count);
    start.preempting = victims.size > 0;
    vec_push(&site->runs, start);
    send_run(site, &start);
    send_job(site, start.job);
}

/* True if it had plans. */
static bool make_one_pass(struct site *site)
{
    struct server *server = site->server;
    AUTO_WRITER struct writer said = {0};
    struct error err;
    size_t plans = 0;
    send_sync(server);
    do
        server->wake = sched_step(server->sched, &said);
    while (sched_is_busy(server->sched));
    for (struct bytes frames = writer_bytes(&said); frames.size;) {
        AUTO_MESSAGE struct message *message = frame_take(&frames, &err);
        if (IS_MESSAGE(message, plan_message)) {
            carry_out(site, READ(plan_message, message->body));
            plans++;
        }
    }
    vec_each(run, &site->runs)
        run->is_new = false;
    if (!plans)
        return false;
    put_list(BEGIN_MESSAGE(&server->out, pass_done, {}), KEY(pass_done, answers));
    for (; plans; plans--)
        put_int(&server->out, NULL, PLAN_ACCEPTED);
    put_end(&server->out);
    frame_end(&server->out);
    return true;
}

/* It may wait for runs that are being killed anyway. Under a soft limit only some of an owner's
 * runs may go, which the model does not search. */
static void check_that_it_must_wait(const struct site *site, int number, const struct wish *wish)
{
    assert_false(fits(site, number, wish));
    if (site->soft_runs && wish->queue < 2)
        return;
    vec_each(run, &site->runs)
        if (run->stopping <= PREEMPT_SUSPEND)
            run->trial = method_for(site, number, wish, run, true);
    assert_false(fits(site, number, wish));
    clear_trial(site);
}

/* The nodes' side. */

static struct use real_use(const struct site *site, const struct plain_run *except)
{
    struct use use = {0};
    vec_each(run, &site->runs)
        if (run != except)
            add_use(site, run, run->resuming, &use);
    return use;
}

/* Once all victims have stopped, all that was promised is really there. */
static void complete_stops(struct site *site)
{
    for (size_t at = site->runs.count; at-- > 0;) {
        struct plain_run *run = &site->runs.items[at];
        if (run->stopping > PREEMPT_SUSPEND) {
            drop_run(site, at, run->stopping == PREEMPT_REQUEUE);
        } else if (run->stopping || run->preempting) {
            run->resuming = run->stopping;
            run->preempting = false;
            run->stopping = PREEMPT_NONE;
            send_run(site, run);
        }
    }
    struct use use = real_use(site, NULL);
    assert_true(use.licences <= LICENCES);
    for (int node = 0; node < site->node_count; node++)
        assert_true(use.ncpus[node] <= site->ncpus[node] && use.mem[node] <= site->mem[node]);
}

static void resume_some(struct site *site)
{
    vec_each(run, &site->runs) {
        struct use use = real_use(site, run);
        if (run->resuming && !run->stopping && fits_as_placed(site, &use, run)) {
            run->resuming = false;
            send_run(site, run);
        }
    }
}

/* The workload. */

static struct wish invent_wish(const struct site *site)
{
    bool is_small = site->node_count == MOST_NODES && below(4);
    return (struct wish){
        .queue = is_small ? below(2) : below(QUEUES),
        .chunks = is_small || below(2) ? 1 : 1 + below(MOST_CHUNKS),
        .ncpus = is_small ? 1 : 1 + below(4),
        .mem = is_small ? 0 : below(4),
        .licences = below(6) ? 0 : 1 + below(LICENCES - 1),
        .walltime = 10 + below(is_small ? 600 : 100),
        .kind = is_small || below(2) ? FREE : below(WISH_KINDS),
        .targets = below(4) ? ANYONE : below(TARGET_KINDS),
    };
}

static void submit_random_job(struct site *site)
{
    static const char *const places[WISH_KINDS] = {"free",        "scatter", "pack",
                                                   "group=model", "excl",    "free"};
    static const char *const targets[TARGET_KINDS] = {"", "preempt_targets=queue=low",
                                                      "preempt_targets=Resource_List.ncpus=1",
                                                      "preempt_targets=NONE"};
    int number = ++site->job_count;
    struct plain_job *job = &site->jobs[number];
    *job = (struct plain_job){.member_count = below(5) ? 1 : 2,
                              .owner = below(OWNERS),
                              .count = below(5) ? 1 : 2 + below(3),
                              .rerunnable = below(4)};
    for (struct wish *wish = job->members; wish < job->members + job->member_count; wish++) {
        *wish = invent_wish(site);
        AUTO_FREE char *select =
            xasprintf("%d:ncpus=%d:mem=%dgb", wish->chunks, wish->ncpus, wish->mem);
        AUTO_FREE char *other = xasprintf("ncpus=%d licences=%d %s", wish->chunks * wish->ncpus,
                                          wish->licences, targets[wish->targets]);
        put_shape(site->server, shape_of(site, number, wish),
                  &(struct ask){select, places[wish->kind],
                                wish->kind == FILTER ? "model == 'm0'" : NULL, queues[wish->queue],
                                wish->walltime, other});
    }
    send_job(site, number);
}

static void send_shares(struct site *site)
{
    struct writer *out = &site->server->out;
    BEGIN_MESSAGE(out, fairshare_change, {.others = 1});
    put_map(out, KEY(fairshare_change, factors));
    for (int owner = 0; owner < OWNERS; owner++)
        put_float(out, owners[owner], (site->over_share[owner] = below(2)) ? 0.4 : 0.5);
    put_end(out);
    frame_end(out);
}

static void set_up_site(struct site *site, int node_count)
{
    static const char *const orders[] = {"SCR", "S", "R", "RD", "D", "CSD", "RS"};
    bool is_large = node_count == MOST_NODES;
    site->node_count = node_count;
    site->job_count = 0;
    site->server->now = 1;
    for (int node = 0; node < node_count; node++) {
        site->ncpus[node] = 2 + below(is_large ? 3 : 6);
        site->mem[node] = 3 + below(5);
        AUTO_FREE char *description = xasprintf("n%d ncpus=%d mem=%dgb model=m%d", node,
                                                site->ncpus[node], site->mem[node], node % 2);
        put_node(site->server, description);
    }
    site->closed_node = 0;
    site->closed_from = 60 + below(200);
    reserve(site->server, "M", site->closed_from, 100000, NULL, "n0");
    site->depth = below(4) ? 0 : 1 + below(4);
    site->most_runs = below(3) ? 0 : node_count / 2 + below(node_count);
    site->soft_runs = below(3) ? 0 : 1 + below(node_count / 2);
    site->by_share = !site->soft_runs && !below(3);
    site->releases_all = !below(3);
    site->early = orders[below(COUNT_OF(orders))];
    site->late = below(3) ? site->early : orders[below(COUNT_OF(orders))];
    AUTO_FREE char *of_server = xasprintf(
        "backfill_depth=%d resources_available.licences=%d max_run=[u:%s=%d] "
        "max_run_soft=[u:%s=%d] %s",
        site->depth, LICENCES, site->most_runs ? "PBS_GENERIC" : "x", site->most_runs,
        site->soft_runs ? "PBS_GENERIC" : "x", site->soft_runs,
        site->releases_all ? "restrict_res_to_release_on_suspend=ncpus,mem,licences" : "");
    AUTO_FREE char *of_sched = xasprintf(
        "preemptive_sched=True preempt_order=%s~50~%s preempt_prio=express_queue,normal_jobs,%s %s",
        site->early, site->late, site->by_share ? "fairshare" : "server_softlimits",
        site->depth % 2 ? "sched_preempt_enforce_resumption=True" : "");
    put_server(site->server, of_server);
    put_sched(site->server, of_sched);
    for (int queue = 0; queue < QUEUES; queue++) {
        AUTO_FREE char *of_queue = xasprintf("started=True kill_delay=0 Priority=%d", 148 + queue);
        put_queue(site->server, queues[queue], of_queue);
    }
    send_shares(site);
}

static void let_time_pass(struct site *site, int seconds)
{
    site->server->now += seconds;
    vec_each(run, &site->runs)
        run->paused += run->resuming ? seconds : 0;
}

static void make_changes(struct site *site)
{
    let_time_pass(site, 1 + below(5));
    if (below(3))
        complete_stops(site);
    for (size_t at = site->runs.count; at-- > 0;) {
        const struct plain_run *run = &site->runs.items[at];
        if (run->end <= now_of(site) && !run->stopping && !run->resuming)
            drop_run(site, at, false);
    }
    for (int count = below(3 + site->node_count / 2); count && site->job_count < MOST_JOBS; count--)
        submit_random_job(site);
    if (site->by_share && !below(3))
        send_shares(site);
}

/* The scheduler may ask for another second, to let a set's later member have its turn. */
static void settle_and_check(struct site *site)
{
    for (int seconds = 0; seconds < 3; seconds++) {
        for (int passes = 0; make_one_pass(site); passes++)
            assert_true(passes < 50);
        if (site->server->wake != now_of(site) + 1)
            break;
        let_time_pass(site, seconds < 2);
    }
    bool is_settled = !site->depth && site->server->wake != now_of(site) + 1;
    for (int number = 1; is_settled && number <= site->job_count; number++) {
        const struct plain_job *job = &site->jobs[number];
        for (int i = 0; i < job->member_count && job->started < job->count; i++)
            check_that_it_must_wait(site, number, &job->members[i]);
    }
}

static void run_rounds(int node_count, int rounds, size_t least_plans)
{
    AUTO_FREE struct site *site = NEW(struct site);
    for (int round = 0; round < rounds; round++) {
        AUTO_SERVER struct server *server = server_start("");
        site->server = server;
        set_up_site(site, node_count);
        for (int batch = 0; batch < 35; batch++) {
            make_changes(site);
            settle_and_check(site);
            resume_some(site);
        }
        vec_free(&site->runs);
    }
    assert_true(site->plans_with_victims > least_plans);
    for (int method = PREEMPT_SUSPEND; method < PREEMPT_METHOD_COUNT; method++)
        assert_true(site->by_method[method] > least_plans / 10);
}

TEST(on_a_few_nodes_the_victims_are_the_first_that_are_needed)
{
    run_rounds(4, 200, 1000);
}

TEST(among_many_runs_a_job_that_could_fit_by_preempting_does)
{
    run_rounds(MOST_NODES, 15, 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_few_nodes_the_victims_are_the_first_that_are_needed),
        cmocka_unit_test(among_many_runs_a_job_that_could_fit_by_preempting_does),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
