#include "server/jobs/resume.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/jobs/run_lifecycle.h"
#include "server/limits/limits.h"
#include "server/limits/vnode_fit.h"
#include "server/model/preemption.h"

typedef VEC(struct run *) run_list;

/* `own` has the names of the resuming run's nodes, here and below. */
static bool is_on(const props *own, const struct run *other)
{
    vec_each(site, &other->sites)
        if (!site->vacated && props_get(own, site->vnode))
            return true;
    return false;
}

static bool has_room(struct server *server, const struct run *run)
{
    AUTO_FREE struct vnode **vnodes = run_vnodes(server, run);
    return vnodes_have_room(server, run->shape, vnodes);
}

static int64_t end_of(const struct server *server, const struct run *run)
{
    const char *walltime = props_get(&run->shape->resources, "walltime");
    return walltime
               ? server_now(server) + value_amount(TYPE_DURATION, walltime) - run->usage.walltime
               : INT64_MAX;
}

static bool is_foreign(const struct reservation *reservation, const struct run *run)
{
    return reservation_holds_nodes(reservation) && reservation->nodes.count &&
           !text_equal(reservation->name, run->shape->queue);
}

/* A run that takes what the reservation does. The caller frees it with run_free. */
static struct run *stand_in(const struct reservation *reservation)
{
    struct run *run = NEW(struct run);
    run->state = RUN_RUNNING;
    run->shape = shape_hold(reservation->shape);
    vec_each(name, &reservation->nodes)
        vec_push(&run->sites, (struct site){.vnode = intern(*name)});
    return run;
}

/* The runs on its nodes that will have ended by then, or that another's reservation covers. */
static run_list runs_gone_by(struct server *server, const struct run *run, const props *own,
                             int64_t time)
{
    run_list gone = {0};
    for (struct run *other = server->active_runs; other; other = other->next) {
        const struct reservation *within = reservation_find(server, other->shape->queue);
        if (other->state != RUN_SUSPENDED && is_on(own, other) &&
            (end_of(server, other) <= time || (within && is_foreign(within, run))))
            vec_push(&gone, other);
    }
    return gone;
}

static void book_all(struct server *server, const run_list *runs, int sign)
{
    vec_each(run, runs)
        vnodes_book(server, *run, NULL, sign);
}

static bool fits_at(struct server *server, const struct run *run, const props *own, int64_t time)
{
    run_list reserved = {0}, gone = runs_gone_by(server, run, own, time);
    table_each(reservation, server->reservations)
        if (reservation->shape && is_foreign(reservation, run) && reservation->start <= time &&
            time < reservation->end)
            vec_push(&reserved, stand_in(reservation));
    book_all(server, &gone, -1);
    book_all(server, &reserved, 1);
    bool fits = has_room(server, run);
    book_all(server, &reserved, -1);
    book_all(server, &gone, 1);
    vec_each(other, &reserved)
        run_free(server, *other);
    vec_free(&reserved);
    vec_free(&gone);
    return fits;
}

/* Maintenance takes only its nodes. Any other reservation may, by exclhost, bear on their hosts. */
static bool has_any(const struct server *server, const struct reservation *reservation,
                    const props *own)
{
    vec_each(name, own)
        vec_each(fellow, &vnode_find(server, name->name)->machine->vnodes)
            if ((reservation->shape || (*fellow)->object.name == name->name) &&
                props_get(&reservation->held, (*fellow)->object.name))
                return true;
    return false;
}

/* One that begins before the rest of the run's walltime has passed, and leaves it no room. */
static const struct reservation *reservation_in_way(struct server *server, const struct run *run,
                                                    const props *own)
{
    int64_t now = server_now(server);
    const struct reservation *within = reservation_find(server, run->shape->queue);
    int64_t end = within && within->end < end_of(server, run) ? within->end : end_of(server, run);
    table_each(reservation, server->reservations) {
        int64_t start = reservation->start > now ? reservation->start : now;
        if (is_foreign(reservation, run) && start < end && has_any(server, reservation, own) &&
            (!reservation->shape || !fits_at(server, run, own, start)))
            return reservation;
    }
    return NULL;
}

const struct reservation *run_reservation_in_way(struct server *server, const struct run *run)
{
    AUTO_PROPS props own = {0};
    if (!server->reservations)
        return NULL;
    vec_each(site, &run->sites)
        props_set(&own, site->vnode, "");
    vnodes_book(server, run, NULL, -1);
    const struct reservation *in_way = reservation_in_way(server, run, &own);
    vnodes_book(server, run, NULL, 1);
    return in_way;
}

bool run_keeps_its_place(const struct server *server, const struct run *run)
{
    return run_waits_to_resume(run) && !run->preemption->held_back &&
           !queue_is_preemptible(server, run->shape->queue);
}

/* Both wait to resume. */
static bool goes_before(const struct run *other, const struct run *run)
{
    const struct preemption *a = other->preemption, *b = run->preemption;
    if (a->rank != b->rank)
        return a->rank > b->rank;
    if (a->suspended_at != b->suspended_at)
        return a->suspended_at < b->suspended_at;
    return other->job->id != run->job->id ? other->job->id < run->job->id
                                          : other->index < run->index;
}

/* Those on its nodes that resume first. It leaves them room, or one that needs several nodes might
 * never find them all free. */
static run_list runs_ahead(const struct server *server, const struct run *run)
{
    run_list ahead = {0};
    vec_each(site, &run->sites) {
        vec_each(slot, &vnode_find(server, site->vnode)->slots) {
            struct run *other = slot->run;
            if (!run_waits_to_resume(run) || !run_keeps_its_place(server, other) || other->listed ||
                !goes_before(other, run))
                continue;
            other->listed = true;
            vec_push(&ahead, other);
        }
    }
    vec_each(other, &ahead)
        (*other)->listed = false;
    return ahead;
}

static void count_as_resumed(struct server *server, const run_list *runs, int sign)
{
    vec_each(run, runs) {
        struct run resumed = **run;
        resumed.state = RUN_RUNNING;
        vnodes_book(server, *run, NULL, -sign);
        vnodes_book(server, &resumed, NULL, sign);
    }
}

static bool has_room_in_turn(struct server *server, const struct run *run)
{
    run_list ahead = runs_ahead(server, run);
    count_as_resumed(server, &ahead, 1);
    bool fits = !ahead.count || has_room(server, run);
    count_as_resumed(server, &ahead, -1);
    vec_free(&ahead);
    return fits;
}

static bool is_kept_off_by_maintenance(const struct server *server, const struct run *run)
{
    vec_each(site, &run->sites)
        if (!run->maintenance && vnode_find(server, site->vnode)->maintained_chunks)
            return true;
    return false;
}

static enum resume_obstacle blame(enum resume_obstacle obstacle, struct error *err,
                                  const char *cause)
{
    error_set(err, E_NO_RESOURCES, "", "%s", cause);
    return obstacle;
}

enum resume_obstacle run_resume_obstacle(struct server *server, struct run *run, struct error *err)
{
    run_count_quietly(server, run, -1);
    bool fits = has_room(server, run), in_turn = fits && has_room_in_turn(server, run);
    bool allowed = limits_allow_run(server, run->job, run->shape);
    run_count_quietly(server, run, 1);
    if (!fits)
        return blame(OBSTACLE_NODES, err, "other jobs use its nodes");
    if (!in_turn)
        return blame(OBSTACLE_NODES, err, "other suspended jobs on its nodes go first");
    if (is_kept_off_by_maintenance(server, run))
        return blame(OBSTACLE_NODES, err, "one of its nodes is in maintenance");
    const struct reservation *in_way = run_reservation_in_way(server, run);
    if (in_way) {
        AUTO_FREE char *cause =
            xasprintf("reservation %s needs its nodes before its walltime is over", in_way->name);
        return blame(OBSTACLE_RESERVATION, err, cause);
    }
    return allowed ? OBSTACLE_NONE
                   : blame(OBSTACLE_LIMIT, err, "it would break a limit on running jobs");
}
