#include "server/model/holds.h"

#include "server/model/event.h"

void job_set_holds(struct job *job, unsigned holds)
{
    job->holds = holds;
}

void job_hold(struct job *job, unsigned holds, const char *comment)
{
    job->holds |= holds;
    if (comment)
        job_set_attribute(job, JOB_COMMENT, comment);
}

void job_release(struct job *job, unsigned holds)
{
    job->holds &= ~holds;
    if (!job->holds)
        job_set_attribute(job, JOB_COMMENT, NULL);
}

void job_announce_holds(struct server *server, struct job *job)
{
    if (job->holds != job->announced_holds && job->state != JOB_NEW)
        emit(server, EVENT_HOLDS_CHANGED, .job = job, .index = INDEX_NONE,
             .old_holds = job->announced_holds, .holds = job->holds);
    job->announced_holds = job->holds;
}

void subjob_set_holds(struct server *server, struct run *run, unsigned holds)
{
    if (holds != run->holds)
        emit(server, EVENT_HOLDS_CHANGED, .job = run->job, .index = run->index,
             .old_holds = run->holds, .holds = holds);
    run->held_while_starting = holds && run_is_starting(run);
    run->holds = holds;
}

/* Many share one event. */
static void announce_fresh(struct server *server, struct job *job, const rangeset *changed,
                           unsigned hold, bool set)
{
    if (!indices_are_few(changed)) {
        emit(server, EVENT_HOLDS_CHANGED, .job = job, .index = INDEX_NONE, .indices = changed,
             .old_holds = set ? 0 : hold, .holds = set ? hold : 0);
        return;
    }
    each_index(index, changed) {
        unsigned holds = waits_holds(job->array->waits, index);
        emit(server, EVENT_HOLDS_CHANGED, .job = job, .index = index, .old_holds = holds ^ hold,
             .holds = holds);
    }
}

void fresh_subjobs_hold(struct server *server, struct job *job, const rangeset *named,
                        unsigned holds)
{
    const rangeset *remaining = &job->array->remaining;
    struct subjob_waits *waits = waits_of(job);
    for (size_t kind = 0; kind < HOLD_KINDS; kind++) {
        if (!(holds & 1U << kind))
            continue;
        AUTO_RANGESET rangeset changed = indices_among(remaining, named);
        indices_remove(&changed, &waits->held[kind]);
        indices_add(&waits->held[kind], &changed, remaining);
        waits_review(waits, remaining, &changed);
        announce_fresh(server, job, &changed, 1U << kind, true);
    }
}

bool fresh_subjobs_release(struct server *server, struct job *job, const rangeset *named,
                           unsigned holds)
{
    struct subjob_waits *waits = job->array->waits;
    bool any = false;
    for (size_t kind = 0; waits && kind < HOLD_KINDS; kind++) {
        rangeset *held = &waits->held[kind];
        if (!(holds & 1U << kind))
            continue;
        AUTO_RANGESET rangeset changed = indices_among(held, named ? named : held);
        indices_remove(held, &changed);
        waits_review(waits, &job->array->remaining, &changed);
        announce_fresh(server, job, &changed, 1U << kind, false);
        any = any || changed.count;
    }
    return any;
}

void subjob_forget_holds(struct run *run)
{
    if (!run->held_while_starting)
        run->holds = 0;
    run->held_while_starting = false;
}
