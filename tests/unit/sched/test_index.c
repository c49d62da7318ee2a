/* A pass visits only what the index lets through. Here a plain scan of all that waits checks that
 * it leaves out nothing that could start or be booked. */
#include "hooks/expr/expr.h"
#include "sched/policy/choice.h"
#include "sched/policy/pass.h"
#include "sched/state/depths.h"
#include "sched/state/run_limits.h"
#include "tests/unit/sched/server.h"

enum {
    NODES = 6
};

#define ANY(...) (((const char *[]){__VA_ARGS__})[below(COUNT_OF(((const char *[]){__VA_ARGS__})))])

static int below(int bound)
{
    return (int)random_below(bound);
}

static struct mirror *mirror_of(const struct server *server)
{
    return (struct mirror *)sched_mirror(server->sched);
}

/* Leaves the places of the jobs that may be ahead of it, and counts those it competes for. */
static size_t lift_later_places(struct mirror *mirror, const struct member *member)
{
    size_t ahead = 0;
    vec_each(entry, &mirror->top_jobs.entries) {
        const struct candidate *top = (*entry)->offer.member->candidate;
        bool is_ahead = false, competes = false;
        member_each(other, top) {
            bool before = turn_before(&other->item.turn, &member->item.turn);
            is_ahead |= before && top != member->candidate;
            competes |= queues_share_slots(other->shape->queue, member->shape->queue) &&
                        (before || other == (*entry)->offer.member);
        }
        if (!is_ahead)
            calendar_lift(mirror->calendar, &(*entry)->booking);
        ahead += is_ahead && competes;
    }
    return ahead;
}

static void check_member(struct mirror *mirror, const struct member *member)
{
    const struct candidate *job = member->candidate;
    bool has_places = lift_later_places(mirror, member) < depth_for(mirror, member);
    struct limit_breach breach;
    struct offer offer = {0};
    if (member->shape->queue->started && run_limits_admit(mirror, member, &breach) &&
        !would_crowd_top_job(mirror, member, &breach)) {
        assert_false(!job->by_finish && offer_now(mirror, member, &offer));
        assert_false(has_places && !top_jobs_find(&mirror->top_jobs, job->key) &&
                     offer_later(mirror, member, END_OF_TIME, &offer));
    }
    vec_free(&offer.nodes);
    vec_each(entry, &mirror->top_jobs.entries)
        calendar_lay(mirror->calendar, &(*entry)->booking);
}

/* Then it gave way to a place for an earlier member, which the set has given up since. */
static bool is_amid_a_top_set(const struct mirror *mirror, const struct member *member)
{
    vec_each(entry, &mirror->top_jobs.entries) {
        const struct member *booked = (*entry)->offer.member;
        member_each(earlier, booked->candidate)
            if (turn_before(&earlier->item.turn, &member->item.turn) &&
                turn_before(&member->item.turn, &booked->item.turn))
                return true;
    }
    return false;
}

/* Gives how many members wait. */
static size_t scan(struct mirror *mirror)
{
    size_t count = 0;
    mirror->passes++; /* so that nothing that the pass has noted counts */
    table_each(job, mirror->candidates) {
        member_each(member, job)
            if (!is_amid_a_top_set(mirror, member))
                check_member(mirror, member);
        count += job->member_count;
    }
    return count;
}

static void replace_node(struct server *server, int node)
{
    AUTO_FREE char *description = xasprintf(
        "%c ncpus=%d mem=%dmb host=h%d model=m%d %s %s %s", 'a' + node, 4 + below(9),
        400 + below(900), below(NODES), below(3), ANY("", "tags=x", "tags=x,y", "tags=y"),
        below(6) ? ""
                 : ANY("sharing=default_excl", "sharing=ignore_excl", "sharing=force_exclhost"),
        below(8) ? "" : "down");
    put_node(server, description);
}

static void change_policy(struct server *server)
{
    AUTO_FREE char *attributes = xasprintf(
        "backfill_depth=%d resources_available.licences=%d node_group_enable=True %s %s %s",
        below(4), 2 + below(6), ANY("", "node_group_key=model", "node_group_key=tags,host"),
        ANY("", "max_run=[u:PBS_GENERIC=3]", "max_run=[o:PBS_ALL=9]", "max_run=[g:PBS_GENERIC=5]"),
        ANY("", "max_run_res.ncpus=[u:PBS_GENERIC=12]", "max_run_res.mem=[o:PBS_ALL=2000mb]"));
    put_server(server, attributes);
}

/* `texts` keeps what it points to. */
static struct ask invent_ask(strings *texts)
{
    int count = below(4) ? 1 : 2 + below(3), ncpus = below(7), mem = 1 + below(600);
    const char *more = ANY("", "", "", "", ":model=m1", "+1:ncpus=1", "+2:mem=500mb:model=m2");
    vec_push(texts, xasprintf("%d:ncpus=%d:mem=%dmb%s", count, ncpus, mem, more));
    vec_push(texts, xasprintf("ncpus=%d mem=%dmb licences=%d", count * ncpus, count * mem,
                              below(4) ? 0 : 1 + below(3)));
    return (struct ask){
        texts->items[texts->count - 2],
        ANY(NULL, NULL, NULL, NULL, "pack", "scatter", "shared", "excl", "exclhost", "group=model"),
        ANY(NULL, NULL, NULL, NULL, "model != 'm0'", "mem > 700mb", "vnode == 'b'",
            "resources_assigned['ncpus'] > 1", "resources_free['mem'] > 300mb"),
        ANY("work", "work", "work", "low", "high", "R"),
        below(20) ? 1 + below(100) : 0,
        texts->items[texts->count - 1]};
}

static void submit_any(struct server *server, strings *texts)
{
    struct job job = {.owner = ANY("ann", "bob", "cy"),
                      .group = ANY("staff", "guests"),
                      .pick = ANY(NULL, "earliest_finish", "least_delay"),
                      .front = !below(20),
                      .slotless = !below(60),
                      .priority = below(4) ? 0 : below(3) - 1};
    for (int i = below(3) ? 1 : 3; i-- > 0;)
        job.members[i] = invent_ask(texts);
    submit(server, job);
}

static void change_something(struct server *server, strings *texts)
{
    int choice = below(40);
    int64_t job = 1 + below((int)server->job_count + 1);
    if (choice == 0)
        change_policy(server);
    else if (choice == 1)
        put_queue(server, ANY("low", "R"),
                  ANY("started=True", "started=True backfill_depth=0",
                      "started=True backfill_depth=2", "started=False"));
    else if (choice < 4)
        replace_node(server, below(NODES));
    else if (choice < 6)
        PUT_MESSAGE(&server->out, candidate_gone, {{job, -1}});
    else if (choice < 16 && server->job_count < MAX_JOBS - 1)
        submit_any(server, texts);
    else
        end_run(server, job, -1);
}

TEST(no_member_is_left_out_that_could_start_or_be_booked)
{
    size_t scanned = 0;
    for (int round = 0; round < 60; round++) {
        AUTO_STRINGS strings texts = {0};
        AUTO_SERVER struct server *server = server_start("");
        for (int node = 0; node < NODES; node++)
            replace_node(server, node);
        change_policy(server);
        reserve(server, "R", 40, 400, &(struct ask){.select = "2:ncpus=3"}, "a+b");
        for (int batch = 0; batch < 120; batch++) {
            server->now += below(5);
            for (int events = 1 + below(4); events > 0; events--)
                change_something(server, &texts);
            settle(server);
            scanned += scan(mirror_of(server));
        }
    }
    assert_true(scanned > 100000);
}

/* Job N has the shape N, and its own memory and walltime. Each needs all the cpus. */
static struct server *start_long_queue(int64_t count)
{
    struct server *server = server_start_backfilling("a ncpus=4 mem=100gb");
    for (int64_t job = 1; job <= count; job++) {
        AUTO_FREE char *select = xasprintf("1:ncpus=4:mem=%dmb", 1 + below(90000));
        put_shape(server, job, &(struct ask){select, .walltime = 1 + below(9000)});
        frame_begin(&server->out, SCHEMA(candidate_change)->op);
        PUT_FIELDS(&server->out, waiting_job, {{job, -1}, .rank = job, .count = 1});
        put_list(&server->out, KEY(waiting_job, members));
        PUT_PART(&server->out, NULL, waiting_member, {1, .shape = job});
        put_end(&server->out);
        frame_end(&server->out);
    }
    return server;
}

static void put_runner(struct server *server, int64_t job, const char *select)
{
    put_shape(server, -job, &(struct ask){select, .walltime = 50});
    BEGIN_MESSAGE(&server->out, run_change, {{-job, -1}, .shape = -job});
    put_list(&server->out, KEY(run_change, nodes));
    put_str(&server->out, NULL, "a");
    put_end(&server->out);
    frame_end(&server->out);
}

TEST(a_long_queue_is_neither_visited_nor_explained_unasked)
{
    AUTO_SERVER struct server *server = start_long_queue(MAX_JOBS * 10 - 1);
    struct catalog *catalog = &mirror_of(server)->catalog;
    put_runner(server, 1, "1:ncpus=1");
    put_runner(server, 2, "1:ncpus=2");
    assert_starts(server, "");
    size_t sent = server->reasons_sent;
    assert_null(server->comments[500]);

    catalog_trim(catalog, 0);
    end_run(server, -2, -1);
    assert_starts(server, "");
    assert_int_equal(catalog->cache_count, mirror_of(server)->depths.shared);
    assert_int_equal(server->reasons_sent, sent);

    put_list(BEGIN_MESSAGE(&server->out, explain_call, {.call.payer = ""}),
             KEY(explain_call, jobs));
    put_int(&server->out, NULL, 500);
    put_end(&server->out);
    frame_end(&server->out);
    assert_starts(server, "");
    assert_non_null(strstr(server->comments[500], "ncpus (R: 4 A: 3 T: 4)"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_member_is_left_out_that_could_start_or_be_booked),
        cmocka_unit_test(a_long_queue_is_neither_visited_nor_explained_unasked),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
