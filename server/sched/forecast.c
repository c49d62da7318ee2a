#include "server/sched/forecast.h"

#include "common/proto/requests.h"
#include "server/model/job_index.h"
#include "server/report/estimates.h"
#include "server/request/pending_call.h"
#include "server/sched/mirror.h"

#define TOPIC "estimates"

/* Readers may keep the scheduler at estimates for a twentieth of its time. Work is reckoned in
 * nanoseconds. */
enum {
    WORK_PER_MS = 1000 * 1000 / 20,
    CREDIT_MS = 2000,
    CREDIT_BY_NAME_MS = 30 * 1000, /* for one who asks for this attribute, and not for all */
    MOST_DEBT_MS = 60 * 1000,      /* more is due to a clock that was set back */
    CREDIT_FOR_ONE_MS = 500,       /* beyond it, readers of single jobs share one plan of all */

    LONG_QUEUE = 1000,
};

void forecast_clear(struct server *server)
{
    estimates_free(server->estimates);
    *server->forecast = (struct forecast){0};
}

/* The pages of one listing share them, whatever changes: while they are being made, for a second,
 * and until the scheduler has rested for them. */
static bool is_recent(const struct forecast *forecast, const struct request *request)
{
    const struct server *server = request->server;
    int64_t age_ms = llabs(server->now_ms - forecast->asked_ms);
    bool answered = forecast->answered >= forecast->asked;
    if (READ(status_request, request->body).cursor)
        return !answered || age_ms < 1000 ||
               (age_ms < MOST_DEBT_MS && forecast->paid_ms > server->now_ms + CREDIT_FOR_ONE_MS);
    return answered && age_ms < 1000 && forecast->asked_for == server->mirror->changes;
}

static bool can_afford(struct forecast *forecast, const struct request *request)
{
    int64_t now_ms = request->server->now_ms;
    if (forecast->paid_ms > now_ms + MOST_DEBT_MS)
        forecast->paid_ms = now_ms;
    return forecast->paid_ms <=
           now_ms +
               (READ(status_request, request->body).attributes ? CREDIT_BY_NAME_MS : CREDIT_MS);
}

/* The plan then ends with that job. A requeued subjob has an estimate of its own. */
static bool needs_only(const struct request *request, const struct job *job)
{
    const struct server *server = request->server;
    return as_list(READ(status_request, request->body).ids).size == 1 && !job->waiting_runs &&
           server->forecast->paid_ms <= server->now_ms + CREDIT_FOR_ONE_MS;
}

/* Whether it names jobs and does not name the attribute, while a plan may take long. */
static bool is_in_a_hurry(const struct request *request)
{
    struct status_request asked = READ(status_request, request->body);
    return asked.ids && !asked.attributes && request->server->by_id->entries.count > LONG_QUEUE;
}

void forecast_gather(struct request *request, const struct job *job)
{
    struct server *server = request->server;
    struct forecast *forecast = server->forecast;
    const wire_value *answer = NULL;
    struct error err;
    if (!job_is_waiting(job) || !scheduler_is_responsive(server) ||
        call_look_up(request, TOPIC, &answer, &err) != CALL_NEW || is_recent(forecast, request) ||
        !can_afford(forecast, request))
        return;
    int64_t ask = call_expect(request, TOPIC, server->scheduler);
    int64_t only = needs_only(request, job) ? job->id : 0;
    if (is_in_a_hurry(request))
        call_wait_briefly(server);
    else
        call_limit_wait(server);
    PUT_MESSAGE(mirror_writer(server), estimate_call, {{ask}, only});
    mirror_flush(server);
    if (only)
        return;
    forecast->asked = ask;
    forecast->asked_ms = server->now_ms;
    forecast->asked_for = server->mirror->changes;
}

void forecast_update(struct server *server, const wire_value *message)
{
    struct forecast *forecast = server->forecast;
    struct estimates_report report = READ(estimates_report, message);
    if (forecast->paid_ms < server->now_ms)
        forecast->paid_ms = server->now_ms;
    forecast->paid_ms += 1 + report.work / WORK_PER_MS;
    forecast->answered = report.ask;
    calls_release(server, TOPIC, forecast->answered);
    estimates_replace(server->estimates, report.job, as_list(report.jobs));
}
