/* Two schedulers get the same random changes. One applies them in place. The other is made to build
 * everything anew before each pass. They must hold the same, and say the same. */
#include <inttypes.h>

#include "hooks/nfilter.h"
#include "sched/cluster/node_sort.h"
#include "sched/state/reservations.h"
#include "tests/unit/sched/server.h"

enum {
    RESERVATIONS = 3,
    LAST_TIME = 200,
};

static const char *const filters[] = {
    "age < 3",
    "2 <= age < 7 and model != 'm1'",
    "age * 2 > ncpus",
    "vnode > 'n5' or vnode in ('n1', 'n2')",
    "match(vnode, 'n*1') or model.startswith('m2')",
    "mem >= 4gb and 'x' in tags",
    "not color",
    "8 / age > 2",
    "len(vnode) * ncpus / age < 3",
    "resources_free['ncpus'] > age",
    "not resources_assigned['mem']",
};

struct trial {
    struct server *servers[2]; /* in place, and anew */
    int names;                 /* of nodes */
    struct filter *held[COUNT_OF(filters)];
    bool grouped; /* with placement sets, and nodes that are not shared as usual */
    size_t passes, rebuilds, starts;
};

static int below(int bound)
{
    return (int)random_below(bound);
}

#define ONE_OF(...)                                                                                \
    ((const char *[]){__VA_ARGS__})[below(COUNT_OF(((const char *[]){__VA_ARGS__})))]

static struct mirror *mirror_of(const struct server *server)
{
    return (struct mirror *)sched_mirror(server->sched);
}

/* The changes. */

/* Most of a node goes by its number, so that a change is often of one value. */
static void alter_node(struct trial *trial, int number)
{
    int kind = below(4) ? number : below(100);
    const char *sharing =
        trial->grouped && !below(8) ? ONE_OF("sharing=force_excl", "sharing=ignore_excl") : "";
    AUTO_FREE char *text =
        xasprintf("n%d ncpus=%d mem=%dgb model=m%d host=h%d age=%d %s %s %s %s", number,
                  2 + kind % 5, 1 + kind % 7, kind % 3, below(8) ? number : below(3), below(9),
                  kind % 2 ? "tags=x,y color=red" : "tags=y", kind % 6 ? "" : "queue=high", sharing,
                  below(6) ? "" : ONE_OF("down", "Priority=1", "queue=low"));
    each_row(server, trial->servers)
        put_node(*server, text);
}

static void change_settings(struct trial *trial)
{
    const char *limits = ONE_OF("", "max_run=[u:PBS_GENERIC=3]", "max_run_res.ncpus=[o:PBS_ALL=9]",
                                "resources_available.licences=2", "resources_available.licences=5");
    const char *keys =
        ONE_OF("", "node_sort_key=ncpus~LOW~unused", "node_sort_key=age~HIGH,mem~HIGH~assigned");
    AUTO_FREE char *of_queue = xasprintf("started=True %s", limits);
    bool pooled = strstr(limits, "licences");
    AUTO_FREE char *of_server =
        xasprintf("backfill_depth=0 resources_available.licences=%d %s %s", pooled ? 3 : 9,
                  pooled ? "" : limits,
                  trial->grouped ? "node_group_enable=True node_group_key=model,tags" : "");
    int choice = below(3);
    each_row(server, trial->servers) {
        if (choice == 0)
            put_sched(*server, keys);
        else if (choice == 1)
            put_queue(*server, "work", of_queue);
        else
            put_server(*server, of_server);
    }
}

static void change_reservation(struct trial *trial)
{
    char name[] = {'R', (char)('0' + below(RESERVATIONS)), 0};
    AUTO_FREE char *nodes = xasprintf("n%d+n%d", below(trial->names), below(trial->names));
    int64_t start = trial->servers[0]->now + below(3) * below(20), end = start + 1 + below(40);
    struct ask ask = {"2:ncpus=2", .queue = name, .other = "licences=1"};
    int choice = below(5);
    const char *home = choice ? (const char *[RESERVATIONS]){"high", "work"}[name[1] - '0'] : NULL;
    /* Reservations that start together would share a shape. */
    start = start / RESERVATIONS * RESERVATIONS + (name[1] - '0') - RESERVATIONS;
    each_row(server, trial->servers) {
        end_with_attributes(
            BEGIN_MESSAGE(&(*server)->out, settings_change, {KIND_QUEUE, name, .home = home}),
            choice ? "started=True resources_available.licences=1" : "");
        if (choice == 0)
            PUT_MESSAGE(&(*server)->out, reservation_gone, {name});
        else
            reserve(*server, name, start, end, choice == 1 ? NULL : &ask,
                    choice == 2 ? NULL : nodes);
    }
}

static void submit_random_job(struct trial *trial)
{
    struct job job = {.owner = ONE_OF("ann", "bob"), .count = 1 + below(3)};
    job.members[0] = (struct ask){
        ONE_OF("1:ncpus=1", "1:ncpus=4:mem=2gb", "3:ncpus=2", "2:ncpus=1:model=m1",
               "1:ncpus=1:age=5+2:ncpus=2:mem=1gb", "1:ncpus=6:tags=x"),
        ONE_OF(NULL, NULL, "pack", "scatter", "group=model", "group=age", "excl", "exclhost"),
        below(2) ? NULL : filters[below(COUNT_OF(filters))],
        ONE_OF("work", "work", "work", "high", "low", "R0"),
        1 + below(50),
        ONE_OF("ncpus=2", "ncpus=1 licences=1"),
    };
    each_row(server, trial->servers)
        submit(*server, job);
}

static void end_some_runs(struct trial *trial)
{
    table_each(run, mirror_of(trial->servers[0])->runs) {
        if (below(4))
            continue;
        each_row(server, trial->servers)
            end_run(*server, run->key.job, run->key.index);
    }
}

static void random_event(struct trial *trial)
{
    int choice = below(20);
    AUTO_FREE char *name = xasprintf("n%d", below(trial->names));
    if (choice < 9)
        alter_node(trial, below(trial->names));
    else if (choice < 10)
        each_row(server, trial->servers)
            PUT_MESSAGE(&(*server)->out, node_gone, {name});
    else if (choice < 12)
        change_settings(trial);
    else if (choice < 14)
        change_reservation(trial);
    else if (choice < 17 && trial->servers[0]->job_count < MAX_JOBS - 1)
        submit_random_job(trial);
    else
        end_some_runs(trial);
}

/* The comparison. */

static void describe_timeline(struct buf *text, struct timeline *line, int64_t now)
{
    AUTO_FREE uint64_t *load = xcalloc(line->width, sizeof *load);
    for (int64_t time = now; time < LAST_TIME; time = timeline_next_release(line, time)) {
        timeline_load(line, time, now, load);
        timeline_raise(line, (struct span){time, time + 5}, load);
        buf_printf(text, " @%d", (int)time);
        for (size_t i = 0; i < line->width; i++)
            if (load[i])
                buf_printf(text, ",%zu=%" PRIu64, i, load[i]);
    }
}

static void describe_node(struct buf *text, const struct mirror *mirror, size_t node)
{
    const struct cluster *cluster = &mirror->cluster;
    buf_printf(text, "\n%s", cluster->nodes.items[node]->name);
    for (size_t slot = 0; slot < cluster->consumables.count; slot++)
        buf_printf(text, " %" PRId64 "/%" PRId64, occupancy_left(mirror->occupancy, node, slot),
                   occupancy_left(mirror->idle, node, slot));
    each_row(set, mirror->occupancy->admitting)
        buf_add_char(text, bitmap_has(set, node) ? '+' : '-');
    table_each(queue, mirror->catalog.queues)
        if (bitmap_has(cluster_queue_nodes(cluster, queue->name), node) && *queue->name != 'R')
            buf_printf(text, " %s", queue->name);
    describe_timeline(text, &mirror->calendar->nodes[node], mirror->now);
}

/* The nodes in the order in which they are filled, the pools, and the comments. */
static char *describe(const struct server *server)
{
    const struct mirror *mirror = mirror_of(server);
    struct buf text = {0};
    for (size_t at = 0, node = 0;
         node_sort_seek(mirror->occupancy->sort, &mirror->cluster.all, &at, &node); at++)
        describe_node(&text, mirror, node);
    vec_each(pool, &mirror->pools) {
        buf_printf(&text, "\npool of %d", (int)(*pool)->total);
        describe_timeline(&text, &(*pool)->line, mirror->now);
    }
    table_each(job, mirror->candidates) {
        const char *reason = reason_of(server, job->key.job);
        /* Which node's error is told depends on the order of evaluation. */
        const char *error = strstr(reason, " (division");
        buf_printf(&text, "\n%d: %.*s", (int)job->key.job,
                   (int)(error ? (size_t)(error - reason) : strlen(reason)), reason);
    }
    return buf_take(&text);
}

static bool plainly_accepts(const struct expr *expr, const struct node *node)
{
    struct expr_value values[4];
    struct error err;
    double result = 0;
    for (size_t i = 0; i < expr_reads(expr)->count; i++)
        values[i] = node->values[expr_reads(expr)->items[i].key];
    return expr_evaluate(expr, values, &result, &err) && result != 0;
}

static void check_filter(const struct cluster *cluster, struct filter *filter)
{
    struct error err;
    assert_true(filter_prepare(filter, &err));
    if (filter_reads_occupancy(filter))
        return;
    struct expr *expr = nfilter_compile(filter_text(filter), &cluster->resources, EXPR_TYPED, &err);
    for (size_t row = 0; row < cluster->nodes.count; row++)
        assert_int_equal(bitmap_has(filter_reach(filter), row),
                         bitmap_has(&cluster->all, row) &&
                             plainly_accepts(expr, cluster->nodes.items[row]));
    expr_free(expr);
}

/* Those that have followed the changes, and a new one, which uses columns that have. */
static void check_filters(struct trial *trial)
{
    struct mirror *mirror = mirror_of(trial->servers[0]);
    each_row(filter, trial->held)
        check_filter(&mirror->cluster, *filter);
    AUTO_FREE char *text = xasprintf("len(vnode) * ncpus / age < %d.5 or age == 7", below(9));
    struct filter *fresh = filter_acquire(&mirror->filters, text);
    check_filter(&mirror->cluster, fresh);
    filter_release(&mirror->filters, fresh);
}

static void check_pass(struct trial *trial)
{
    struct server *in_place = trial->servers[0], *anew = trial->servers[1];
    uint64_t arrangement = mirror_of(in_place)->cluster.arrangement;
    anew->now = ++in_place->now;
    define_resources(anew, NULL);
    const char *starts = settle(in_place);
    assert_string_equal(starts, settle(anew));
    AUTO_FREE char *kept = describe(in_place), *built = describe(anew);
    if (!text_equal(kept, built))
        fprintf(stderr, "In place:%s\nAnew:%s\n", kept, built);
    assert_true(text_equal(kept, built));
    check_filters(trial);
    trial->passes++;
    trial->starts += *starts != 0;
    trial->rebuilds += mirror_of(in_place)->cluster.arrangement != arrangement;
}

static void run_site(struct trial *trial, int names, int passes)
{
    AUTO_SERVER struct server *in_place = server_start(""), *anew = server_start("");
    struct filters *in_use = &mirror_of(in_place)->filters;
    trial->servers[0] = in_place;
    trial->servers[1] = anew;
    trial->names = names;
    in_place->now = anew->now = 10;
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        trial->held[i] = filter_acquire(in_use, filters[i]);
    for (int node = 0; node < names - 3; node++)
        alter_node(trial, node);
    for (int pass = 0; pass < passes; pass++) {
        for (int events = 1 + below(3); events > 0; events--)
            random_event(trial);
        check_pass(trial);
    }
    each_row(filter, trial->held)
        filter_release(in_use, *filter);
}

TEST(what_is_changed_in_place_is_as_if_built_anew)
{
    struct trial trial = {0};
    for (int round = 0; round < 25; round++)
        run_site(&trial, 6 + below(20), 60);
    assert_true(trial.starts > 150);
    assert_true(trial.rebuilds < trial.passes / 4);
}

TEST(so_it_is_with_placement_sets_and_sharing)
{
    struct trial trial = {.grouped = true};
    for (int round = 0; round < 8; round++)
        run_site(&trial, 6 + below(20), 60);
    assert_true(trial.starts > 40);
    assert_true(trial.rebuilds < trial.passes / 2);
}

TEST(so_it_is_where_the_order_of_nodes_has_several_blocks)
{
    struct trial trial = {0};
    run_site(&trial, 600, 40);
    assert_true(trial.rebuilds < trial.passes / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_changed_in_place_is_as_if_built_anew),
        cmocka_unit_test(so_it_is_with_placement_sets_and_sharing),
        cmocka_unit_test(so_it_is_where_the_order_of_nodes_has_several_blocks),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
