#include "sched/mirror.h"

#include <utlist.h>

#include "common/intern.h"

void mirror_init(struct mirror *mirror)
{
    *mirror = (struct mirror){.filters.cluster = &mirror->cluster};
    cluster_init(&mirror->cluster);
}

static struct request *request_of(struct mirror *mirror, struct demand *demand)
{
    if (!demand->request)
        demand->request = request_create(&demand->text, &mirror->filters);
    return demand->request;
}

struct vacancy *mirror_vacancy(struct mirror *mirror, const struct shape *shape)
{
    struct demand *demand = shape->demand;
    if (!demand->vacancy)
        demand->vacancy = vacancy_create(request_of(mirror, demand), mirror->usage);
    return demand->vacancy;
}

void put_nodes(struct writer *out, const struct cluster *cluster, const node_list *nodes)
{
    put_list(out, "nodes");
    vec_each(node, nodes)
        put_str(out, NULL, cluster->nodes.items[*node]->name);
    put_end(out);
}

/* Runs and proposals. */

/* `sign` is 1 to book and -1 to free. While the cluster is stale, rearrange will see to it. */
static void book(struct mirror *mirror, const struct run *run, int sign)
{
    if (mirror->cluster.stale || run->suspended)
        return;
    const struct request *request = request_of(mirror, run->shape->demand);
    vec_each(part, &request->parts) {
        for (size_t i = part->first; i < part->first + part->count && i < run->chunk_count; i++) {
            const struct node *node = cluster_find(&mirror->cluster, run->nodes[i]);
            if (node)
                usage_book(mirror->usage, request, part, node->index, sign);
        }
    }
}

static void drop_run(struct mirror *mirror, struct run *run)
{
    HASH_DEL(mirror->runs, run);
    book(mirror, run, -1);
    run_free(&mirror->catalog, run);
}

static void on_run_gone(struct mirror *mirror, const wire_value *message)
{
    struct job_key key = job_key_read(message);
    struct run *run = NULL;
    HASH_FIND(hh, mirror->runs, &key, sizeof key, run);
    if (run)
        drop_run(mirror, run);
}

static void on_run(struct mirror *mirror, const wire_value *message)
{
    struct run *run = run_read(&mirror->catalog, message);
    on_run_gone(mirror, message);
    if (!run)
        return;
    HASH_ADD(hh, mirror->runs, key, sizeof run->key, run);
    book(mirror, run, 1);
}

/* Candidates. */

static struct candidate *find_candidate(const struct mirror *mirror, struct job_key key)
{
    struct candidate *candidate = NULL;
    HASH_FIND(hh, mirror->candidates, &key, sizeof key, candidate);
    return candidate;
}

static void take_out_of_order(struct mirror *mirror, struct candidate *candidate)
{
    order_remove(&mirror->order, candidate);
    if (candidate->prev)
        DL_DELETE(mirror->arrivals, candidate);
    candidate->prev = NULL;
}

static void arrive(struct mirror *mirror, struct candidate *candidate)
{
    take_out_of_order(mirror, candidate);
    DL_APPEND(mirror->arrivals, candidate);
}

static void drop_candidate(struct mirror *mirror, struct candidate *candidate)
{
    take_out_of_order(mirror, candidate);
    HASH_DEL(mirror->candidates, candidate);
    candidate_free(&mirror->catalog, candidate);
}

static void on_candidate_gone(struct mirror *mirror, const wire_value *message)
{
    struct candidate *candidate = find_candidate(mirror, job_key_read(message));
    if (candidate)
        drop_candidate(mirror, candidate);
}

static void on_candidate(struct mirror *mirror, const wire_value *message)
{
    struct candidate *candidate = candidate_read(&mirror->catalog, message);
    struct candidate *old = find_candidate(mirror, candidate->key);
    /* A turn that it yielded stays yielded. */
    if (old && old->member_count && old->rank == candidate->rank &&
        old->priority == candidate->priority)
        for (size_t i = 0; i < candidate->member_count; i++)
            candidate->members[i].item.turn.rank = old->members[0].item.turn.rank;
    if (old)
        drop_candidate(mirror, old);
    HASH_ADD(hh, mirror->candidates, key, sizeof candidate->key, candidate);
    arrive(mirror, candidate);
}

void mirror_propose(struct mirror *mirror, const struct member *member, const node_list *nodes)
{
    struct run *run = run_of_member(member, &mirror->cluster, nodes, mirror->now);
    vec_push(&mirror->proposals, run);
    book(mirror, run, 1);
    if (++member->candidate->proposed == member->candidate->count)
        order_remove(&mirror->order, member->candidate);
}

/* What the server accepted has come back as runs, and as candidates that changed or went. */
static void on_pass_done(struct mirror *mirror, UNUSED const wire_value *message)
{
    vec_each(proposal, &mirror->proposals) {
        struct candidate *candidate = find_candidate(mirror, (*proposal)->key);
        if (candidate && candidate->proposed) {
            candidate->proposed = 0;
            arrive(mirror, candidate);
        }
        book(mirror, *proposal, -1);
        run_free(&mirror->catalog, *proposal);
    }
    vec_free(&mirror->proposals);
}

/* Configuration. */

static void read_attributes(props *attributes, const wire_value *message)
{
    props_free(attributes);
    *attributes = as_props(get(message, "attributes"));
}

static void on_resources(struct mirror *mirror, const wire_value *message)
{
    cluster_define(&mirror->cluster, get(message, "definitions"));
}

static void on_server(struct mirror *mirror, const wire_value *message)
{
    read_attributes(&mirror->server, message);
}

static void on_sched(struct mirror *mirror, const wire_value *message)
{
    read_attributes(&mirror->sched, message);
}

/* Serves `queue.gone` too, which has no attributes. A queue that has any holds itself. */
static void on_queue(struct mirror *mirror, const wire_value *message)
{
    struct queue *queue = queue_hold(&mirror->catalog, get_text(message, "name"));
    queue->holders -= queue->attributes.count > 0;
    read_attributes(&queue->attributes, message);
    queue->holders += queue->attributes.count > 0;
    int64_t priority = value_amount(TYPE_LONG, props_get(&queue->attributes, "Priority"));
    mirror->reorder |= priority != queue->priority;
    queue->priority = priority;
    queue->started = value_amount(TYPE_BOOLEAN, props_get(&queue->attributes, "started")) != 0;
    queue_release(&mirror->catalog, queue);
}

static void on_node(struct mirror *mirror, const wire_value *message)
{
    AUTO_PROPS props attributes = as_props(get(message, "attributes"));
    struct node *node = cluster_put_node(&mirror->cluster, get_text(message, "name"), &attributes);
    node->usable = get_bool(message, "usable");
    if (!mirror->cluster.stale)
        usage_set_usable(mirror->usage, node->index, node->usable);
}

static void on_node_gone(struct mirror *mirror, const wire_value *message)
{
    cluster_remove_node(&mirror->cluster, get_text(message, "name"));
}

static void on_shape(struct mirror *mirror, const wire_value *message)
{
    if (shape_put(&mirror->catalog, message))
        mirror->cluster.stale = mirror->reorder = true;
}

static void on_shape_gone(struct mirror *mirror, const wire_value *message)
{
    shape_withdraw(&mirror->catalog, get_int(message, "shape", 0));
}

static const struct {
    const char *op;
    void (*apply)(struct mirror *mirror, const wire_value *message);
} changes[] = {
    {"candidate", on_candidate},
    {"candidate.gone", on_candidate_gone},
    {"run", on_run},
    {"run.gone", on_run_gone},
    {"pass.done", on_pass_done},
    {"shape", on_shape},
    {"shape.gone", on_shape_gone},
    {"node", on_node},
    {"node.gone", on_node_gone},
    {"queue", on_queue},
    {"queue.gone", on_queue},
    {"server", on_server},
    {"sched", on_sched},
    {"resources", on_resources},
};

bool mirror_apply(struct mirror *mirror, const struct message *message)
{
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (text_equal(message->op, changes[i].op)) {
            changes[i].apply(mirror, message->body);
            return true;
        }
    }
    return false;
}

/* Settling. */

/* The new request is made before the old one goes, so that their filters stay compiled. */
static void renew_demand(struct mirror *mirror, struct demand *demand)
{
    struct request *old = demand->request;
    vacancy_free(demand->vacancy);
    demand->vacancy = NULL;
    demand->request = request_create(&demand->text, &mirror->filters);
    request_free(old);
    intern_assign(&demand->reason, NULL);
}

static enum prospect prospect_of(struct mirror *mirror, const struct shape *shape)
{
    return vacancy_prospect(mirror_vacancy(mirror, shape), mirror->idle);
}

static void rearrange(struct mirror *mirror)
{
    cluster_arrange(&mirror->cluster);
    usage_free(mirror->usage);
    usage_free(mirror->idle);
    mirror->usage = usage_create(&mirror->cluster);
    mirror->idle = usage_create(&mirror->cluster);
    vec_each(node, &mirror->cluster.nodes)
        usage_set_usable(mirror->usage, (*node)->index, (*node)->usable);
    table_each(demand, mirror->catalog.demands)
        renew_demand(mirror, demand);
    table_each(run, mirror->runs)
        book(mirror, run, 1);
    vec_each(proposal, &mirror->proposals)
        book(mirror, *proposal, 1);
    table_each(shape, mirror->catalog.shapes) {
        if (shape->assumed != PROSPECT_UNKNOWN && shape->assumed != prospect_of(mirror, shape)) {
            shape->assumed = PROSPECT_UNKNOWN;
            mirror->reorder = true;
        }
    }
}

/* A member's tier is its queue's priority, but no higher than the tier of one that is written
 * before it and could ever run. */
static void set_tiers(struct mirror *mirror, struct candidate *candidate)
{
    int64_t highest = INT64_MIN, cap = INT64_MAX;
    for (size_t i = 0; i < candidate->member_count; i++)
        if (candidate->members[i].shape->queue->priority > highest)
            highest = candidate->members[i].shape->queue->priority;
    for (size_t i = 0; i < candidate->member_count; i++) {
        struct shape *shape = candidate->members[i].shape;
        int64_t tier = shape->queue->priority < cap ? shape->queue->priority : cap;
        candidate->members[i].item.turn.tier = tier;
        if (tier == cap || tier == highest || i + 1 == candidate->member_count)
            continue;
        shape->assumed = prospect_of(mirror, shape);
        if (shape->assumed == PROSPECT_SOME_DAY)
            cap = tier;
    }
}

void mirror_settle(struct mirror *mirror)
{
    if (mirror->cluster.stale)
        rearrange(mirror);
    if (mirror->reorder)
        table_each(candidate, mirror->candidates)
            arrive(mirror, candidate);
    mirror->reorder = false;
    while (mirror->arrivals) {
        struct candidate *candidate = mirror->arrivals;
        take_out_of_order(mirror, candidate);
        set_tiers(mirror, candidate);
        if (candidate->proposed < candidate->count)
            order_add(&mirror->order, candidate);
    }
}

void mirror_free(struct mirror *mirror)
{
    mirror->cluster.stale = true;
    on_pass_done(mirror, NULL);
    while (mirror->runs)
        drop_run(mirror, mirror->runs);
    while (mirror->candidates)
        drop_candidate(mirror, mirror->candidates);
    while (mirror->catalog.shapes)
        shape_withdraw(&mirror->catalog, mirror->catalog.shapes->id);
    while (mirror->catalog.queues)
        queue_release(&mirror->catalog, mirror->catalog.queues);
    usage_free(mirror->usage);
    usage_free(mirror->idle);
    cluster_free(&mirror->cluster);
    props_free(&mirror->server);
    props_free(&mirror->sched);
}
