#include "server/agents/after_restore.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "common/pbs/id_limits.h"
#include "common/proto/agent.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/restore_holds.h"
#include "server/model/config.h"
#include "server/model/job_index.h"
#include "server/store/damaged_jobs.h"
#include "server/store/journal.h"
#include "server/store/outbox.h"

void restore_put_record(const struct server *server, struct writer *out)
{
    put_map(out, NULL);
    put_int(out, "first_job", server->restore->first_job);
    put_end(out);
}

void restore_load_record(struct server *server, const wire_value *record)
{
    server->restore->first_job = get_int(record, "first_job", 0);
    server->restore->due = !server->restore->first_job;
}

/* Strays */

static bool same_key(struct run_key a, struct run_key b)
{
    return a.job == b.job && a.index == b.index && a.run == b.run;
}

static struct run_key *find_stray(const struct host *host, struct run_key key)
{
    vec_each(stray, &host->restore.strays)
        if (same_key(*stray, key))
            return stray;
    return NULL;
}

static char *stray_name(struct run_key key)
{
    if (key.index == INDEX_NONE)
        return xasprintf("run %" PRId64 " of job %" PRId64, key.run, key.job);
    return xasprintf("run %" PRId64 " of job %" PRId64 "[%" PRId64 "]", key.run, key.job,
                     key.index);
}

/* Logs what became of a stray, and counts it in or out of its job, if the backup has that. */
static void tell(struct server *server, const struct host *host, struct run_key key, int sign,
                 const char *news)
{
    struct job *job = job_find(server, key.job);
    AUTO_FREE char *name = stray_name(key);
    AUTO_FREE char *comment =
        xasprintf(RESTORE_HELD "which lacks %s. On node %s, that %s", name, host->name, news);
    log_line("the database lacks %s. On node %s, that %s", name, host->name, news);
    if (job && !job->finished) {
        job->after_restore.strays += sign;
        restore_hold(server, job, comment);
    }
}

static void drop_stray(struct server *server, struct host *host, struct run_key *stray,
                       const char *news)
{
    tell(server, host, *stray, -1, news);
    vec_remove(&host->restore.strays, (size_t)(stray - host->restore.strays.items));
    host_changed(server, host);
}

/* A host that was added after the backup is new to this server, but may have runs from before. */
static bool predates_restore(const struct server *server, const struct host *host,
                             struct run_key key)
{
    const struct job *job = job_find(server, key.job);
    const struct run *run = job ? job_run(job, key.index) : NULL;
    return host->restore.awaited || (host->restore.is_new && key.job < server->restore->first_job &&
                                     !(run && run_is_active(run)));
}

/* The restore could only estimate how many ids were handed out since its backup. */
static void skip_ids_past(struct server *server, int64_t id)
{
    int64_t *next = &server->journal->counters.next_job;
    if (id >= *next && id - *next < INT32_MAX)
        *next = id + LEAST_ID_SKIP;
}

bool restore_spares_run(struct server *server, struct host *host, struct run_key key)
{
    AUTO_FREE char *name = stray_name(key);
    if (!find_stray(host, key) &&
        (predates_restore(server, host, key) || job_is_damaged(server, key.job))) {
        skip_ids_past(server, key.job);
        vec_push(&host->restore.strays, key);
        tell(server, host, key, 1, "is under way");
        host_changed(server, host);
    }
    return find_stray(host, key) && !props_get(&server->restore->ended_strays, name);
}

/* As with any run on several nodes, the end of one part ends the rest. */
static void end_other_parts(struct server *server, struct run_key key)
{
    AUTO_FREE char *name = stray_name(key);
    props_set(&server->restore->ended_strays, name, "");
    table_each(host, server->config.hosts) {
        if (host->agent && find_stray(host, key))
            PUT_MESSAGE(peer_writer(server, host->agent), kill_order, {.key = key});
    }
}

void restore_note_end(struct server *server, struct host *host, const struct message *report)
{
    struct ended_report end = READ(ended_report, report->body);
    struct run_key *stray = find_stray(host, end.key);
    if (!stray)
        return;
    AUTO_FREE char *news = IS_MESSAGE(report, ended_report)
                               ? xasprintf("ended with exit status %" PRId64, end.exit_status)
                               : xstrdup("failed to start");
    drop_stray(server, host, stray, news);
    end_other_parts(server, end.key);
}

/* Hosts */

static bool is_listed(wire_list runs, struct run_key key)
{
    wire_each(run, runs)
        if (same_key(READ(run_key, run), key))
            return true;
    return false;
}

void restore_settle(struct server *server, struct host *host, wire_list runs)
{
    for (size_t i = host->restore.strays.count; i-- > 0;)
        if (!is_listed(runs, host->restore.strays.items[i]))
            drop_stray(server, host, &host->restore.strays.items[i], "was lost");
    if (!host->restore.awaited)
        return;
    host->restore.awaited = false;
    host_changed(server, host);
    if (--server->awaited_hosts == 0) {
        log_line("every node has reported since the restore");
        vnodes_refresh(server);
    }
}

static void begin(struct server *server)
{
    server->restore->first_job = server->journal->counters.next_job;
    journal_key(server, RESTORE_KEY, "");
    log_line("restored from a backup; the next job is %" PRId64, server->restore->first_job);
    table_each(host, server->config.hosts) {
        host->restore.awaited = host->reported.count && !host_is_login(host);
        journal_object(server, KIND_NODE, host->name);
    }
    /* Of a job that runs, and is no array, its node will tell. */
    each_job(job, server)
        if (!job_is_running(job))
            restore_doubt_job(server, job);
}

void restore_open(struct server *server)
{
    if (server->restore->due)
        begin(server);
    table_each(host, server->config.hosts) {
        server->awaited_hosts += host->restore.awaited;
        vec_each(stray, &host->restore.strays) {
            struct job *job = job_find(server, stray->job);
            if (job) {
                job->after_restore.strays++;
                job_resume(server, job);
            }
        }
    }
}
