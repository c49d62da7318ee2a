#include "server/sched/resumption.h"

#include "server/jobs/resume.h"
#include "server/jobs/run_lifecycle.h"
#include "server/model/job_index.h"
#include "server/model/preemption.h"
#include "server/sched/mirror.h"

static void review_soon(struct server *server, struct run *run)
{
    if (!run_waits_to_resume(run) || run->preemption->to_review)
        return;
    run->preemption->to_review = true;
    vec_push(&server->preemptions->to_review, run_key_of(run));
}

/* By exclhost, a run bears on all the vnodes of its hosts. */
static void review_machine(struct server *server, const struct vnode *vnode)
{
    vec_each(fellow, &vnode->machine->vnodes)
        vec_each(slot, &(*fellow)->slots)
            review_soon(server, slot->run);
}

static void review_neighbours(struct server *server, const struct run *run)
{
    vec_each(site, &run->sites)
        if (site == run->sites.items || site->vnode != site[-1].vnode)
            review_machine(server, vnode_find(server, site->vnode));
}

void resumption_open(struct server *server)
{
    for (struct run *run = server->active_runs; run; run = run->next)
        review_soon(server, run);
}

/* One that is listed already keeps its turn, or a busy node would put it off for ever. */
static void try_after_pass(struct server *server, struct run *run, int64_t sync)
{
    if (run->preemption->resumes_after)
        return;
    run->preemption->resumes_after = sync;
    vec_push(&server->preemptions->to_resume, run_key_of(run));
}

static void review(struct server *server, struct run *run)
{
    /* Were its place kept, the reservation's jobs would wait for it, and it for them. */
    bool held_back = run_reservation_in_way(server, run) != NULL;
    if (held_back != run->preemption->held_back) {
        run->preemption->held_back = held_back;
        emit_run(server, EVENT_RUN_STANDING, run);
        review_neighbours(server, run);
    }
    if (held_back)
        return;
    try_after_pass(server, run, server->mirror->syncs + 1);
    server->mirror->unsynced = true;
}

void resumption_review(struct server *server)
{
    struct preemptions *state = server->preemptions;
    /* The list may grow meanwhile. */
    for (size_t i = 0; i < state->to_review.count; i++) {
        struct run *run = run_find(server, state->to_review.items[i]);
        if (!run || !run->preemption)
            continue;
        run->preemption->to_review = false;
        if (run_waits_to_resume(run))
            review(server, run);
    }
    state->to_review.count = 0;
}

void resumption_carry_out(struct server *server, int64_t synced)
{
    __typeof__(server->preemptions->to_resume) keys = server->preemptions->to_resume;
    server->preemptions->to_resume = (__typeof__(keys)){0};
    vec_each(key, &keys) {
        struct run *run = run_find(server, *key);
        struct error err;
        if (!run || !run->preemption)
            continue;
        int64_t sync = run->preemption->resumes_after;
        run->preemption->resumes_after = 0;
        if (!run_waits_to_resume(run) || run_leaving_by(run))
            continue;
        if (sync > synced) {
            try_after_pass(server, run, sync);
            continue;
        }
        enum resume_obstacle obstacle = run_resume_obstacle(server, run, &err);
        if (obstacle == OBSTACLE_NONE)
            run_resume(server, run);
        else if (obstacle == OBSTACLE_LIMIT) /* the end of a run on any node may lift it */
            try_after_pass(server, run, sync);
    }
    vec_free(&keys);
}

/* It may have become preemptible, or ceased to be. */
static void follow_queue(struct server *server, const struct object *queue)
{
    for (struct run *run = server->active_runs; run; run = run->next) {
        if (run_waits_to_resume(run) && text_equal(run->shape->queue, queue->name)) {
            emit_run(server, EVENT_RUN_STANDING, run);
            review_neighbours(server, run);
        }
    }
}

void resumption_on_event(struct server *server, const struct event *event)
{
    if (!server->preemptions->resuming)
        return;
    if (event->kind == EVENT_RUN_CHANGED)
        review_neighbours(server, event->run);
    else if (event->kind == EVENT_RUN_LEFT_HOST)
        vec_each(vnode, &event->host->vnodes)
            review_machine(server, *vnode);
    else if (event->kind == EVENT_VNODE_CHANGED)
        review_machine(server, event->vnode);
    else if (event->kind == EVENT_RESERVATION_CHANGED)
        resumption_open(server);
    else if (event->kind == EVENT_OBJECT_CHANGED && event->object->kind == KIND_QUEUE)
        follow_queue(server, event->object);
}
