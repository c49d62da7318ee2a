/* On clusters wide or deep enough for every shortcut of the calendar, each slot is checked against
 * a plain search that adds up the runs and the slots ahead at every time. */
#include "hooks/expr/expr.h"
#include "sched/state/mirror.h"
#include "tests/unit/sched/server.h"

enum {
    MOST_NODES = 150,
    MEMORY = 8,
};

struct need {
    int count, ncpus, mem, walltime;
    char select[64];
};

struct use {
    int ncpus, mem;
    int64_t start, end;
};

struct site {
    struct server *server;
    int node_count, ncpus[MOST_NODES];
    struct need needs[MAX_JOBS];
    VEC(struct use) uses[MOST_NODES];
    VEC(int64_t) ends;
};

static int below(int bound)
{
    return (int)random_below(bound);
}

static void use_node(struct site *site, const char *name, const struct need *need, int64_t start)
{
    struct use use = {need->ncpus, need->mem, start, start + need->walltime};
    vec_push(&site->uses[strtol(name + 1, NULL, 10)], use);
    if (!site->ends.count || site->ends.items[site->ends.count - 1] != use.end)
        vec_push(&site->ends, use.end);
}

static int room_at(const struct site *site, int node, const struct need *need, int64_t time)
{
    int ncpus = site->ncpus[node], mem = MEMORY;
    vec_each(use, &site->uses[node]) {
        ncpus -= use->start <= time && time < use->end ? use->ncpus : 0;
        mem -= use->start <= time && time < use->end ? use->mem : 0;
    }
    int room = 0;
    while ((room + 1) * need->ncpus <= ncpus && (room + 1) * need->mem <= mem)
        room++;
    return room;
}

static int room_from(const struct site *site, int node, const struct need *need, int64_t start)
{
    int room = room_at(site, node, need, start);
    vec_each(use, &site->uses[node]) {
        if (!room || use->start <= start || use->start >= start + need->walltime)
            continue;
        int then = room_at(site, node, need, use->start);
        room = then < room ? then : room;
    }
    return room;
}

static int64_t earliest_start(const struct site *site, const struct need *need)
{
    int64_t best = INT64_MAX;
    vec_each(end, &site->ends) {
        int room = 0;
        for (int node = 0; *end < best && node < site->node_count && room < need->count; node++)
            room += room_from(site, node, need, *end);
        best = room >= need->count ? *end : best;
    }
    return best;
}

/* Gives how many there are. */
static size_t check_slots(struct site *site)
{
    const struct mirror *mirror = sched_mirror(site->server->sched);
    table_each(run, mirror->runs)
        for (size_t i = 0; i < run->chunk_count; i++)
            use_node(site, run->nodes[i], &site->needs[run->key.job], run->started);
    vec_each(entry, &mirror->top_jobs.entries) {
        const struct offer *offer = &(*entry)->offer;
        const struct need *need = &site->needs[(*entry)->key.job];
        assert_int_equal(offer->start, earliest_start(site, need));
        vec_each(node, &offer->nodes) {
            const char *name = mirror->cluster.nodes.items[*node]->name;
            assert_true(room_from(site, (int)strtol(name + 1, NULL, 10), need, offer->start) > 0);
            use_node(site, name, need, offer->start);
        }
    }
    for (int node = 0; node < site->node_count; node++)
        vec_free(&site->uses[node]);
    vec_free(&site->ends);
    return mirror->top_jobs.entries.count;
}

static void resize_node(struct site *site, int node)
{
    site->ncpus[node] = 4 + below(5);
    AUTO_FREE char *text = xasprintf("n%d ncpus=%d mem=%dgb", node, site->ncpus[node], MEMORY);
    put_node(site->server, text);
}

static void submit_random_job(struct site *site)
{
    struct need *need = &site->needs[site->server->job_count + 1];
    *need = (struct need){1 + below(below(2) ? site->node_count : 1 + site->node_count / 8),
                          1 + below(4), 1 + below(MEMORY), 5 + below(200), ""};
    snprintf(need->select, sizeof need->select, "%d:ncpus=%d:mem=%dgb", need->count, need->ncpus,
             need->mem);
    submit(site->server, (struct job){.members = {{.select = need->select,
                                                   .queue = below(8) ? "work" : "high",
                                                   .walltime = need->walltime}}});
}

/* No job outlasts its walltime, and now and then one ends early. */
static void end_jobs(struct site *site)
{
    struct server *server = site->server;
    const struct mirror *mirror = sched_mirror(server->sched);
    int early = below(2 * (int)HASH_COUNT(mirror->runs) + 1);
    server->now++;
    table_each(run, mirror->runs)
        if (early-- == 0 || run_walltime_end(run) <= server->now)
            end_run(server, run->key.job, -1);
}

static size_t run_site(int node_count)
{
    AUTO_SERVER struct server *server = server_start("");
    struct site site = {.server = server, .node_count = node_count};
    size_t slots = 0;
    put_server(server, "backfill_depth=100");
    for (int node = 0; node < node_count; node++)
        resize_node(&site, node);
    while (server->job_count < (node_count > 10 ? 20 : 70))
        submit_random_job(&site);
    for (int step = 0; step < 25; step++) {
        settle(server);
        slots += check_slots(&site);
        end_jobs(&site);
        if (below(4) == 0)
            resize_node(&site, below(node_count));
        if (below(4) == 0)
            submit_random_job(&site);
    }
    return slots;
}

TEST(on_a_wide_cluster_each_slot_is_the_earliest_that_is_free)
{
    size_t slots = 0;
    for (int round = 0; round < 8; round++)
        slots += run_site(MOST_NODES - below(20));
    assert_true(slots > 1000);
}

TEST(on_a_deep_calendar_each_slot_is_the_earliest_that_is_free)
{
    size_t slots = 0;
    for (int round = 0; round < 12; round++)
        slots += run_site(1 + below(4));
    assert_true(slots > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_wide_cluster_each_slot_is_the_earliest_that_is_free),
        cmocka_unit_test(on_a_deep_calendar_each_slot_is_the_earliest_that_is_free),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
