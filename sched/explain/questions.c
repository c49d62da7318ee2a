#include "sched/explain/questions.h"

#include "hooks/expr/expr.h"
#include "sched/cluster/no_fit.h"
#include "sched/cluster/node_sort.h"
#include "sched/explain/comments.h"
#include "sched/explain/why_never.h"
#include "sched/policy/displacement.h"
#include "sched/policy/victims.h"
#include "sched/state/bookings.h"
#include "sched/state/prepare.h"
#include "sched/state/updates.h"

static bool answer_filter(struct mirror *mirror, const wire_value *question, struct writer *out,
                          struct error *err)
{
    const struct cluster *cluster = &mirror->cluster;
    struct filter *filter = filter_acquire(&mirror->filters, READ(filter_call, question).filter);
    bool valid = filter_prepare(filter, err);
    if (valid) {
        node_list nodes = {0};
        bitmap_each(i, &cluster->all)
            if (filter_accepts(filter, cluster->nodes.items[i],
                               cluster_row(cluster, mirror->occupancy->assigned, i)))
                vec_push(&nodes, i);
        node_sort_list(mirror->idle->sort, &nodes);
        put_nodes(out, KEY(filter_answer, nodes), cluster, &nodes);
        vec_free(&nodes);
    }
    filter_release(&mirror->filters, filter);
    return valid;
}

static bool place_as_it_is(struct attempt *attempt)
{
    struct mirror *mirror = attempt->mirror;
    attempt->offer.member = attempt->member;
    attempt->offer.start = mirror->now;
    return fit_cache_place(shape_fit_cache(mirror, attempt->member->shape),
                           &attempt->offer.nodes) &&
           scavengers_in_way(mirror, &attempt->offer, LEEWAY_ANY, &attempt->scavengers);
}

static bool place_by_preempting(struct attempt *attempt)
{
    const struct shape *shape = attempt->member->shape;
    return attempt->mirror->preemption && !shape->reservation && !shape->queue->preemptible &&
           attempt_preemption(attempt) == ATTEMPT_FITS;
}

static bool put_place(struct attempt attempt, bool (*place)(struct attempt *), struct writer *out)
{
    victim_list victims = {0};
    bool fits = place(&attempt);
    if (fits) {
        attempt_list_victims(&attempt, &victims);
        PUT_FIELDS(out, place_answer, {.member = attempt.member->number});
        put_nodes(out, KEY(place_answer, nodes), &attempt.mirror->cluster, &attempt.offer.nodes);
        put_victims(out, KEY(place_answer, victims), &victims);
    }
    vec_free(&victims);
    attempt_free(&attempt);
    return fits;
}

static bool place_first(struct mirror *mirror, const struct candidate *asked, struct writer *out,
                        struct error *err)
{
    member_each(member, asked)
        if (put_place((struct attempt){mirror, member, .by_qrun = true}, place_as_it_is, out))
            return true;
    member_each(member, asked)
        if (put_place((struct attempt){mirror, member, .by_qrun = true}, place_by_preempting, out))
            return true;
    if (!asked->member_count)
        return fail_code(err, E_BAD_STATE);
    AUTO_FREE char *cause = no_fit_cause(asked->members[0].shape->cache->fit, mirror->idle);
    return fail_plain(err, E_NO_RESOURCES, "%s", cause);
}

static bool answer_place(struct mirror *mirror, const wire_value *question, struct writer *out,
                         struct error *err)
{
    struct candidate *asked = candidate_read(&mirror->catalog, question);
    bool placed = place_first(mirror, asked, out, err);
    candidate_free(&mirror->catalog, asked);
    return placed;
}

static bool answer_prospect(struct mirror *mirror, const wire_value *question, struct writer *out,
                            UNUSED struct error *err)
{
    struct prospect_call call = READ(prospect_call, question);
    struct shape *shape = catalog_find_shape(&mirror->catalog, call.shape);
    AUTO_FREE char *cause = shape ? why_never(mirror, shape) : NULL;
    PUT_FIELDS(out, prospect_answer, {call.edition, cause});
    return true;
}

/* It only says that the comments before it are all. */
static bool answer_explain(UNUSED struct mirror *mirror, UNUSED const wire_value *question,
                           UNUSED struct writer *out, UNUSED struct error *err)
{
    return true;
}

static const struct {
    const struct schema *schema;
    bool (*answer)(struct mirror *mirror, const wire_value *question, struct writer *out,
                   struct error *err);
} routes[] = {
    {SCHEMA(filter_call), answer_filter},
    {SCHEMA(place_call), answer_place},
    {SCHEMA(prospect_call), answer_prospect},
    {SCHEMA(explain_call), answer_explain},
};

bool is_question(const struct message *message)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (message_is(message, routes[i].schema))
            return true;
    return false;
}

bool question_is_ripe(struct mirror *mirror, const struct message *question, bool after_pass)
{
    const char *payer = READ(sched_call, question->body).payer;
    if (IS_MESSAGE(question, explain_call))
        return after_pass;
    if (!filter_budget_allows_question(&mirror->budget, payer))
        return false;
    if (!IS_MESSAGE(question, prospect_call))
        return true;
    struct shape *shape =
        catalog_find_shape(&mirror->catalog, READ(prospect_call, question->body).shape);
    return !shape || prepare_shape(mirror, payer, shape);
}

void answer_question(struct mirror *mirror, const struct message *question, struct writer *out)
{
    struct error err;
    struct sched_call call = READ(sched_call, question->body);
    uint64_t before = expr_work();
    if (IS_MESSAGE(question, explain_call))
        write_comments(mirror, question->body, out);
    BEGIN_MESSAGE(out, answer_message, {call.call});
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (text_equal(question->op, routes[i].schema->op) &&
            !routes[i].answer(mirror, question->body, out, &err))
            put_error(out, &err);
    frame_end(out);
    filter_budget_charge(&mirror->budget, call.payer, expr_work() - before);
}
