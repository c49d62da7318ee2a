/* Placement sets: examples, and random workloads against a plain model. */
#include "hooks/expr/expr.h"
#include "sched/state/mirror.h"
#include "tests/unit/sched/server.h"

#define ON "node_group_enable=True node_group_key=model "
#define RACKS                                                                                      \
    "a ncpus=1 model=big; b ncpus=1 model=big; c ncpus=1 model=big; d ncpus=1 model=small;"        \
    "e ncpus=1 model=small"

static struct server *start_grouped(const char *nodes, const char *settings, const char *of_sched)
{
    struct server *server = server_start(nodes);
    put_server(server, settings);
    put_sched(server, of_sched);
    return server;
}

TEST(a_job_waits_for_a_set_and_its_slot_is_in_one)
{
    AUTO_SERVER struct server *server = start_grouped(RACKS, ON, "");
    submit_plain(server, "1:ncpus=1", .walltime = 100);
    submit_plain(server, "2:ncpus=1", .walltime = 50);
    submit_plain(server, "2:ncpus=1", .walltime = 10);
    assert_starts(server, "1@d 2@a+b");
    assert_string_equal(reason_of(server, 3),
                        "Not Running: Placement set model=small has too few free resources");
    assert_int_equal(server->estimates[3].start, server->now + 50);
    assert_string_equal(server->estimates[3].nodes, "a+b");
    put_server(server, "");
    assert_starts(server, "3@c+e");
}

TEST(only_a_job_that_did_not_ask_for_a_group_spans)
{
    AUTO_SERVER struct server *server = start_grouped(RACKS, ON, "do_not_span_psets=True");
    submit_plain(server, "4:ncpus=1", .place = "group=model");
    submit_plain(server, "4:ncpus=1");
    assert_starts(server, "");
    assert_string_equal(reason_of(server, 2), "Can Never Run: can't fit in the largest placement "
                                              "set, and can't span psets");
    put_sched(server, "");
    assert_starts(server, "2@a+b+c+d");
    assert_string_equal(reason_of(server, 1),
                        "Can Never Run: Not enough total nodes available with the same model");
}

TEST(a_reservation_keeps_to_a_set_and_the_jobs_in_one_do_not)
{
    AUTO_SERVER struct server *server = start_grouped(RACKS, ON, "");
    put_queue(server, "R", "started=True");
    reserve(server, "R", 0, 1000, &(struct ask){.select = "2:ncpus=1"}, "a+d");
    submit_plain(server, "2:ncpus=1", .queue = "R");
    assert_starts(server, "1@a+d");
    reserve(server, "S", 2000, 3000, &(struct ask){.select = "2:ncpus=1", .queue = "S"}, NULL);
    assert_starts(server, "");
    assert_non_null(strstr(buf_text(&server->answer), "d+e"));
}

TEST(a_set_of_many_nodes_is_filled_in_the_order_of_nodes)
{
    AUTO_SERVER struct server *server = start_grouped("", ON, "");
    for (int i = 0; i < 200; i++) {
        AUTO_FREE char *node = xasprintf("n%d ncpus=2 Priority=%d model=m%d", i, i, i % 3 > 0);
        put_node(server, node);
    }
    submit_plain(server, "3:ncpus=1");
    submit_plain(server, "2:ncpus=1", .place = "pack");
    assert_starts(server, "1@n198+n198+n195 2@n192+n192");
}

TEST(jobs_that_no_set_has_room_for_are_not_visited)
{
    AUTO_SERVER struct server *server = start_grouped(RACKS, ON "backfill_depth=0", "");
    struct catalog *catalog = &((struct mirror *)sched_mirror(server->sched))->catalog;
    for (int i = 0; i < 5; i++)
        submit_plain(server, "1:ncpus=1");
    while (server->job_count < MAX_JOBS - 1)
        submit_plain(server, "2:ncpus=1", .walltime = server->job_count);
    assert_starts(server, "1@d 2@e 3@a 4@b 5@c");
    end_run(server, 1, -1);
    end_run(server, 3, -1);
    uint64_t passes = sched_mirror(server->sched)->passes;
    assert_starts(server, "");
    table_each(shape, catalog->shapes)
        assert_true(!shape->cache || shape->cache->refused_in <= passes);
}

/* The model. */

enum {
    NODES = 10,
    VALUES = 4,
    RACK_SETS = VALUES + 1, /* the last has the nodes without a value */
    SETS = 2 * RACK_SETS,
    ANY_NODE = -1,
    NOWHERE = -2,
};

struct plain_node {
    int ncpus, used;
    unsigned sets; /* a bit for each: first those of `model`, and then those of `tags` */
    bool down;
};

struct plain_job {
    int chunks, ncpus, nodes[NODES];
    bool scatter, asks_group, in_high, started, ended;
};

struct world {
    struct server *server;
    struct plain_node nodes[NODES];
    struct plain_job jobs[MAX_JOBS];
    bool explicit_only, never_spans;
    size_t in_sets, spanning;
};

static int below(int bound)
{
    return (int)random_below(bound);
}

static bool is_in(const struct world *world, int node, int set)
{
    return set == ANY_NODE || world->nodes[node].sets >> set & 1;
}

static int left_on(const struct plain_node *node)
{
    return node->down || node->used > node->ncpus ? 0 : node->ncpus - node->used;
}

static bool holds(const struct world *world, const struct plain_job *job, int set, bool idle)
{
    int room = 0;
    for (int i = 0; i < NODES; i++) {
        int here = (idle ? world->nodes[i].ncpus : left_on(&world->nodes[i])) / job->ncpus;
        room += !is_in(world, i, set) ? 0 : job->scatter ? here > 0 : here;
    }
    return room >= job->chunks;
}

/* The server has both keys, queue `high` has `tags`, and a job may ask for `model`. */
static bool is_for(const struct world *world, const struct plain_job *job, int set)
{
    bool of_tags = set >= RACK_SETS;
    return !(world->explicit_only && set % RACK_SETS == VALUES) &&
           (job->asks_group ? !of_tags : of_tags || !job->in_high);
}

static int size_of(const struct world *world, int set)
{
    int total = 0, unused = 0;
    for (int i = 0; i < NODES; i++) {
        total += is_in(world, i, set) ? world->nodes[i].ncpus : 0;
        unused += is_in(world, i, set) ? left_on(&world->nodes[i]) : 0;
    }
    return 1000 * total + unused;
}

static int set_for(const struct world *world, const struct plain_job *job)
{
    int best = NOWHERE;
    bool spans = !job->asks_group && !world->never_spans;
    for (int set = 0; set < SETS; set++) {
        spans &= !is_for(world, job, set) || !holds(world, job, set, true);
        if (is_for(world, job, set) && holds(world, job, set, false) &&
            (best == NOWHERE || size_of(world, set) < size_of(world, best)))
            best = set;
    }
    return spans && holds(world, job, ANY_NODE, false) ? ANY_NODE : best;
}

/* Of sets that are alike in size, any will do. */
static void check_start(struct world *world, struct plain_job *job, int expected, const char *nodes)
{
    unsigned common = ~0U;
    bool right = expected == ANY_NODE;
    for (size_t i = 0; i < (size_t)job->chunks; i++) {
        job->nodes[i] = nodes[2 * i] - 'a';
        common &= world->nodes[job->nodes[i]].sets;
    }
    for (int set = 0; set < SETS && !right; set++)
        right = common >> set & 1 && is_for(world, job, set) &&
                size_of(world, set) == size_of(world, expected);
    assert_true(right);
    for (int i = 0; i < job->chunks; i++) {
        assert_true(left_on(&world->nodes[job->nodes[i]]) >= job->ncpus);
        world->nodes[job->nodes[i]].used += job->ncpus;
    }
    job->started = true;
    ++*(expected == ANY_NODE ? &world->spanning : &world->in_sets);
}

static void check_pass(struct world *world)
{
    AUTO_STRINGS strings starts = text_split(settle(world->server), ' ');
    size_t checked = 0;
    for (int turn = 0; turn < 2 * MAX_JOBS; turn++) {
        struct plain_job *job = &world->jobs[turn % MAX_JOBS];
        bool waits = job->chunks && !job->started && job->in_high == (turn < MAX_JOBS);
        int set = waits ? set_for(world, job) : NOWHERE;
        if (set == NOWHERE)
            continue;
        char *rest = NULL;
        assert_true(checked < starts.count);
        assert_int_equal(strtol(starts.items[checked++], &rest, 10), turn % MAX_JOBS);
        check_start(world, job, set, rest + 1);
    }
    assert_int_equal(checked, starts.count);
}

static void replace_node(struct world *world, int at)
{
    struct plain_node *node = &world->nodes[at];
    int model = below(RACK_SETS), tag = below(RACK_SETS), wider = below(2) ? 0 : tag;
    *node = (struct plain_node){1 + below(4), node->used, 1U << model, !below(8)};
    node->sets |= (1U << tag | (tag < VALUES ? 1U << wider : 0)) << RACK_SETS;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%c ncpus=%d %s", 'a' + at, node->ncpus, node->down ? "down" : "");
    if (model < VALUES)
        buf_printf(&text, " model=m%d", model);
    if (tag < VALUES)
        buf_printf(&text, " tags=t%d,t%d", tag, wider);
    put_node(world->server, buf_text(&text));
}

static void change_rules(struct world *world)
{
    world->explicit_only = below(2);
    world->never_spans = !below(3);
    AUTO_FREE char *text =
        xasprintf("only_explicit_psets=%s do_not_span_psets=%s",
                  world->explicit_only ? "True" : "False", world->never_spans ? "True" : "False");
    put_sched(world->server, text);
}

static void submit_any(struct world *world)
{
    struct plain_job *job = &world->jobs[world->server->job_count + 1];
    *job = (struct plain_job){1 + below(6), 1 + below(3), .scatter = below(2),
                              .asks_group = !below(5), .in_high = !below(4)};
    AUTO_FREE char *select = xasprintf("%d:ncpus=%d", job->chunks, job->ncpus);
    AUTO_FREE char *place =
        xasprintf("%s%s", job->scatter ? "scatter" : "free", job->asks_group ? ":group=model" : "");
    submit_plain(world->server, select, place, .queue = job->in_high ? "high" : "work");
}

static void end_job(struct world *world, int number)
{
    struct plain_job *job = &world->jobs[number];
    if (!job->started || job->ended)
        return;
    job->ended = true;
    for (int i = 0; i < job->chunks; i++)
        world->nodes[job->nodes[i]].used -= job->ncpus;
    end_run(world->server, number, -1);
}

static void change_something(struct world *world)
{
    int choice = below(50);
    if (choice == 0)
        change_rules(world);
    else if (choice < 6)
        replace_node(world, below(NODES));
    else if (choice < 18 && world->server->job_count < MAX_JOBS - 1)
        submit_any(world);
    else
        end_job(world, below((int)world->server->job_count + 1));
}

TEST(every_job_starts_in_the_smallest_set_with_room_or_spans_if_none_could_hold_it)
{
    size_t in_sets = 0, spanning = 0;
    for (int round = 0; round < 60; round++) {
        AUTO_SERVER struct server *server = start_grouped(
            "", "node_group_enable=True node_group_key=model,tags backfill_depth=0", "");
        struct world world = {.server = server};
        put_queue(server, "high", "started=True Priority=1 node_group_key=tags");
        for (int node = 0; node < NODES; node++)
            replace_node(&world, node);
        change_rules(&world);
        for (int batch = 0; batch < 150; batch++, server->now++) {
            for (int events = 1 + below(4); events > 0; events--)
                change_something(&world);
            check_pass(&world);
        }
        in_sets += world.in_sets;
        spanning += world.spanning;
    }
    assert_true(in_sets > 500 && spanning > 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_waits_for_a_set_and_its_slot_is_in_one),
        cmocka_unit_test(only_a_job_that_did_not_ask_for_a_group_spans),
        cmocka_unit_test(a_reservation_keeps_to_a_set_and_the_jobs_in_one_do_not),
        cmocka_unit_test(a_set_of_many_nodes_is_filled_in_the_order_of_nodes),
        cmocka_unit_test(jobs_that_no_set_has_room_for_are_not_visited),
        cmocka_unit_test(
            every_job_starts_in_the_smallest_set_with_room_or_spans_if_none_could_hold_it),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
