#include "sched/state/ranked_runs.h"

#include <utlist.h>

#include "common/base/table.h"
#include "sched/state/bookings.h"
#include "sched/state/soft_limits.h"

enum {
    RANK_OF_LEAVING = -1,
    MOST_STEPS_TO_INSERT = 32, /* a run that is further back leaves its group to be sorted */
    MOST_SURVIVORS = 16,
    SURVIVORS_KEPT_SECONDS = 600,
};

/* Order. */

bool ranked_run_goes_before(const struct ranked_run *a, const struct ranked_run *b)
{
    const struct run *left = a->counted.run, *right = b->counted.run;
    if (a->group->key.state != b->group->key.state)
        return a->group->key.state > b->group->key.state;
    if (a->group->rank != b->group->rank)
        return a->group->rank < b->group->rank;
    if (left->started != right->started)
        return left->started > right->started;
    return left->key.job != right->key.job ? left->key.job > right->key.job
                                           : left->key.index > right->key.index;
}

static int in_order(const struct ranked_run *a, const struct ranked_run *b)
{
    return ranked_run_goes_before(a, b) ? -1 : 1;
}

struct ranked_run *run_group_first(struct run_group *group)
{
    if (group->unsorted)
        DL_SORT(group->runs, in_order);
    group->unsorted = false;
    return group->runs;
}

/* Groups. */

static void count_rank(struct ranked_runs *all, int64_t rank, int sign)
{
    size_t at = 0;
    if (rank == RANK_OF_LEAVING)
        return;
    while (at < all->ranks.count && all->ranks.items[at].rank < rank)
        at++;
    if (at == all->ranks.count || all->ranks.items[at].rank != rank)
        vec_insert(&all->ranks, at, (struct rank_count){rank, 0});
    if ((all->ranks.items[at].groups += sign) == 0)
        vec_remove(&all->ranks, at);
}

static int64_t rank_of(const struct mirror *mirror, const struct run_group_key *key)
{
    return key->state == RUNS_LEAVING ? RANK_OF_LEAVING
                                      : preempt_rank(mirror, &key->identity, key->queue);
}

/* The key's names and queue are kept alive by the group's runs. */
static struct run_group *open_group(const struct mirror *mirror, const struct run *run)
{
    struct ranked_runs *all = mirror->preemption->runs;
    struct run_group_key key;
    memset(&key, 0, sizeof key);
    key.queue = run->shape->queue;
    key.identity = run->identity;
    key.state = run->stopping > PREEMPT_SUSPEND  ? RUNS_LEAVING
                : run->stopping || run->resuming ? RUNS_SUSPENDED
                                                 : RUNS_ACTIVE;
    struct run_group *group = table_find_key(all->groups, key);
    if (group)
        return group;
    group = NEW(struct run_group);
    memcpy(&group->key, &key, sizeof key);
    group->rank = rank_of(mirror, &key);
    group->is_new = true;
    HASH_ADD(hh, all->groups, key, sizeof key, group);
    count_rank(all, group->rank, 1);
    return group;
}

static bool begins_stretch(const node_list *nodes, const size_t *node)
{
    return *node != GONE_NODE && (node == nodes->items || *node != node[-1]);
}

static void join(struct ranked_runs *all, struct ranked_run *ranked, struct run_group *group)
{
    struct ranked_run *next = group->runs;
    ranked->group = group;
    ranked->counted.rank = group->rank;
    for (size_t steps = 0; next && !group->unsorted && ranked_run_goes_before(next, ranked);
         next = next->next)
        group->unsorted = ++steps == MOST_STEPS_TO_INSERT;
    DL_PREPEND_ELEM(group->runs, next, ranked);
    vec_each(node, &ranked->counted.nodes)
        if (begins_stretch(&ranked->counted.nodes, node))
            vec_push(&all->by_node[*node], ranked);
}

static void strike(ranked_list *list, const struct ranked_run *ranked)
{
    size_t at = 0;
    while (list->items[at] != ranked)
        at++;
    list->items[at] = list->items[--list->count];
}

static void leave(struct ranked_runs *all, struct ranked_run *ranked)
{
    struct run_group *group = ranked->group;
    vec_each(node, &ranked->counted.nodes)
        if (begins_stretch(&ranked->counted.nodes, node))
            strike(&all->by_node[*node], ranked);
    DL_DELETE(group->runs, ranked);
    if (group->runs)
        return;
    count_rank(all, group->rank, -1);
    HASH_DEL(all->groups, group);
    free(group);
}

/* Runs. */

static void count_in_survivors(struct mirror *mirror, const struct ranked_run *ranked, int sign)
{
    struct ranked_runs *all = mirror->preemption->runs;
    all->changes++;
    vec_each(survivors, &all->survivors)
        survivors_count(*survivors, mirror, &ranked->counted, sign);
}

static void add(struct mirror *mirror, struct run *run)
{
    struct ranked_run *ranked = run->ranked = NEW(struct ranked_run);
    bool is_proposal = table_find_key(mirror->runs, run->key) != run;
    shape_request(mirror, run->shape);
    ranked->counted = (struct counted_run){
        run,
        cluster_look_up(&mirror->cluster, run->nodes, run->chunk_count),
        RANK_OF_QRUN,
        run->suspended ? run->started + INDEFINITE : run_expected_end(run),
        run->shape->reservation != NULL,
    };
    if (!is_proposal && !run->fixed && !run->suspended && !ranked->counted.is_reserved)
        join(mirror->preemption->runs, ranked, open_group(mirror, run));
    if (run->resuming && !run->paused_until)
        mirror->preemption->runs->prolonged_at = 0;
    count_in_survivors(mirror, ranked, 1);
}

static void forget(struct run *run)
{
    if (!run->ranked)
        return;
    vec_free(&run->ranked->counted.nodes);
    free(run->ranked);
    run->ranked = NULL;
}

void ranked_runs_count(struct mirror *mirror, struct run *run, int sign)
{
    if (!mirror->preemption || !mirror->preemption->runs)
        return;
    if (sign > 0 && !mirror->cluster.stale && !run->shape->queue->preemptible)
        add(mirror, run);
    if (sign > 0 || !run->ranked)
        return;
    if (!mirror->cluster.stale) {
        count_in_survivors(mirror, run->ranked, -1);
        if (run->ranked->group)
            leave(mirror->preemption->runs, run->ranked);
    }
    forget(run);
}

struct ranked_runs *ranked_runs_of(struct mirror *mirror)
{
    if (mirror->preemption->runs)
        return mirror->preemption->runs;
    struct ranked_runs *all = mirror->preemption->runs = NEW(struct ranked_runs);
    all->rows = mirror->cluster.nodes.count;
    all->by_node = xcalloc(all->rows, sizeof *all->by_node);
    run_list runs = bookings_runs_in(mirror, NULL);
    vec_each(run, &runs)
        ranked_runs_count(mirror, (struct run *)*run, 1);
    vec_free(&runs);
    return all;
}

void preemption_clear(struct mirror *mirror)
{
    if (!mirror->preemption)
        return;
    struct ranked_runs *all = mirror->preemption->runs;
    vec_free(&mirror->preemption->owed);
    free(mirror->preemption);
    mirror->preemption = NULL;
    if (!all)
        return;
    run_list runs = bookings_runs_in(mirror, NULL);
    vec_each(run, &runs)
        forget((struct run *)*run);
    vec_free(&runs);
    table_clear(all->groups, free);
    for (size_t row = 0; row < all->rows; row++)
        vec_free(&all->by_node[row]);
    vec_each(survivors, &all->survivors)
        survivors_free(*survivors);
    vec_free(&all->survivors);
    vec_free(&all->ranks);
    free(all->by_node);
    free(all);
}

/* Changes of rank. */

/* For those who may preempt, that is as if its runs had ended and others had begun. */
static void rerank(struct mirror *mirror, struct run_group *group)
{
    struct ranked_runs *all = mirror->preemption->runs;
    int64_t rank = rank_of(mirror, &group->key);
    if (rank == group->rank)
        return;
    count_rank(all, group->rank, -1);
    count_rank(all, rank, 1);
    group->rank = rank;
    for (struct ranked_run *ranked = group->runs; ranked; ranked = ranked->next) {
        count_in_survivors(mirror, ranked, -1);
        ranked->counted.rank = rank;
        count_in_survivors(mirror, ranked, 1);
        vec_each(node, &ranked->counted.nodes)
            if (*node != GONE_NODE)
                occupancy_touch(mirror->occupancy, *node);
    }
    order_release(&mirror->order, group->key.identity.owner);
    order_release(&mirror->order, group->key.identity.group);
    order_release(&mirror->order, group->key.identity.project);
}

/* Their owners may have been over a limit only for a moment, which is reported as no change. */
static void rerank_new_groups(struct mirror *mirror, const struct ranked_runs *all)
{
    const UT_hash_table *table = all->groups ? all->groups->hh.tbl : NULL;
    for (struct run_group *group = table ? ELMT_FROM_HH(table, table->tail) : NULL;
         group && group->is_new; group = group->hh.prev) {
        group->is_new = false;
        rerank(mirror, group);
    }
}

static bool concerns(const soft_changes *changes, const struct job_owner *identity)
{
    vec_each(change, changes)
        if (change->scope == LIMIT_OVERALL || change->name == identity->owner ||
            change->name == identity->group || change->name == identity->project)
            return true;
    return false;
}

static bool follow_changes(struct mirror *mirror, const soft_changes *changes, bool complete)
{
    struct preemption *preemption = mirror->preemption;
    const struct ranked_runs *all = ranked_runs_of(mirror);
    bool by_limits = preemption->reads & SOFT_LIMIT_CONDITIONS;
    bool for_all =
        (by_limits && !complete) || (preemption->reads & OVER_SHARE && preemption->shares_changed);
    bool changed = for_all || (by_limits && changes->count);
    preemption->shares_changed = false;
    rerank_new_groups(mirror, all);
    table_each(group, changed ? all->groups : NULL)
        if (for_all || concerns(changes, &group->key.identity))
            rerank(mirror, group);
    return changed;
}

bool ranked_runs_follow(struct mirror *mirror)
{
    if (!mirror->preemption)
        return false;
    soft_changes changes = {0};
    bool complete = soft_limits_take_changes(mirror, &changes);
    bool changed = follow_changes(mirror, &changes, complete);
    soft_changes_free(&changes);
    return changed;
}

/* Questions. */

bool outranks_any_run(struct mirror *mirror, int64_t rank)
{
    const struct ranked_runs *all = ranked_runs_of(mirror);
    return all->ranks.count && all->ranks.items[0].rank < rank;
}

static struct survivors *add_survivors(struct mirror *mirror, int64_t rank, const char *targets)
{
    struct survivors *survivors = survivors_create(mirror, rank, targets);
    run_list runs = bookings_runs_in(mirror, NULL);
    vec_each(run, &runs)
        if ((*run)->ranked)
            survivors_count(survivors, mirror, &(*run)->ranked->counted, 1);
    vec_free(&runs);
    vec_push(&mirror->preemption->runs->survivors, survivors);
    return survivors;
}

struct survivors *survivors_of(struct mirror *mirror, int64_t rank, const char *targets)
{
    struct ranked_runs *all = ranked_runs_of(mirror);
    struct survivors *found = NULL;
    for (size_t i = all->survivors.count; i-- > 0 && !found;) {
        struct survivors *survivors = all->survivors.items[i];
        if (survivors->rank == rank && survivors->targets_text == targets) {
            found = survivors;
        } else if (survivors->used_at + SURVIVORS_KEPT_SECONDS < mirror->now) {
            survivors_free(survivors);
            vec_remove(&all->survivors, i);
        }
    }
    if (!found && targets && all->survivors.count >= MOST_SURVIVORS)
        return survivors_of(mirror, rank, NULL);
    found = found ? found : add_survivors(mirror, rank, targets);
    survivors_follow(found, mirror);
    return found;
}
