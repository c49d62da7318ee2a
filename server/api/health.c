/* Which daemons are there, and what keeps the cluster from running jobs, for `quiver`. */
#include "server/agents/after_restore.h"
#include "server/agents/liveness.h"
#include "server/api/handlers.h"
#include "server/hooks/pool.h"
#include "server/jobs/node_backoff.h"
#include "server/jobs/restore_holds.h"
#include "server/model/job_index.h"
#include "server/model/problems.h"
#include "server/report/metrics.h"

enum {
    NAMES_SHOWN = 5,
};

static bool is_silent(const struct object *vnode)
{
    return !((const struct vnode *)vnode)->host->agent;
}

static bool is_offline(const struct object *vnode)
{
    return vnode_is_offline((const struct vnode *)vnode);
}

static bool is_awaited(const struct object *vnode)
{
    return ((const struct vnode *)vnode)->host->restore.awaited;
}

static bool has_strays(const struct object *vnode)
{
    return ((const struct vnode *)vnode)->host->restore.strays.count > 0;
}

static bool cannot_be_fenced(const struct object *vnode)
{
    return liveness_fence_fails(((const struct vnode *)vnode)->host);
}

static bool is_stalled(const struct object *queue)
{
    return ((const struct queue *)queue)->counts[JOB_QUEUED] > 0 &&
           !is_true(object_value(queue, "started"));
}

static const struct complaint {
    enum object_kind kind;
    bool (*applies)(const struct object *object);
    const char *opening;
} complaints[] = {
    {KIND_NODE, is_silent, "Nodes whose agents are not connected"},
    {KIND_NODE, cannot_be_fenced,
     "Nodes for which the fence_command fails, as the server's log says"},
    {KIND_NODE, is_awaited,
     "Since the restore, no job starts until these nodes report, or `pbsnodes --dead` names them"},
    {KIND_NODE, has_strays,
     "Nodes that take no jobs until the runs that the database lacks have ended"},
    {KIND_NODE, is_offline, "Nodes that are offline, as `pbsnodes -l` says"},
    {KIND_QUEUE, is_stalled, "Queues that have jobs but are not started"},
};

static void put_complaint(struct writer *out, const struct server *server,
                          const struct complaint *complaint)
{
    AUTO_BUF struct buf text = {0};
    size_t count = 0;
    buf_add_text(&text, complaint->opening);
    each_object(object, server, complaint->kind)
        if (complaint->applies(object) && ++count <= NAMES_SHOWN)
            buf_printf(&text, "%s%s", count == 1 ? ": " : ", ", object->name);
    if (count > NAMES_SHOWN)
        buf_printf(&text, " and %zu more", count - NAMES_SHOWN);
    if (count)
        put_str(out, NULL, buf_text(&text));
}

static void put_restored_jobs(struct writer *out, const struct server *server)
{
    size_t count = 0;
    if (server->restore->first_job)
        each_job(job, server)
            count += !job->finished && job_is_held_since_restore(job);
    AUTO_FREE char *text = xasprintf("Jobs that are held since the restore: %zu. Delete those that "
                                     "have run, and release the rest with `qrls -h o`",
                                     count);
    if (count)
        put_str(out, NULL, text);
}

bool handle_health(struct request *request, UNUSED struct error *err)
{
    const struct server *server = request->server;
    struct writer *out = &request->reply;
    put_list(out, KEY(health_reply, problems));
    if (!server->scheduler || !server->scheduler->ready)
        put_str(out, NULL,
                "The scheduler is not running, so no job starts. The server's log says why");
    if (!server->checker || !server->checker->ready)
        put_str(out, NULL, "The expression checker is not running. The server's log says why");
    if (!is_true(server_setting(server, "scheduling")))
        put_str(out, NULL, "Scheduling is off. To resume it: qmgr -c 'set server scheduling=true'");
    if (!server->config.objects[KIND_NODE])
        put_str(out, NULL, "The cluster has no nodes");
    for (size_t i = 0; i < COUNT_OF(complaints); i++)
        put_complaint(out, server, &complaints[i]);
    put_restored_jobs(out, server);
    backoff_put_problems(server, out);
    problems_put(request->server, out);
    put_end(out);
    return true;
}

bool handle_ping(struct request *request, UNUSED struct error *err)
{
    const struct server *server = request->server;
    struct writer *out = &request->reply;
    PUT_FIELDS(out, ping_reply,
               {.name = server->name,
                .scheduler = server->scheduler && server->scheduler->ready,
                .checker = server->checker && server->checker->ready,
                .hooks_busy = hooks_keep_requests(server)});
    put_list(out, KEY(ping_reply, agents));
    table_each(host, server->config.hosts)
        if (host->agent)
            put_str(out, NULL, host->name);
    put_end(out);
    return true;
}

bool handle_metrics(struct request *request, UNUSED struct error *err)
{
    AUTO_FREE char *text = metrics_format(request->server);
    PUT_FIELDS(&request->reply, metrics_reply, {text});
    return true;
}
