#include "sched/explain/why_preempt.h"

#include <inttypes.h>

#include "common/base/table.h"
#include "sched/explain/why_nodes.h"
#include "sched/policy/choice.h"
#include "sched/policy/victims.h"
#include "sched/state/preemption.h"

enum {
    MOST_VICTIMS_NAMED = 8,
    MEMBERS_TOLD_OF_PLACES = 16, /* each takes a look at every run */
};

static void add_job(struct buf *out, struct job_key key)
{
    buf_printf(out, "job %" PRId64, key.job);
    if (key.index >= 0)
        buf_printf(out, "[%" PRId64 "]", key.index);
}

static char *name_victims(const victim_list *victims)
{
    struct buf names = {0};
    for (size_t i = 0; i < victims->count && i < MOST_VICTIMS_NAMED; i++) {
        const struct victim *victim = &victims->items[i];
        buf_separate(&names, ", ");
        add_job(&names, victim->key);
        buf_printf(&names, " (by %s)", preempt_method_name((enum preempt_method)victim->method));
    }
    if (victims->count > MOST_VICTIMS_NAMED)
        buf_printf(&names, " and %zu more", victims->count - MOST_VICTIMS_NAMED);
    return buf_take(&names);
}

/* NULL if there is none. */
static const struct member *member_that_can_start(struct mirror *mirror,
                                                  const struct candidate *job)
{
    struct offer offer = {0};
    const struct member *found = NULL;
    member_each(member, job)
        if (!found && !member->from && member_is_allowed(mirror, member) &&
            offer_now(mirror, member, &offer))
            found = member;
    vec_free(&offer.nodes);
    return found;
}

static bool explain_success(const struct attempt *attempt, strings *lines)
{
    AUTO_FREE char *names = name_victims(&attempt->victims);
    const struct member *other = member_that_can_start(attempt->mirror, attempt->member->candidate);
    if (other)
        add_line(lines,
                 "It could preempt %s, but does not, since member %d can start without that.",
                 names, (int)other->number);
    else
        add_line(lines, "It can start by preempting %s.", names);
    return !other;
}

static void explain_failure(const struct attempt *attempt, enum attempt_result result,
                            strings *lines)
{
    const char *targets = shape_preempt_targets(attempt->member->shape);
    const char *among = targets ? " among its preempt_targets" : "";
    if (result == ATTEMPT_OUTRANKS_NONE) {
        add_line(lines, "It cannot preempt: no job that could be stopped is of a lower level.");
    } else if (result == ATTEMPT_WOULD_SINK) {
        add_line(lines, "It does not preempt, since its start would put it over a soft limit.");
    } else if (result == ATTEMPT_OVER_LIMIT) {
        AUTO_FREE char *facts = limit_breach_explain(&attempt->breach);
        add_line(lines, "Preempting jobs of lower levels%s would not free enough: even then, %s.",
                 among, facts);
    } else {
        add_line(lines,
                 "It would not fit now even if it preempted every job of a lower level%s that it "
                 "may, by the methods of preempt_order, so it stops none.",
                 among);
    }
    if (attempt->spared_preemptor)
        add_line(lines, "It never preempts job %" PRId64 ", which preempted it.",
                 attempt->member->candidate->preempted_by);
}

static bool is_on_any(const struct mirror *mirror, const struct run *run,
                      const struct bitmap *wanted)
{
    node_list nodes = cluster_look_up(&mirror->cluster, run->nodes, run->chunk_count);
    bool found = false;
    vec_each(node, &nodes)
        found = found || (*node != GONE_NODE && bitmap_has(wanted, *node));
    vec_free(&nodes);
    return found;
}

/* pbsnodes shows those as free. */
static void explain_kept_places(struct mirror *mirror, const struct member *member, strings *lines)
{
    if (member - member->candidate->members >= MEMBERS_TOLD_OF_PLACES)
        return;
    const struct request *request = shape_fit_cache(mirror, member->shape)->request;
    if (request->fault)
        return;
    AUTO_BITMAP struct bitmap allowed = request_allowed(request);
    AUTO_BUF struct buf first = {0};
    size_t count = 0;
    table_each(run, mirror->runs)
        if (run->resuming && is_on_any(mirror, run, &allowed) && !count++)
            add_job(&first, run->key);
    if (count > 1)
        buf_printf(&first, " and %zu more", count - 1);
    if (count)
        add_line(lines, "What is kept for suspended %s to resume does not count as free.",
                 buf_text(&first));
}

static bool explain_attempt(struct mirror *mirror, const struct member *member, strings *lines,
                            struct offer *offer)
{
    const struct shape *shape = member->shape;
    if (!shape->queue->best_rank || !shape->queue->started || shape->reservation)
        return false;
    if (!shape_may_preempt(shape) || !mirror->preemption->most_attempts) {
        add_line(lines, "It preempts no job, since %s.",
                 shape_may_preempt(shape) ? "preempt_attempts is 0"
                                          : "its preempt_targets is NONE");
        return false;
    }
    struct attempt attempt = {mirror, .member = member};
    enum attempt_result result = attempt_preemption(&attempt);
    bool starts = result == ATTEMPT_FITS && explain_success(&attempt, lines);
    if (result != ATTEMPT_FITS)
        explain_failure(&attempt, result, lines);
    if (starts)
        offer_assign(offer, &attempt.offer);
    attempt_free(&attempt);
    return starts;
}

bool why_preempt(struct mirror *mirror, const struct member *member, strings *lines,
                 struct offer *offer)
{
    explain_kept_places(mirror, member, lines);
    return explain_attempt(mirror, member, lines, offer);
}
