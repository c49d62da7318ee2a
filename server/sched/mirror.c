#include "server/sched/mirror.h"

#include "common/base/table.h"
#include "common/proto/protocol.h"
#include "server/agents/liveness.h"
#include "server/jobs/accrual.h"
#include "server/jobs/eligibility.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/preemptors.h"
#include "server/jobs/reservation_lifecycle.h"
#include "server/jobs/resume.h"
#include "server/jobs/retries.h"
#include "server/jobs/victims.h"
#include "server/limits/fairshare.h"
#include "server/limits/readings.h"
#include "server/model/job_index.h"
#include "server/model/preemption.h"
#include "server/model/recovery.h"
#include "server/request/request.h"
#include "server/sched/budget_news.h"
#include "server/sched/requeued.h"

enum {
    COST_OF_MESSAGE = 5,
};

struct writer *mirror_writer(struct server *server)
{
    server->mirror->unsynced = true;
    server->mirror->changes++;
    return peer_writer(server, server->scheduler);
}

static void put_definitions(struct server *server, struct writer *out)
{
    BEGIN_MESSAGE(out, resources_message, {});
    put_resources(out, KEY(resources_message, definitions), &server->config.resources);
    frame_end(out);
}

void mirror_resources(struct server *server)
{
    if (server->scheduler)
        put_definitions(server, mirror_writer(server));
    if (server->checker)
        put_definitions(server, peer_writer(server, server->checker));
}

static void mirror_vnode(struct server *server, const struct vnode *vnode)
{
    struct writer *out = mirror_writer(server);
    BEGIN_MESSAGE(out, node_change, {.name = vnode->object.name, .usable = vnode->usable});
    put_props(out, KEY(node_change, attributes), &vnode->effective);
    frame_end(out);
}

/* Sends the server, the scheduler or a queue. Does nothing for any other object. */
static void mirror_settings(struct server *server, const struct object *object)
{
    if (object->kind >= KIND_NODE)
        return;
    struct writer *out = mirror_writer(server);
    /* It goes with the queue, as jobs may still run there after their reservation is over. */
    const char *home = object->kind == KIND_QUEUE ? queue_home(server, object->name) : NULL;
    BEGIN_MESSAGE(out, settings_change,
                  {object->kind, object->name, .home = home != object->name ? home : NULL});
    struct attribute_table table = attributes_of(object->kind);
    AUTO_PROPS props values = props_copy(&object->attributes);
    vec_each(attribute, &table)
        if (attribute->fallback)
            props_set(&values, attribute->name, object_value(object, attribute->name));
    if (object->kind == KIND_SCHED && server->mirror->paused)
        props_set(&values, "scheduling", "False");
    put_props(out, KEY(settings_change, attributes), &values);
    frame_end(out);
}

static void flush_pause(struct server *server)
{
    if (server->mirror->paused == !!server->liveness->gathering_until_ms)
        return;
    server->mirror->paused = !server->mirror->paused;
    if (server->scheduler)
        mirror_settings(server, server->config.objects[KIND_SCHED]);
}

void mirror_shape(struct server *server, struct shape *shape)
{
    if (shape->mirrored == server->mirror->edition)
        return;
    struct writer *out = mirror_writer(server);
    BEGIN_MESSAGE(out, shape_change,
                  {.shape = shape->number, .queue = shape->queue, .select = shape->select});
    put_props(out, KEY(shape_change, resources), &shape->resources);
    frame_end(out);
    shape->mirrored = server->mirror->edition;
}

/* `run` is NULL for the job itself. */
static struct job_key key_of(const struct job *job, const struct run *run)
{
    return (struct job_key){job->id, run ? run->index : INDEX_NONE};
}

static struct job_owner owner_of(const struct job *job)
{
    return (struct job_owner){job->owner.user, job->owner.group, job_attribute(job, JOB_PROJECT),
                              job_attribute(job, JOB_ACCOUNT)};
}

/* All but its nodes. */
static struct run_change describe_run(const struct server *server, const struct run *run)
{
    const struct preemption *terms = run_preemption(run);
    bool stopped = run->state == RUN_SUSPENDED;
    bool resuming = run_keeps_its_place(server, run);
    enum preempt_method leaving = run_leaving_by(run);
    return (struct run_change){
        key_of(run->job, run),
        owner_of(run->job),
        .shape = run->shape->number,
        .started = run->started,
        .paused = run_paused(run, server_now(server)),
        .cput = run->usage.cput,
        .rerunnable = run_is_rerunnable(run),
        .suspended = stopped && !resuming,
        .resuming = resuming,
        .released = terms->released,
        .preempted = stopped ? terms->time : 0,
        .preempting = run->state == RUN_PREEMPTING,
        .stopping = leaving > terms->proposed ? leaving : terms->proposed,
        .fixed = terms->overdue || terms->unreachable,
    };
}

/* Sends a run that is active, or withdraws one that no longer is. */
static void mirror_run(struct server *server, struct run *run)
{
    if (!server->scheduler)
        return;
    if (!run_is_active(run)) {
        PUT_MESSAGE(mirror_writer(server), run_gone, {key_of(run->job, run)});
        return;
    }
    mirror_shape(server, run->shape);
    struct writer *out = mirror_writer(server);
    BEGIN_MESSAGE(out, run_change, describe_run(server, run));
    put_list(out, KEY(run_change, nodes));
    bool keeps_all = victim_keeps_nodes(server, run);
    vec_each(site, &run->sites)
        put_str(out, NULL, site->vacated && !keeps_all ? "" : site->vnode);
    put_end(out);
    frame_end(out);
}

/* Any order will do that puts equal keys together. */
static int compare_run_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct run_key));
}

static void flush_runs(struct server *server)
{
    struct mirror *mirror = server->mirror;
    const struct run *sent = NULL;
    if (mirror->runs.count)
        qsort(mirror->runs.items, mirror->runs.count, sizeof(struct run_key), compare_run_keys);
    vec_each(key, &mirror->runs) {
        struct run *run = run_find(server, *key);
        if (run && run != sent)
            mirror_run(server, run);
        sent = run;
    }
    mirror->runs.count = 0;
}

/* When the member comes into play, or 0 if it has. */
static int64_t in_play_from(const struct server *server, const struct job *job,
                            const struct member *member)
{
    int64_t from_ms = job_execution_time(job) * 1000;
    from_ms = from_ms > server->now_ms ? from_ms : server->now_ms;
    from_ms += fallback_delay_ms(server, job, member);
    from_ms = from_ms > member->backoff_until_ms ? from_ms : member->backoff_until_ms;
    return from_ms > server->now_ms ? (from_ms + 999) / 1000 : 0;
}

static struct accrual accrual_of(const struct server *server, const struct job *job)
{
    return server->accruals->enabled && job->accrual ? *job->accrual : (struct accrual){0};
}

void put_waiting_job(const struct server *server, struct writer *out, const struct job *job,
                     const struct run *requeued, int64_t count, struct member *const *members,
                     size_t member_count)
{
    AUTO_FREE char *avoided = job->id ? retries_avoided(server, job, requeued) : NULL;
    const char *most = job->array ? job_attribute(job, JOB_MAX_RUN_SUBJOBS) : NULL;
    struct accrual accrual = accrual_of(server, job);
    const struct preemption *fate = run_preemption(job->array ? requeued : job->runs);
    PUT_FIELDS(out, waiting_job,
               {key_of(job, requeued), owner_of(job), .revision = job->revision, .rank = job->rank,
                .count = count,
                .priority = value_amount(TYPE_LONG, job_attribute(job, JOB_PRIORITY)),
                .most = {most != NULL, value_amount(TYPE_LONG, most)},
                .clock = {server->accruals->enabled, accrual.clock}, .accrued = accrual.seconds,
                .reading = accrual.reading, .pick = job_attribute(job, JOB_SET_PICK),
                .front = is_true(job_attribute(job, JOB_FRONT)),
                .slotless = is_true(job_attribute(job, JOB_TOPJOB_INELIGIBLE)),
                .keeps_slot = job_keeps_slot(server, job),
                .standby = !requeued && job_is_on_standby(server, job), .avoid = avoided,
                .preempted = fate->time, .preempted_by = fate->for_job});
    put_list(out, KEY(waiting_job, members));
    for (size_t i = 0; i < member_count; i++)
        PUT_PART(out, NULL, waiting_member,
                 {members[i]->number, members[i]->shape->number,
                  .since = eligible_since(server, members[i]),
                  .from = in_play_from(server, job, members[i]), .rank = members[i]->rank});
    put_end(out);
}

/* `schema` is that of `candidate` or `upcoming`. */
static void send_waiting(struct server *server, const struct schema *schema, const struct job *job,
                         const struct run *requeued, int64_t count, struct member *const *members,
                         size_t member_count)
{
    for (size_t i = 0; i < member_count; i++)
        mirror_shape(server, members[i]->shape);
    struct writer *out = mirror_writer(server);
    frame_begin(out, schema->op);
    put_waiting_job(server, out, job, requeued, count, members, member_count);
    frame_end(out);
}

/* Sends or withdraws one candidate. `requeued` is NULL for the job itself. */
static void offer(struct server *server, struct job *job, const struct run *requeued, bool *offered)
{
    bool standby = !requeued && job_is_on_standby(server, job);
    int64_t count = standby ? 1 : job_startable(job, requeued);
    struct member *ready[MAX_MEMBERS];
    size_t ready_count = 0;
    vec_each(member, &job->members)
        if (count && member_is_ready(server, job, requeued, member) &&
            !(standby && queue_is_preemptible(server, member->shape->queue)))
            ready[ready_count++] = member;
    if (ready_count == 0 && *offered)
        PUT_MESSAGE(mirror_writer(server), candidate_gone, {key_of(job, requeued)});
    *offered = ready_count > 0;
    if (*offered)
        send_waiting(server, SCHEMA(candidate_change), job, requeued, count, ready, ready_count);
}

/* For estimates, sends all of a job that time alone will make a larger candidate. */
static void send_upcoming(struct server *server, struct job *job)
{
    struct member *open[MAX_MEMBERS];
    size_t open_count = 0;
    int64_t count = job->array ? rangeset_size(array_startable(job)) : 1;
    bool waits = job_is_waiting(job) && job->ending == ENDING_NATURAL && count &&
                 (job->array || !job_preempting_runs(job));
    bool grows = job->array && job_attribute(job, JOB_MAX_RUN_SUBJOBS);
    vec_each(member, &job->members) {
        if (!waits || !member_is_open_to(server, job, NULL, member))
            continue;
        open[open_count++] = member;
        grows = grows || in_play_from(server, job, member);
    }
    if (job->mirror.upcoming && !(grows && open_count))
        PUT_MESSAGE(mirror_writer(server), upcoming_gone, {key_of(job, NULL)});
    job->mirror.upcoming = grows && open_count;
    if (job->mirror.upcoming)
        send_waiting(server, SCHEMA(upcoming_change), job, NULL, count, open, open_count);
}

static void offer_subjob(struct server *server, struct run *run)
{
    offer(server, run->job, run, &run->offered);
}

static void offer_job(struct server *server, struct job *job)
{
    offer(server, job, NULL, &job->mirror.offered);
    send_upcoming(server, job);
    if (job->array)
        requeued_flush(server, job, offer_subjob);
}

void mirror_job(struct server *server, struct job *job)
{
    if (job->mirror.pending || job_walk_is_before(&server->mirror->filling, job))
        return;
    job->mirror.pending = true;
    vec_push(&server->mirror->jobs, job);
}

void mirror_subjob(struct server *server, struct run *run)
{
    if (!run || !run->job->array)
        return;
    if (run->offered)
        PUT_MESSAGE(mirror_writer(server), candidate_gone, {key_of(run->job, run)});
    run->offered = false;
    requeued_note(run);
    mirror_job(server, run->job);
}

static void mirror_reservation(struct server *server, const struct reservation *reservation)
{
    if (!reservation_holds_nodes(reservation)) {
        PUT_MESSAGE(mirror_writer(server), reservation_gone, {reservation->name});
        return;
    }
    if (reservation->shape)
        mirror_shape(server, reservation->shape);
    struct writer *out = mirror_writer(server);
    BEGIN_MESSAGE(out, reservation_change,
                  {reservation->name, reservation->start, reservation->end,
                   .shape = reservation->shape ? reservation->shape->number : 0,
                   .owner = reservation->by_operator ? NULL : reservation->user,
                   .group = reservation->group});
    if (reservation->nodes.count)
        put_strings(out, KEY(reservation_change, nodes), &reservation->nodes);
    frame_end(out);
}

/* Those that have their nodes go first, so that no other is placed on them. One that an earlier
 * release stored may not have all of its nodes yet. */
static void mirror_reservations(struct server *server)
{
    for (int placed = 1; placed >= 0; placed--)
        table_each(reservation, server->reservations) {
            if (!reservation_holds_nodes(reservation) || (reservation->nodes.count > 0) != placed)
                continue;
            if (!reservation_widen(server, reservation))
                mirror_reservation(server, reservation);
        }
}

static void mirror_clock(struct server *server, int64_t id)
{
    struct wait_state state = wait_clocks_state(&server->accruals->clocks, id);
    PUT_MESSAGE(mirror_writer(server), clock_change, {id, state.lost, state.stopped});
}

static void send_anew(struct server *server, struct job *job)
{
    job->mirror.offered = job->mirror.upcoming = false;
    if (job->array)
        requeued_forget(job);
    table_each(run, job->runs)
        if (run_is_active(run))
            mirror_run(server, run);
    mirror_job(server, job);
    slice_spend(server, COST_OF_MESSAGE * (int64_t)(job->members.count + HASH_COUNT(job->runs)));
}

void mirror_attach(struct server *server, struct peer *scheduler)
{
    server->scheduler = scheduler;
    server->mirror->edition++;
    job_walk_stop(server, &server->mirror->filling);
    server->mirror->pass_ended = server->requests->scheduler_silent = false;
    server->mirror->gone_shapes.count = server->mirror->answers.count = 0;
    put_definitions(server, mirror_writer(server));
    for (enum object_kind kind = KIND_SERVER; kind <= KIND_QUEUE; kind++)
        each_object(object, server, kind)
            mirror_settings(server, object);
    each_object(vnode, server, KIND_NODE)
        mirror_vnode(server, (const struct vnode *)vnode);
    mirror_reservations(server);
    table_each(clock, server->accruals->clocks.by_id)
        mirror_clock(server, clock->id);
    mirror_budgets(server, true, mirror_writer);
    fairshare_publish(server);
    server->readings->changed = server->readings->by_name != NULL;
    job_walk_begin(server, &server->mirror->filling, send_anew);
}

static void send_answers(struct server *server)
{
    struct writer *out = BEGIN_MESSAGE(mirror_writer(server), pass_done, {});
    put_list(out, KEY(pass_done, answers));
    vec_each(answer, &server->mirror->answers)
        put_int(out, NULL, *answer);
    put_end(out);
    frame_end(out);
    server->mirror->answers.count = 0;
}

static void offer_anew(struct server *server, struct job *job)
{
    slice_spend(server, COST_OF_MESSAGE * (int64_t)job->members.count);
    mirror_job(server, job);
}

void mirror_flush(struct server *server)
{
    struct mirror *mirror = server->mirror;
    flush_pause(server);
    flush_runs(server);
    mirror_budgets(server, false, mirror_writer);
    mirror_review_projects(server, offer_anew);
    vec_each(job, &mirror->jobs) {
        (*job)->mirror.pending = false;
        if (server->scheduler && !job_walk_is_before(&mirror->filling, *job))
            offer_job(server, *job);
    }
    mirror->jobs.count = 0;
    if (!server->scheduler || job_walk_is_under_way(&mirror->filling))
        return;
    /* Only now, since a candidate that was just replaced may have named them. */
    vec_each(number, &mirror->gone_shapes)
        PUT_MESSAGE(mirror_writer(server), shape_gone, {*number});
    mirror->gone_shapes.count = 0;
    if (server->readings->changed)
        readings_put(server, mirror_writer(server));
    if (mirror->pass_ended)
        send_answers(server);
    if (mirror->unsynced)
        PUT_MESSAGE(mirror_writer(server), sync_message, {server_now(server), ++mirror->syncs});
    mirror->unsynced = mirror->pass_ended = false;
}

static void mirror_fairshare(struct server *server)
{
    AUTO_SHARE_TREE struct share_tree tree = {0};
    fairshare_reckon(server, &tree);
    put_fairshare_change(mirror_writer(server), &tree);
}

void mirror_on_event(struct server *server, const struct event *event)
{
    if (!server->scheduler && event->kind != EVENT_RESOURCES_CHANGED &&
        event->kind != EVENT_RUN_LEFT_HOST)
        return;
    switch (event->kind) {
    case EVENT_JOB_CHANGED:
    case EVENT_ACCRUAL_CHANGED:
        mirror_job(server, event->job);
        break;
    case EVENT_JOB_AVOIDS:
        if (event->job->array && !event->run)
            requeued_outdate(event->job);
        mirror_subjob(server, event->run);
        mirror_job(server, event->job);
        break;
    case EVENT_HOLDS_CHANGED:
        mirror_subjob(server, job_run(event->job, event->index));
        break;
    case EVENT_RUN_CHANGED:
        mirror_subjob(server, event->run);
        mirror_run(server, event->run);
        break;
    case EVENT_JOB_ALTERED:
        if (props_get(event->changes, job_attributes[JOB_RERUNABLE].name))
            table_each(run, event->job->runs)
                vec_push(&server->mirror->runs, run_key_of(run));
        break;
    case EVENT_RUN_STANDING:
    case EVENT_RUN_PREEMPTED:
    case EVENT_RUN_STOPPING:
    case EVENT_RUN_LEFT_HOST:
        /* Sent at the next flush, once for all the nodes that a wide run has left by then. */
        vec_push(&server->mirror->runs, run_key_of(event->run));
        break;
    case EVENT_SUBJOB_FINISHED:
        mirror_subjob(server, event->run);
        break;
    case EVENT_VNODE_CHANGED:
        mirror_vnode(server, event->vnode);
        break;
    case EVENT_RESERVATION_CHANGED:
        mirror_reservation(server, event->reservation);
        break;
    case EVENT_OBJECT_CHANGED:
        mirror_settings(server, event->object);
        break;
    case EVENT_OBJECT_REMOVED:
        if (event->object->kind == KIND_NODE)
            PUT_MESSAGE(mirror_writer(server), node_gone, {event->object->name});
        else if (event->object->kind == KIND_QUEUE)
            PUT_MESSAGE(mirror_writer(server), queue_gone, {event->object->name});
        break;
    case EVENT_RESOURCES_CHANGED:
        mirror_resources(server);
        break;
    case EVENT_FAIRSHARE_CHANGED:
        mirror_fairshare(server);
        break;
    case EVENT_CLOCK_CHANGED:
        mirror_clock(server, event->number);
        break;
    case EVENT_SHAPE_FREED:
        if (event->shape->mirrored == server->mirror->edition)
            vec_push(&server->mirror->gone_shapes, event->shape->number);
        break;
    default:
        break;
    }
}
