#include "server/jobs/threshold.h"

#include "common/proto/scheduler.h"
#include "server/model/event.h"
#include "server/model/job_index.h"
#include "server/model/object.h"

static bool is_listed(wire_list numbers, const struct member *member)
{
    wire_each(number, numbers)
        if (as_int(number, 0) == member->number)
            return true;
    return false;
}

void threshold_take_report(struct server *server, const wire_value *message)
{
    struct threshold_report report = READ(threshold_report, message);
    struct job *job = job_find(server, report.key.job);
    if (!job)
        return;
    vec_each(member, &job->members)
        member->under_threshold = is_listed(as_list(report.members), member);
    emit(server, EVENT_JOB_SCORED, .job = job);
}

bool threshold_is_set(const struct server *server)
{
    return server_setting(server, "job_sort_formula") &&
           object_value(server->config.objects[KIND_SCHED], "job_sort_formula_threshold");
}

/* A job that is no candidate gets no report when the threshold is unset. */
bool member_is_under_threshold(const struct server *server, const struct member *member)
{
    return member->under_threshold && threshold_is_set(server);
}
