#include "sched/state/updates.h"

#include <assert.h>
#include <utlist.h>

#include "common/base/log.h"
#include "common/base/table.h"
#include "common/proto/budgets.h"
#include "common/proto/plan_answer.h"
#include "sched/state/bookings.h"
#include "sched/state/budgets.h"
#include "sched/state/node_changes.h"
#include "sched/state/paused_runs.h"
#include "sched/state/prepare.h"
#include "sched/state/priority.h"
#include "sched/state/ranked_runs.h"
#include "sched/state/readings.h"
#include "sched/state/reservations.h"
#include "sched/state/rule_changes.h"
#include "sched/state/soft_runs.h"
#include "sched/state/spanning.h"
#include "sched/state/stops.h"
#include "sched/state/whole_nodes.h"

enum {
    CACHES_KEPT = 2048,
    CACHES_FOR_A_TOP_JOB = 4,
    /* So many are no race with a change. The job is then tried once a second, or it would keep both
     * daemons busy and its room from everyone else. */
    MOST_QUICK_REFUSALS = 3,
};

void mirror_init(struct mirror *mirror)
{
    *mirror = (struct mirror){.filters.cluster = &mirror->cluster};
    cluster_init(&mirror->cluster);
    budgets_init(mirror);
}

/* Runs. */

static bool has_left_a_node(const struct run *run)
{
    for (size_t i = 0; i < run->chunk_count; i++)
        if (!*run->nodes[i])
            return true;
    return false;
}

static void drop_run(struct mirror *mirror, struct run *run)
{
    ranked_runs_count(mirror, run, -1);
    HASH_DEL(mirror->runs, run);
    soft_runs_remove(mirror, run);
    mirror->top_jobs.runs_ending -= has_left_a_node(run);
    bookings_count_run(mirror, run, -1);
    top_jobs_doubt_all(&mirror->top_jobs);
    catalog_free_run(&mirror->catalog, run);
}

static void on_run_gone(struct mirror *mirror, const wire_value *message)
{
    struct job_key key = READ(job_key, message);
    struct run *run = table_find_key(mirror->runs, key);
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
    soft_runs_add(mirror, run);
    mirror->top_jobs.runs_ending += has_left_a_node(run);
    bookings_count_run(mirror, run, 1);
    ranked_runs_count(mirror, run, 1);
}

/* Candidates. */

static void take_out_of_order(struct mirror *mirror, struct candidate *candidate)
{
    order_remove(&mirror->order, candidate);
    line_remove(&mirror->order.line, candidate);
    struct candidate **list = candidate->put_off ? &mirror->put_off : &mirror->arrivals;
    if (candidate->prev)
        DL_DELETE(*list, candidate);
    candidate->prev = NULL;
    candidate->put_off = false;
}

static void arrive(struct mirror *mirror, struct candidate *candidate)
{
    take_out_of_order(mirror, candidate);
    DL_APPEND(mirror->arrivals, candidate);
}

static void put_off(struct mirror *mirror, struct candidate *candidate)
{
    take_out_of_order(mirror, candidate);
    candidate->put_off = true;
    DL_APPEND(mirror->put_off, candidate);
}

static void drop_candidate(struct mirror *mirror, struct candidate *candidate)
{
    take_out_of_order(mirror, candidate);
    HASH_DEL(mirror->candidates, candidate);
    candidate_free(&mirror->catalog, candidate);
}

static void on_candidate_gone(struct mirror *mirror, const wire_value *message)
{
    struct candidate *candidate = candidate_find(mirror->candidates, READ(job_key, message));
    if (candidate)
        drop_candidate(mirror, candidate);
}

static void on_candidate(struct mirror *mirror, const wire_value *message)
{
    struct candidate *candidate = candidate_read(&mirror->catalog, message);
    struct candidate *old = candidate_find(mirror->candidates, candidate->key);
    if (old && old->rank == candidate->rank && old->priority == candidate->priority) {
        /* Turns that were exchanged stay so. */
        candidate->place = old->place;
        candidate->standing = old->standing;
    }
    if (old) {
        top_jobs_doubt(&mirror->top_jobs, old->key);
        drop_candidate(mirror, old);
    }
    HASH_ADD(hh, mirror->candidates, key, sizeof candidate->key, candidate);
    arrive(mirror, candidate);
}

static void drop_upcoming(struct mirror *mirror, struct candidate *job)
{
    take_out_of_order(mirror, job);
    HASH_DEL(mirror->upcoming, job);
    candidate_free(&mirror->catalog, job);
}

static void on_upcoming_gone(struct mirror *mirror, const wire_value *message)
{
    struct candidate *job = candidate_find(mirror->upcoming, READ(job_key, message));
    if (job)
        drop_upcoming(mirror, job);
}

static void on_upcoming(struct mirror *mirror, const wire_value *message)
{
    struct candidate *job = candidate_read(&mirror->catalog, message);
    on_upcoming_gone(mirror, message);
    job->upcoming = true;
    HASH_ADD(hh, mirror->upcoming, key, sizeof job->key, job);
    arrive(mirror, job);
}

void mirror_propose(struct mirror *mirror, const struct offer *offer)
{
    struct candidate *candidate = offer->member->candidate;
    struct run *run =
        run_of_member(offer->member, &mirror->cluster, &offer->nodes, mirror->now, offer->duration);
    run->charge = whole_nodes_charge(&mirror->cluster, run->shape, &offer->nodes);
    vec_push(&mirror->proposals, run);
    readings_count(mirror, run->shape, 1);
    budget_count_proposal(mirror, run, 1);
    vec_push(&mirror->plans, run);
    bookings_count_run(mirror, run, 1);
    ranked_runs_count(mirror, run, 1);
    if (++candidate->proposed == candidate->count)
        order_remove(&mirror->order, candidate);
    order_move(&mirror->order, candidate, candidate->place);
}

/* The room that it took is free again, and its job waits again. A job that the server has sent anew
 * has nothing proposed. */
static void take_back(struct mirror *mirror, const struct run *proposal)
{
    struct candidate *candidate = candidate_find(mirror->candidates, proposal->key);
    top_jobs_doubt_all(&mirror->top_jobs);
    if (!candidate || !candidate->proposed)
        return;
    candidate->refusals += --candidate->proposed == 0 && candidate->refusals < MOST_QUICK_REFUSALS;
    if (candidate->refusals < MOST_QUICK_REFUSALS) {
        arrive(mirror, candidate);
        return;
    }
    put_off(mirror, candidate);
    mirror->budget.unfinished = true;
}

void mirror_withdraw(struct mirror *mirror, struct run *proposal)
{
    struct candidate *candidate = candidate_find(mirror->candidates, proposal->key);
    size_t at = 0;
    while (mirror->proposals.items[at] != proposal)
        at++;
    vec_remove(&mirror->proposals, at);
    budget_count_proposal(mirror, proposal, -1);
    bookings_count_run(mirror, proposal, -1);
    catalog_free_run(&mirror->catalog, proposal);
    candidate->proposed--;
    arrive(mirror, candidate);
}

static void drop_proposals(struct mirror *mirror)
{
    vec_each(proposal, &mirror->proposals) {
        ranked_runs_count(mirror, *proposal, -1);
        readings_count(mirror, (*proposal)->shape, -1);
        bookings_count_run(mirror, *proposal, -1);
        catalog_free_run(&mirror->catalog, *proposal);
    }
    vec_free(&mirror->proposals);
    budgets_drop_proposals(mirror);
    vec_free(&mirror->plans);
    stops_forget(mirror);
}

/* What the server accepted has come back as runs, and as candidates that changed or went. */
static void on_pass_done(struct mirror *mirror, const wire_value *message)
{
    wire_list answers = as_list(READ(pass_done, message).answers);
    assert(answers.size == mirror->plans.count);
    for (size_t i = 0; i < answers.size; i++)
        if (mirror->plans.items[i] && as_int(&answers.ptr[i], 0) != PLAN_ACCEPTED)
            take_back(mirror, mirror->plans.items[i]);
    drop_proposals(mirror);
}

/* Configuration. */

static void on_resources(struct mirror *mirror, const wire_value *message)
{
    cluster_define(&mirror->cluster, READ(resources_message, message).definitions);
}

static void on_shape(struct mirror *mirror, const wire_value *message)
{
    if (shape_put(&mirror->catalog, READ(shape_change, message)))
        mirror->cluster.stale = mirror->reorder = true;
}

static void on_shape_gone(struct mirror *mirror, const wire_value *message)
{
    shape_withdraw(&mirror->catalog, READ(shape_gone, message).shape);
}

static void on_fairshare(struct mirror *mirror, const wire_value *message)
{
    scoring_read_factors(&mirror->scoring, message);
    if (mirror->preemption)
        mirror->preemption->shares_changed = true;
}

static void on_clock(struct mirror *mirror, const wire_value *message)
{
    ages_read_clock(&mirror->scoring.waits, message);
}

static const struct {
    const struct schema *schema;
    void (*apply)(struct mirror *mirror, const wire_value *message);
    bool is_rule;
} changes[] = {
    {SCHEMA(candidate_change), on_candidate, false},
    {SCHEMA(candidate_gone), on_candidate_gone, false},
    {SCHEMA(run_change), on_run, false},
    {SCHEMA(run_gone), on_run_gone, false},
    {SCHEMA(pass_done), on_pass_done, false},
    {SCHEMA(budget_change), budget_put, false},
    {SCHEMA(upcoming_change), on_upcoming, false},
    {SCHEMA(upcoming_gone), on_upcoming_gone, false},
    {SCHEMA(shape_change), on_shape, false},
    {SCHEMA(shape_gone), on_shape_gone, false},
    {SCHEMA(node_change), node_put, false},
    {SCHEMA(node_gone), node_remove, true},
    {SCHEMA(readings_change), readings_take, false},
    {SCHEMA(fairshare_change), on_fairshare, false},
    {SCHEMA(clock_change), on_clock, false},
    {SCHEMA(reservation_change), reservation_put, true},
    {SCHEMA(reservation_gone), reservation_remove, true},
    {SCHEMA(settings_change), settings_put, true},
    {SCHEMA(queue_gone), queue_remove, true},
    {SCHEMA(resources_message), on_resources, true},
};

bool message_is(const struct message *message, const struct schema *schema)
{
    struct error err;
    if (!text_equal(message->op, schema->op))
        return false;
    if (!schema_check(schema, message->body, &err))
        log_fatal("the server's %s: %s", schema->op, err.text);
    return true;
}

bool mirror_apply(struct mirror *mirror, const struct message *message)
{
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (message_is(message, changes[i].schema)) {
            changes[i].apply(mirror, message->body);
            mirror->rules_stamp += changes[i].is_rule;
            return true;
        }
    }
    return false;
}

static void arrive_all(struct mirror *mirror)
{
    line_clear(&mirror->order.line);
    table_each(candidate, mirror->candidates)
        arrive(mirror, candidate);
    table_each(job, mirror->upcoming)
        arrive(mirror, job);
}

/* Preparation, and with it the order's index, holds for one arrangement of the cluster. */
static void rebuild(struct mirror *mirror)
{
    arrive_all(mirror);
    order_reset(&mirror->order, &mirror->catalog);
    preemption_clear(mirror);
    bookings_rebuild(mirror);
    budgets_rearrange(mirror);
    mirror->preemption = preemption_read(mirror);
    table_each(queue, mirror->catalog.queues)
        preemption_rank_queue(mirror, queue);
}

/* Each pass visits the top jobs, of which many may be sets. */
static void trim_caches(struct mirror *mirror)
{
    catalog_trim(&mirror->catalog,
                 CACHES_KEPT + CACHES_FOR_A_TOP_JOB * mirror->top_jobs.entries.count);
}

static void take_in(struct mirror *mirror, struct candidate *candidate, candidate_list *for_line,
                    candidate_list *for_order)
{
    take_out_of_order(mirror, candidate);
    priority_set_turns(mirror, candidate);
    vec_push(for_line, candidate);
    if (candidate->upcoming)
        return;
    if (candidate->member_count && candidate->members[0].shape->avoid)
        vec_push(&mirror->avoiding, candidate->key);
    if (mirror->preemption && candidate->preempted)
        vec_push(&mirror->preemption->owed, candidate->key);
    if (candidate->proposed < candidate->count)
        vec_push(for_order, candidate);
}

static void take_in_arrivals(struct mirror *mirror)
{
    candidate_list for_line = {0}, for_order = {0};
    while (mirror->arrivals) {
        if (prepare_job(mirror, mirror->arrivals))
            take_in(mirror, mirror->arrivals, &for_line, &for_order);
        else
            put_off(mirror, mirror->arrivals);
        trim_caches(mirror);
    }
    line_add_all(&mirror->order.line, &for_line);
    order_add_all(&mirror->order, &for_order);
    vec_free(&for_line);
    vec_free(&for_order);
}

void mirror_settle(struct mirror *mirror)
{
    mirror->avoiding.count = 0;
    if (filter_budget_set_time(&mirror->budget, mirror->now))
        while (mirror->put_off)
            arrive(mirror, mirror->put_off);
    spanning_review(mirror);
    budgets_follow_nodes(mirror);
    if (mirror->cluster.stale)
        rebuild(mirror);
    mirror->calendar->now = mirror->now;
    mirror->calendar->era++;
    reservations_prolong(mirror);
    paused_runs_prolong(mirror);
    soft_runs_extend(mirror);
    families_follow(&mirror->catalog.families, mirror->idle);
    if (ranked_runs_follow(mirror))
        priority_outdate(mirror);
    if (priority_start_over(mirror))
        arrive_all(mirror);
    priority_renew(mirror);
    trim_caches(mirror);
    take_in_arrivals(mirror);
}

void mirror_free(struct mirror *mirror)
{
    mirror->cluster.stale = true;
    preemption_clear(mirror);
    bookings_clear(mirror);
    vec_free(&mirror->avoiding);
    vec_free(&mirror->capacity);
    scoring_free(&mirror->scoring);
    vec_free(&mirror->rotation.rotas);
    vec_free(&mirror->threshold_news);
    filter_budget_free(&mirror->budget);
    while (mirror->reservations)
        reservation_drop(mirror, mirror->reservations);
    drop_proposals(mirror);
    while (mirror->runs)
        drop_run(mirror, mirror->runs);
    vec_free(&mirror->soft_runs);
    while (mirror->candidates)
        drop_candidate(mirror, mirror->candidates);
    while (mirror->upcoming)
        drop_upcoming(mirror, mirror->upcoming);
    order_reset(&mirror->order, &mirror->catalog);
    levels_sweep(&mirror->catalog.levels);
    while (mirror->catalog.shapes)
        shape_withdraw(&mirror->catalog, mirror->catalog.shapes->id);
    while (mirror->catalog.queues)
        queue_release(&mirror->catalog, mirror->catalog.queues);
    budgets_free(mirror);
    readings_forget(mirror);
    cluster_free(&mirror->cluster);
    props_free(&mirror->top_charge);
    props_free(&mirror->server);
    props_free(&mirror->sched);
}
