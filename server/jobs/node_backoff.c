#include "server/jobs/node_backoff.h"

#include <sys/param.h>

#include "common/base/intern.h"
#include "common/base/log.h"
#include "server/model/event.h"
#include "server/model/job_index.h"

enum {
    FIRST_PAUSE_MS = 10000,
    LONGEST_PAUSE_MS = 10 * 60 * 1000,
    /* Longer than any pause, so that they go on growing. */
    MEMORY_MS = 60 * 60 * 1000,
    MAX_SUSPECTS = 64, /* for one owner */

    /* The jobs that failed may have to wait long for another node, so like ones are looked for. */
    REVIEW_MS = 2000,
    REVIEWED_FOR_MS = 30000,
    FAILURES_TO_COMPARE = 3,

    NODES_SHOWN = 5,
};

int64_t pause_ms(int earlier)
{
    return MIN((int64_t)FIRST_PAUSE_MS << MIN(earlier, 10), LONGEST_PAUSE_MS);
}

static struct node_fault *find_fault(const struct server *server, const struct job *job,
                                     const char *node)
{
    vec_each(fault, &server->backoff->faults)
        if (fault->node == node && fault->owner == job->owner.user)
            return fault;
    return NULL;
}

static void offer_if_owner_changed(struct server *server, struct job *job)
{
    if (strings_contain(&server->backoff->changed_owners, job->owner.user) &&
        job->mirror.offered + job->waiting_runs)
        emit(server, EVENT_JOB_AVOIDS, .job = job);
}

static void offer_again(struct server *server, const char *owner)
{
    struct backoff *backoff = server->backoff;
    if (!job_walk_is_under_way(&backoff->offering))
        strings_free(&backoff->changed_owners);
    if (!strings_contain(&backoff->changed_owners, owner)) {
        vec_push(&backoff->changed_owners, xstrdup(owner));
        job_walk_narrow(&backoff->offering, COLUMN_OWNER, &backoff->changed_owners);
    }
    job_walk_begin(server, &backoff->offering, offer_if_owner_changed);
}

static void fault_release(const struct node_fault *fault)
{
    intern_release_all(fault->node, fault->owner, fault->why);
}

static void drop(struct server *server, struct node_fault *fault)
{
    if (fault->until_ms)
        offer_again(server, fault->owner);
    fault_release(fault);
    vec_remove(&server->backoff->faults, (size_t)(fault - server->backoff->faults.items));
}

static bool is_shared(const struct server *server, const struct node_fault *fault)
{
    vec_each(other, &server->backoff->faults)
        if (other != fault && other->node == fault->node && other->rests && !other->serves_others)
            return true;
    return false;
}

static void back_off(struct server *server, struct node_fault *fault)
{
    struct vnode *vnode = vnode_find(server, fault->node);
    if (!vnode || fault->until_ms)
        return;
    int64_t length_ms = pause_ms(fault->rests++);
    fault->until_ms = server->now_ms + length_ms;
    log_line("node %s rests for %d s, since jobs of %s fail to start there: %s", fault->node,
             (int)(length_ms / 1000), fault->owner, fault->why);
    timers_add(&server->node_timers, (struct timer){.at_ms = fault->until_ms});
    offer_again(server, fault->owner);
    if (!fault->serves_others && is_shared(server, fault))
        vnode_back_off(server, vnode, fault->until_ms);
}

static void review_at(struct server *server, int64_t time_ms)
{
    int64_t *due_ms = &server->backoff->review_ms;
    if (*due_ms && *due_ms <= time_ms)
        return;
    *due_ms = time_ms;
    timers_add(&server->node_timers, (struct timer){.at_ms = time_ms});
}

static size_t count_suspects(const struct server *server, const char *owner)
{
    size_t count = 0;
    vec_each(fault, &server->backoff->faults)
        count += fault->owner == owner && !fault->rests;
    return count;
}

static bool is_by_hook(enum start_failure failure)
{
    return failure == FAILURE_HOOK || failure == FAILURE_LAUNCH;
}

/* A program or a folder, as opposed to a launch hook's rejection. */
static bool is_missing_path(enum start_failure failure, const char *why)
{
    return failure == FAILURE_LAUNCH && text_starts_with(why, "cannot ");
}

static bool names_working_directory(const struct job *job, const char *why)
{
    vec_each(member, &job->members)
        if (member_directory(job, member) && strstr(why, member_directory(job, member)))
            return true;
    return false;
}

/* Whether it failed on a path that its owner wrote. */
static bool may_be_mistyped(const struct job *job, enum start_failure failure, const char *why)
{
    return failure == FAILURE_STAGEIN || is_missing_path(failure, why) ||
           (failure == FAILURE_OWNER &&
            (names_working_directory(job, why) || strchr(job_attribute(job, JOB_KEEP_FILES), 'd')));
}

/* The node's earlier fault may be mended, and this one the job's own. */
static bool explains(const struct node_fault *fault, const struct job *job,
                     struct failed_start start)
{
    return fault && fault->rests && fault->failure == start.failure &&
           (fault->why == start.why || !may_be_mistyped(job, start.failure, start.why));
}

static void take_cause(struct node_fault *fault, struct failed_start start)
{
    fault->failure = start.failure;
    intern_assign(&fault->why, start.why);
}

void backoff_note_failure(struct server *server, const struct job *job, struct failed_start start,
                          bool again)
{
    struct node_fault *fault = find_fault(server, job, start.node);
    bool certain = start.failure == FAILURE_NODE || explains(fault, job, start);
    if (start.failure == FAILURE_OLD_AGENT ||
        (!fault && !certain && count_suspects(server, job->owner.user) >= MAX_SUSPECTS))
        return;
    if (!fault) {
        vec_push(&server->backoff->faults,
                 (struct node_fault){.node = intern_again(start.node),
                                     .owner = intern_again(job->owner.user),
                                     .first_ms = server->now_ms});
        fault = find_fault(server, job, start.node);
    }
    if (fault->rests && !certain)
        return;
    take_cause(fault, start);
    fault->latest_ms = server->now_ms;
    fault->job = job->id;
    fault->failures += !again;
    review_at(server, server->now_ms + REVIEW_MS);
    if (certain)
        back_off(server, fault);
}

static bool is_on(const struct run *run, const char *node)
{
    vec_each(site, &run->sites)
        if (site->vnode == node)
            return true;
    return false;
}

void backoff_note_start(struct server *server, const struct run *run)
{
    for (size_t i = server->backoff->faults.count; i-- > 0;) {
        struct node_fault *fault = &server->backoff->faults.items[i];
        if (!is_on(run, fault->node))
            continue;
        if (fault->owner == run->job->owner.user)
            drop(server, fault);
        else
            fault->serves_others = true;
    }
}

void backoff_blame_node(struct server *server, const struct job *job, struct failed_start start)
{
    struct node_fault *fault = find_fault(server, job, start.node);
    if (!fault || start.failure == FAILURE_OLD_AGENT || explains(fault, job, start))
        return;
    take_cause(fault, start);
    fault->latest_ms = server->now_ms;
    back_off(server, fault);
}

void backoff_blame_job(struct server *server, const struct job *job, struct failed_start start)
{
    struct node_fault *fault = find_fault(server, job, start.node);
    if (fault && !fault->rests)
        drop(server, fault);
}

bool node_is_blamed(const struct server *server, const struct job *job, struct failed_start start)
{
    return explains(find_fault(server, job, start.node), job, start);
}

void backoff_list(const struct server *server, const struct job *job, bool suspects, strings *nodes)
{
    vec_each(fault, &server->backoff->faults)
        if (fault->owner == job->owner.user && (fault->until_ms || (suspects && !fault->rests)))
            vec_push(nodes, xstrdup(fault->node));
}

bool vnode_is_backed_off(const struct server *server, const struct vnode *vnode)
{
    vec_each(fault, &server->backoff->faults)
        if (fault->until_ms && !fault->serves_others && text_equal(fault->node, vnode->object.name))
            return true;
    return vnode->backoff_until_ms > server->now_ms;
}

const struct node_fault *node_fault(const struct server *server, const struct vnode *vnode)
{
    const struct node_fault *latest = NULL;
    vec_each(fault, &server->backoff->faults)
        if (fault->rests && text_equal(fault->node, vnode->object.name) &&
            (!latest || fault->latest_ms > latest->latest_ms))
            latest = fault;
    return latest;
}

void backoff_end(struct server *server, struct vnode *vnode)
{
    if (node_fault(server, vnode))
        vnode_back_off(server, vnode, 0);
    for (size_t i = server->backoff->faults.count; i-- > 0;)
        if (text_equal(server->backoff->faults.items[i].node, vnode->object.name))
            drop(server, &server->backoff->faults.items[i]);
}

void backoff_put_problems(const struct server *server, struct writer *out)
{
    size_t count = 0;
    vec_each(fault, &server->backoff->faults) {
        const struct vnode *vnode = fault->rests ? vnode_find(server, fault->node) : NULL;
        if (!vnode || node_fault(server, vnode) != fault || ++count > NODES_SHOWN)
            continue;
        AUTO_FREE char *text =
            xasprintf("Node %s is rested, since jobs of %s fail to start there: %s", fault->node,
                      fault->owner, fault->why);
        put_str(out, NULL, text);
    }
    if (count > NODES_SHOWN)
        put_str(out, NULL, "More nodes are rested, as their comments in `pbsnodes -a` say");
}

void backoff_forget_hooks(struct server *server)
{
    for (size_t i = server->backoff->faults.count; i-- > 0;) {
        struct node_fault *fault = &server->backoff->faults.items[i];
        struct vnode *vnode = vnode_find(server, fault->node);
        if (is_by_hook(fault->failure) && fault->until_ms && vnode)
            vnode_back_off(server, vnode, 0);
        if (is_by_hook(fault->failure))
            drop(server, fault);
    }
}

static bool has_member_with_directory(const struct job *job)
{
    vec_each(member, &job->members)
        if (member->directory)
            return true;
    return false;
}

/* In all that such a failure may depend on. Interned texts are told apart by their addresses. */
static bool are_alike(const struct node_fault *fault, const struct job *a, const struct job *b)
{
    static const enum job_attribute needs[] = {JOB_WORKING_DIRECTORY, JOB_SHELL, JOB_SANDBOX,
                                               JOB_KEEP_FILES, JOB_STAGEIN};
    static const enum job_attribute outputs[] = {JOB_OUTPUT_PATH, JOB_ERROR_PATH,
                                                 JOB_SUBMIT_DIRECTORY};
    if (is_missing_path(fault->failure, fault->why) && !strstr(fault->why, "the shell"))
        return false;
    if (has_member_with_directory(a) || has_member_with_directory(b))
        return false;
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (!text_equal(job_attribute(a, needs[i]), job_attribute(b, needs[i])))
            return false;
    for (size_t i = 0; i < COUNT_OF(outputs) && strchr(job_attribute(a, JOB_KEEP_FILES), 'd'); i++)
        if (!text_equal(job_attribute(a, outputs[i]), job_attribute(b, outputs[i])))
            return false;
    return a->owner.user == b->owner.user && a->owner.group == b->owner.group &&
           a->members.items[0].shape == b->members.items[0].shape &&
           (!is_by_hook(fault->failure) ||
            text_equal(job_attribute(a, JOB_NAME), job_attribute(b, JOB_NAME)));
}

/* An earlier start proves nothing, since the owner may have removed a folder since. Nor does one
 * on a node where such jobs fail too. */
static bool like_job_has_started(const struct server *server, const struct node_fault *fault)
{
    const struct job *failed = job_find(server, fault->job);
    for (const struct run *run = server->active_runs; failed && run; run = run->next)
        if (run->state == RUN_RUNNING && !run->in_doubt &&
            run->started >= fault->first_ms / 1000 - 1 && !is_on(run, fault->node) &&
            are_alike(fault, failed, run->job) &&
            !find_fault(server, failed, run->sites.items[0].vnode))
            return true;
    return false;
}

void backoff_review(struct server *server)
{
    server->backoff->review_ms = 0;
    for (size_t i = server->backoff->faults.count; i-- > 0;) {
        struct node_fault *fault = &server->backoff->faults.items[i];
        bool recent = !fault->rests && fault->first_ms + REVIEWED_FOR_MS > server->now_ms;
        bool forgotten = fault->latest_ms + MEMORY_MS <= server->now_ms;
        if (forgotten || (fault->until_ms && fault->until_ms <= server->now_ms)) {
            fault->until_ms = 0;
            offer_again(server, fault->owner);
        }
        if (forgotten) {
            drop(server, fault);
            continue;
        }
        if (recent && fault->failures >= FAILURES_TO_COMPARE && like_job_has_started(server, fault))
            back_off(server, fault);
        review_at(server, recent ? server->now_ms + REVIEW_MS : fault->latest_ms + MEMORY_MS);
    }
}

void backoff_free(struct backoff *backoff)
{
    vec_each(fault, &backoff->faults)
        fault_release(fault);
    vec_free(&backoff->faults);
    strings_free(&backoff->changed_owners);
    sieve_free(&backoff->offering.sieve);
}
