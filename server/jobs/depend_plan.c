#include "server/jobs/depend_plan.h"

#include <strings.h>

#include "common/base/table.h"
#include "server/jobs/counterparts.h"
#include "server/jobs/job_lifecycle.h"
#include "server/model/job_index.h"
#include "server/request/access.h"
#include "server/request/history.h"

enum {
    MAX_DEPENDENCIES = 20000,
    MAX_RIVALS = 256,
    MAX_CORRESPONDING = 64,
};

#define fail_syntax(err, ...) fail_with(err, E_BAD_VALUE, " depend: " __VA_ARGS__)
#define fail_depend(err, ...) fail_with(err, E_BAD_DEPENDENCY, ": " __VA_ARGS__)

struct mention {
    const struct job *other;
    int64_t befores;
    bool is_rival;
    UT_hash_handle hh;
};

static bool parse_kind(const char *name, struct planned_link *link)
{
    for (int kind = 0; kind <= DEPEND_AFTER_CORR; kind++) {
        link->need.kind = (enum depend_kind)kind;
        link->before = strcasecmp(name, depend_kind_name(link->need.kind, false)) != 0;
        if (strcasecmp(name, depend_kind_name(link->need.kind, link->before)) == 0)
            return !link->before || kind != DEPEND_AFTER_CORR;
    }
    return false;
}

static struct mention *mention_of(struct depend_plan *plan, const struct job *other)
{
    struct mention *mention = table_find_key(plan->mentions, other);
    if (!mention) {
        mention = NEW(struct mention);
        mention->other = other;
        HASH_ADD_PTR(plan->mentions, other, mention);
    }
    return mention;
}

/* `before` and `runone` change the other job too. */
static bool check_changeable(struct request *request, struct depend_plan *plan,
                             const struct planned_link *link, const char *id, struct error *err)
{
    const struct job *other = link->other;
    if (!identity_owns(request->user, other) && request->role < ROLE_OPERATOR)
        return fail_with(err, E_UNAUTHORIZED, "(job %s is another user's)", id);
    if (link->need.index >= 0)
        return fail_depend(err, "only the after kinds can name a subjob, as %s is", id);
    if (link->before && (other->finished || !other->depends ||
                         other->depends->expected <= mention_of(plan, other)->befores))
        return fail_depend(err, "job %s expects no more jobs: submit it with depend=on:COUNT", id);
    return true;
}

/* False for a rival that the plan has already. */
static bool add_link(struct depend_plan *plan, struct planned_link link)
{
    if (link.need.kind == DEPEND_RUN_ONE) {
        struct mention *mention = mention_of(plan, link.other);
        if (mention->is_rival)
            return false;
        mention->is_rival = true;
    } else if (link.before) {
        mention_of(plan, link.other)->befores++;
    }
    vec_push(&plan->links, link);
    return true;
}

/* Joining one job of a runone group joins them all. */
static bool add_rivals(struct request *request, const struct job *job, const struct job *other,
                       struct depend_plan *plan, struct error *err)
{
    size_t rivals = 0;
    for (size_t i = 0; other->depends && i < other->depends->needs.count; i++) {
        const struct dependency *need = &other->depends->needs.items[i];
        struct job *rival = need->kind == DEPEND_RUN_ONE && need->state != NEED_MET
                                ? job_find(request->server, need->job)
                                : NULL;
        if (!rival || rival == job || rival->finished)
            continue;
        if (++rivals + 2 > MAX_RIVALS)
            return fail_depend(err, "a runone group may have at most %d jobs", MAX_RIVALS);
        add_link(plan, (struct planned_link){.need = *need, .other = rival});
    }
    return true;
}

static bool check_counterparts(const struct job *job, const struct planned_link *link,
                               const char *id, struct error *err)
{
    if (!job->array)
        return fail_depend(err, "only an array can have aftercorr. Give -J, or use afterok");
    if (link->need.index != INDEX_ARRAY)
        return fail_depend(err, "%.80s is not a whole array, which aftercorr needs", id);
    AUTO_RANGESET rangeset lacking = rangeset_copy(&job->array->submitted);
    indices_remove(&lacking, &link->other->array->submitted);
    AUTO_FREE char *indices = rangeset_format(&lacking);
    return !lacking.count ||
           fail_depend(err,
                       "%.80s has no subjobs %.200s, so aftercorr leaves yours nothing to wait for",
                       id, indices);
}

static bool plan_counterparts(struct request *request, const struct job *job,
                              struct planned_link link, const char *id, struct depend_plan *plan,
                              struct error *err)
{
    if (++plan->arrays > MAX_CORRESPONDING)
        return fail_depend(err, "aftercorr may name at most %d arrays", MAX_CORRESPONDING);
    if (!check_counterparts(job, &link, id, err))
        return false;
    link.failed = rangeset_copy(&job->array->submitted);
    keep_ended_subjobs(link.other, &link.failed);
    AUTO_RANGESET rangeset succeeded = history_successes(request, link.other, &link.failed);
    indices_remove(&link.failed, &succeeded);
    link.open = rangeset_copy(&job->array->submitted);
    indices_remove(&link.open, &succeeded);
    link.verdict = link.open.count ? VERDICT_OPEN : VERDICT_MET;
    return add_link(plan, link);
}

static bool plan_link(struct request *request, const struct job *job, struct planned_link link,
                      const char *text, struct depend_plan *plan, struct error *err)
{
    AUTO_JOBID struct jobid id = {0};
    if (!jobid_parse(text, &id) || (id.form == JOBID_SUBJOBS && rangeset_size(&id.indices) != 1))
        return fail_syntax(err, "'%.80s' is not the id of one job, array or subjob", text);
    if (plan->links.count >= MAX_DEPENDENCIES)
        return fail_depend(err, "a job may have at most %d", MAX_DEPENDENCIES);
    link.need.job = id.number;
    link.need.index = id.form == JOBID_SUBJOBS ? (int32_t)rangeset_next(&id.indices, -1)
                      : id.form == JOBID_ARRAY ? INDEX_ARRAY
                                               : INDEX_NONE;
    link.other = history_named_job(request, &id);
    if (link.other && link.other->array && id.form == JOBID_PLAIN)
        link.need.index = INDEX_ARRAY;
    if (link.other && link.need.index >= 0 &&
        !rangeset_contains(&link.other->array->submitted, link.need.index))
        link.other = NULL;
    if (!link.other)
        return request->waiting ||
               fail_with(err, E_UNKNOWN_JOB, " %s.%s in the dependency", id.local,
                         id.server ? id.server : request->server->name);
    if (link.other == job)
        return fail_depend(err, "a job cannot depend on itself");
    if (link.need.kind == DEPEND_AFTER_CORR)
        return plan_counterparts(request, job, link, text, plan, err);
    bool mutual = link.before || link.need.kind == DEPEND_RUN_ONE;
    if (mutual && !check_changeable(request, plan, &link, text, err))
        return false;
    const struct run *run =
        link.need.index >= 0 ? history_run(request, link.other, link.need.index) : NULL;
    link.verdict =
        link.before ? VERDICT_OPEN
                    : depend_verdict(link.need.kind, progress_of(link.other, link.need.index, run));
    return !add_link(plan, link) || link.need.kind != DEPEND_RUN_ONE ||
           add_rivals(request, job, link.other, plan, err);
}

static bool plan_part(struct request *request, const struct job *job, const char *part,
                      struct depend_plan *plan, struct error *err)
{
    AUTO_STRINGS strings words = {0};
    struct planned_link link = {.need.state = NEED_BLOCKS};
    if (!text_split_nested(part, ":", &words) || words.count < 2)
        return fail_syntax(err, "'%.80s' is not KIND:ID[:ID...]", part);
    if (strcasecmp(words.items[0], "on") == 0)
        return (words.count == 2 && text_to_int(words.items[1], &plan->expected) &&
                plan->expected >= 0 && plan->expected <= MAX_DEPENDENCIES) ||
               fail_syntax(err, "'%.80s' is not on:COUNT, with at most %d", part, MAX_DEPENDENCIES);
    if (!parse_kind(words.items[0], &link))
        return fail_syntax(err, "'%.80s' is no kind of dependency", words.items[0]);
    for (size_t i = 1; i < words.count; i++)
        if (!plan_link(request, job, link, words.items[i], plan, err))
            return false;
    return true;
}

/* One side of the search for a cycle: the jobs that would be waited for, or those that would wait.
 */
struct side {
    unsigned char mark;
    VEC(struct job *) reached;
    size_t done, cost;
    bool meets_other;
};

static void visit(struct side *side, struct job *job)
{
    if (!job || job->finished)
        return;
    if (!job->depend.side) {
        job->depend.side = side->mark;
        vec_push(&side->reached, job);
    }
    side->meets_other = side->meets_other || job->depend.side != side->mark;
}

static void visit_parents(struct server *server, struct side *side, const struct depends *depends)
{
    vec_each(need, &depends->needs)
        if (need->kind != DEPEND_RUN_ONE && need->state != NEED_MET)
            visit(side, job_find(server, need->job));
    side->cost += depends->needs.count;
}

static void visit_children(struct server *server, struct side *side, const struct job *parent)
{
    dependency_list dependents = dependents_list(parent->depends, SIZE_MAX);
    vec_each(dependent, &dependents) {
        struct job *child = NULL;
        const struct dependency *need = dependent_need(server, dependent, &child);
        if (need && need->job == parent->id && need->kind != DEPEND_RUN_ONE)
            visit(side, child);
    }
    side->cost += dependents.count;
    vec_free(&dependents);
}

static void side_free(struct side *side)
{
    vec_each(job, &side->reached)
        (*job)->depend.side = 0;
    vec_free(&side->reached);
}

/* Whether the job would come to wait, through others, for itself or for a job that waits for it.
 * The two sides grow at one pace, so adding to either end of a large graph costs little. */
static bool makes_cycle(struct server *server, const struct job *job,
                        const struct depend_plan *plan)
{
    struct side above = {.mark = 1}, below = {.mark = 2};
    visit(&below, job_find(server, job->id));
    vec_each(link, &plan->links)
        if (link->need.kind != DEPEND_RUN_ONE)
            visit(link->before ? &below : &above, link->other);
    while (!above.meets_other && !below.meets_other && above.done < above.reached.count &&
           below.done < below.reached.count) {
        struct side *side = below.cost <= above.cost ? &below : &above;
        const struct job *next = side->reached.items[side->done++];
        side->cost++;
        if (next->depends && side == &below)
            visit_children(server, side, next);
        else if (next->depends)
            visit_parents(server, side, next->depends);
    }
    side_free(&above);
    side_free(&below);
    return above.meets_other || below.meets_other;
}

bool depend_plan_make(struct request *request, const struct job *job, const char *text,
                      struct depend_plan *plan, struct error *err)
{
    AUTO_STRINGS strings parts = text_split(text, ',');
    vec_each(part, &parts)
        if (!plan_part(request, job, *part, plan, err))
            return false;
    return !makes_cycle(request->server, job, plan) ||
           fail_depend(err, "it would make a cycle, in which no job could ever start");
}

static void link_back(struct server *server, struct job *job, const struct planned_link *link)
{
    struct dependency need = {job->id, job->array ? INDEX_ARRAY : INDEX_NONE,
                              .kind = link->need.kind};
    if (link->before)
        link->other->depends->expected--;
    depend_link(link->other, job, need);
    job_revise(server, link->other);
}

const struct dependency *depend_plan_apply(struct server *server, struct job *job,
                                           const struct depend_plan *plan)
{
    const struct dependency *hopeless = NULL;
    if (plan->expected)
        depends_of(job)->expected = plan->expected;
    vec_each(link, &plan->links) {
        if (link->verdict == VERDICT_HOPELESS && !hopeless) {
            hopeless = &link->need;
            depends_add_need(depends_of(job), link->need);
        }
        if (link->verdict != VERDICT_OPEN)
            continue;
        if (!link->before)
            depend_link(job, link->other, link->need);
        if (link->need.kind == DEPEND_AFTER_CORR)
            counterparts_await(job, (uint32_t)job->depends->needs.count - 1, &link->open);
        if (link->before || link->need.kind == DEPEND_RUN_ONE)
            link_back(server, job, link);
    }
    return hopeless;
}

void depend_plan_abort_subjobs(struct server *server, struct job *job,
                               const struct depend_plan *plan)
{
    vec_each(link, &plan->links) {
        for (size_t i = 0; link->failed.count && job->ending == ENDING_NATURAL && !job->finished &&
                           i < job->depends->needs.count;
             i++) {
            struct dependency *need = &job->depends->needs.items[i];
            if (need->kind == DEPEND_AFTER_CORR && need->job == link->need.job)
                counterparts_ended(server, job, need, &link->failed, false);
        }
    }
}

void depend_plan_free(struct depend_plan *plan)
{
    vec_each(link, &plan->links) {
        rangeset_free(&link->open);
        rangeset_free(&link->failed);
    }
    vec_free(&plan->links);
    table_clear(plan->mentions, free);
}
