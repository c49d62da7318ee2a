#include "tests/simulation/fallbacks.h"

#include <inttypes.h>

#include "common/pbs/exit_status.h"
#include "common/pbs/value.h"
#include "common/proto/requests.h"
#include "tests/simulation/site.h"

enum {
    RETRY_LIMIT = 3,
    FIRST_MB = 256,
    FALLBACK_MB = 384,
};

void fallbacks_draw(struct job *job)
{
    job->recovers = site_has(FEATURE_FALLBACKS) && job->rerunnable && one_in(2);
    job->has_fallback = job->recovers && one_in(2);
    job->scavenges = job->recovers && site_has(FEATURE_PREEMPTION) && one_in(2);
    if (job->recovers)
        job->members = 1 + job->has_fallback + job->scavenges;
}

void fallbacks_put_attributes(struct writer *out, const struct job *job)
{
    if (job->recovers)
        put_str(out, "retry", one_in(2) ? "mem:exit" : "mem:exit:node:preempt");
}

static void put_member(struct writer *out, const char *queue, int megabytes, const char *on)
{
    AUTO_FREE char *select = xasprintf("1:ncpus=1:mem=%dmb", megabytes);
    BEGIN_PART(out, NULL, asked_member, {.queue = queue, .on = on});
    put_map(out, KEY(asked_member, resources));
    put_str(out, "select", select);
    put_str(out, "walltime", "60");
    put_end(out);
    put_end(out);
}

void fallbacks_put_members(struct writer *out, const struct job *job, const char *queue)
{
    put_list(out, KEY(submit_request, members));
    put_member(out, queue, FIRST_MB, NULL);
    if (job->has_fallback)
        put_member(out, queue, FALLBACK_MB, "mem");
    if (job->scavenges)
        put_member(out, SCAVENGER_QUEUE, FIRST_MB, NULL);
    put_end(out);
}

static bool is_as_submitted(const struct job *job)
{
    return job->recovers && !job->reshaped && !job->scavenges && !job->reserved;
}

void fallbacks_enter_start(const struct job *job, const struct unit *unit, const char *memory)
{
    bool fell_back = job->has_fallback && unit->memory_kills;
    int64_t due = (int64_t)(fell_back ? FALLBACK_MB : FIRST_MB) << (unit->memory_kills - fell_back);
    require(!is_as_submitted(job) || value_amount(TYPE_SIZE, memory) == due << 20,
            "job %" PRId64 " starts with %s, where %" PRId64 "mb is due", job->id, memory, due);
}

static const char *true_cause(const struct run *run)
{
    if (!run->completed || !run->exit_status)
        return "";
    return run->exit_status == EXIT_STATUS_MEMORY ? "mem" : "exit";
}

/* Whether nothing but its retry_limit can keep a failed run from being followed by another. */
static bool must_recover(const struct job *job, const struct unit *unit, const struct run *run)
{
    bool may_be_refused = run->exit_status == EXIT_STATUS_MEMORY &&
                          (site_has(FEATURE_HOOKS) || site_has(FEATURE_BUDGETS) ||
                           site_has(FEATURE_ROUTING) || site_has(FEATURE_RUN_LIMITS));
    return is_as_submitted(job) && *true_cause(run) && !may_be_refused && !unit->doomed &&
           !job->units[0].doomed && !job->first_success && !job->dependent;
}

static int64_t retries_used(const struct job *job, const struct unit *unit)
{
    return unit->recoveries - (job->has_fallback && unit->memory_kills);
}

void fallbacks_enter_requeue(const struct job *job, struct unit *unit, const char *cause)
{
    require(!*cause || job->recovers, "job %" PRId64 " is retried unasked", job->id);
    unit->memory_kills += text_equal(cause, "mem");
    unit->recoveries += *cause != '\0';
    require(retries_used(job, unit) <= RETRY_LIMIT, "job %" PRId64 " is retried too often",
            job->id);
}

void fallbacks_enter_end(const struct job *job, const struct unit *unit, const struct run *run,
                         char type, const char *cause)
{
    bool is_own = text_equal(cause, "mem") || text_equal(cause, "exit");
    require(!is_own || text_equal(cause, true_cause(run)),
            "job %" PRId64 " is retried for %s, which did not end its run", job->id, cause);
    require(type == 'R' || retries_used(job, unit) == RETRY_LIMIT || !must_recover(job, unit, run),
            "job %" PRId64 " ends with retries left", job->id);
}
