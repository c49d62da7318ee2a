#include "server/report/preemption_words.h"

#include "server/jobs/preemptors.h"
#include "server/jobs/resume.h"
#include "server/jobs/run_lifecycle.h"

char *preemption_phrase(const struct run *run)
{
    const struct preemption *self = run_preemption(run);
    struct buf out = {0};
    if (!self->method)
        return NULL;
    buf_printf(&out, "preempted by %s", preempt_method_name(self->method));
    if (self->for_id)
        buf_printf(&out, " for %s %s", self->for_job ? "job" : "reservation", self->for_id);
    return buf_take(&out);
}

char *preemptor_awaited_phrase(const struct server *server, const struct run *run)
{
    size_t count = 0;
    const struct run *first = preemptor_awaits(server, run, &count);
    if (!first)
        return xstrdup("the nodes that preemption has freed for it");
    AUTO_FREE char *id = job_id(server, first->job, first->index);
    /* It may be on its way out for another reason. */
    bool is_own =
        run->kept->told ? run_preemption(first)->for_job == run->job->id : !run_leaving_by(first);
    const char *whose = is_own ? ", which it preempts" : "";
    return count == 1 ? xasprintf("job %s to stop%s", id, whose)
                      : xasprintf("job %s and %zu more to stop%s", id, count - 1, whose);
}

void preemption_add_remarks(struct buf *out, const struct run *run)
{
    const struct preemption *self = run_preemption(run);
    AUTO_FREE char *phrase = preemption_phrase(run);
    bool is_past = self->method == PREEMPT_SUSPEND ? run->state != RUN_SUSPENDED
                                                   : self->method == PREEMPT_REQUEUE;
    if (self->displaced)
        buf_printf(out, "; it preempted %s", self->displaced);
    if (phrase)
        buf_printf(out, "; %s%s", self->under_way ? "being " : is_past ? "earlier " : "", phrase);
    if (run_waits_to_resume(run))
        buf_add_text(out, "; it resumes when there is room");
}

static void explain_suspension(struct server *server, struct run *run, strings *lines)
{
    struct error err;
    if (!run_waits_to_resume(run))
        vec_push(lines, xasprintf("It stays so until an operator uses qsig -s %sresume.",
                                  run->maintenance ? "admin-" : ""));
    else if (run_resume_obstacle(server, run, &err) == OBSTACLE_NONE)
        vec_push(lines, xstrdup("It is about to resume."));
    else
        vec_push(lines,
                 xasprintf("It resumes on the same nodes when there is room: %s.", err.text));
}

void preemption_explain(struct server *server, struct run *run, strings *lines)
{
    const struct preemption *self = run_preemption(run);
    AUTO_FREE char *phrase = preemption_phrase(run);
    if (!run || run->state == RUN_ENDED)
        return;
    if (phrase && self->under_way)
        vec_push(lines, xasprintf("It is being %s.", phrase));
    else if (phrase && run->state != RUN_RUNNING)
        vec_push(lines, xasprintf("It was %s.", phrase));
    if (run->state == RUN_SUSPENDED && !run_leaving_by(run))
        explain_suspension(server, run, lines);
    if (run->state != RUN_PREEMPTING)
        return;
    AUTO_FREE char *awaited = preemptor_awaited_phrase(server, run);
    vec_push(lines, xasprintf("It waits for %s. Its place on %s%s is kept for it.", awaited,
                              run->sites.items[0].vnode,
                              run->sites.count > 1 ? " and its other nodes" : ""));
}
