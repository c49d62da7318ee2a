#include "tests/unit/sched/reference.h"

struct taken {
    int ncpus, mem;
    bool barred;
};

static int end_of(const struct world *world, const struct plain_run *run)
{
    int end = run->start + run->member->walltime;
    return end > world->now ? end : world->now + 1;
}

static bool covers(const struct world *world, const struct plain_run *run, int time)
{
    return run->start <= time && time < end_of(world, run);
}

/* Whether a chunk on node `a` keeps other jobs off node `b`. */
static bool excludes(const struct world *world, const struct plain_member *member, int a, int b)
{
    enum sharing_word word = member->place.word;
    enum node_sharing node = world->nodes[a].sharing;
    if (node == IGNORE_EXCL)
        return false;
    if (word == WORD_EXCLHOST || node == FORCE_EXCLHOST ||
        (word == WORD_NONE && node == DEFAULT_EXCLHOST))
        return world->nodes[a].host == world->nodes[b].host;
    return a == b &&
           (word == WORD_EXCL || node == FORCE_EXCL || (word == WORD_NONE && node == DEFAULT_EXCL));
}

static bool may_stand_together(const struct world *world, const struct place *place, int a, int b)
{
    bool one_host = world->nodes[a].host == world->nodes[b].host;
    return !(place->arrangement == PLACE_PACK && !one_host) &&
           !(place->arrangement == PLACE_SCATTER && one_host) &&
           !(place->arrangement == PLACE_VSCATTER && a == b) &&
           !(*place->group && world->nodes[a].model != world->nodes[b].model);
}

static struct taken taken_by_others(const struct world *world, const struct plain_run *run,
                                    int node, int time)
{
    struct taken taken = {0};
    vec_each(other, &world->runs) {
        const struct plain_member *theirs = other->member;
        for (int i = 0; i < theirs->chunk_count && covers(world, other, time); i++) {
            bool here = other->nodes[i] == node;
            taken.barred |=
                excludes(world, run->member, node, other->nodes[i]) ||
                excludes(world, theirs, other->nodes[i], node) ||
                (here && theirs->filter == NO_CPUS_ASSIGNED && other->start > run->start);
            taken.ncpus += here ? theirs->ncpus[i] : 0;
            taken.mem += here ? theirs->mem[i] : 0;
        }
    }
    return taken;
}

/* Whether chunk `last` has room at that time, given the chunks before it. */
static bool has_room(const struct world *world, const struct plain_run *run, int last, int time)
{
    const struct plain_member *member = run->member;
    int at = run->nodes[last];
    struct taken taken = taken_by_others(world, run, at, time);
    if (taken.barred || (member->filter == NO_CPUS_ASSIGNED && time == run->start && taken.ncpus))
        return false;
    for (int i = 0; i <= last; i++) {
        taken.ncpus += run->nodes[i] == at ? member->ncpus[i] : 0;
        taken.mem += run->nodes[i] == at ? member->mem[i] : 0;
    }
    /* A node that shrank may be short of memory, which is nothing to a chunk that asks none. */
    return taken.ncpus <= world->nodes[at].ncpus &&
           (taken.mem <= world->nodes[at].mem || member->mem[last] == 0);
}

static bool meets_maintenance(const struct world *world, const struct plain_run *run, int node)
{
    int closed = world->maintenance.node;
    return (node == closed || excludes(world, run->member, node, closed)) &&
           run->start < world->maintenance.end && world->maintenance.start < end_of(world, run);
}

static bool chunk_is_valid(const struct world *world, const struct plain_run *run, int last)
{
    int at = run->nodes[last];
    if (world->nodes[at].down ||
        (run->member->filter == MODEL_IS_1 && world->nodes[at].model != 1) ||
        meets_maintenance(world, run, at))
        return false;
    for (int i = 0; i < last; i++)
        if (!may_stand_together(world, &run->member->place, at, run->nodes[i]))
            return false;
    vec_each(other, &world->runs)
        if (other->booked && covers(world, run, other->start) &&
            !has_room(world, run, last, other->start))
            return false;
    return has_room(world, run, last, run->start);
}

static bool has_licences_at(const struct world *world, const struct plain_run *run, int time)
{
    int licences = run->member->licences;
    vec_each(other, &world->runs)
        licences += covers(world, other, time) ? other->member->licences : 0;
    return licences <= world->licences;
}

static bool has_licences(const struct world *world, const struct plain_run *run)
{
    vec_each(other, &world->runs)
        if (covers(world, run, other->start) && !has_licences_at(world, run, other->start))
            return false;
    return has_licences_at(world, run, run->start);
}

bool is_valid(const struct world *world, const struct plain_run *run)
{
    for (int i = 0; i < run->member->chunk_count; i++)
        if (!chunk_is_valid(world, run, i))
            return false;
    return has_licences(world, run);
}

/* Nodes with less memory are tried first. */
static int node_in_place(const struct world *world, int place)
{
    for (int node = 0;; node++) {
        int ahead = 0;
        for (int other = 0; other < NODES; other++)
            ahead += world->nodes[other].mem < world->nodes[node].mem + (other < node);
        if (ahead == place)
            return node;
    }
}

static bool fit_from(const struct world *world, struct plain_run *run, int chunk)
{
    if (chunk == run->member->chunk_count)
        return true;
    for (int place = 0; place < NODES; place++) {
        run->nodes[chunk] = node_in_place(world, place);
        if (chunk_is_valid(world, run, chunk) && fit_from(world, run, chunk + 1))
            return true;
    }
    return false;
}

bool first_fit(const struct world *world, struct plain_run *run)
{
    return has_licences(world, run) && fit_from(world, run, 0);
}

/* The next time at which anything starts or ends, or 0. */
static int next_change(const struct world *world, int time)
{
    int next = world->maintenance.end > time ? world->maintenance.end : 0;
    vec_each(run, &world->runs) {
        int change = run->start > time ? run->start : end_of(world, run);
        if (change > time && (!next || change < next))
            next = change;
    }
    return next;
}

bool earliest_fit(const struct world *world, struct plain_run *run)
{
    for (run->start = world->now; run->start; run->start = next_change(world, run->start))
        if (first_fit(world, run))
            return true;
    return false;
}

bool ever_fits(const struct world *world, const struct plain_member *member)
{
    static struct world idle;
    idle.licences = world->licences;
    for (int i = 0; i < NODES; i++) {
        idle.nodes[i] = world->nodes[i];
        idle.nodes[i].down = false;
    }
    return first_fit(&idle, &(struct plain_run){.member = member});
}

int tier_of(const struct world *world, const struct plain_job *job, int position)
{
    int tier = job->members[position].queue;
    for (int i = 0; i < position; i++)
        if (job->members[i].queue < tier && ever_fits(world, &job->members[i]))
            tier = job->members[i].queue;
    return tier;
}

bool is_within_limit(const struct world *world, int job, const struct plain_member *member)
{
    int ncpus = member->total_ncpus, largest_booking = 0;
    vec_each(run, &world->runs) {
        if (world->jobs[run->job].owner != world->jobs[job].owner)
            continue;
        if (!run->booked)
            ncpus += run->member->total_ncpus;
        else if (run->member->total_ncpus > largest_booking)
            largest_booking = run->member->total_ncpus;
    }
    return !world->ncpus_per_owner || ncpus + largest_booking <= world->ncpus_per_owner;
}
