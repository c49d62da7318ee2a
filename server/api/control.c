/* qhold, qrls, qdel and qorder. */
#include "common/base/intern.h"
#include "server/admit/job_input.h"
#include "server/api/handlers.h"
#include "server/api/targets.h"
#include "server/jobs/delete.h"
#include "server/jobs/depend.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/retries.h"
#include "server/jobs/run_lifecycle.h"
#include "server/model/holds.h"
#include "server/model/job_index.h"
#include "server/model/recovery.h"
#include "server/report/audit.h"
#include "server/report/comment.h"
#include "server/request/access.h"
#include "server/store/journal.h"

enum {
    MAX_HELD_RANGES = 10000, /* which are in the array's own record */
    MAX_HELD_RUNS = 5000,    /* by one id, since each is stored again */
};

static bool read_holds(const struct request *request, unsigned *holds, struct error *err)
{
    const char *letters = READ(hold_request, request->body).holds;
    AUTO_FREE char *valid =
        attribute_parse(&job_attributes[JOB_HOLD_TYPES], letters ? letters : "u", err);
    if (!valid)
        return false;
    *holds = holds_parse(valid);
    return check_may_hold(request->role, *holds, err);
}

static char *hold_comment(const struct request *request)
{
    AUTO_FREE char *now = format_ctime(server_now(request->server));
    return xasprintf("Job held by %s on %s", request->user->user, now);
}

static bool may_hold_subjobs(const struct job *job, const rangeset *fresh, const rangeset *live,
                             struct error *err)
{
    size_t ranges = fresh->count;
    for (size_t kind = 0; job->array->waits && kind < HOLD_KINDS; kind++)
        ranges += job->array->waits->held[kind].count;
    if (ranges > MAX_HELD_RANGES)
        return fail_with(
            err, E_INVALID_REQUEST,
            ": an array's held subjobs may make %d ranges; hold the whole array instead of",
            MAX_HELD_RANGES);
    if (rangeset_size(live) > MAX_HELD_RUNS)
        return fail_with(
            err, E_INVALID_REQUEST,
            ": name at most %d subjobs that have started, or hold the whole array instead of",
            MAX_HELD_RUNS);
    return fresh->count || live->count || fail_code(err, E_SUBJOB_FINISHED);
}

static bool hold_subjobs(struct request *request, const struct target *target, unsigned holds,
                         struct error *err)
{
    struct server *server = request->server;
    struct job *job = target->job;
    AUTO_RANGESET rangeset fresh = indices_among(&job->array->remaining, &target->id.indices);
    AUTO_RANGESET rangeset live = job_live_subjobs(job, &target->id.indices);
    AUTO_FREE char *comment = hold_comment(request);
    if (!may_hold_subjobs(job, &fresh, &live, err))
        return false;
    fresh_subjobs_hold(server, job, &fresh, holds);
    each_index(index, &live) {
        struct run *run = job_run(job, index);
        if (!(holds & ~run->holds))
            continue;
        subjob_set_holds(server, run, run->holds | holds);
        intern_assign(&run->hold_comment, comment);
        journal_run(server, run);
        if (run->state == RUN_PREEMPTING)
            run_withdraw(server, run);
    }
    job_revise(server, job);
    return true;
}

static bool hold(struct request *request, const struct target *target, struct error *err)
{
    unsigned holds = 0;
    if (!read_holds(request, &holds, err))
        return false;
    if (target->id.form == JOBID_SUBJOBS)
        return hold_subjobs(request, target, holds, err);
    if ((target->job->holds | holds) == target->job->holds)
        return true;
    AUTO_FREE char *comment = hold_comment(request);
    job_hold(target->job, holds, comment);
    job_revise(request->server, target->job);
    return true;
}

bool handle_hold(struct request *request, UNUSED struct error *err)
{
    targets_act(request, hold, TARGET_SUBJOBS);
    return true;
}

static bool release(struct request *request, const struct target *target, struct error *err)
{
    struct job *job = target->job;
    unsigned holds = 0;
    if (!read_holds(request, &holds, err))
        return false;
    const rangeset *named = target->id.form == JOBID_SUBJOBS ? &target->id.indices : NULL;
    bool of_subjobs = subjobs_release(request->server, job, named, holds);
    if (named && !of_subjobs)
        return fail_with(err, E_INVALID_REQUEST,
                         ": it has no such hold of its own; name its array");
    bool awaits = job->array && waits_await_any(job->array->waits);
    if (!of_subjobs && !((job_holds(job) | (awaits ? HOLD_SYSTEM : 0)) & holds))
        return true;
    if (named)
        holds = 0;
    job_release(job, holds);
    if (holds & HOLD_SYSTEM)
        depends_clear(request->server, job);
    job_revise(request->server, job);
    return true;
}

bool handle_release(struct request *request, UNUSED struct error *err)
{
    targets_act(request, release, TARGET_SUBJOBS);
    return true;
}

static void delete_whole(struct request *request, struct job *job, const char *by)
{
    struct delete_request asked = READ(delete_request, request->body);
    bool first_time = job->ending == ENDING_NATURAL;
    job->control.deleted_in = request->serial;
    if (asked.erase)
        job_erase(request->server, job);
    job_delete(request->server, job, by, asked.force);
    if (first_time && !identity_owns(request->user, job) && !asked.quiet)
        emit(request->server, EVENT_JOB_TAKEN_AWAY, .job = job);
}

static bool delete_member(struct request *request, const struct target *target, const char *by,
                          struct error *err)
{
    struct job *job = target->job;
    struct member *member = NULL;
    struct delete_request asked = READ(delete_request, request->body);
    if (target->id.form == JOBID_SUBJOBS)
        return fail_with(err, E_INVALID_REQUEST, ": members belong to the whole array");
    if (!member_named(asked.member, asked.member_name, job, &member, err))
        return false;
    if (job_leading_members(job) == 1 && !member_is_in_reserve(job, member)) {
        delete_whole(request, job, by);
        return true;
    }
    if (job_is_running(job) && job->runs->member == member->number)
        return fail_with(err, E_BAD_STATE, ": member %d has started", member->number);
    member_delete(request->server, job, member, MEMBER_WITHDRAWN);
    job_revise(request->server, job);
    return true;
}

static bool delete_subjobs(struct request *request, const struct target *target, const char *by,
                           struct error *err)
{
    struct job *job = target->job;
    const rangeset *named = &target->id.indices;
    bool force = READ(delete_request, request->body).force, many = rangeset_size(named) > 1;
    bool any = many ? fresh_subjobs_delete(request->server, job, named, by)
                    : subjob_delete(request->server, job, named->items[0].first, by, force);
    AUTO_RANGESET rangeset live = many ? job_live_subjobs(job, named) : (rangeset){0};
    if (live.count) {
        any = job->array->failed = true;
        subjobs_stop(request->server, job, &live, ACTION_DELETE, by, force);
    }
    if (any) {
        job->control.deleted_in = request->serial;
        job_refresh(request->server, job);
    }
    return any || many || fail_code(err, E_SUBJOB_FINISHED);
}

static bool delete_target(struct request *request, const struct target *target, struct error *err)
{
    struct job *job = target->job;
    struct delete_request asked = READ(delete_request, request->body);
    bool of_member = asked.member.given || asked.member_name;
    if (job->finished) {
        bool erase = asked.erase && target->id.form != JOBID_SUBJOBS && !of_member;
        if (erase)
            job_erase(request->server, job);
        return erase || job->control.deleted_in == request->serial || fail_code(err, E_FINISHED);
    }
    AUTO_FREE char *by = identity_format(request->user);
    if (of_member)
        return delete_member(request, target, by, err);
    if (target->id.form == JOBID_SUBJOBS)
        return delete_subjobs(request, target, by, err);
    delete_whole(request, job, by);
    return true;
}

bool handle_delete(struct request *request, UNUSED struct error *err)
{
    targets_act(request, delete_target, TARGET_SUBJOBS | TARGET_FINISHED | TARGET_DELETES);
    return true;
}

static bool find_orderable(struct request *request, const wire_value *id, struct job **job,
                           struct error *err)
{
    AUTO_TARGET struct target target = {0};
    if (!target_find(request, as_str(id), &target, err))
        return false;
    *job = target.job;
    if (!may_control(request, *job))
        return fail_not_owner(ROLE_OPERATOR, "reorder it", err);
    if ((*job)->finished)
        return fail_code(err, E_FINISHED);
    if (target.id.form == JOBID_SUBJOBS)
        return fail_with(err, E_INVALID_REQUEST, " (this takes a whole array, and no subjob)");
    return !job_has_started(*job) || (!(*job)->active_runs && !(*job)->array) ||
           fail_with(err, E_BAD_STATE, " (only jobs that have not started can be reordered)");
}

bool handle_order(struct request *request, struct error *err)
{
    wire_list ids = as_list(READ(named_jobs, request->body).ids);
    struct job *jobs[2] = {0};
    if (ids.size != COUNT_OF(jobs))
        return fail_with(err, E_PROTOCOL, ": two ids are needed");
    if (!find_orderable(request, &ids.ptr[0], &jobs[0], err) ||
        !find_orderable(request, &ids.ptr[1], &jobs[1], err))
        return false;
    audit(request->server, "job.order %s %s", as_str(&ids.ptr[0]), as_str(&ids.ptr[1]));
    const int64_t swapped[] = {jobs[1]->rank, jobs[0]->rank};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i]->rank = swapped[i];
        job_index_set(request->server->by_rank, swapped[i], jobs[i]);
        job_revise(request->server, jobs[i]);
    }
    return true;
}
