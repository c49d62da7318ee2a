#include "server/jobs/retries.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/proto/scheduler.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/node_backoff.h"
#include "server/model/holds.h"
#include "server/model/job_index.h"
#include "server/model/recovery.h"
#include "server/store/journal.h"

enum {
    MAX_NODES_TRIED = 10,
    MAX_TURNED_AWAY = 5,
    STAGEIN_RETRY_SECONDS = 30 * 60,
    /* When so many subjobs fail with no start between them, the fault is not that of one. */
    MANY_SUBJOBS = 100,
    FIRST_BACKOFF_MS = 1000,
    MOST_DOUBLINGS = 8,
};

static void forget_run(struct run *run)
{
    retries_free(run->retries);
    run->retries = NULL;
}

bool retries_forget(struct job *job)
{
    bool any = false;
    table_each(run, job->runs) {
        any = any || run->retries;
        if (run->recovery)
            run->recovery->stranded = false;
        forget_run(run);
    }
    if (job->array)
        job->array->failed_in_a_row = 0;
    return any;
}

static struct retries *retries_of(struct run *run)
{
    if (!run->retries)
        run->retries = NEW(struct retries);
    return run->retries;
}

static void pause_for(struct server *server, struct run *run, int64_t length_ms, bool set_aside)
{
    run->retries->until_ms = server->now_ms + length_ms;
    run->retries->set_aside = set_aside;
    timers_add(&server->timers, (struct timer){run->retries->until_ms, run->job->id, run->index});
}

void retries_wake(struct server *server, struct run *run)
{
    if (!run->retries || !run->retries->until_ms || run->retries->until_ms > server->now_ms)
        return;
    run->retries->until_ms = 0;
    if (!run->job->finished)
        emit_run(server, EVENT_JOB_AVOIDS, run);
}

bool run_is_last_try(const struct server *server, const struct run *run)
{
    return (run->retries && run->retries->last) ||
           HASH_COUNT(server->config.objects[KIND_NODE]) == 1;
}

/* Failures and starts */

static struct failed_start *find_try(const struct retries *retries, const char *node)
{
    vec_each(start, &retries->nodes)
        if (text_equal(start->node, node))
            return start;
    return NULL;
}

void retries_note_failure(struct server *server, struct run *run, const char *node,
                          enum start_failure failure, const char *why)
{
    AUTO_FREE char *cause = xasprintf("%.900s", why);
    if (run->job->array && !run->retries)
        run->job->array->failed_in_a_row++;
    struct retries *retries = retries_of(run);
    bool again = find_try(retries, node);
    if (again)
        retries->repeats++;
    else
        vec_push(&retries->nodes, (struct failed_start){.node = intern_again(node)});
    struct failed_start *start = find_try(retries, node);
    start->failure = failure;
    intern_assign(&start->why, cause);
    intern_assign(&retries->node, node);
    intern_assign(&retries->why, cause);
    retries->failure = failure;
    retries->member = run->member;
    pause_for(server, run, pause_ms(retries->repeats), false);
    backoff_note_failure(server, run->job, *start, again);
}

void retries_note_start(struct server *server, struct run *run)
{
    struct retries *retries = run->retries;
    backoff_note_start(server, run);
    if (run->job->array)
        run->job->array->failed_in_a_row = 0;
    if (!retries)
        return;
    /* A hook may have refused what the other member asked for. */
    vec_each(start, &retries->nodes)
        if (retries->member == run->member)
            backoff_blame_node(server, run->job, *start);
    retries_forget_nodes(retries);
    retries->last = false;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool many_have_failed(const struct job *job)
{
    return job->array && job->array->failed_in_a_row >= MANY_SUBJOBS;
}

/* The nodes on which it failed for no known fault of theirs. */
static size_t count_own_failures(const struct server *server, const struct run *run)
{
    size_t count = 0;
    for (size_t i = 0; run->retries && i < run->retries->nodes.count; i++)
        count += !node_is_blamed(server, run->job, run->retries->nodes.items[i]);
    return count;
}

/* Whether giving up means a last try, whose outcome is the job's. */
static bool ends_job(enum start_failure failure)
{
    return failure == FAILURE_LAUNCH || failure == FAILURE_LOGIN;
}

/* A mistyped command should not wait for weeks until the last node is back in service. */
static bool passes_over(const struct server *server, const struct run *run,
                        const struct vnode *vnode)
{
    return vnode && (!vnode->host->agent || vnode_is_offline(vnode)) &&
           ends_job(run->retries->failure) && count_own_failures(server, run) > 1;
}

/* Nodes that fail every start are always free, so what has failed once avoids the suspects too. */
char *retries_avoided(const struct server *server, const struct job *job,
                      const struct run *requeued)
{
    const struct run *run = job->array ? requeued : job->runs;
    const struct retries *retries =
        run && run->retries && run->retries->until_ms ? run->retries : NULL;
    AUTO_STRINGS strings nodes = {0};
    backoff_list(server, job, retries ? !retries->any_suspect : !run && many_have_failed(job),
                 &nodes);
    for (size_t i = 0; retries && i < retries->nodes.count; i++) {
        struct failed_start start = retries->nodes.items[i];
        if (!node_is_blamed(server, job, start) && !strings_contain(&nodes, start.node))
            vec_push(&nodes, xstrdup(start.node));
    }
    if (retries && ends_job(retries->failure))
        each_object(vnode, server, KIND_NODE)
            if (passes_over(server, run, (const struct vnode *)vnode) &&
                !strings_contain(&nodes, vnode->name))
                vec_push(&nodes, xstrdup(vnode->name));
    AUTO_STRINGS strings failed = text_split(run_failed_hosts(run), ',');
    vec_each(host, &failed)
        if (!strings_contain(&nodes, *host))
            vec_push(&nodes, xstrdup(*host));
    if (!nodes.count)
        return NULL;
    /* The scheduler works once for all that name the same. */
    qsort(nodes.items, nodes.count, vec_item_size(&nodes), by_text);
    return strings_join(&nodes, ",");
}

char *retries_comment(const struct run *run)
{
    if (!run || run->state != RUN_WAITING)
        return NULL;
    if (run->holds)
        return xstrdup(run->hold_comment);
    const struct retries *retries = run->retries;
    return retries && retries->node && (retries->nodes.count || run_is_set_aside(run))
               ? xasprintf("Not Running: it did not start on %s, and will be tried again: %s",
                           retries->node, retries->why)
               : NULL;
}

/* Giving up */

/* Whether what befalls this run should befall its whole job. */
static bool stands_for_job(const struct run *run)
{
    const struct job *job = run->job;
    if (!job->array || many_have_failed(job))
        return true;
    if (job->array->begun || job->array->remaining.count)
        return false;
    table_each(other, job->runs)
        if (other != run && other->state != RUN_ENDED && !other->holds &&
            !(run_is_set_aside(other) && other->retries->failure == FAILURE_STAGEIN))
            return false;
    return true;
}

void run_hold(struct server *server, struct run *run, enum hold hold, const char *comment)
{
    if (stands_for_job(run)) {
        job_hold(run->job, hold, comment);
    } else {
        subjob_set_holds(server, run, run->holds | hold);
        intern_assign(&run->hold_comment, comment);
    }
}

bool subjobs_release(struct server *server, struct job *job, const rangeset *named, unsigned holds)
{
    bool any = false;
    if (job->array) {
        job->array->failed_in_a_row = 0;
        job->array->trouble_mailed = false;
        any = fresh_subjobs_release(server, job, named, holds);
    }
    table_each(run, job->runs) {
        if (run->state == RUN_ENDED || !(run->holds & holds) ||
            (named && !rangeset_contains(named, run->index)))
            continue;
        subjob_set_holds(server, run, run->holds & ~holds);
        journal_run(server, run);
        any = true;
    }
    return any;
}

/* The owner hears of one subjob for all. */
static void tell_owner(struct server *server, struct run *run)
{
    struct array *array = run->job->array;
    if (!array || !array->trouble_mailed)
        emit_run(server, EVENT_RUN_GIVEN_UP, run);
    if (array)
        array->trouble_mailed = true;
}

/* The pause after a hook's rejection that follows `earlier` ones. */
static int64_t turn_away_ms(int earlier)
{
    return (int64_t)FIRST_BACKOFF_MS << (earlier < MOST_DOUBLINGS ? earlier : MOST_DOUBLINGS);
}

void run_turn_away(struct server *server, struct run *run, const char *why)
{
    struct retries *retries = retries_of(run);
    struct member *member = job_member(run->job, run->member ? run->member : retries->member);
    int times = 0;
    if (run->job->array) {
        times = ++retries->turned_away;
        pause_for(server, run, turn_away_ms(times - 1), true);
    } else {
        times = member_turn_away(server, run->job, member, why);
    }
    if (times < MAX_TURNED_AWAY)
        return;
    AUTO_FREE char *comment = xasprintf("job held, too many failed attempts to run: %.900s", why);
    member->turned_away = retries->turned_away = 0;
    run_hold(server, run, HOLD_SYSTEM, comment);
}

static void await_files(struct server *server, struct run *run)
{
    AUTO_FREE char *retry = value_format(TYPE_TIME, server_now(server) + STAGEIN_RETRY_SECONDS);
    AUTO_FREE char *comment = xasprintf(STAGEIN_FAILED "%s", run->retries->why);
    if (stands_for_job(run)) {
        job_set_attribute(run->job, JOB_EXECUTION_TIME, retry);
        job_set_attribute(run->job, JOB_COMMENT, comment);
    } else {
        pause_for(server, run, (int64_t)STAGEIN_RETRY_SECONDS * 1000, true);
    }
}

static void give_up(struct server *server, struct run *run)
{
    struct retries *retries = run->retries;
    AUTO_FREE char *comment = xasprintf("Job held: %s", retries->why);
    /* An array that hooks refuse goes on avoiding the suspects, or every subjob would be tried. */
    vec_each(start, &retries->nodes)
        if (retries->failure != FAILURE_HOOK || !run->job->array)
            backoff_blame_job(server, run->job, *start);
    retries_forget_nodes(retries);
    if (retries->failure == FAILURE_HOOK)
        run_turn_away(server, run, retries->why);
    else if (ends_job(retries->failure))
        retries->last = true;
    else if (retries->failure == FAILURE_STAGEIN)
        await_files(server, run);
    else /* a user hold, so that the owner can put it right and release it */
        run_hold(server, run, HOLD_USER, comment);
    if (retries->failure != FAILURE_HOOK && !ends_job(retries->failure))
        tell_owner(server, run);
    journal_run(server, run);
}

void retries_check(struct server *server, struct run *run)
{
    size_t nodes = HASH_COUNT(server->config.objects[KIND_NODE]);
    if (count_own_failures(server, run) >= (nodes < MAX_NODES_TRIED ? nodes : MAX_NODES_TRIED))
        give_up(server, run);
}

/* The scheduler has not seen a member whose `after` has yet to pass. */
static bool has_member_to_come(const struct server *server, const struct run *run)
{
    vec_each(member, &run->job->members)
        if (member->after && member_is_open_to(server, run->job, run, member) &&
            !member_is_ready(server, run->job, run, member))
            return true;
    return false;
}

/* A node that rests, and that it has not tried, may yet run it. */
static bool has_tried_all(const struct server *server, const struct run *run, const char *list)
{
    AUTO_STRINGS strings nodes = text_split(list, ',');
    vec_each(node, &nodes)
        if (!find_try(run->retries, *node) && !passes_over(server, run, vnode_find(server, *node)))
            return false;
    return true;
}

void retries_stranded(struct server *server, const wire_value *message)
{
    struct stranded_report report = READ(stranded_report, message);
    struct job *job = job_find(server, report.key.job);
    struct run *run = job ? job_run(job, report.key.index) : NULL;
    if (!run || run->state != RUN_WAITING || !job_startable(job, run) || run_is_set_aside(run))
        return;
    if (run_failed_hosts(run)) {
        AUTO_FREE char *current = retries_avoided(server, job, run);
        run->recovery->stranded = text_equal(current, report.avoid);
        emit_run(server, EVENT_JOB_AVOIDS, run);
        return;
    }
    if (!run->retries)
        return;
    run->retries->any_suspect = true;
    AUTO_FREE char *avoided = retries_avoided(server, job, run);
    if (!text_equal(avoided, report.avoid)) {
        emit_run(server, EVENT_JOB_AVOIDS, run);
    } else if (run->retries->until_ms && count_own_failures(server, run) &&
               has_tried_all(server, run, avoided) && !has_member_to_come(server, run)) {
        give_up(server, run);
        job_revise(server, job);
    }
}

void job_note_hook_refusal(struct job *job, const char *why)
{
    AUTO_FREE char *comment = xasprintf("Not Running: PBS Error: %.900s", why);
    job_set_attribute(job, JOB_COMMENT, comment);
}

int member_turn_away(struct server *server, struct job *job, struct member *member, const char *why)
{
    member->backoff_until_ms = server->now_ms + turn_away_ms(member->turned_away);
    job_note_hook_refusal(job, why);
    return ++member->turned_away;
}
