#include "server/model/job.h"

#include <sys/param.h>

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/model/program.h"
#include "server/model/shape.h"

struct job *job_create(const struct identity *owner)
{
    struct job *job = NEW(struct job);
    job->owner = identity_copy(owner);
    return job;
}

static void member_release(struct server *server, struct member *member)
{
    shape_release(server, member->shape);
    program_release(member->program);
    intern_release_all(member->first_queue, member->last_reason, member->on, member->aim,
                       member->name, member->directory);
}

void job_free(struct server *server, struct job *job)
{
    if (!job)
        return;
    while (job->runs)
        run_forget(server, job->runs);
    vec_each(member, &job->members)
        member_release(server, member);
    vec_free(&job->members);
    if (job->array) {
        rangeset_free(&job->array->submitted);
        rangeset_free(&job->array->remaining);
        rangeset_free(&job->array->journal.dropped);
        rangeset_free(&job->array->mirror.unsent);
        rangeset_free(&job->array->mirror.sent);
        rangeset_free(&job->array->mirror.avoiding);
        rangeset_free(&job->array->aborted);
        rangeset_free(&job->array->journal.aborted);
        waits_free(job->array->waits);
        stopping_free(job->array->stopping);
        free(job->array);
    }
    depends_free(job->depends);
    props_free(&job->attributes);
    identity_release(&job->owner);
    intern_release_all(job->deleted_by, job->home, job->started_as);
    free(job->accrual);
    free(job);
}

char *job_id(const struct server *server, const struct job *job, int64_t index)
{
    return jobid_format(job->id, index < 0 && job->array ? INDEX_ARRAY : index, server->name);
}

const char *job_attribute(const struct job *job, enum job_attribute attribute)
{
    const char *value = props_get(&job->attributes, job_attributes[attribute].name);
    return value ? value : job_attributes[attribute].fallback;
}

void job_set_attribute(struct job *job, enum job_attribute attribute, const char *value)
{
    props_set(&job->attributes, job_attributes[attribute].name, value);
}

struct run_criteria job_criteria(const struct job *job)
{
    struct run_criteria criteria;
    run_criteria_parse(job_attribute(job, JOB_RUN_CRITERIA), &criteria);
    return criteria;
}

bool job_is_set(const struct job *job)
{
    return job->members.count > 1;
}

bool job_has_started(const struct job *job)
{
    return job->active_runs || job->winner || (job->array && job->array->begun);
}

struct member *job_member(const struct job *job, int64_t number)
{
    bool exists = number >= 1 && (size_t)number <= job->members.count;
    return exists ? &job->members.items[number - 1] : NULL;
}

size_t job_members_in_play(const struct job *job)
{
    size_t count = 0;
    vec_each(member, &job->members)
        count += member->state == MEMBER_IN_PLAY;
    return count;
}

static bool was_taken_away(const struct member *member)
{
    return member->state == MEMBER_WITHDRAWN || member->state == MEMBER_REPLACED;
}

size_t job_set_size(const struct job *job)
{
    size_t count = 0;
    vec_each(member, &job->members)
        count += !was_taken_away(member);
    return count;
}

struct member *job_shown_member(const struct job *job, const struct run *run)
{
    struct member *chosen = job_member(job, run && run->member ? run->member : job->winner);
    /* Under finish_one the owner can take away one that has run, and its queue may then go too. */
    if (chosen && (job->array || !was_taken_away(chosen)))
        return chosen;
    vec_each(member, &job->members)
        if (!was_taken_away(member) && !member->on)
            return member;
    return job->members.items;
}

const char *member_directory(const struct job *job, const struct member *member)
{
    return member->directory ? member->directory : job_attribute(job, JOB_WORKING_DIRECTORY);
}

/* Exactly as much room as is needed: most jobs have one member, and there are many jobs. */
void job_expect_members(struct job *job, size_t more)
{
    if (job->members.count + more <= job->members.capacity)
        return;
    job->members.capacity = job->members.count + more;
    job->members.items =
        xrealloc(job->members.items, job->members.capacity * sizeof(struct member));
}

struct member *job_add_member(struct job *job, struct member member)
{
    job_expect_members(job, 1);
    member.number = (int)job->members.count + 1;
    vec_push(&job->members, member);
    return job_member(job, member.number);
}

struct run *job_run(const struct job *job, int64_t index)
{
    /* Most jobs have one run, and its table is seldom in the cache. */
    return job->runs && job->runs->index == index ? job->runs : table_find_key(job->runs, index);
}

void job_count_run(const struct run *run, int sign)
{
    struct job *job = run->job;
    if (run_is_under_way(run))
        job->active_runs += (uint32_t)sign;
    else if (run->state != RUN_ENDED)
        job->waiting_runs += (uint32_t)sign;
    if (job->array && run->state == RUN_PREEMPTING)
        job->array->preempting += sign;
}

int64_t job_preempting_runs(const struct job *job)
{
    return job->array ? job->array->preempting : job->runs && job->runs->state == RUN_PREEMPTING;
}

void job_add_run(struct job *job, struct run *run)
{
    run->job = job;
    job_count_run(run, 1);
    HASH_ADD(hh, job->runs, index, sizeof run->index, run);
}

void run_forget(struct server *server, struct run *run)
{
    HASH_DEL(run->job->runs, run);
    run_free(server, run);
}

unsigned holds_parse(const char *letters)
{
    return (strchr(letters, 's') ? HOLD_SYSTEM : 0) | (strchr(letters, 'o') ? HOLD_OPERATOR : 0) |
           (strchr(letters, 'u') ? HOLD_USER : 0);
}

const char *holds_format(unsigned holds)
{
    static const char *const letters[] = {"n", "s", "o", "so", "u", "su", "ou", "sou"};
    return letters[holds % COUNT_OF(letters)];
}

struct run_key run_key_of(const struct run *run)
{
    return (struct run_key){run->job->id, run->index, run->number};
}

rangeset job_live_subjobs(const struct job *job, const rangeset *named)
{
    rangeset live = {0};
    if (named && rangeset_size(named) < HASH_COUNT(job->runs)) {
        for (int64_t index = -1; (index = rangeset_next(named, index)) >= 0;)
            if (job_run(job, index) && job_run(job, index)->state != RUN_ENDED)
                rangeset_add(&live, index);
        return live;
    }
    table_each(run, job->runs)
        if (run->state != RUN_ENDED && (!named || rangeset_contains(named, run->index)))
            rangeset_add(&live, run->index);
    return live;
}

bool subjob_awaits_deletion(const struct run *run)
{
    const struct stopping *stopping = run && run->job->array ? run->job->array->stopping : NULL;
    return stopping && stopping->action == ACTION_DELETE &&
           rangeset_contains(&stopping->left, run->index);
}

void stopping_free(struct stopping *stopping)
{
    if (!stopping)
        return;
    rangeset_free(&stopping->left);
    intern_release(stopping->by);
    free(stopping);
}

bool array_remove(struct job *job, int64_t index)
{
    struct array *array = job->array;
    bool in_turn = index == rangeset_next(&array->remaining, -1);
    if (!rangeset_remove(&array->remaining, index))
        return false;
    if (array->waits) {
        AUTO_RANGESET rangeset gone = index_alone(index);
        waits_forget(array->waits, &gone);
    }
    if (!in_turn && job->journal.lists_apart)
        rangeset_add(&array->journal.dropped, index);
    return true;
}

rangeset array_take(struct job *job, const rangeset *named)
{
    if (!indices_are_few(named)) {
        waits_forget(job->array->waits, named);
        job->array->journal.outdated = true;
        return rangeset_take(&job->array->remaining, named);
    }
    rangeset taken = {0};
    for (int64_t index = -1; (index = rangeset_next(named, index)) >= 0;)
        if (array_remove(job, index))
            rangeset_add(&taken, index);
    return taken;
}

const rangeset *array_startable(const struct job *job)
{
    return job->array->waits ? &job->array->waits->startable : &job->array->remaining;
}

struct subjob_waits *waits_of(struct job *job)
{
    struct array *array = job->array;
    if (!array->waits) {
        array->waits = NEW(struct subjob_waits);
        waits_review(array->waits, &array->remaining, NULL);
    }
    return array->waits;
}

unsigned subjob_holds(const struct job *job, int64_t index, const struct run *run)
{
    return run ? run->holds : waits_holds(job->array->waits, index);
}

bool subjob_is_awaiting(const struct job *job, int64_t index)
{
    return index >= 0 && waits_awaited_by(job->array->waits, index);
}

struct depends *depends_of(struct job *job)
{
    if (!job->depends)
        job->depends = NEW(struct depends);
    return job->depends;
}

/* Once a subjob has started, the array stays begun while the others wait. */
static bool awaits_first_counterpart(const struct job *job)
{
    return job->array && waits_await_any(job->array->waits) && !array_startable(job)->count &&
           !job->array->begun && !job->active_runs && !job->waiting_runs;
}

bool depends_block(const struct job *job)
{
    return job->depends &&
           (job->depends->blocking || job->depends->expected > 0 || awaits_first_counterpart(job));
}

char job_state_letter(enum job_state state)
{
    static const char letters[JOB_STATE_COUNT] = {
        [JOB_NEW] = 'T',     [JOB_QUEUED] = 'Q',    [JOB_HELD] = 'H',  [JOB_WAITING] = 'W',
        [JOB_RUNNING] = 'R', [JOB_SUSPENDED] = 'S', [JOB_BEGUN] = 'B', [JOB_FINISHED] = 'F',
    };
    return letters[state];
}

bool job_is_running(const struct job *job)
{
    return job->active_runs && !job->array;
}

bool job_ever_ran(const struct job *job)
{
    return job->array ? job->array->begun != 0 : job->winner != 0;
}

unsigned job_holds(const struct job *job)
{
    return job->holds | (depends_block(job) || job->after_restore.strays ? HOLD_SYSTEM : 0);
}

static bool has_work_left(const struct job *job)
{
    if (job->array)
        return job->waiting_runs || job->array->remaining.count;
    return job->ending == ENDING_NATURAL && (!job->runs || job->waiting_runs);
}

enum job_state job_due_state(const struct job *job, int64_t now)
{
    if (!job->active_runs && !has_work_left(job))
        return JOB_FINISHED;
    if (job_is_running(job))
        return job->runs->state == RUN_SUSPENDED ? JOB_SUSPENDED : JOB_RUNNING;
    if (job_holds(job))
        return JOB_HELD;
    if (job_execution_time(job) > now)
        return JOB_WAITING;
    return job->array && job->array->begun ? JOB_BEGUN : JOB_QUEUED;
}

int64_t job_room(const struct job *job)
{
    if ((job->state != JOB_QUEUED && job->state != JOB_BEGUN) || job->ending != ENDING_NATURAL)
        return 0;
    int64_t taken = job->active_runs + job_preempting_runs(job);
    if (!job->array)
        return !taken;
    const char *limit = job_attribute(job, JOB_MAX_RUN_SUBJOBS);
    return limit ? MAX(value_amount(TYPE_LONG, limit) - taken, 0) : INT64_MAX;
}

int64_t job_startable(const struct job *job, const struct run *requeued)
{
    int64_t room = job_room(job);
    return MIN(room, job->array && !requeued ? rangeset_size(array_startable(job)) : 1);
}

int64_t job_execution_time(const struct job *job)
{
    return value_amount(TYPE_TIME, job_attribute(job, JOB_EXECUTION_TIME));
}

bool job_is_interactive(const struct job *job)
{
    return text_equal(job_attribute(job, JOB_INTERACTIVE), "True");
}

bool job_is_waiting(const struct job *job)
{
    return job->state == JOB_QUEUED || job->state == JOB_BEGUN || job->state == JOB_WAITING;
}
