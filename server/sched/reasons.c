#include "server/sched/reasons.h"

#include "server/request/pending_call.h"
#include "server/sched/forecast.h"
#include "server/sched/mirror.h"

#define TOPIC "reasons"

enum {
    JOBS_PER_MS = 1,
    CREDIT_MS = 20 * 1000,
};

static bool can_afford(struct server *server, size_t jobs)
{
    int64_t *paid_ms = &server->forecast->reasons_paid_ms;
    /* The second is due to a clock that was set back. */
    if (*paid_ms < server->now_ms || *paid_ms > server->now_ms + CREDIT_MS)
        *paid_ms = server->now_ms;
    int64_t cost_ms = (int64_t)jobs / JOBS_PER_MS;
    if (*paid_ms + cost_ms > server->now_ms + CREDIT_MS)
        return false;
    *paid_ms += cost_ms;
    return true;
}

void reasons_gather(struct request *request, const shown_jobs *jobs, bool is_later_page)
{
    struct server *server = request->server;
    const wire_value *answer = NULL;
    struct error err;
    size_t count = 0;
    vec_each(job, jobs)
        count += job_is_waiting(*job);
    if (!count || !scheduler_is_responsive(server) ||
        call_look_up(request, TOPIC, &answer, &err) != CALL_NEW ||
        (is_later_page && !can_afford(server, count)))
        return;
    struct sched_call call = {{call_expect(request, TOPIC, server->scheduler)},
                              request->user->user};
    call_wait_briefly(server);
    mirror_flush(server);
    struct writer *out = peer_writer(server, server->scheduler);
    put_list(BEGIN_MESSAGE(out, explain_call, {.call = call}), KEY(explain_call, jobs));
    vec_each(job, jobs)
        if (job_is_waiting(*job))
            put_int(out, NULL, (*job)->id);
    put_end(out);
    frame_end(out);
}
