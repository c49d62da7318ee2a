#include "server/jobs/run_hosts.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/jobs/retries.h"
#include "server/jobs/run_lifecycle.h"
#include "server/model/preemption.h"
#include "server/store/journal.h"

/* The end */

static void retire(struct server *server, struct run *run, struct run_host *part)
{
    part->state = HOST_ENDED;
    run_vacate(server, run, host_find(server, part->name));
}

/* Kills every part, and decides what that comes to, unless that is decided already. */
static void wind_up(struct server *server, struct run *run, enum outcome outcome, const char *why)
{
    struct run_hosts *hosts = run->hosts;
    if (hosts->outcome != OUTCOME_NONE)
        return;
    hosts->outcome = outcome;
    intern_assign(&hosts->why, why);
    journal_run(server, run);
    if (hosts->table->state == HOST_WAITING)
        retire(server, run, hosts->table);
    emit_run(server, EVENT_RUN_STOPPING, run);
}

static void add_note(struct run *run, const char *why)
{
    AUTO_FREE char *both = why && run->note ? xasprintf("%s; %s", why, run->note) : NULL;
    if (why)
        intern_assign(&run->note, both ? both : why);
}

static void end_if_over(struct server *server, struct run *run)
{
    struct run_hosts *hosts = run->hosts;
    each_run_host(part, run)
        if (part->state != HOST_ENDED)
            return;
    run->hosts = NULL;
    if (!run->exceeded || hosts->outcome != OUTCOME_EXCEEDED)
        add_note(run, hosts->why);
    if (!run->exceeded && hosts->outcome == OUTCOME_EXCEEDED) {
        run->exit_status = hosts->exit_status;
        intern_assign(&run->exceeded, hosts->exceeded);
    }
    if (hosts->outcome == OUTCOME_UNSTARTED)
        run_fail(server, run, hosts->failure, hosts->why);
    else if (hosts->outcome == OUTCOME_LOST)
        run_lose(server, run);
    else
        run_end(server, run);
    run_hosts_free(hosts);
}

static void fail_start(struct server *server, struct run *run, enum start_failure failure,
                       const char *why)
{
    if (run->hosts->outcome != OUTCOME_UNSTARTED)
        run->hosts->failure = failure;
    wind_up(server, run, OUTCOME_UNSTARTED, why);
}

/* Replaces an outcome that was reached before the whole truth was known. */
static void overrule(struct run *run, enum outcome outcome, const char *why)
{
    run->hosts->outcome = outcome;
    intern_assign(&run->hosts->why, why);
}

/* The job may have run out of tasks, and so ended by itself, before the news of their fate. */
static void exceed(struct server *server, struct run *run, const char *resource,
                   int64_t exit_status, const char *why)
{
    struct run_hosts *hosts = run->hosts;
    if (hosts->outcome > OUTCOME_OWN_END || run->action != ACTION_NONE || run->exceeded)
        return;
    hosts->exit_status = exit_status;
    intern_assign(&hosts->exceeded, resource);
    wind_up(server, run, OUTCOME_EXCEEDED, why);
    overrule(run, OUTCOME_EXCEEDED, why);
}

/* It outlived the job's top process, so the job's result does not depend on its fate. */
static void release_sister(struct server *server, struct run *run, struct run_host *part)
{
    retire(server, run, part);
    journal_run(server, run);
    end_if_over(server, run);
}

/* While the first host is out of touch, the script may have ended, so its report decides. */
static void note_loss(struct server *server, struct run *run, struct run_host *part,
                      const char *why)
{
    struct run_hosts *hosts = run->hosts;
    const struct run_host *first = hosts->table;
    bool may_be_over = first->over || first->unheard || run_host_is_silent(server, first);
    if (part == first || hosts->outcome != OUTCOME_NONE || !may_be_over) {
        wind_up(server, run, OUTCOME_LOST, why);
    } else if (!hosts->doubted) {
        hosts->doubted = server_now(server);
        intern_assign(&hosts->why, why);
        journal_run(server, run);
    }
}

void run_host_note_unfinished(struct server *server, struct run *run, struct run_host *part)
{
    part->unheard = false;
    if (!run_host_is_sister(run, part) && !part->over && run->hosts->doubted)
        wind_up(server, run, OUTCOME_LOST, run->hosts->why);
}

/* The script has failed or gone on since a sister was lost. */
static bool has_suffered_loss(const struct run *run)
{
    int64_t ran_until = run->started + run_preemption(run)->paused + run->usage.walltime;
    return run->hosts->doubted && !run->exceeded &&
           (run->exit_status > 0 || ran_until > run->hosts->doubted);
}

void run_host_end(struct server *server, struct run *run, struct run_host *part,
                  const char *exceeded, int64_t exit_status)
{
    bool sister = run_host_is_sister(run, part);
    if (!part) {
        run_end(server, run);
        return;
    }
    if (sister && part->over && !text_equal(exceeded, "mem")) {
        release_sister(server, run, part);
        return;
    }
    if (sister && (!run->hosts->launched || (!exceeded && run->hosts->outcome == OUTCOME_NONE))) {
        run_host_lose(server, run, part, "its part there was ended");
        return;
    }
    retire(server, run, part);
    if (sister && exceeded) {
        AUTO_FREE char *why = xasprintf("the limit was reached on node %s", part->name);
        exceed(server, run, exceeded, exit_status, why);
    }
    wind_up(server, run, has_suffered_loss(run) ? OUTCOME_LOST : OUTCOME_OWN_END, run->hosts->why);
    end_if_over(server, run);
}

/* If so, the loss of a sister that is heard of only now is the likely cause. */
static bool has_failed(const struct run *run)
{
    return run->hosts->outcome == OUTCOME_OWN_END && run->action == ACTION_NONE &&
           run->exit_status > 0;
}

void run_host_expect_loss(struct server *server, struct run *run, struct run_host *part,
                          const char *why)
{
    if (!part || !run_host_is_live(part) || !run->hosts->launched || run->hosts->table->over)
        return;
    AUTO_FREE char *text = xasprintf("node %s: %s", part->name, why);
    note_loss(server, run, part, text);
}

void run_host_lose(struct server *server, struct run *run, struct run_host *part, const char *why)
{
    struct run_hosts *hosts = run->hosts;
    if (!part) {
        add_note(run, why);
        run_lose(server, run);
        return;
    }
    if (run_host_is_sister(run, part) && part->over) {
        release_sister(server, run, part);
        return;
    }
    AUTO_FREE char *text = xasprintf("node %s: %s", part->name, why);
    retire(server, run, part);
    if (!hosts->launched)
        fail_start(server, run, FAILURE_HOST, text);
    else if (run_host_is_sister(run, part) ? has_failed(run) : hosts->outcome != OUTCOME_NONE)
        overrule(run, OUTCOME_LOST, text);
    else
        note_loss(server, run, part, text);
    end_if_over(server, run);
}

void run_host_fail(struct server *server, struct run *run, struct run_host *part,
                   enum start_failure failure, const char *why)
{
    struct run_hosts *hosts = run->hosts;
    bool sister = run_host_is_sister(run, part);
    bool in_login = failure == FAILURE_LOGIN && run->action == ACTION_NONE;
    if (sister ? hosts->launched : !run_is_starting(run) && !in_login) {
        run_host_lose(server, run, part, why);
        return;
    }
    if (failure != FAILURE_KILLED && failure != FAILURE_JOB && run->action == ACTION_NONE)
        retries_note_failure(server, run, part ? part->name : run->sites.items[0].vnode, failure,
                             why);
    if (!part) {
        run_fail(server, run, failure, why);
        return;
    }
    AUTO_FREE char *text = sister ? xasprintf("node %s: %s", part->name, why) : xstrdup(why);
    retire(server, run, part);
    if (hosts->outcome != OUTCOME_NONE && hosts->outcome != OUTCOME_UNSTARTED) {
        hosts->failure = FAILURE_HOST;
        overrule(run, OUTCOME_UNSTARTED, text);
    }
    fail_start(server, run, failure, text);
    end_if_over(server, run);
}

static void abandon_silent(struct server *server, struct run *run)
{
    each_run_host(part, run) {
        if (!run_host_is_silent(server, part))
            continue;
        if (!run_host_is_sister(run, part) && run->hosts->launched)
            overrule(run, OUTCOME_LOST, "its node could not be reached");
        retire(server, run, part);
    }
}

void run_hosts_stop(struct server *server, struct run *run, bool abandon)
{
    if (run->hosts->outcome != OUTCOME_NONE)
        emit_run(server, EVENT_RUN_STOPPING, run);
    else if (run->hosts->launched)
        wind_up(server, run, OUTCOME_OWN_END, NULL);
    else
        fail_start(server, run, FAILURE_KILLED, "it was stopped first");
    /* An agent kills what the server no longer knows when it returns. */
    if (abandon)
        abandon_silent(server, run);
    end_if_over(server, run);
}

/* The start */

void run_host_ready(struct server *server, struct run *run, struct run_host *part)
{
    struct run_hosts *hosts = run->hosts;
    if (!part)
        return;
    if (part->state == HOST_ORDERED) {
        part->state = HOST_READY;
        journal_run(server, run);
    }
    if (hosts->table->state != HOST_WAITING)
        return;
    each_run_host(other, run)
        if (other->state == HOST_ORDERED)
            return;
    if (run_silent_host(server, run))
        return;
    hosts->launched = true;
    hosts->table->state = HOST_ORDERED;
    intern_assign(&hosts->table->boot_id, run_first_host(server, run)->boot_id);
    journal_run(server, run);
    emit_run(server, EVENT_RUN_SISTERS_READY, run);
}

/* Nothing of the owner's has run yet, so silence is enough to give up on. */
void run_hosts_check_patience(struct server *server, struct run *run)
{
    struct run_hosts *hosts = run->hosts;
    if (!run_is_active(run) || !hosts || !hosts->patient_until_ms ||
        hosts->patient_until_ms > server->now_ms)
        return;
    hosts->patient_until_ms = 0;
    const char *node = hosts->launched ? NULL : run_silent_host(server, run);
    if (!node)
        return;
    AUTO_FREE char *why = xasprintf("node %s went down", node);
    fail_start(server, run, FAILURE_HOST, why);
    abandon_silent(server, run);
    end_if_over(server, run);
}

/* Use */

void run_host_use(struct server *server, struct run *run, struct run_host *part, struct usage usage)
{
    struct usage *sum = &run->usage;
    if (!part) {
        *sum = usage;
        return;
    }
    const char *limit = props_get(&run->shape->resources, "cput");
    sum->cput += usage.cput - part->usage.cput;
    sum->mem += usage.mem - part->usage.mem;
    sum->vmem += usage.vmem - part->usage.vmem;
    sum->cpupercent += usage.cpupercent - part->usage.cpupercent;
    if (!run_host_is_sister(run, part))
        sum->walltime = usage.walltime;
    part->usage = usage;
    if (limit && run->hosts->launched && run->hosts->outcome == OUTCOME_NONE &&
        sum->cput >= value_amount(TYPE_DURATION, limit))
        exceed(server, run, "cput", EXIT_STATUS_CPUT, NULL);
}
