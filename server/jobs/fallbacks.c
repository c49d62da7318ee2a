#include "server/jobs/fallbacks.h"

#include <inttypes.h>

#include "common/base/intern.h"
#include "server/admit/growth.h"
#include "server/model/preemption.h"
#include "server/model/shape.h"

enum {
    /* A wide run says little about each of its hosts. */
    MAX_FAILED_HOSTS = 256,
};

void run_add_note(struct run *run, const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    if (run->note)
        buf_printf(&text, "; %s", run->note);
    intern_assign(&run->note, buf_text(&text));
}

static bool may_recover(const struct run *run)
{
    const struct job *job = run->job;
    return run->action != ACTION_DELETE && job->ending == ENDING_NATURAL &&
           !subjob_awaits_deletion(run) && is_true(job_attribute(job, JOB_RERUNABLE));
}

static enum retry_cause cause_of(const struct run *run)
{
    if (run->action == ACTION_NONE)
        return retry_cause_of_end(run->exit_status, run->exceeded);
    if (run_preemption(run)->method == PREEMPT_REQUEUE)
        return RETRY_PREEMPT;
    return run->exit_status == EXIT_STATUS_LOST ? RETRY_NODE : RETRY_NONE;
}

static bool is_unused_fallback(const struct run *run, const struct member *member)
{
    return member->on && member->state == MEMBER_IN_PLAY && !member_was_called(run, member);
}

static int first_fallback(const struct run *run, enum retry_cause cause)
{
    vec_each(member, &run->job->members)
        if (is_unused_fallback(run, member) && retry_list_has(member->on, cause, run->exit_status))
            return member->number;
    return 0;
}

static const char *retry_of(const struct server *server, const struct run *run)
{
    return job_retry(server, run->job, job_member(run->job, run->member));
}

static int64_t retry_limit(const struct server *server, const struct run *run)
{
    const struct member *member = job_member(run->job, run->member);
    return value_amount(TYPE_LONG, job_retry_setting(server, run->job, member, JOB_RETRY_LIMIT));
}

static bool has_retries_left(const struct server *server, const struct run *run)
{
    return run_retries_used(run) < retry_limit(server, run);
}

static void note_failed_hosts(struct run *run)
{
    struct recovery *recovery = recovery_of(run);
    AUTO_STRINGS strings hosts = text_split(recovery->failed_hosts, ',');
    vec_each(site, &run->sites)
        if (hosts.count < MAX_FAILED_HOSTS && !strings_contain(&hosts, site->vnode))
            vec_push(&hosts, xstrdup(site->vnode));
    AUTO_FREE char *list = strings_join(&hosts, ",");
    intern_assign(&recovery->failed_hosts, list);
}

static void note_failure(struct run *run, enum retry_cause cause, int next)
{
    struct recovery *recovery = recovery_of(run);
    vec_push(&recovery->runs, (struct earlier_run){run->number, run->exit_status, cause,
                                                   run->member, next, .retried = !next});
    recovery->stranded = false;
    if (cause == RETRY_NODE || cause == RETRY_EXIT)
        note_failed_hosts(run);
}

bool fallback_choose(struct server *server, struct run *run)
{
    enum retry_cause cause = may_recover(run) ? cause_of(run) : RETRY_NONE;
    if (!cause)
        return false;
    int next = first_fallback(run, cause);
    if (!next && !retry_list_has(retry_of(server, run), cause, run->exit_status))
        return false;
    bool follows = next || has_retries_left(server, run);
    if (follows)
        note_failure(run, cause, next);
    else
        run_add_note(run, "it has reached its retry_limit of %" PRId64, retry_limit(server, run));
    if (cause == RETRY_PREEMPT && !next && !has_retries_left(server, run))
        recovery_of(run)->ordinary_only = true;
    return follows;
}

static void add_causes(struct buf *list, const char *causes)
{
    buf_separate(list, ":");
    buf_add_text(list, causes);
}

/* A word of digits belongs to the `exit` before it, so it stays in its place. */
static void add_retries(struct server *server, const struct run *run, struct buf *list)
{
    const char *causes = retry_of(server, run);
    AUTO_STRINGS strings words = {0};
    if (!causes || !has_retries_left(server, run))
        return;
    for (const char *word = causes; *word; word += strspn(word, ":+")) {
        vec_push(&words, xmemdup(word, strcspn(word, ":+")));
        word += strcspn(word, ":+");
    }
    vec_each(word, &words) {
        bool hopeless = false;
        for (enum retry_cause cause = RETRY_MEM; retry_cause_grows(cause); cause++)
            if (text_equal(*word, retry_cause_name(cause)))
                hopeless = !growth_seems_possible(server, run, cause);
        if (!hopeless)
            add_causes(list, *word);
    }
}

char *run_expected_retries(struct server *server, const struct run *run)
{
    struct buf list = {0};
    vec_each(member, &run->job->members)
        if (is_unused_fallback(run, member))
            add_causes(&list, member->on);
    add_retries(server, run, &list);
    return list.size ? buf_take(&list) : NULL;
}
