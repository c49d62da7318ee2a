#include "server/api/why.h"

#include <inttypes.h>

#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/pbs/duration.h"
#include "server/admit/payment.h"
#include "server/api/targets.h"
#include "server/jobs/eligibility.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/retries.h"
#include "server/model/holds.h"
#include "server/model/job_index.h"
#include "server/model/recovery.h"
#include "server/report/comment.h"
#include "server/report/depend_words.h"
#include "server/report/preemption_words.h"
#include "server/report/view.h"
#include "server/request/access.h"
#include "server/request/pending_call.h"
#include "server/sched/mirror.h"
#include "server/sched/never_runs.h"
#include "server/sched/questions.h"
#include "server/store/journal.h"

enum {
    MAX_NEEDS_NAMED = 10
};

#define say(lines, ...) vec_push(lines, xasprintf(__VA_ARGS__))

static void explain_holds(const struct job *job, const char *id, strings *lines)
{
    const char *comment = job_attribute(job, JOB_COMMENT);
    if (job->holds & HOLD_USER)
        say(lines, "It is on hold. To let it go on, run: qrls %s%s%s", job->array ? "'" : "", id,
            job->array ? "'" : "");
    if (job->holds & HOLD_OPERATOR)
        say(lines, "An operator has put it on hold, and only an operator can release it.");
    if (job->holds & HOLD_SYSTEM)
        say(lines, "It has a system hold, which only a manager of the cluster can release.");
    if (comment && (job->holds || job->state == JOB_WAITING))
        say(lines, "%s.", comment);
}

static const char *state_in_words(const struct job *job)
{
    static const char *const words[JOB_STATE_COUNT] = {
        [JOB_NEW] = "is new",
        [JOB_QUEUED] = "is waiting too",
        [JOB_HELD] = "is on hold, or waits for another",
        [JOB_WAITING] = "waits for its start time",
        [JOB_RUNNING] = "is running",
        [JOB_SUSPENDED] = "is suspended",
        [JOB_BEGUN] = "is under way",
        [JOB_FINISHED] = "has finished",
    };
    return words[job ? job->state : JOB_FINISHED];
}

static void explain_dependencies(const struct server *server, const struct depends *depends,
                                 bool whole, strings *lines)
{
    size_t count = 0;
    vec_each(need, &depends->needs) {
        bool of_some = need->kind == DEPEND_AFTER_CORR && need->state != NEED_MET;
        if (!(need_blocks(need) || (of_some && whole)) || ++count > MAX_NEEDS_NAMED)
            continue;
        AUTO_FREE char *phrase = need_phrase(server, need);
        say(lines, "It waits for %s. That job %s.", phrase,
            state_in_words(job_find(server, need->job)));
    }
    if (count > MAX_NEEDS_NAMED)
        say(lines, "It waits for %zu more jobs besides.", count - MAX_NEEDS_NAMED);
    if (depends->expected)
        say(lines, "It waits for %" PRId64 " more jobs to name it with depend=before.",
            depends->expected);
}

static bool waits_by_itself(const struct job *job, int64_t index)
{
    return index >= 0 &&
           (subjob_holds(job, index, job_run(job, index)) || subjob_is_awaiting(job, index));
}

static void explain_subjob_waits(const struct server *server, const struct job *job, int64_t index,
                                 strings *lines)
{
    AUTO_FREE char *own =
        waits_by_itself(job, index) ? subjob_wait_comment(server, job, index) : NULL;
    if (own)
        say(lines, "%s.", own);
    for (size_t kind = 0; index < 0 && job->array->waits && kind < HOLD_KINDS; kind++) {
        AUTO_FREE char *held = rangeset_format(&job->array->waits->held[kind]);
        if (*held)
            say(lines, "These subjobs have a hold of their own, which qrls -h %s releases: %.200s.",
                holds_format(1U << kind), held);
    }
}

static void explain_failed_starts(const struct server *server, const struct job *job, int64_t index,
                                  strings *lines)
{
    const struct run *run = job_run(job, index);
    AUTO_FREE char *trouble = index >= 0 ? retries_comment(run) : job_trouble(server, job);
    AUTO_FREE char *avoided = retries_avoided(server, job, run);
    if (trouble)
        say(lines, "%s.", trouble);
    if (avoided)
        say(lines, "For now it keeps off these nodes, where starts or runs have failed: %.500s.",
            avoided);
}

/* What keeps the whole job from the scheduler. */
static strings job_obstacles(const struct server *server, const struct job *job, int64_t index,
                             const char *id)
{
    strings lines = {0};
    int64_t earliest = job_execution_time(job);
    const char *most = job_attribute(job, JOB_MAX_RUN_SUBJOBS);
    explain_holds(job, id, &lines);
    if (job->depends)
        explain_dependencies(server, job->depends, index < 0, &lines);
    if (job->array)
        explain_subjob_waits(server, job, index, &lines);
    if (earliest > server_now(server)) {
        AUTO_FREE char *time = format_ctime(earliest);
        say(&lines, "It may not start before %s. To change that, use qalter -a.", time);
    }
    if (most && value_amount(TYPE_LONG, most) <= (int64_t)job->active_runs)
        say(&lines, "The array may run %s subjobs at a time (max_run_subjobs), and runs %u.", most,
            job->active_runs);
    if (!is_true(server_setting(server, "scheduling")))
        say(&lines, "An administrator has paused scheduling, so no job starts for now.");
    else if (!server->scheduler)
        say(&lines, "The scheduler is restarting, so no job starts for the moment.");
    return lines;
}

/* The seconds for which `after` still keeps the member out of play, or 0. */
static int64_t fallback_delay(const struct server *server, const struct job *job,
                              const struct member *member)
{
    return (fallback_delay_ms(server, job, member) + 999) / 1000;
}

static strings member_obstacles(struct server *server, const struct job *job,
                                const struct member *member)
{
    const struct queue *home = queue_find(server, queue_home(server, member->shape->queue));
    const struct queue *queue = home ? home : queue_find(server, member->shape->queue);
    int64_t delay = fallback_delay(server, job, member);
    bool started = is_true(object_value(&queue->object, "started"));
    strings lines = {0};
    if (delay)
        say(&lines,
            "It is a fallback, used only once the job has waited for %s (after=). That is %s from "
            "now.",
            duration_format(member->after).text, duration_format(delay).text);
    if (!started && !reservation_find(server, queue->object.name)) {
        say(&lines, "An administrator has stopped queue %s, so its jobs wait.", queue->object.name);
    } else if (queue_routes(queue)) {
        say(&lines,
            "Queue %s only passes jobs on to other queues, and has not passed this one on yet.",
            queue->object.name);
        member_route_refusals(server, job, member, &lines);
    }
    return lines;
}

/* How many subjobs have to start for this one to, or 1 for the next start of any job. */
static int64_t starts_until(const struct job *job, int64_t index)
{
    int64_t count = 0;
    if (index < 0 || job_run(job, index))
        return 1;
    vec_each(range, array_startable(job))
        if (index >= range->first)
            count += ((index < range->last ? index : range->last) - range->first) / range->step + 1;
    return count + !rangeset_contains(array_startable(job), index);
}

/* `answer` stays NULL if there is nobody or nothing to ask. False while the request waits. */
static bool ask_scheduler(struct request *request, const struct job *job, int64_t index,
                          const wire_value **answer, struct error *err)
{
    struct server *server = request->server;
    enum call_state state = question_look_up(request, "why", SCHEMA(why_answer), answer, err);
    if (state != CALL_NEW)
        return state == CALL_ANSWERED;
    /* An idle scheduler's clock stands at its last sync. */
    server->mirror->unsynced = true;
    return !server->scheduler ||
           !question_about_job(request, "why", SCHEMA(why_call), job,
                               index >= 0 ? job_run(job, index) : NULL, starts_until(job, index));
}

static const wire_value *verdict_on(const wire_value *answer, const struct member *member)
{
    wire_list verdicts = as_list(READ(why_answer, answer).members);
    wire_each(verdict, verdicts)
        if (READ(member_finding, verdict).member == member->number)
            return verdict;
    return NULL;
}

static void put_member(const struct view *view, const struct member *member,
                       const wire_value *verdict, struct writer *out)
{
    struct server *server = view->request->server;
    const struct reservation *reservation = reservation_find(server, member->shape->queue);
    AUTO_STRINGS strings obstacles = member_obstacles(server, view->job, member);
    struct member_finding finding = READ(member_finding, verdict);
    AUTO_STRINGS strings lines = as_strings(finding.lines);
    AUTO_FREE char *rule = rule_against(server, view->job, member->shape);
    struct payment payment = payment_for(server, view->job, member->shape);
    payment_explain(server, &payment, &obstacles);
    if (finding.whole_price.given)
        payment_reprice(&payment, member->shape, finding.whole_price.value);
    payment_quote(&payment, member->shape, finding.may_take_whole, &lines);
    if (rule && !finding.never)
        say(&lines, "%s.", rule);
    if (reservation && reservation->state < RESERVATION_RUNNING) {
        AUTO_FREE char *time = format_ctime(reservation->start);
        say(&lines,
            "It runs in reservation %s, which begins on %s. The jobs in it then take turns.",
            reservation->name, time);
    }
    bool never = rule || finding.never || payment.verdict <= PAYER_CANNOT_PAY;
    BEGIN_PART(out, NULL, explained_member,
               {.member = member->number,
                .name = member->name,
                .queue = member->shape->queue,
                .never = never,
                .start = never ? 0 : finding.start.value,
                .nodes = never ? NULL : finding.nodes,
                .price = payment.price == UNPAYABLE ? NULL : credit_format(payment.price).text,
                .cost = payment.cost == UNPAYABLE ? NULL : credit_format(payment.cost).text});
    put_resource_list(view, out, member->shape);
    put_strings(out, KEY(explained_member, obstacles), &obstacles);
    put_strings(out, KEY(explained_member, lines), &lines);
    put_end(out);
}

static bool has_free_requeued_subjob(const struct job *job)
{
    table_each(run, job->waiting_runs ? job->runs : NULL)
        if (run->state == RUN_WAITING && !run->holds)
            return true;
    return false;
}

/* Time alone ends every other obstacle, and the scheduler has allowed for those. */
static bool awaits_someone(const struct server *server, const struct job *job, int64_t index)
{
    bool none_may_start =
        job->array && !array_startable(job)->count && !has_free_requeued_subjob(job);
    return none_may_start || waits_by_itself(job, index) || job_holds(job) ||
           !is_true(server_setting(server, "scheduling"));
}

static bool explain(struct request *request, const struct job *job, int64_t index,
                    struct error *err)
{
    struct server *server = request->server;
    struct writer *out = &request->reply;
    const wire_value *answer = NULL;
    payments_prepare(request, &job, 1, false);
    if (request->waiting || !ask_scheduler(request, job, index, &answer, err))
        return false;
    AUTO_FREE char *id = job->id ? job_id(server, job, INDEX_NONE) : xstrdup("ID");
    AUTO_STRINGS strings obstacles = job_obstacles(server, job, index, id);
    if (job->id)
        explain_failed_starts(server, job, index, &obstacles);
    preemption_explain(server, job_run(job, index), &obstacles);
    struct why_reply why = {.now = server_now(server)};
    struct why_answer expected = READ(why_answer, answer);
    if (expected.start.given && !awaits_someone(server, job, index)) {
        why.member = expected.member;
        why.start = expected.start.value;
    }
    PUT_FIELDS(out, why_reply, why);
    put_strings(out, KEY(why_reply, obstacles), &obstacles);
    put_list(out, KEY(why_reply, members));
    vec_each(member, &job->members)
        if (member->state == MEMBER_IN_PLAY &&
            member_has_turn(server, job, job_run(job, index), member))
            put_member(&(struct view){request, job, INDEX_NONE, NULL}, member,
                       verdict_on(answer, member), out);
    put_end(out);
    return true;
}

/* What it does instead of waiting, or NULL. */
static const char *other_occupation(const struct job *job, int64_t index)
{
    const struct run *run = job_run(job, index);
    int64_t status = 0;
    if (job->finished || view_has_ended(&(struct view){NULL, job, index, run}, &status))
        return "has finished";
    if (job->ending != ENDING_NATURAL)
        return "is being deleted";
    if (run_is_under_way(run))
        return run->state == RUN_SUSPENDED ? "is suspended" : "is running";
    bool all_started = job->array && !job->array->remaining.count && !job->waiting_runs;
    return all_started ? "has started all its subjobs" : NULL;
}

bool handle_why(struct request *request, struct error *err)
{
    AUTO_TARGET struct target target = {0};
    int64_t index = INDEX_NONE;
    bool found = target_find(request, READ(named_job, request->body).id, &target, err) &&
                 target_single(&target, &index, err);
    if (found && !may_view_all(request) && !identity_owns(request->user, target.job))
        found = fail_not_owner(ROLE_OPERATOR, "see it", err);
    if (!found) {
        error_append(err, " %s", target.label);
        return false;
    }
    AUTO_FREE char *id = job_id(request->server, target.job, index);
    const char *occupation = other_occupation(target.job, index);
    PUT_FIELDS(&request->reply, why_reply, {.id = id, .instead = occupation});
    struct run *run = job_run(target.job, index);
    if (!occupation && !run_is_active(run))
        return explain(request, target.job, index, err);
    AUTO_STRINGS strings lines = {0};
    preemption_explain(request->server, run, &lines);
    put_strings(&request->reply, KEY(why_reply, obstacles), &lines);
    return true;
}

static struct member *imagine_member(struct job *job, struct member member)
{
    member.shape = shape_hold(member.shape);
    member.program = NULL;
    member.first_queue = member.last_reason = member.directory = NULL;
    member.name = intern(member.name);
    return job_add_member(job, member);
}

static void imagine_joining(struct job *job, const struct job *set)
{
    props_free(&job->attributes);
    job->attributes = props_copy(&set->attributes);
    job->id = set->id;
    job->rank = set->rank;
    job_hold(job, set->holds, NULL);
    job->eligible_ms = set->eligible_ms;
    vec_each(member, &set->members)
        imagine_member(job, *member);
    for (size_t i = 0; set->depends && i < set->depends->needs.count; i++)
        depends_add_need(depends_of(job), set->depends->needs.items[i]);
}

static void imagine_dependencies(struct request *request, struct job *job,
                                 const struct depend_plan *plan)
{
    depends_of(job)->expected = plan->expected;
    vec_each(link, &plan->links) {
        struct dependency need = link->need;
        need.state = need.kind == DEPEND_RUN_ONE ? NEED_IDLE : NEED_BLOCKS;
        if (!link->before && link->verdict == VERDICT_OPEN)
            depends_add_need(job->depends, need);
        if (!link->before && link->verdict == VERDICT_HOPELESS)
            request_warn(request,
                         "the job would be deleted at once: its dependency on job %" PRId64
                         " can no longer be met",
                         need.job);
    }
}

bool why_dry_run(struct request *request, struct job *job, const struct job *set,
                 const draft_list *drafts, const struct depend_plan *plan, struct error *err)
{
    job->rank = request->server->journal->counters.next_job;
    imagine_dependencies(request, job, plan);
    if (set)
        imagine_joining(job, set);
    vec_each(draft, drafts)
        member_begin_waiting(request->server, job,
                             imagine_member(job, (struct member){.shape = draft->shape,
                                                                 .name = draft->name,
                                                                 .after = draft->after}));
    return explain(request, job, INDEX_NONE, err);
}
