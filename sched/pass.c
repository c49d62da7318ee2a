#include "sched/pass.h"

#include "common/intern.h"
#include "sched/explain.h"

/* An explanation visits every node, so on a large cluster the figures in one are let age. */
enum {
    VISITS_UNMETERED = 4096,
    VISITS_PER_SECOND = 1000000,
    VISITS_PER_PASS = 100000,
};

struct pass {
    struct mirror *mirror;
    struct writer *out;
    size_t visits;
    uint64_t fresh_from; /* a reason with this stamp, or a later one, needs no renewing */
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

static bool reason_is_due(const struct pass *pass, const struct demand *demand)
{
    const struct mirror *mirror = pass->mirror;
    if (!demand->reason)
        return true;
    if (demand->reason_stamp >= pass->fresh_from || demand->vacancy->prospect == PROSPECT_NEVER)
        return false;
    size_t round = mirror->order.waiting_count * mirror->cluster.nodes.count;
    return round <= VISITS_UNMETERED ||
           (pass->visits < VISITS_PER_PASS &&
            llabs(mirror->now - demand->reason_time) > (int64_t)(round / VISITS_PER_SECOND));
}

/* NULL if nothing is known to be in its way. */
static const char *reason_for(struct pass *pass, const struct shape *shape)
{
    const struct mirror *mirror = pass->mirror;
    struct demand *demand = shape->demand;
    if (!shape->queue->started)
        return NOT_RUNNING "Queue not started.";
    if (!demand->vacancy->blocked)
        return NULL;
    if (reason_is_due(pass, demand) && vacancy_is_blocked(demand->vacancy)) {
        AUTO_FREE char *text = explain(demand->vacancy, mirror->idle);
        intern_assign(&demand->reason, text);
        demand->reason_stamp = mirror->usage->stamp;
        demand->reason_time = mirror->now;
        pass->visits += mirror->cluster.nodes.count;
    }
    return demand->reason;
}

static void send_reason(struct pass *pass, struct shape *shape)
{
    const char *reason = reason_for(pass, shape);
    if (!reason || reason == shape->reason || text_equal(reason, shape->reason))
        return;
    intern_assign(&shape->reason, reason);
    frame_begin(pass->out, "reason");
    put_int(pass->out, "shape", shape->id);
    put_str(pass->out, "text", reason);
    frame_end(pass->out);
}

static void send_start(struct pass *pass, const struct member *member, const node_list *nodes)
{
    const struct candidate *candidate = member->candidate;
    /* The server keeps these as why the earlier members went. */
    for (const struct member *earlier = candidate->members; earlier < member; earlier++)
        send_reason(pass, earlier->shape);
    frame_begin(pass->out, "start");
    put_int(pass->out, "job", candidate->key.job);
    put_int(pass->out, "index", candidate->key.index);
    put_int(pass->out, "revision", candidate->revision);
    put_int(pass->out, "member", member->number);
    put_nodes(pass->out, &pass->mirror->cluster, nodes);
    frame_end(pass->out);
}

static void propose_starts(struct pass *pass)
{
    struct mirror *mirror = pass->mirror;
    node_list nodes = {0};
    enter_shapes(mirror);
    while (mirror->proposals.count < PASS_MAX_STARTS) {
        const struct member *member = choose(mirror, &nodes);
        if (!member)
            break;
        send_start(pass, member, &nodes);
        mirror_propose(mirror, member, &nodes);
    }
    order_end_pass(&mirror->order);
    vec_free(&nodes);
}

void run_pass(struct mirror *mirror, struct writer *out)
{
    if (!is_scheduling(&mirror->server) || !is_scheduling(&mirror->sched))
        return;
    struct pass pass = {.mirror = mirror, .out = out, .fresh_from = mirror->usage->stamp};
    propose_starts(&pass);
    pass.fresh_from = mirror->usage->stamp;
    for (struct shape *shape = mirror->order.waiting; shape; shape = shape->next)
        send_reason(&pass, shape);
    if (mirror->proposals.count) {
        frame_begin(out, "pass.end");
        frame_end(out);
    }
}
