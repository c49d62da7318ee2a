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
    run->holds = holds;
}

void subjob_forget_holds(struct run *run)
{
    run->holds = 0;
}
