#include "sched/policy/new_reservations.h"

#include <math.h>

#include "sched/cluster/no_fit.h"
#include "sched/state/bookings.h"
#include "sched/state/prepare.h"
#include "sched/state/rule_changes.h"
#include "sched/time/window.h"

/* How much of the far future an ordinary user may reserve. A job without a walltime cannot start
 * on anything that is reserved, however far off, so some of the cluster has to stay clear. */
#define MOST_OF_CLUSTER 0.5

/* `held` is laid out like the cluster's `available`. */
static void add_holding(struct mirror *mirror, const struct reservation *reservation,
                        const node_list *nodes, int64_t *held)
{
    const struct cluster *cluster = &mirror->cluster;
    const struct request *request = shape_request(mirror, reservation->shape);
    for (struct stretch at = {0}; request_next_stretch(request, nodes, &at);) {
        int64_t *row = cluster_row(cluster, held, at.node);
        if (sharing_at(cluster, request->place.word, at.node) == SHARING_SHARED)
            part_add_claims(at.part, (int64_t)at.count, row);
        else
            memcpy(row, cluster_row(cluster, cluster->available, at.node),
                   cluster->consumables.count * sizeof *row);
    }
}

/* A node counts for the largest fraction that is held of any one of its consumables. */
static double nodes_worth(const struct cluster *cluster, int64_t *held)
{
    double worth = 0;
    for (size_t node = 0; node < cluster->nodes.count; node++) {
        const int64_t *available = cluster_row(cluster, cluster->available, node);
        const int64_t *row = cluster_row(cluster, held, node);
        double most = 0;
        for (size_t slot = 0; slot < cluster->consumables.count; slot++)
            if (available[slot] > 0)
                most = fmax(most, (double)row[slot] / (double)available[slot]);
        worth += fmin(most, 1);
    }
    return worth;
}

static bool is_within_user_limit(struct mirror *mirror, const struct reservation *reservation,
                                 const node_list *nodes, struct error *err)
{
    const struct cluster *cluster = &mirror->cluster;
    int64_t window = value_amount(TYPE_DURATION, props_get(&mirror->server, "resv_user_window"));
    int64_t horizon = mirror->now + window;
    if (!reservation->owner || reservation->span.end <= horizon)
        return true;
    AUTO_FREE int64_t *held =
        xcalloc(cluster->nodes.count * cluster->consumables.count, sizeof *held);
    add_holding(mirror, reservation, nodes, held);
    table_each(other, mirror->reservations) {
        if (!other->nodes.count || other->span.end <= horizon ||
            !text_equal(other->owner, reservation->owner))
            continue;
        node_list theirs = reservation_look_up(cluster, other);
        add_holding(mirror, other, &theirs, held);
        vec_free(&theirs);
    }
    return nodes_worth(cluster, held) <= MOST_OF_CLUSTER * (double)cluster->size ||
           fail_plain(
               err, E_NO_RESOURCES,
               "Your reservations that end more than %s from now (resv_user_window) may hold "
               "half of the cluster between them. Ask for less, or ask an operator",
               duration_format(window).text);
}

/* Unlike its jobs, which may have the same shape, it keeps to the site's placement sets. */
struct applicant {
    const struct reservation *reservation;
    struct request *request;
    struct fit_cache *fit;
};

static struct applicant applicant_create(struct mirror *mirror,
                                         const struct reservation *reservation)
{
    shape_request(mirror, reservation->shape);
    struct request_text text = shape_text(reservation->shape);
    text.in_reservation = false;
    struct request *request = request_create(&text, &mirror->filters);
    struct fit_cache *fit = fit_cache_create(request, mirror->occupancy);
    fit_cache_judge_span(fit, request, mirror->idle);
    return (struct applicant){reservation, request, fit};
}

static void applicant_free(struct applicant *applicant)
{
    fit_cache_free(applicant->fit);
    request_free(applicant->request);
}

static struct window window_of(const struct mirror *mirror, struct calendar *calendar,
                               const struct applicant *applicant)
{
    struct window window = {calendar, applicant->fit, applicant->reservation->span};
    if (window.span.start < mirror->now)
        window.span.start = mirror->now;
    return window;
}

/* `plan` is NULL for the calendar itself. */
static bool find_nodes(struct mirror *mirror, struct plan *plan, const struct applicant *applicant,
                       node_list *nodes, struct error *err)
{
    const struct reservation *reservation = applicant->reservation;
    struct window window = window_of(mirror, plan ? plan->calendar : mirror->calendar, applicant);
    if (fit_cache_feasibility(window.fit, mirror->idle) == INFEASIBLE) {
        AUTO_FREE char *cause = no_fit_cause(window.fit, mirror->idle);
        return fail_plain(err, E_NO_RESOURCES, "%s", cause);
    }
    struct limit_breach breach;
    draw_list draws = reservation_draws(mirror, reservation);
    if (plan)
        plan_pools_adopt(&plan->pools, &draws);
    bool pools_suffice = draws_fit(&draws, window.span, mirror->now, &breach);
    vec_free(&draws);
    if (!pools_suffice) {
        AUTO_FREE char *phrase = limit_breach_phrase(&breach);
        return fail_plain(err, E_NO_RESOURCES, "%s", phrase);
    }
    if (!window_place(&window, nodes))
        return fail_plain(
            err, E_NO_RESOURCES,
            "Not enough free nodes available at that time: they are down, reserved, or "
            "held by jobs that may still be running then%s",
            reservation->owner ? ", or kept for jobs that wait" : "");
    return is_within_user_limit(mirror, reservation, nodes, err);
}

/* An operator's goes ahead of every job that waits. */
static bool find_nodes_first(struct mirror *mirror, const struct applicant *applicant,
                             node_list *nodes, struct error *err)
{
    vec_each(entry, &mirror->top_jobs.entries)
        calendar_lift(mirror->calendar, &(*entry)->booking);
    bool found = find_nodes(mirror, NULL, applicant, nodes, err);
    vec_each(entry, &mirror->top_jobs.entries)
        calendar_lay(mirror->calendar, &(*entry)->booking);
    return found;
}

/* Whether what runs and is reserved at this moment leaves it those nodes. */
static bool still_fits(struct mirror *mirror, const struct applicant *applicant,
                       const node_list *nodes)
{
    struct window window = window_of(mirror, mirror->calendar, applicant);
    draw_list draws = reservation_draws(mirror, applicant->reservation);
    vec_each(entry, &mirror->top_jobs.entries)
        calendar_lift(mirror->calendar, &(*entry)->booking);
    bool fits = draws_fit(&draws, window.span, mirror->now, NULL) && window_allows(&window, nodes);
    vec_each(entry, &mirror->top_jobs.entries)
        calendar_lay(mirror->calendar, &(*entry)->booking);
    vec_free(&draws);
    return fits;
}

static bool awaits_answer(const struct reservation *reservation)
{
    return reservation->shape && !reservation->nodes.count && !reservation->refused;
}

/* With the nodes, or if it is refused, with `err`. */
static void answer(struct mirror *mirror, struct reservation *reservation, const node_list *nodes,
                   const struct error *err, struct writer *out)
{
    BEGIN_MESSAGE(out, placed_report, {.name = reservation->name});
    if (reservation->refused) {
        put_error(out, err);
    } else {
        put_nodes(out, KEY(placed_report, nodes), &mirror->cluster, nodes);
        reservation_place(mirror, reservation, nodes);
        mirror->rules_stamp++;
    }
    frame_end(out);
}

bool reservation_answer(struct mirror *mirror, struct reservation *reservation,
                        struct plan *backlog, bool is_old, struct writer *out)
{
    node_list nodes = {0};
    struct error err;
    struct applicant applicant = applicant_create(mirror, reservation);
    reservation->refused = backlog ? !find_nodes(mirror, backlog, &applicant, &nodes, &err)
                                   : !find_nodes_first(mirror, &applicant, &nodes, &err);
    bool stands = !is_old || reservation->refused || still_fits(mirror, &applicant, &nodes);
    applicant_free(&applicant);
    if (stands)
        answer(mirror, reservation, &nodes, &err, out);
    vec_free(&nodes);
    return stands;
}

void reservations_place_first(struct mirror *mirror, struct writer *out)
{
    table_each(reservation, mirror->reservations)
        if (!reservation->owner && awaits_answer(reservation))
            reservation_answer(mirror, reservation, NULL, false, out);
}

struct reservation *reservation_next_in_turn(struct mirror *mirror)
{
    table_each(reservation, mirror->reservations)
        if (reservation->owner && awaits_answer(reservation) &&
            filter_budget_allows_question(&mirror->budget, reservation->owner) &&
            prepare_shape(mirror, reservation->owner, reservation->shape))
            return reservation;
    return NULL;
}
