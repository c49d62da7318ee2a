#include "server/admit/payment.h"

#include <ctype.h>

#include "common/base/time_text.h"
#include "server/admit/job_input.h"
#include "server/admit/walltime.h"
#include "server/limits/budgets.h"
#include "server/limits/prices.h"
#include "server/limits/whole_nodes.h"
#include "server/model/bill.h"
#include "server/model/recovery.h"

/* Verdicts. */

static const struct project *project_of(const struct server *server, const struct job *job)
{
    return project_find(server, job_attribute(job, JOB_PROJECT));
}

static void weigh_cost(const struct server *server, const struct project *project,
                       struct payment *payment)
{
    if (payment->cost <= project_left(server, project)) {
        payment->verdict = PAYER_CAN_PAY;
        return;
    }
    int64_t from = ledger_could_pay(&project->ledger, server_now(server), payment->cost);
    payment->verdict = from < 0 ? PAYER_CANNOT_PAY : PAYER_MUST_WAIT;
    payment->from = from > server_now(server) ? from : 0;
}

/* `queue` and `resources` are NULL for a member that no execution queue takes yet. */
static struct payment judge(const struct server *server, const struct job *job, const char *queue,
                            const props *resources)
{
    const struct project *project = project_of(server, job);
    struct quote quote =
        queue ? price_of(server, queue, resources) : (struct quote){.price = UNPAYABLE};
    int64_t seconds = queue ? least_priced_time(resources) : 0;
    struct payment payment = {PAYER_UNDECIDED, job, quote.fault, quote.price,
                              .cost = credit_cost(quote.price, seconds)};
    if (!project || !project->ledger.grants_made)
        payment.verdict = PAYER_LACKS_GRANT;
    else if (!project_admits(project, &job->owner))
        payment.verdict = PAYER_EXCLUDES_OWNER;
    else if (seconds < 0)
        payment.verdict = PAYER_LACKS_WALLTIME;
    else if (quote.fault)
        payment.verdict = PAYER_LACKS_PRICE;
    else if (quote.known)
        weigh_cost(server, project, &payment);
    return payment;
}

struct payment payment_for(struct server *server, const struct job *job, struct shape *shape)
{
    if (!server->budgets->on)
        return (struct payment){PAYER_CAN_PAY, job, .price = UNPAYABLE, .cost = UNPAYABLE};
    struct shape *routed = shape_after_routing(server, job, shape);
    struct payment payment = judge(server, job, routed ? routed->queue : NULL,
                                   routed ? whole_nodes_least(server, routed) : NULL);
    shape_release(server, routed);
    return payment;
}

/* Words. */

static char *shortage_in_words(const struct server *server, const struct payment *payment)
{
    const struct project *project = project_of(server, payment->job);
    struct balance balance = ledger_balance(&project->ledger, server_now(server));
    struct buf text = {0};
    buf_printf(&text, "the budget of project %s has %s left, and this needs %s", project->name,
               credit_format(balance.left).text,
               payment->cost > MOST_CREDIT ? "more than any" : credit_format(payment->cost).text);
    if (payment->verdict == PAYER_CANNOT_PAY && balance.reserved)
        buf_printf(&text, "; the %s that running jobs have reserved would not make that up",
                   credit_format(balance.reserved).text);
    if (payment->verdict == PAYER_CANNOT_PAY)
        buf_add_text(&text, "; ask for less, or ask a manager for a grant");
    else if (payment->from)
        buf_printf(&text, "; a grant begins on %s", time_format("%F at %R", payment->from).text);
    else
        buf_printf(&text, "; running jobs have reserved %s", credit_format(balance.reserved).text);
    return buf_take(&text);
}

char *payment_obstacle(const struct server *server, const struct payment *payment)
{
    const struct job *job = payment->job;
    const char *project = job_attribute(job, JOB_PROJECT);
    switch (payment->verdict) {
    case PAYER_LACKS_GRANT:
        if (text_equal(project, job_attributes[JOB_PROJECT].fallback))
            return xstrdup("budgets are on, so a job needs a project; name one with -P, from those "
                           "that qbudget lists");
        return xasprintf("project %s has no budget; name one that qbudget lists, or ask a manager "
                         "for a grant",
                         project);
    case PAYER_EXCLUDES_OWNER:
        return xasprintf("user %s may not use the budget of project %s; ask a manager to be added",
                         job->owner.user, project);
    case PAYER_LACKS_WALLTIME:
        return xstrdup("budgets are on, so a job needs a walltime; give -l walltime=HH:MM:SS, or "
                       "max_walltime beside min_walltime");
    case PAYER_LACKS_PRICE:
        return xasprintf("the budget cannot pay, since charge_formula gives no price for this: %s",
                         payment->fault);
    case PAYER_CANNOT_PAY:
    case PAYER_MUST_WAIT:
        return shortage_in_words(server, payment);
    default:
        return NULL;
    }
}

void payment_explain(const struct server *server, const struct payment *payment, strings *lines)
{
    AUTO_FREE char *obstacle = payment_obstacle(server, payment);
    if (obstacle)
        vec_push(lines, xasprintf("%c%s.", toupper((unsigned char)*obstacle), obstacle + 1));
}

void payment_reprice(struct payment *payment, const struct shape *shape, int64_t price)
{
    if (payment->cost == UNPAYABLE)
        return;
    payment->price = price;
    payment->cost = credit_cost(price, least_priced_time(&shape->resources));
    payment->placed = true;
}

void payment_quote(const struct payment *payment, const struct shape *shape, bool may_take_whole,
                   strings *lines)
{
    if (payment->cost == UNPAYABLE)
        return;
    const char *bound =
        !payment->placed && (may_take_whole || shape_is_exclusive(shape)) ? "at least " : "";
    bool shrinks = least_priced_time(&shape->resources) != most_priced_time(&shape->resources);
    vec_push(lines, xasprintf("%s price is %s%s an hour, so %s costs %s%s%s.",
                              payment->placed ? "It pays for whole nodes. On those that it is "
                                                "expected to get, its"
                                              : "Its",
                              bound, credit_format(payment->price).text,
                              shrinks ? "its min_walltime" : "its whole walltime", bound,
                              credit_format(payment->cost).text,
                              payment->job->array ? " for each subjob" : ""));
}

static bool refuse(const struct server *server, const struct payment *payment, struct error *err)
{
    AUTO_FREE char *obstacle = payment_obstacle(server, payment);
    if (!obstacle)
        return fail_with(err, E_SYSTEM, ": its price is not known; try again");
    if (payment->verdict == PAYER_EXCLUDES_OWNER)
        return fail_with(err, E_UNAUTHORIZED, "(%s)", obstacle);
    return fail_with(err, payment->verdict < PAYER_CANNOT_PAY ? E_BAD_VALUE : E_EXCEEDS_LIMITS,
                     ": %s", obstacle);
}

/* Members that wait. */

/* Shapes whose prices are wanted. */
struct price_list {
    struct server *server;
    VEC(struct shape *) held;
    wanted_prices wanted;
};

static void want(struct price_list *list, const struct job *job, struct shape *shape)
{
    struct shape *routed = shape_after_routing(list->server, job, shape);
    if (!routed)
        return;
    vec_push(&list->held, routed);
    vec_push(&list->wanted,
             (struct wanted_price){routed->queue, whole_nodes_least(list->server, routed)});
}

/* Frees the list. */
static bool fetch(struct request *request, struct price_list *list, bool briefly, struct error *err)
{
    bool fetched = prices_fetch(request, &list->wanted, briefly, err);
    vec_each(shape, &list->held)
        shape_release(list->server, *shape);
    vec_free(&list->held);
    vec_free(&list->wanted);
    return fetched;
}

void payments_prepare(struct request *request, const struct job *const *jobs, size_t count,
                      bool briefly)
{
    struct price_list list = {.server = request->server};
    struct error err;
    if (!request->server->budgets->on)
        return;
    for (size_t i = 0; i < count; i++)
        vec_each(member, &jobs[i]->members)
            if (member->state == MEMBER_IN_PLAY && jobs[i]->state != JOB_RUNNING &&
                !jobs[i]->finished)
                want(&list, jobs[i], member->shape);
    fetch(request, &list, briefly, &err);
}

/* Whether the first has better prospects. */
static bool is_better(const struct payment *a, const struct payment *b)
{
    return a->verdict != b->verdict ? a->verdict > b->verdict : a->cost < b->cost;
}

/* A member that is weighed for admission. */
struct applicant {
    struct shape *shape;
    bool fresh;
    bool reserve; /* a fallback, with which the job cannot start */
};

typedef VEC(struct applicant) applicant_list;

/* Each fresh one needs a walltime and a price, and one that the job can start with must be payable.
 * So must a fresh fallback, since it takes over alone. */
static bool judge_members(struct server *server, const struct job *job,
                          const applicant_list *applicants, struct error *err)
{
    struct payment best = {.verdict = PAYER_CAN_PAY};
    vec_each(each, applicants) {
        struct payment payment = payment_for(server, job, each->shape);
        if (each->fresh && payment.verdict < (each->reserve ? PAYER_MUST_WAIT : PAYER_CANNOT_PAY))
            return refuse(server, &payment, err);
        if (!each->reserve && (!best.job || is_better(&payment, &best)))
            best = payment;
    }
    return best.verdict > PAYER_CANNOT_PAY || refuse(server, &best, err);
}

/* A subjob that waits again may have called on any fallback. */
static bool is_unused(const struct job *job, const struct member *member)
{
    return member_is_in_reserve(job, member) && !(job->array && job->waiting_runs);
}

bool payment_admit(struct request *request, const struct job *job, const draft_list *drafts,
                   const struct member *changed, bool all_changed, struct error *err)
{
    struct price_list list = {.server = request->server};
    applicant_list applicants = {0};
    if (!request->server->budgets->on)
        return true;
    vec_each(draft, drafts)
        vec_push(&applicants, (struct applicant){draft->shape, true, draft->on != NULL});
    vec_each(member, &job->members)
        if (member->state == MEMBER_IN_PLAY && member != changed && !all_changed)
            vec_push(&applicants, (struct applicant){member->shape, false, is_unused(job, member)});
    vec_each(each, &applicants)
        want(&list, job, each->shape);
    bool admitted =
        fetch(request, &list, false, err) && judge_members(request->server, job, &applicants, err);
    vec_free(&applicants);
    return admitted;
}

/* Runs. */

static struct shape *shape_on(struct server *server, struct shape *shape,
                              struct vnode *const *vnodes, int64_t walltime)
{
    struct shape *timed = shape_for_run(server, shape, walltime);
    struct shape *placed = whole_nodes_shape(server, timed, vnodes);
    shape_release(server, timed);
    return placed;
}

bool payment_allows_start(struct server *server, const struct job *job, struct shape *shape,
                          struct vnode *const *vnodes, int64_t walltime, struct error *err)
{
    if (!server->budgets->on)
        return true;
    struct shape *placed = shape_on(server, shape, vnodes, walltime);
    struct payment payment = judge(server, job, placed->queue, &placed->resources);
    shape_release(server, placed);
    return payment.verdict == PAYER_CAN_PAY || refuse(server, &payment, err);
}

bool payment_allows_forced_start(struct request *request, const struct job *job,
                                 struct shape *shape, struct vnode *const *vnodes,
                                 struct error *err)
{
    struct server *server = request->server;
    struct shape *placed = shape_on(server, shape, vnodes, 0);
    struct wanted_price wanted = {placed->queue, &placed->resources};
    bool priced = prices_fetch(request, &(wanted_prices){&wanted, 1, 1}, false, err);
    shape_release(server, placed);
    return server->budgets->on ? priced && payment_allows_start(server, job, shape, vnodes, 0, err)
                               : !request->waiting;
}

/* A run that started with budgets off is left alone. */
static const struct bill *enforced_bill(const struct server *server, const struct run *run)
{
    return server->budgets->on && run->bill && run->bill->project ? run->bill : NULL;
}

static bool allows_time(const struct server *server, const struct run *run, const props *resources,
                        struct error *err)
{
    const struct bill *bill = run->bill;
    int64_t seconds = most_priced_time(resources);
    if (seconds < 0)
        return refuse(server, &(struct payment){PAYER_LACKS_WALLTIME, .job = run->job}, err);
    int64_t more = credit_cost(bill->price, seconds) - bill->reserved;
    int64_t left = project_left(server, project_find(server, bill->project));
    return more <= left ||
           fail_with(err, E_EXCEEDS_LIMITS,
                     ": the budget of project %s has %s left, and this needs %s more",
                     bill->project, credit_format(left).text, credit_format(more).text);
}

bool payment_allows_walltime(const struct server *server, const struct run *run,
                             const struct shape *shape, struct error *err)
{
    return !enforced_bill(server, run) || allows_time(server, run, &shape->resources, err);
}

bool payment_covers_change(const struct server *server, const struct run *run, const props *input,
                           const props *resources)
{
    const struct bill *bill = enforced_bill(server, run);
    const char *project = job_input_get(input, JOB_PROJECT);
    struct error err;
    if (!bill)
        return true;
    const char *formula = queue_charge_formula(server, run->shape->queue);
    AUTO_PROPS props changed = props_copy(&run->shape->resources);
    props_apply(&changed, resources);
    vec_each(prop, resources)
        if (charge_formula_reads(formula, prop->name) &&
            props_get(&changed, prop->name) != props_get(&run->shape->resources, prop->name))
            return false;
    return (!project || text_equal(project, bill->project)) &&
           allows_time(server, run, &changed, &err);
}
