#include "server/api/targets.h"

#include "server/model/shape.h"
#include "server/report/audit.h"
#include "server/request/access.h"
#include "server/request/history.h"
#include "server/store/damaged_jobs.h"

enum {
    /* Each subjob of a range is looked at, so one request may name only so many. */
    MAX_NAMED_SUBJOBS = 4000000,
    /* An array's waiting indices may be in many pieces, which a change has to move. */
    RANGES_FOR_A_SUBJOB = 16,
    /* A job that changes is stored again whole. For an ordinary one, its turn's time pays. */
    ORDINARY_JOB_BYTES = 8 << 10,
    MAX_NAMED_BYTES = 128 << 20,
};

/* What a request has named so far. */
struct tally {
    int64_t subjobs;
    size_t bytes;
};

static bool names_damaged_job(const struct request *request, const struct target *target)
{
    return job_is_damaged(request->server, target->id.number) &&
           server_name_matches(target->id.server, request->server->name);
}

bool target_find(struct request *request, const char *text, struct target *target,
                 struct error *err)
{
    const char *server = request->server->name;
    if (!text || !jobid_parse(text, &target->id)) {
        target->label = xasprintf("%.200s", text ? text : "");
        return fail_with(err, E_INVALID_REQUEST, ": illegally formed job identifier");
    }
    target->label =
        xasprintf("%.200s.%.200s", target->id.local,
                  server_name_matches(target->id.server, server) ? server : target->id.server);
    if (names_damaged_job(request, target))
        return fail_with(err, E_SYSTEM, ": an operator must delete the damaged record of");
    target->job = history_named_job(request, &target->id);
    target->lacks_brackets = target->job && target->job->array && target->id.form == JOBID_PLAIN;
    if (target->lacks_brackets)
        target->id.form = JOBID_ARRAY;
    return target->job || fail_code(err, E_UNKNOWN_JOB);
}

void target_free(struct target *target)
{
    jobid_free(&target->id);
    free(target->label);
}

int64_t target_next_subjob(const struct target *target, int64_t index)
{
    for (;;) {
        int64_t named = rangeset_next(&target->id.indices, index);
        index = named < 0 ? -1 : rangeset_next(&target->job->array->submitted, named - 1);
        if (index < 0 || rangeset_contains(&target->id.indices, index))
            return index;
    }
}

bool target_single(const struct target *target, int64_t *index, struct error *err)
{
    *index = INDEX_NONE;
    if (target->id.form != JOBID_SUBJOBS)
        return true;
    if (rangeset_size(&target->id.indices) != 1)
        return fail_with(err, E_INVALID_REQUEST, ": name one subjob");
    *index = target_next_subjob(target, -1);
    return *index >= 0 || fail_code(err, E_UNKNOWN_JOB);
}

bool may_control(const struct request *request, const struct job *job)
{
    return identity_owns(request->user, job) || request->role >= ROLE_OPERATOR;
}

static bool check_bytes(const struct request *request, const struct job *job, unsigned flags,
                        struct tally *tally, struct error *err)
{
    if (tally->bytes > MAX_NAMED_BYTES)
        return fail_with(err, E_INVALID_REQUEST,
                         ": the jobs of one command may take %d MiB in all; ask again for",
                         MAX_NAMED_BYTES >> 20);
    size_t bytes = flags & TARGET_REWRITES ? request->message->size : 0;
    vec_each(member, &job->members)
        bytes += member->shape->stored_size;
    vec_each(attribute, &job->attributes)
        bytes += strlen(attribute->value);
    tally->bytes += bytes > ORDINARY_JOB_BYTES ? bytes : 0;
    return true;
}

static bool check_subjobs(const struct target *target, unsigned flags, struct tally *tally,
                          struct error *err)
{
    if (target->id.form != JOBID_SUBJOBS)
        return true;
    if (!(flags & TARGET_SUBJOBS))
        return fail_with(err, E_INVALID_REQUEST, " (this takes a whole array, and no subjob)");
    int64_t named = rangeset_size(&target->id.indices);
    int64_t existing = rangeset_size(&target->job->array->submitted);
    int64_t cost = (named < existing ? named : existing) +
                   (int64_t)target->job->array->remaining.count / RANGES_FOR_A_SUBJOB;
    tally->subjobs += cost;
    if (tally->subjobs > MAX_NAMED_SUBJOBS)
        return fail_with(err, E_INVALID_REQUEST, ": one command may name at most %d subjobs",
                         MAX_NAMED_SUBJOBS);
    return target_next_subjob(target, -1) >= 0 ||
           fail_with(err, E_INVALID_REQUEST, " (the array has no such index)");
}

static bool check_target(const struct request *request, const struct target *target, unsigned flags,
                         struct tally *tally, struct error *err)
{
    if (target->lacks_brackets && flags & (TARGET_DELETES | TARGET_STOPS))
        return fail_code(err, E_UNKNOWN_JOB);
    if (!may_control(request, target->job))
        return fail_not_owner(ROLE_OPERATOR, "act on it", err);
    if (target->job->finished && !(flags & TARGET_FINISHED))
        return fail_code(err, E_FINISHED);
    return check_bytes(request, target->job, flags, tally, err) &&
           check_subjobs(target, flags, tally, err);
}

/* An owner's other requests are too many to log, and accounting has them. */
static bool act_and_audit(struct request *request, const struct target *target, target_action act,
                          unsigned flags, struct error *err)
{
    bool rewrites = flags & TARGET_REWRITES, own = identity_owns(request->user, target->job);
    struct job_snapshot before = rewrites ? audit_snapshot(target->job) : (struct job_snapshot){0};
    bool done = act(request, target, err);
    if (done && rewrites)
        audit_job(request->server, target->label, &before, target->job);
    else if (done && !own)
        audit(request->server, "%s %s", request->message->op, target->label);
    job_snapshot_free(request->server, &before);
    return done;
}

/* `failures` may be NULL. */
static void visit(struct request *request, target_action act, unsigned flags,
                  struct writer *failures)
{
    struct tally tally = {0};
    wire_each(item, as_list(READ(named_jobs, request->body).ids)) {
        AUTO_TARGET struct target target = {0};
        struct error err = {0};
        bool done = target_find(request, as_str(item), &target, &err) &&
                    (!act || (check_target(request, &target, flags, &tally, &err) &&
                              (failures ? act_and_audit(request, &target, act, flags, &err)
                                        : act(request, &target, &err))));
        if (failures && flags & TARGET_DELETES && request->role >= ROLE_OPERATOR &&
            err.code == E_SYSTEM && names_damaged_job(request, &target)) {
            AUTO_FREE char *by = identity_format(request->user);
            damaged_job_delete(request->server, target.id.number, by);
            continue;
        }
        if (done || !failures)
            continue;
        BEGIN_PART(failures, NULL, refused_job, {target.label});
        put_error(failures, &err);
        put_end(failures);
    }
    if (failures)
        request->peer->load += tally.bytes;
}

void targets_prepare(struct request *request, target_action prepare, unsigned flags)
{
    visit(request, prepare, flags, NULL);
}

void targets_act(struct request *request, target_action act, unsigned flags)
{
    targets_prepare(request, NULL, flags);
    if (request->waiting)
        return;
    put_list(&request->reply, KEY(control_reply, failures));
    visit(request, act, flags, &request->reply);
    put_end(&request->reply);
}

static bool member_called(const char *name, const struct job *job, struct member **found,
                          struct error *err)
{
    const struct member *deleted = NULL;
    vec_each(member, &job->members) {
        if (!text_equal(member->name, name))
            continue;
        if (member->state != MEMBER_IN_PLAY)
            deleted = member;
        else if (*found)
            return fail_with(err, E_INVALID_REQUEST,
                             ": members %d and %d are both called %s; give a number for",
                             (*found)->number, member->number, name);
        else
            *found = member;
    }
    if (!*found && deleted)
        return fail_with(err, E_INVALID_REQUEST, ": member %s has been deleted from", name);
    return *found || fail_with(err, E_INVALID_REQUEST, ": there is no member %.80s in", name);
}

bool member_named(struct maybe_int named, const char *name, const struct job *job,
                  struct member **member, struct error *err)
{
    long long number = named.value;
    *member = job_member(job, number);
    if (!named.given && name)
        return member_called(name, job, member, err);
    if (!named.given)
        return true;
    if (!*member)
        return fail_with(err, E_INVALID_REQUEST, ": there is no member %lld in", number);
    if ((*member)->state != MEMBER_IN_PLAY)
        return fail_with(err, E_INVALID_REQUEST, ": member %lld has been deleted from", number);
    return true;
}
