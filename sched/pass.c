#include "sched/pass.h"

#include "common/intern.h"
#include "sched/explain.h"

/* An explanation visits every node, so on a large cluster the figures in one are let age. */
enum {
    VISITS_UNMETERED = 4096,
    VISITS_PER_SECOND = 1000000,
    VISITS_PER_PASS = 100000,
};

static bool is_scheduling(const props *attributes)
{
    const char *text = props_get(attributes, "scheduling");
    return !text || value_amount(TYPE_BOOLEAN, text);
}

static void enter_shapes(struct mirror *mirror)
{
    for (struct shape *shape = mirror->order.waiting; shape; shape = shape->next) {
        if (!shape->queue->started)
            continue;
        struct vacancy *vacancy = mirror_vacancy(mirror, shape);
        if (vacancy->reads_usage || !vacancy_is_blocked(vacancy))
            order_enter(&mirror->order, shape);
    }
}

/* A shape that does not fit is out for the rest of the pass. */
static bool try_member(struct mirror *mirror, const struct member *member, node_list *nodes)
{
    bool fits = vacancy_place(mirror_vacancy(mirror, member->shape), nodes);
    if (!fits)
        order_pass_over(&mirror->order, member->shape);
    return fits;
}

/* The next member to start, with its nodes, or NULL. */
static const struct member *choose(struct mirror *mirror, node_list *nodes)
{
    const struct member *member = order_first(&mirror->order);
    while (member && !try_member(mirror, member, nodes))
        member = order_first(&mirror->order);
    if (!member)
        return NULL;
    const struct member *favourite = order_favourite(member);
    while (favourite && !try_member(mirror, favourite, nodes))
        favourite = order_favourite(member);
    if (!favourite)
        return member;
    order_yield(&mirror->order, member->candidate, favourite);
    return favourite;
}

static void propose_starts(struct mirror *mirror, struct writer *out)
{
    node_list nodes = {0};
    enter_shapes(mirror);
    while (mirror->proposals.count < PASS_MAX_STARTS) {
        const struct member *member = choose(mirror, &nodes);
        if (!member)
            break;
        frame_begin(out, "start");
        put_int(out, "job", member->candidate->key.job);
        put_int(out, "index", member->candidate->key.index);
        put_int(out, "revision", member->candidate->revision);
        put_int(out, "member", member->number);
        put_nodes(out, &mirror->cluster, &nodes);
        frame_end(out);
        mirror_propose(mirror, member, &nodes);
    }
    order_end_pass(&mirror->order);
    vec_free(&nodes);
}

static bool reason_is_due(const struct mirror *mirror, const struct demand *demand, size_t visits)
{
    if (!demand->reason)
        return true;
    if (demand->reason_stamp == mirror->usage->stamp || demand->vacancy->prospect == PROSPECT_NEVER)
        return false;
    size_t round = mirror->order.waiting_count * mirror->cluster.nodes.count;
    return round <= VISITS_UNMETERED ||
           (visits < VISITS_PER_PASS &&
            llabs(mirror->now - demand->reason_time) > (int64_t)(round / VISITS_PER_SECOND));
}

/* NULL if nothing is known to be in its way. */
static const char *reason_for(struct mirror *mirror, const struct shape *shape, size_t *visits)
{
    struct demand *demand = shape->demand;
    if (!shape->queue->started)
        return NOT_RUNNING "Queue not started.";
    if (!demand->vacancy->blocked)
        return NULL;
    if (reason_is_due(mirror, demand, *visits) && vacancy_is_blocked(demand->vacancy)) {
        AUTO_FREE char *text = explain(demand->vacancy, mirror->idle);
        intern_assign(&demand->reason, text);
        demand->reason_stamp = mirror->usage->stamp;
        demand->reason_time = mirror->now;
        *visits += mirror->cluster.nodes.count;
    }
    return demand->reason;
}

static void send_reasons(struct mirror *mirror, struct writer *out)
{
    size_t visits = 0;
    for (struct shape *shape = mirror->order.waiting; shape; shape = shape->next) {
        const char *reason = reason_for(mirror, shape, &visits);
        if (!reason || reason == shape->reason || text_equal(reason, shape->reason))
            continue;
        intern_assign(&shape->reason, reason);
        frame_begin(out, "reason");
        put_int(out, "shape", shape->id);
        put_str(out, "text", reason);
        frame_end(out);
    }
}

void run_pass(struct mirror *mirror, struct writer *out)
{
    if (!is_scheduling(&mirror->server) || !is_scheduling(&mirror->sched))
        return;
    propose_starts(mirror, out);
    send_reasons(mirror, out);
    if (mirror->proposals.count) {
        frame_begin(out, "pass.end");
        frame_end(out);
    }
}
