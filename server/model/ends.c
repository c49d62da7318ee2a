#include "server/model/ends.h"

#include "server/model/preemption.h"
#include "server/model/shape.h"

struct end_facts end_of_run(const struct run *run)
{
    if (!run)
        return (struct end_facts){.status = EXIT_STATUS_NEVER_RAN, .deleted = true};
    bool deleted = run->action == ACTION_DELETE;
    return (struct end_facts){.status = run->exit_status,
                              .deleted = deleted,
                              .preempted = deleted && run_preemption(run)->method == PREEMPT_DELETE,
                              .limit = run->exceeded && run->shape
                                           ? props_get(&run->shape->resources, run->exceeded)
                                           : NULL};
}

struct end_facts end_of_job(const struct job *job)
{
    struct end_facts end =
        job->array ? (struct end_facts){.of_array = true} : end_of_run(job->runs);
    end.status = job->exit_status;
    end.deleted = job->ending != ENDING_NATURAL;
    return end;
}
