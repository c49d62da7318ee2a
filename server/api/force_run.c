/* qrun: an operator starts a job now, whatever the policy and its holds say. */
#include <inttypes.h>

#include "server/admit/payment.h"
#include "server/api/handlers.h"
#include "server/api/targets.h"
#include "server/hooks/starts.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/run_lifecycle.h"
#include "server/request/access.h"
#include "server/sched/proposals.h"
#include "server/sched/questions.h"

static bool find_waiting(const struct target *target, int64_t *index, struct error *err)
{
    const struct job *job = target->job;
    if (target->id.form == JOBID_ARRAY)
        return fail_with(err, E_INVALID_REQUEST, ": name one subjob");
    if (!target_single(target, index, err))
        return false;
    const struct run *run = job_run(job, *index);
    if (run && run->state == RUN_PREEMPTING)
        return fail_with(err, E_BAD_STATE,
                         " (it starts once the jobs that it preempts have stopped)");
    bool waits = run ? run->state == RUN_WAITING && !subjob_awaits_deletion(run)
                     : !job->array || rangeset_contains(&job->array->remaining, *index);
    return (waits && job->ending == ENDING_NATURAL) ||
           fail_with(err, E_BAD_STATE, " (only a job that waits can be started)");
}

/* `(a:ncpus=2)+(b)` or `a+b`. The amounts are the job's own; one name stands for every chunk. */
static struct vnode **vnodes_named(struct server *server, const char *text, size_t chunks,
                                   struct error *err)
{
    AUTO_STRINGS strings parts = text_split(text, '+');
    if (parts.count != 1 && parts.count != chunks) {
        error_set(err, E_BAD_VALUE, error_phrase(E_BAD_VALUE),
                  ": name one node, or one for each of the %zu chunks of", chunks);
        return NULL;
    }
    struct vnode **vnodes = xcalloc(chunks, sizeof(struct vnode *));
    for (size_t i = 0; i < chunks; i++) {
        const char *part = parts.items[i % parts.count] + (*parts.items[i % parts.count] == '(');
        AUTO_FREE char *name = xmemdup(part, strcspn(part, ":)"));
        vnodes[i] = vnode_find(server, name);
        if (vnodes[i] && vnodes[i]->host->agent)
            continue;
        enum error_code code = vnodes[i] ? E_NO_AGENT : E_UNKNOWN_NODE;
        error_set(err, code, error_phrase(code), " %.80s", name);
        free(vnodes);
        return NULL;
    }
    return vnodes;
}

static bool run_on_named(struct request *request, struct job *job, int64_t index, struct error *err)
{
    struct server *server = request->server;
    vec_each(member, &job->members) {
        if (!member_is_open_to(server, job, job_run(job, index), member))
            continue;
        size_t chunks = (size_t)select_chunk_count(shape_chunks(server, member->shape));
        AUTO_FREE struct vnode **vnodes =
            vnodes_named(server, READ(force_run_request, request->body).nodes, chunks, err);
        if (!vnodes || !payment_allows_forced_start(request, job, member->shape, vnodes, err))
            return false;
        run_order(server, job, index, member, vnodes, 0);
        return true;
    }
    return fail_with(err, E_BAD_STATE, " (it is in a routing queue)");
}

static bool run_where_it_fits(struct request *request, struct job *job, int64_t index,
                              struct error *err)
{
    AUTO_FREE char *topic = xasprintf("place %" PRId64, job->revision);
    const wire_value *answer = NULL;
    enum call_state state = question_look_up(request, topic, SCHEMA(place_answer), &answer, err);
    if (state == CALL_NEW && !request->server->scheduler)
        return fail_with(err, E_SYSTEM, ": the scheduler is not running; try again");
    if (state == CALL_NEW)
        return question_about_job(request, topic, SCHEMA(place_call), job, job_run(job, index),
                                  1) ||
               fail_with(err, E_BAD_STATE,
                         " (none of its requests may start; qstat --why says why)");
    if (state != CALL_ANSWERED)
        return false;
    struct place_answer place = READ(place_answer, answer);
    struct member *member = job_member(job, place.member);
    struct placed_start start = {job,
                                 index,
                                 member,
                                 as_list(place.nodes),
                                 as_list(place.victims),
                                 .forced = true,
                                 .request = request,
                                 .unpaid = err};
    enum plan_answer outcome = member ? start_as_placed(request->server, &start) : PLAN_STALE;
    if (outcome == PLAN_OVER_LIMIT)
        return false;
    return outcome == PLAN_ACCEPTED ||
           fail_with(err, E_NO_RESOURCES, " (another job has just taken its place)");
}

static bool force_run(struct request *request, const struct target *target, struct error *err)
{
    int64_t index = INDEX_NONE;
    if (!require_role(request->role, ROLE_OPERATOR, "force a job to start", err))
        return false;
    enum call_state verdict = start_verdict(request, err);
    if (verdict != CALL_NEW)
        return verdict == CALL_ANSWERED;
    if (request->server->awaited_hosts || target->job->after_restore.strays)
        return fail_with(err, E_BAD_STATE, " (a run from before the restore may be under way)");
    if (!find_waiting(target, &index, err) ||
        !payment_admit(request, target->job, &(draft_list){0}, NULL, false, err))
        return false;
    bool ordered = READ(force_run_request, request->body).nodes
                       ? run_on_named(request, target->job, index, err)
                       : run_where_it_fits(request, target->job, index, err);
    if (ordered)
        start_await_verdict(request, job_run(target->job, index));
    return ordered;
}

bool handle_run(struct request *request, struct error *err)
{
    /* With one id, waiting for the scheduler cannot leave the request half done. */
    if (as_list(READ(named_jobs, request->body).ids).size != 1)
        return fail_with(err, E_PROTOCOL, ": one id is needed");
    targets_act(request, force_run, TARGET_SUBJOBS);
    return true;
}
