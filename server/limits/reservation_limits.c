#include "server/limits/reservation_limits.h"

#include "common/base/table.h"
#include "server/limits/limits.h"

static bool counts_in_limits(const struct reservation *reservation)
{
    return reservation->home && reservation_holds_nodes(reservation);
}

static struct limit_hold hold_of(const struct reservation *reservation)
{
    struct limit_claim claim = {reservation->user, reservation->group,
                                job_attributes[JOB_PROJECT].fallback,
                                .resources = &reservation->shape->resources};
    return (struct limit_hold){claim, reservation->start, reservation->end, reservation->home};
}

/* `home` is NULL for the server's limits. */
static bool within_limits_of(const struct server *server, const char *home, const props *attributes,
                             const struct reservation *reservation, struct error *err)
{
    struct limiter *limiter =
        limiter_create(LIMIT_RUN, home, attributes, &server->config.resources);
    if (!limiter)
        return true;
    for (const struct run *run = server->active_runs; run; run = run->next) {
        const char *queue = run->shape->queue;
        struct limit_claim claim = limits_claim(run->job, &run->shape->resources);
        if (queue_home(server, queue) == queue && (!home || queue == home) &&
            run_outlasts(run, reservation->start) && !queue_is_preemptible(server, queue))
            limiter_add(limiter, &claim, 1);
    }
    limit_holds holds = {0};
    table_each(other, server->reservations)
        if (counts_in_limits(other) && other->start < reservation->end &&
            other->end > reservation->start)
            vec_push(&holds, hold_of(other));
    struct limit_claim claim = hold_of(reservation).claim;
    struct limit_breach breach;
    bool room =
        limiter_admits_beside(limiter, &holds, &claim, &breach) || limits_refuse(&breach, err);
    vec_free(&holds);
    limiter_free(limiter);
    return room;
}

bool reservation_within_run_limits(const struct server *server,
                                   const struct reservation *reservation, struct error *err)
{
    const props *home = &queue_find(server, reservation->home)->object.attributes;
    return within_limits_of(server, reservation->home, home, reservation, err) &&
           within_limits_of(server, NULL, server_settings(server), reservation, err);
}

static bool is_unused(const struct server *server, const struct reservation *reservation)
{
    const struct queue *queue = queue_find(server, reservation->name);
    return queue && !queue->counts[JOB_RUNNING] && !queue->counts[JOB_BEGUN];
}

bool reservations_leave_room(const struct server *server, const struct job *job,
                             const struct shape *shape, struct limit_breach *breach)
{
    if (!server->reservations || reservation_find(server, shape->queue))
        return true;
    const char *walltime = props_get(&shape->resources, "walltime");
    int64_t longest = walltime ? value_amount(TYPE_DURATION, walltime) : INT64_MAX;
    limit_holds holds = {0};
    table_each(other, server->reservations) {
        if (!counts_in_limits(other) || (shape->reason && !is_unused(server, other)))
            continue;
        struct limit_hold hold = hold_of(other);
        if (limit_hold_counts(&hold, job->owner.user, server_now(server), longest))
            vec_push(&holds, hold);
    }
    struct start_limits limits = limits_awaited(server, shape->queue);
    struct limit_claim claim = limits_claim(job, &shape->resources);
    bool room = start_limits_admit(&limits, LIMIT_RUN, &claim, &holds, breach);
    vec_free(&holds);
    return room;
}
