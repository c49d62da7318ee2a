#include "sched/policy/shortlist.h"

#include <sys/param.h>

#include "common/base/heap.h"
#include "common/base/table.h"
#include "sched/state/bookings.h"

enum {
    /* Up to this many nodes of use are read one by one, which leaves nothing out. */
    FEW_NODES = 32,

    /* Otherwise runs are read in the order of victims, until so many are listed or passed over. */
    LEAST_LISTED = 48,
    LISTED_FOR_A_CHUNK = 8,
    VISITS_FOR_ONE_LISTED = 64,
    SPARE_NODES = 2,
};

struct shortlist shortlist_begin(struct mirror *mirror, const struct member *member, int64_t rank)
{
    struct shortlist list = {mirror, member, rank, shape_preempt_targets(member->shape),
                             .change_at = END_OF_TIME};
    struct error err;
    preempt_targets_parse(list.targets_text, &mirror->cluster.resources, &list.targets, &err);
    ranked_runs_of(mirror)->listings++;
    return list;
}

void shortlist_free(struct shortlist *list)
{
    preempt_targets_free(&list->targets);
    vec_free(&list->runs);
}

struct stop_methods shortlist_methods(const struct shortlist *list, const struct run *run)
{
    return methods_within_targets(list->targets_text ? &list->targets : NULL, run,
                                  stop_methods_of(list->mirror, run));
}

static bool is_in_service(const struct mirror *mirror, const struct ranked_run *ranked)
{
    vec_each(node, &ranked->counted.nodes)
        if (*node != GONE_NODE && !bitmap_has(&mirror->occupancy->usable, *node))
            return false;
    return true;
}

/* False if it is listed already, or may not be stopped. Ranks can swap with time, so a job never
 * preempts the one that preempted it. */
static bool add(struct shortlist *list, struct ranked_run *ranked)
{
    const struct run *run = ranked->counted.run;
    uint64_t listing = list->mirror->preemption->runs->listings;
    list->visits++;
    if (ranked->listed_in == listing || ranked->group->rank >= list->rank)
        return false;
    ranked->listed_in = listing;
    struct stop_methods methods = shortlist_methods(list, run);
    list->change_at = MIN(list->change_at, methods.change_at);
    if (!methods.first)
        return false;
    if (ranked->group->key.state == RUNS_ACTIVE && !is_in_service(list->mirror, ranked))
        return false;
    if (!run->stopping && list->rank != RANK_OF_QRUN &&
        run->key.job == list->member->candidate->preempted_by) {
        list->spared_preemptor = true;
        return false;
    }
    vec_push(&list->runs, ranked);
    return true;
}

static int in_order(const void *left, const void *right)
{
    const struct ranked_run *a = *(struct ranked_run *const *)left,
                            *b = *(struct ranked_run *const *)right;
    return a == b ? 0 : ranked_run_goes_before(a, b) ? -1 : 1;
}

void shortlist_sort(struct shortlist *list)
{
    if (list->runs.count)
        qsort((void *)list->runs.items, list->runs.count, vec_item_size(&list->runs), in_order);
}

/* Walking the runs in the order of victims. A walk is a heap with the next run of each group. */

static bool goes_before(const void *left, const void *right)
{
    return in_order(left, right) < 0;
}

static const struct heap_order by_victim = {goes_before, NULL};

static bool counts_against(const struct run_group *group, const struct limit_breach *breach)
{
    const struct run_group_key *key = &group->key;
    const char *names[] = {[LIMIT_USER] = key->identity.owner,
                           [LIMIT_GROUP] = key->identity.group,
                           [LIMIT_PROJECT] = key->identity.project};
    return (breach->scope == LIMIT_OVERALL || text_equal(breach->name, names[breach->scope])) &&
           (!breach->queue || text_equal(breach->queue, key->queue->name));
}

/* `breach` is NULL, or keeps it to those that count against that. */
static ranked_list walk_begin(struct shortlist *list, const struct limit_breach *breach)
{
    ranked_list walk = {0};
    table_each(group, list->mirror->preemption->runs->groups) {
        list->visits++;
        if (group->rank < list->rank && (!breach || counts_against(group, breach)))
            heap_push(&walk, &by_victim, run_group_first(group));
    }
    return walk;
}

static struct ranked_run *walk_next(ranked_list *walk)
{
    struct ranked_run *first = walk->count ? walk->items[0] : NULL;
    if (first && first->next)
        heap_replace(walk, &by_victim, 0, first->next);
    else if (first)
        heap_remove(walk, &by_victim, 0);
    return first;
}

/* Nodes. */

struct node_search {
    struct shortlist *list;
    struct survivors *survivors;
    const struct calendar *calendar;
    const struct request *request;
    struct span span;
    struct bitmap *sets; /* for each part */
};

/* A run on one node of a host can keep a job off the others. */
static const node_list *host_of(const struct shortlist *list, size_t node)
{
    const struct cluster *cluster = &list->mirror->cluster;
    return &cluster->hosts->items[cluster->nodes.items[node]->host];
}

static void add_host(struct shortlist *list, size_t node)
{
    vec_each(sibling, host_of(list, node))
        vec_each(ranked, &list->mirror->preemption->runs->by_node[*sibling])
            add(list, *ranked);
}

static bool is_of_use(const struct node_search *search, size_t node)
{
    const struct request *request = search->request;
    vec_each(sibling, host_of(search->list, node))
        for (size_t i = 0; i < request->parts.count; i++)
            if (bitmap_has(&search->sets[i], *sibling) &&
                survivors_room(search->survivors, search->calendar, request,
                               &request->parts.items[i], *sibling, search->span))
                return true;
    return false;
}

/* The first that is, or GONE_NODE. */
static size_t node_of_use(const struct node_search *search, const struct ranked_run *ranked)
{
    vec_each(node, &ranked->counted.nodes)
        if (*node != GONE_NODE && is_of_use(search, *node))
            return *node;
    return GONE_NODE;
}

/* The first runs may lie one to a node where the job needs several, so their nodes' other runs are
 * listed too. False if it stopped before the last run. */
static bool add_first_runs(const struct node_search *search)
{
    struct shortlist *list = search->list;
    size_t chunks = search->request->chunk_count,
           wanted = LEAST_LISTED + LISTED_FOR_A_CHUNK * chunks;
    ranked_list walk = walk_begin(list, NULL);
    node_list nodes = {0};
    for (size_t left = wanted * VISITS_FOR_ONE_LISTED; walk.count && left && nodes.count < wanted;
         left--) {
        struct ranked_run *ranked = walk_next(&walk);
        size_t node = node_of_use(search, ranked);
        list->visits++;
        if (node != GONE_NODE && add(list, ranked))
            vec_push(&nodes, node);
    }
    bool complete = !walk.count;
    for (size_t i = 0; !complete && i < MIN(nodes.count, chunks + SPARE_NODES); i++)
        add_host(list, nodes.items[i]);
    vec_free(&nodes);
    vec_free(&walk);
    return complete;
}

void shortlist_add_for_nodes(struct shortlist *list, struct survivors *survivors,
                             const struct calendar *calendar, struct span span,
                             const node_list *fallback)
{
    const struct fit_cache *fit = shape_fit_cache(list->mirror, list->member->shape);
    struct node_search search = {list,         survivors, calendar,
                                 fit->request, span,      survivors_candidates(survivors, fit)};
    AUTO_BITMAP struct bitmap any = bitmap_empty(list->mirror->cluster.nodes.count);
    for (size_t i = 0; i < fit->request->parts.count; i++)
        bitmap_unite(&any, &search.sets[i]);
    if (bitmap_count(&any) <= FEW_NODES) {
        bitmap_each(node, &any)
            if (is_of_use(&search, node))
                add_host(list, node);
    } else if (!add_first_runs(&search)) {
        vec_each(node, fallback)
            if (node == fallback->items || *node != node[-1])
                add_host(list, *node);
    }
    bitmaps_free(search.sets, fit->request->parts.count);
}

/* Limits and pools. */

/* Only the server gives back to a budget, once a run has ended. */
static bool stops_can_relieve(UNUSED const struct mirror *mirror, const struct limit_breach *breach)
{
    return breach->wanted <= breach->limit && breach->kind != LIMIT_BUDGET;
}

static int64_t amount_against(const struct run *run, const struct limit_breach *breach)
{
    if (!breach->resource)
        return 1;
    const char *value = props_get(&run->shape->resources, breach->resource);
    return breach->kind == LIMIT_POOL ? value_amount(breach->type, value)
                                      : amount_charged(breach->resource, breach->type, value);
}

/* A walk that fails reads every run, and the next job most often fails in the same way. */
static struct shortfall shortfall_of(const struct shortlist *list,
                                     const struct limit_breach *breach)
{
    return (struct shortfall){
        list->mirror->preemption->runs->changes,
        list->mirror->passes,
        list->rank,
        list->targets_text,
        .limit = {breach->kind, breach->queue, breach->scope,
                  breach->scope == LIMIT_OVERALL ? NULL : breach->name,
                  .resource = breach->resource},
    };
}

static bool is_same_walk(const struct shortfall *a, const struct shortfall *b)
{
    return a->changes == b->changes && a->pass == b->pass && a->rank == b->rank &&
           a->targets == b->targets && a->limit.kind == b->limit.kind &&
           a->limit.queue == b->limit.queue && a->limit.scope == b->limit.scope &&
           a->limit.name == b->limit.name && a->limit.resource == b->limit.resource;
}

bool shortlist_add_for_limit(struct shortlist *list, const struct limit_breach *breach)
{
    struct shortfall *last = &list->mirror->preemption->runs->shortfall,
                     own = shortfall_of(list, breach);
    __int128_t excess = MAX(1, (__int128_t)breach->used + breach->wanted - breach->limit);
    bool is_first = !list->runs.count;
    if (!stops_can_relieve(list->mirror, breach) ||
        (is_first && is_same_walk(last, &own) && last->freeable < excess))
        return false;
    ranked_list walk = walk_begin(list, breach);
    while (walk.count && own.freeable < excess) {
        struct ranked_run *ranked = walk_next(&walk);
        int64_t amount = amount_against(ranked->counted.run, breach);
        list->visits++;
        if (amount > 0 && add(list, ranked))
            amount_add_capped(&own.freeable, amount, 1);
    }
    vec_free(&walk);
    if (own.freeable < excess && is_first && !list->spared_preemptor)
        *last = own;
    return own.freeable >= excess;
}

bool lower_runs_count_against(struct mirror *mirror, int64_t rank,
                              const struct limit_breach *breach)
{
    if (!stops_can_relieve(mirror, breach))
        return false;
    table_each(group, ranked_runs_of(mirror)->groups)
        if (group->rank < rank && counts_against(group, breach))
            return true;
    return false;
}
