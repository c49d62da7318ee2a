#include "server/jobs/resume.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/limits/limits.h"
#include "server/limits/vnode_fit.h"
#include "server/model/reservation.h"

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

bool run_may_resume(struct server *server, struct run *run, struct error *err)
{
    AUTO_PROPS props own = {0};
    vec_each(site, &run->sites)
        props_set(&own, site->vnode, "");
    vnodes_book(server, run, NULL, -1);
    bool fits = has_room(server, run);
    const struct reservation *in_way = fits ? reservation_in_way(server, run, &own) : NULL;
    vnodes_book(server, run, NULL, 1);
    if (in_way)
        return fail_with(err, E_NO_RESOURCES,
                         " (reservation %s needs its nodes before its walltime is over)",
                         in_way->name);
    if (!fits)
        return fail_with(err, E_NO_RESOURCES, " (other jobs now use its nodes)");
    return limits_allow_run(server, run->job, run->shape) ||
           fail_with(err, E_NO_RESOURCES, " (it would break a limit on running jobs)");
}
