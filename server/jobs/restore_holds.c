#include "server/jobs/restore_holds.h"

#include "server/jobs/job_lifecycle.h"
#include "server/model/holds.h"
#include "server/model/vnode.h"

void restore_hold(struct server *server, struct job *job, const char *comment)
{
    job_hold(job, HOLD_OPERATOR, comment);
    job_revise(server, job);
}

bool job_is_held_since_restore(const struct job *job)
{
    const char *comment = job_attribute(job, JOB_COMMENT);
    return job->holds & HOLD_OPERATOR && comment && text_starts_with(comment, RESTORE_HELD);
}

void restore_doubt_job(struct server *server, struct job *job)
{
    if (!job_is_held_since_restore(job))
        restore_hold(server, job, RESTORE_HELD "and may have run or been deleted since");
}

bool restore_doubts_run(struct server *server, struct run *run)
{
    vec_each(site, &run->sites) {
        if (site_host(server, site)->restore.awaited) {
            restore_doubt_job(server, run->job);
            return true;
        }
    }
    return false;
}
