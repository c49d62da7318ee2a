/* Random workloads, in which every start is checked against a reference that remembers nothing and
 * tries every assignment of chunks to nodes. */
#include "common/place.h"
#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

enum {
    NODES = 5,
    MAX_CHUNKS = 4,
    JOBS = 24,
    MAX_SUBJOBS = 3,
    MODELS = 2,
};

static const char *const queues[] = {"low", "work", "high"};
static const char *const filters[] = {NULL, NULL, "model == 'm1'",
                                      "not resources_assigned['ncpus']"};

struct plain_node {
    int ncpus, mem, host, model;
    bool down;
};

struct plain_member {
    int chunk_count, ncpus[MAX_CHUNKS], mem[MAX_CHUNKS];
    int queue, filter;
    struct place place;
    bool uniform;
    char select[128], place_text[64];
};

struct plain_run {
    const struct plain_member *member;
    int job, index, nodes[MAX_CHUNKS];
};

struct world {
    struct server *server;
    struct plain_node nodes[NODES];
    struct {
        struct plain_member members[MAX_MEMBERS];
        int member_count, count, started;
    } jobs[JOBS + 1];
    int job_count;
    VEC(struct plain_run) runs;
    bool idle; /* pretend that every node is up and free */
};

static int below(int bound)
{
    return (int)random_below(bound);
}

/* The reference. */

static bool excludes(const struct world *world, const struct plain_member *member, int a, int b)
{
    if (member->place.sharing == SHARING_EXCLHOST)
        return world->nodes[a].host == world->nodes[b].host;
    return member->place.sharing == SHARING_EXCL && a == b;
}

static bool may_stand_together(const struct world *world, const struct place *place, int a, int b)
{
    bool one_host = world->nodes[a].host == world->nodes[b].host;
    return !(place->arrangement == PLACE_PACK && !one_host) &&
           !(place->arrangement == PLACE_SCATTER && one_host) &&
           !(place->arrangement == PLACE_VSCATTER && a == b) &&
           !(*place->group && world->nodes[a].model != world->nodes[b].model);
}

/* Whether chunk `last` may be where it is, given the chunks before it and all that runs. */
static bool is_valid(const struct world *world, const struct plain_run *run, int last)
{
    const struct plain_member *member = run->member;
    int at = run->nodes[last], ncpus = 0, mem = 0;
    const struct plain_node *node = &world->nodes[at];
    vec_each(other, &world->runs) {
        for (int i = 0; i < other->member->chunk_count && !world->idle; i++) {
            if (excludes(world, member, at, other->nodes[i]) ||
                excludes(world, other->member, at, other->nodes[i]))
                return false;
            ncpus += other->nodes[i] == at ? other->member->ncpus[i] : 0;
            mem += other->nodes[i] == at ? other->member->mem[i] : 0;
        }
    }
    if ((node->down && !world->idle) || (member->filter == 2 && node->model != 1) ||
        (member->filter == 3 && ncpus > 0))
        return false;
    for (int i = 0; i <= last; i++) {
        if (i < last && !may_stand_together(world, &member->place, at, run->nodes[i]))
            return false;
        ncpus += run->nodes[i] == at ? member->ncpus[i] : 0;
        mem += run->nodes[i] == at ? member->mem[i] : 0;
    }
    /* A node that shrank may be short of memory, which is nothing to a chunk that asks none. */
    return ncpus <= node->ncpus && (mem <= node->mem || member->mem[last] == 0);
}

static bool first_fit(const struct world *world, struct plain_run *run, int chunk)
{
    if (chunk == run->member->chunk_count)
        return true;
    for (run->nodes[chunk] = 0; run->nodes[chunk] < NODES; run->nodes[chunk]++)
        if (is_valid(world, run, chunk) && first_fit(world, run, chunk + 1))
            return true;
    return false;
}

static bool ever_fits(struct world *world, const struct plain_member *member)
{
    world->idle = true;
    bool fits = first_fit(world, &(struct plain_run){.member = member}, 0);
    world->idle = false;
    return fits;
}

static int tier_of(struct world *world, const struct plain_member *members, int position)
{
    int tier = members[position].queue;
    for (int i = 0; i < position; i++)
        if (members[i].queue < tier && ever_fits(world, &members[i]))
            tier = members[i].queue;
    return tier;
}

static bool next_start(struct world *world, struct plain_run *run)
{
    for (int tier = COUNT_OF(queues) - 1; tier >= 0; tier--) {
        for (int job = 1; job <= world->job_count; job++) {
            const struct plain_member *members = world->jobs[job].members;
            int index = world->jobs[job].started;
            for (int i = 0; i < world->jobs[job].member_count && index < world->jobs[job].count;
                 i++) {
                *run = (struct plain_run){.member = &members[i], .job = job, .index = index};
                if (tier_of(world, members, i) == tier && first_fit(world, run, 0))
                    return true;
            }
        }
    }
    return false;
}

/* The comparison. */

static void check_start(struct world *world, const char *start)
{
    struct plain_run run = {0};
    char *rest = NULL;
    assert_true(next_start(world, &run));
    assert_int_equal(strtol(start, &rest, 10), run.job);
    assert_int_equal(*rest == '.' ? rest[1] - '1' : 0, run.member - world->jobs[run.job].members);
    AUTO_STRINGS strings names = text_split(strchr(start, '@') + 1, '+');
    assert_int_equal(names.count, run.member->chunk_count);
    /* Otherwise there is a choice of placements, and any that is valid will do. */
    bool determined = run.member->uniform && run.member->place.arrangement != PLACE_PACK &&
                      !*run.member->place.group;
    for (int i = 0; i < run.member->chunk_count; i++) {
        if (determined)
            assert_int_equal(*names.items[i] - 'a', run.nodes[i]);
        run.nodes[i] = *names.items[i] - 'a';
        assert_true(is_valid(world, &run, i));
    }
    world->jobs[run.job].started++;
    vec_push(&world->runs, run);
}

static size_t check_settling(struct world *world)
{
    AUTO_STRINGS strings starts = text_split(settle(world->server), ' ');
    vec_each(start, &starts)
        check_start(world, *start);
    assert_false(next_start(world, &(struct plain_run){0}));
    for (int job = 1; job <= world->job_count; job++) {
        bool possible = ever_fits(world, world->jobs[job].members);
        if (world->jobs[job].started < world->jobs[job].count)
            assert_true(text_starts_with(reason_of(world->server, job),
                                         possible ? "Not Running: " : "Can Never Run: "));
    }
    return starts.count;
}

/* The workload. */

static void send_node(struct world *world, int at)
{
    const struct plain_node *node = &world->nodes[at];
    AUTO_FREE char *description =
        xasprintf("%c ncpus=%d mem=%dgb host=h%d model=m%d %s", 'a' + at, node->ncpus, node->mem,
                  node->host, node->model, node->down ? "down" : "");
    put_node(world->server, description);
}

static void replace_node(struct world *world, int at)
{
    world->nodes[at] = (struct plain_node){2 + below(7), 2 + below(7), below(4), below(MODELS), 0};
    send_node(world, at);
}

static struct ask invent_member(struct plain_member *member)
{
    static const char *const arrangements[] = {"free", "free", "pack", "scatter", "vscatter"};
    static const char *const extras[] = {"", "", "", "", ":excl", ":exclhost", ":group=model"};
    AUTO_BUF struct buf select = {0};
    struct error err;
    int parts = below(3) ? 1 : 2;
    for (int part = 0; part < parts; part++) {
        int count = 1 + below(MAX_CHUNKS / parts), ncpus = 1 + below(4), mem = below(4);
        buf_printf(&select, "%s%d:ncpus=%d:mem=%dgb", part ? "+" : "", count, ncpus, mem);
        for (; count > 0; count--) {
            member->ncpus[member->chunk_count] = ncpus;
            member->mem[member->chunk_count++] = mem;
        }
    }
    snprintf(member->select, sizeof member->select, "%s", select.data);
    snprintf(member->place_text, sizeof member->place_text, "%s%s",
             arrangements[below(COUNT_OF(arrangements))], extras[below(COUNT_OF(extras))]);
    assert_true(place_parse(member->place_text, &member->place, &err));
    member->uniform = parts == 1;
    member->queue = below(COUNT_OF(queues));
    member->filter = below(COUNT_OF(filters));
    return (struct ask){.select = member->select,
                        .place = member->place_text,
                        .filter = filters[member->filter],
                        .queue = queues[member->queue]};
}

static void submit_random_job(struct world *world)
{
    int number = ++world->job_count;
    struct job job = {.owner = below(2) ? "ann" : "bob", .count = 1 + below(MAX_SUBJOBS)};
    world->jobs[number].count = (int)job.count;
    world->jobs[number].member_count = 1 + below(3);
    for (int i = 0; i < world->jobs[number].member_count; i++)
        job.members[i] = invent_member(&world->jobs[number].members[i]);
    submit(world->server, job);
}

static void random_event(struct world *world)
{
    int choice = below(20), node = below(NODES);
    if (choice == 0) {
        replace_node(world, node);
    } else if (choice == 1) {
        world->nodes[node].down = !world->nodes[node].down;
        send_node(world, node);
    } else if (choice < 8 && world->job_count < JOBS) {
        submit_random_job(world);
    } else if (world->runs.count) {
        int at = below((int)world->runs.count);
        end_run(world->server, world->runs.items[at].job, world->runs.items[at].index);
        vec_remove(&world->runs, at);
    }
}

TEST(every_start_is_the_one_that_the_reference_makes)
{
    size_t starts = 0;
    for (int round = 0; round < 150; round++) {
        AUTO_SERVER struct server *server = server_start("");
        AUTO_FREE struct world *world = NEW(struct world);
        world->server = server;
        for (int node = 0; node < NODES; node++)
            replace_node(world, node);
        for (int batch = 0; batch < 40; batch++) {
            for (int events = 1 + below(4); events > 0; events--)
                random_event(world);
            starts += check_settling(world);
        }
        vec_free(&world->runs);
    }
    assert_true(starts > 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_start_is_the_one_that_the_reference_makes),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
