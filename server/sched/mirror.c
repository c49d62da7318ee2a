#include "server/sched/mirror.h"

#include "common/base/table.h"
#include "common/proto/protocol.h"
#include "server/jobs/eligibility.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/reservation_lifecycle.h"
#include "server/jobs/retries.h"
#include "server/limits/fairshare.h"
#include "server/model/job_index.h"
#include "server/request/request.h"

struct writer *mirror_tell(struct server *server, const char *op)
{
    server->mirror->unsynced = true;
    server->mirror->changes++;
    return peer_frame(server, server->scheduler, op);
}

static void put_definitions(struct server *server, struct writer *out)
{
    put_resources(out, "definitions", &server->config.resources);
    frame_end(out);
}

void mirror_resources(struct server *server)
{
    if (server->scheduler)
        put_definitions(server, mirror_tell(server, "resources"));
    if (server->checker)
        put_definitions(server, peer_frame(server, server->checker, "resources"));
}

static void put_with_fallbacks(struct writer *out, const struct object *object)
{
    struct attribute_table table = attributes_of(object->kind);
    AUTO_PROPS props values = props_copy(&object->attributes);
    vec_each(attribute, &table)
        if (attribute->fallback)
            props_set(&values, attribute->name, object_value(object, attribute->name));
    put_props(out, "attributes", &values);
}

static void mirror_object(struct server *server, const struct object *object)
{
    if (object->kind > KIND_NODE)
        return;
    struct writer *out = mirror_tell(server, object_kind_name(object->kind));
    put_str(out, "name", object->name);
    if (object->kind == KIND_NODE) {
        put_props(out, "attributes", &((const struct vnode *)object)->effective);
        put_bool(out, "usable", ((const struct vnode *)object)->usable);
    } else {
        put_with_fallbacks(out, object);
    }
    /* It goes with the queue, as jobs may still run there after their reservation is over. */
    if (object->kind == KIND_QUEUE && queue_home(server, object->name) != object->name)
        put_str(out, "home", queue_home(server, object->name));
    frame_end(out);
}

static void mirror_object_gone(struct server *server, const struct object *object)
{
    if (object->kind > KIND_NODE)
        return;
    struct writer *out =
        mirror_tell(server, object->kind == KIND_NODE ? "node.gone" : "queue.gone");
    put_str(out, "name", object->name);
    frame_end(out);
}

void mirror_shape(struct server *server, struct shape *shape)
{
    if (shape->mirrored)
        return;
    struct writer *out = mirror_tell(server, "shape");
    put_int(out, "shape", shape->number);
    put_str(out, "queue", shape->queue);
    put_str(out, "select", shape->select);
    put_props(out, "resources", &shape->resources);
    frame_end(out);
    shape->mirrored = true;
}

static struct writer *tell_about(struct server *server, const char *op, const struct job *job,
                                 int64_t index)
{
    struct writer *out = mirror_tell(server, op);
    put_int(out, "job", job->id);
    put_int(out, "index", index);
    return out;
}

static void put_owner(struct writer *out, const struct job *job)
{
    put_str(out, "owner", job->owner.user);
    put_str(out, "group", job->owner.group);
    put_str(out, "project", job_attribute(job, JOB_PROJECT));
}

/* Sends a run that is active, or withdraws one that no longer is. */
static void mirror_run(struct server *server, struct run *run)
{
    if (!server->scheduler)
        return;
    if (!run_is_active(run)) {
        frame_end(tell_about(server, "run.gone", run->job, run->index));
        return;
    }
    mirror_shape(server, run->shape);
    struct writer *out = tell_about(server, "run", run->job, run->index);
    put_int(out, "shape", run->shape->number);
    put_owner(out, run->job);
    put_int(out, "started", run->started);
    put_bool(out, "suspended", run->state == RUN_SUSPENDED);
    put_list(out, "nodes");
    vec_each(site, &run->sites)
        put_str(out, NULL, site->vacated ? "" : site->vnode);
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

void put_candidate(const struct server *server, struct writer *out, const struct job *job,
                   int64_t count, struct member *const *members, size_t member_count)
{
    put_int(out, "revision", job->revision);
    put_int(out, "rank", job->rank);
    put_owner(out, job);
    put_int(out, "priority", value_amount(TYPE_LONG, job_attribute(job, JOB_PRIORITY)));
    put_int(out, "count", count);
    if (job->array && job_attribute(job, JOB_MAX_RUN_SUBJOBS))
        put_int(out, "most", value_amount(TYPE_LONG, job_attribute(job, JOB_MAX_RUN_SUBJOBS)));
    put_str(out, "pick", job_attribute(job, JOB_SET_PICK));
    if (is_true(job_attribute(job, JOB_FRONT)))
        put_bool(out, "front", true);
    put_list(out, "members");
    for (size_t i = 0; i < member_count; i++) {
        put_map(out, NULL);
        put_int(out, "member", members[i]->number);
        put_int(out, "shape", members[i]->shape->number);
        put_int(out, "since", eligible_since(server, members[i]));
        if (in_play_from(server, job, members[i]))
            put_int(out, "from", in_play_from(server, job, members[i]));
        if (members[i]->rank)
            put_int(out, "rank", members[i]->rank);
        put_end(out);
    }
    put_end(out);
}

static void send_candidate(struct server *server, const char *op, const struct job *job,
                           int64_t index, int64_t count, struct member *const *members,
                           size_t member_count)
{
    for (size_t i = 0; i < member_count; i++)
        mirror_shape(server, members[i]->shape);
    struct writer *out = tell_about(server, op, job, index);
    AUTO_FREE char *avoided = retries_avoided(server, job, job_run(job, index));
    put_str(out, "avoid", avoided);
    put_candidate(server, out, job, count, members, member_count);
    frame_end(out);
}

/* Sends or withdraws one candidate. `requeued` is NULL for the job itself. */
static void offer(struct server *server, struct job *job, const struct run *requeued, bool *offered)
{
    int64_t index = requeued ? requeued->index : INDEX_NONE, count = job_startable(job, requeued);
    struct member *ready[MAX_MEMBERS];
    size_t ready_count = 0;
    vec_each(member, &job->members)
        if (count && member_is_ready(server, job, requeued, member))
            ready[ready_count++] = member;
    if (ready_count == 0 && *offered)
        frame_end(tell_about(server, "candidate.gone", job, index));
    *offered = ready_count > 0;
    if (*offered)
        send_candidate(server, "candidate", job, index, count, ready, ready_count);
}

/* For estimates, sends all of a job that time alone will make a larger candidate. */
static void send_upcoming(struct server *server, struct job *job)
{
    struct member *open[MAX_MEMBERS];
    size_t open_count = 0;
    int64_t count = job->array ? rangeset_size(&job->array->remaining) : 1;
    bool waits = job_is_waiting(job) && job->ending == ENDING_NATURAL && count;
    bool grows = job->array && job_attribute(job, JOB_MAX_RUN_SUBJOBS);
    vec_each(member, &job->members) {
        if (!waits || !member_is_open_to(server, job, NULL, member))
            continue;
        open[open_count++] = member;
        grows = grows || in_play_from(server, job, member);
    }
    if (job->mirror.upcoming && !(grows && open_count))
        frame_end(tell_about(server, "upcoming.gone", job, INDEX_NONE));
    job->mirror.upcoming = grows && open_count;
    if (job->mirror.upcoming)
        send_candidate(server, "upcoming", job, INDEX_NONE, count, open, open_count);
}

static void offer_job(struct server *server, struct job *job)
{
    offer(server, job, NULL, &job->mirror.offered);
    send_upcoming(server, job);
    if (!job->array || !job->waiting_runs)
        return;
    table_each(run, job->runs)
        if (run->state == RUN_WAITING)
            offer(server, job, run, &run->offered);
}

/* Withdraws the candidate of a requeued subjob. */
static void mirror_withdraw(struct server *server, struct run *run)
{
    if (run->offered)
        frame_end(tell_about(server, "candidate.gone", run->job, run->index));
    run->offered = false;
}

void mirror_job(struct server *server, struct job *job)
{
    if (job->mirror.pending)
        return;
    job->mirror.pending = true;
    vec_push(&server->mirror->jobs, job);
}

static void mirror_reservation(struct server *server, const struct reservation *reservation)
{
    if (reservation->shape && reservation_holds_nodes(reservation))
        mirror_shape(server, reservation->shape);
    struct writer *out = mirror_tell(
        server, reservation_holds_nodes(reservation) ? "reservation" : "reservation.gone");
    put_str(out, "name", reservation->name);
    put_int(out, "start", reservation->start);
    put_int(out, "end", reservation->end);
    if (reservation->shape)
        put_int(out, "shape", reservation->shape->number);
    if (!reservation->by_operator)
        put_str(out, "owner", reservation->user);
    put_str(out, "group", reservation->group);
    if (reservation->nodes.count)
        put_strings(out, "nodes", &reservation->nodes);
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

void mirror_attach(struct server *server, struct peer *scheduler)
{
    static const enum object_kind kinds[] = {KIND_SERVER, KIND_SCHED, KIND_QUEUE, KIND_NODE};
    server->scheduler = scheduler;
    server->mirror->pass_ended = server->requests->scheduler_silent = false;
    server->mirror->gone_shapes.count = server->mirror->answers.count = 0;
    table_each(shape, server->shapes)
        shape->mirrored = false;
    put_definitions(server, mirror_tell(server, "resources"));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        each_object(object, server, kinds[i])
            mirror_object(server, object);
    mirror_reservations(server);
    fairshare_publish(server);
    for (struct run *run = server->active_runs; run; run = run->next)
        mirror_run(server, run);
    each_job(job, server) {
        job->mirror.offered = job->mirror.upcoming = false;
        table_each(run, job->runs)
            run->offered = false;
        /* One that has finished may be freed before the next flush. */
        if (!job->finished)
            mirror_job(server, job);
    }
}

void mirror_flush(struct server *server)
{
    struct mirror *mirror = server->mirror;
    flush_runs(server);
    vec_each(job, &mirror->jobs) {
        (*job)->mirror.pending = false;
        if (server->scheduler)
            offer_job(server, *job);
    }
    mirror->jobs.count = 0;
    if (!server->scheduler)
        return;
    /* Only now, since a candidate that was just replaced may have named them. */
    vec_each(number, &mirror->gone_shapes) {
        struct writer *out = mirror_tell(server, "shape.gone");
        put_int(out, "shape", *number);
        frame_end(out);
    }
    mirror->gone_shapes.count = 0;
    if (mirror->pass_ended) {
        struct writer *out = mirror_tell(server, "pass.done");
        put_list(out, "answers");
        vec_each(answer, &mirror->answers)
            put_int(out, NULL, *answer);
        put_end(out);
        frame_end(out);
        mirror->answers.count = 0;
    }
    if (mirror->unsynced) {
        struct writer *out = mirror_tell(server, "sync");
        put_int(out, "now", server_now(server));
        frame_end(out);
    }
    mirror->unsynced = mirror->pass_ended = false;
}

static void mirror_fairshare(struct server *server)
{
    AUTO_SHARE_TREE struct share_tree tree = {0};
    fairshare_reckon(server, &tree);
    struct writer *out = mirror_tell(server, "fairshare");
    put_share_factors(out, &tree);
    frame_end(out);
}

void mirror_on_event(struct server *server, const struct event *event)
{
    if (!server->scheduler && event->kind != EVENT_RESOURCES_CHANGED &&
        event->kind != EVENT_RUN_LEFT_HOST)
        return;
    switch (event->kind) {
    case EVENT_JOB_CHANGED:
    case EVENT_JOB_AVOIDS:
        mirror_job(server, event->job);
        break;
    case EVENT_RUN_CHANGED:
        mirror_withdraw(server, event->run);
        mirror_run(server, event->run);
        break;
    case EVENT_RUN_LEFT_HOST:
        /* Sent at the next flush, once for all the nodes that a wide run has left by then. */
        vec_push(&server->mirror->runs, run_key_of(event->run));
        break;
    case EVENT_SUBJOB_FINISHED:
        mirror_withdraw(server, event->run);
        break;
    case EVENT_VNODE_CHANGED:
        mirror_object(server, &event->vnode->object);
        break;
    case EVENT_RESERVATION_CHANGED:
        mirror_reservation(server, event->reservation);
        break;
    case EVENT_OBJECT_CHANGED:
        if (event->object->kind != KIND_NODE)
            mirror_object(server, event->object);
        break;
    case EVENT_OBJECT_REMOVED:
        mirror_object_gone(server, event->object);
        break;
    case EVENT_RESOURCES_CHANGED:
        mirror_resources(server);
        break;
    case EVENT_FAIRSHARE_CHANGED:
        mirror_fairshare(server);
        break;
    case EVENT_SHAPE_FREED:
        if (event->shape->mirrored)
            vec_push(&server->mirror->gone_shapes, event->shape->number);
        break;
    default:
        break;
    }
}
