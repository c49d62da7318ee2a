/* Streams to the processes of a running job: its tasks, those of qattach, and the terminal of an
 * interactive one. */
#include "common/proto/services.h"
#include "server/agents/orders.h"
#include "server/agents/stream.h"
#include "server/api/handlers.h"
#include "server/api/targets.h"
#include "server/request/access.h"

/* Not even a manager may: this would act as the owner. */
static bool check_owner(const struct request *request, const struct target *target,
                        struct error *err)
{
    return identity_owns(request->user, target->job) ||
           fail_with(err, E_UNAUTHORIZED, "(%s is not your job: only its owner may enter it)",
                     target->label);
}

static bool is_called_from_within(const struct request *request, const struct run *run)
{
    vec_each(site, &run->sites)
        if (identity_owns_on(request->server, request->user, run->job,
                             site_host(request->server, site)))
            return true;
    return false;
}

static struct run *find_own_run(struct request *request, const char *id, struct error *err)
{
    AUTO_TARGET struct target target = {0};
    int64_t index = INDEX_NONE;
    if (!target_find(request, id, &target, err) || !target_single(&target, &index, err))
        return NULL;
    struct run *run = job_run(target.job, index);
    if (run_is_under_way(run) && is_called_from_within(request, run))
        return run;
    if (!check_owner(request, &target, err))
        return NULL;
    if (!run_is_under_way(run))
        error_set(err, E_BAD_STATE, "", "job %s is not running", target.label);
    else
        error_set(err, E_UNAUTHORIZED, error_phrase(E_UNAUTHORIZED),
                  "(job %s does not run on this host)", target.label);
    return NULL;
}

bool handle_task_nodes(struct request *request, struct error *err)
{
    const struct run *run = find_own_run(request, READ(task_nodes_request, request->body).id, err);
    if (run)
        put_chunks(request->server, &request->reply, run, NULL);
    return run != NULL;
}

/* By a vnode's name, or else by its `host` resource, with or without a domain. */
static struct host *find_host(const struct server *server, const struct run *run, const char *name)
{
    if (run_host_find(run, name))
        return host_find(server, name);
    struct host *similar = NULL;
    vec_each(site, &run->sites) {
        const struct vnode *vnode = vnode_find(server, site->vnode);
        if (text_equal(name, site->vnode) || text_equal(name, vnode_host_resource(vnode)))
            return vnode->host;
        if (!similar && server_name_matches(name, vnode_host_resource(vnode)))
            similar = vnode->host;
    }
    return similar;
}

/* The caller tries again while the reply says `waiting`. */
static struct writer *connect_to_run(struct request *request, const struct run *run,
                                     const struct host *host, const char *service)
{
    struct error err;
    struct writer *header =
        run->state == RUN_ORDERED ? NULL : stream_connect(request, host, service, &err);
    if (!header) {
        PUT_FIELDS(&request->reply, run_stream_reply, {.waiting = true});
        return NULL;
    }
    PUT_FIELDS(header, run_stream_header,
               {.key = run_key_of(run), .name = READ(run_stream_request, request->body).name});
    return header;
}

static const struct host *find_live_host(const struct server *server, const struct run *run,
                                         const char *name, struct error *err)
{
    const struct host *host = name ? find_host(server, run, name) : run_first_host(server, run);
    const struct run_host *part = host ? run_host_find(run, host->name) : NULL;
    if (!host)
        error_set(err, E_UNKNOWN_NODE, "", "%.80s is not one of the job's hosts", name);
    else if (part && part->state == HOST_ENDED)
        error_set(err, E_BAD_STATE, "", "the job has ended on %s", part->name);
    else
        return host;
    return NULL;
}

bool handle_task(struct request *request, struct error *err)
{
    struct task_request task = READ(task_request, request->body);
    const struct run *run = find_own_run(request, task.stream.id, err);
    if (!run)
        return false;
    const struct host *host = find_live_host(request->server, run, task.node, err);
    if (!host)
        return false;
    struct writer *header = connect_to_run(request, run, host, "task");
    if (header)
        PUT_FIELDS(header, task_spec, task.spec);
    return true;
}

/* `run` may be NULL. What was attached before a suspension may connect again during it. */
static bool check_attachable(const struct server *server, const struct target *target,
                             int64_t index, const struct run *run, bool resumes, struct error *err)
{
    const struct job *job = target->job;
    const char *id = target->label;
    if (job->array && index == INDEX_NONE) {
        AUTO_FREE char *array = job_id(server, job, INDEX_NONE);
        return fail_with(err, E_INVALID_REQUEST, ": %s is an array. Name one of its subjobs",
                         array);
    }
    if (run_is_under_way(run))
        return run->state != RUN_SUSPENDED || resumes ||
               fail_with(err, E_BAD_STATE, ": %s is suspended. Try again when it has resumed", id);
    bool waits = run ? run->state != RUN_ENDED
                     : !job->array || rangeset_contains(&job->array->remaining, index);
    if (job->finished || !waits)
        return fail_with(err, E_FINISHED, ": %s is not running any more", id);
    return fail_with(err, E_BAD_STATE, ": %s is waiting to start. qstat --why says what for", id);
}

bool handle_attach(struct request *request, struct error *err)
{
    struct attach_request asked = READ(attach_request, request->body);
    AUTO_TARGET struct target target = {0};
    int64_t index = INDEX_NONE;
    if (!target_find(request, asked.stream.id, &target, err) ||
        !target_single(&target, &index, err)) {
        error_append(err, " %s", target.label);
        return false;
    }
    const struct run *run = job_run(target.job, index);
    if (!check_owner(request, &target, err) ||
        !check_attachable(request->server, &target, index, run, asked.spec.resumes, err))
        return false;
    const struct host *host = find_live_host(request->server, run, asked.node, err);
    if (!host)
        return false;
    struct writer *header = connect_to_run(request, run, host, "task");
    if (header) {
        put_bool(header, KEY(run_stream_header, attached), true);
        PUT_FIELDS(header, attach_spec, asked.spec);
    } else if (!host->agent && !asked.spec.resumes) {
        AUTO_FREE char *news = xasprintf("waiting for node %s, which is down", host->name);
        put_str(&request->reply, KEY(run_stream_reply, news), news);
    }
    return true;
}

bool handle_terminal(struct request *request, struct error *err)
{
    AUTO_TARGET struct target target = {0};
    if (!target_find(request, READ(run_stream_request, request->body).id, &target, err) ||
        !check_owner(request, &target, err))
        return false;
    struct job *job = target.job;
    if (!job_is_interactive(job) || !text_equal(request->user->host, job->owner.host))
        return fail_with(err, E_INVALID_REQUEST, ": %s is no interactive job from this host",
                         target.label);
    if (job->finished)
        return fail_code(err, E_FINISHED);
    if (run_is_under_way(job->runs)) {
        connect_to_run(request, job->runs, run_first_host(request->server, job->runs), "terminal");
    } else if (job->holds && job_attribute(job, JOB_COMMENT)) {
        PUT_FIELDS(&request->reply, run_stream_reply, {true, job_attribute(job, JOB_COMMENT)});
    } else {
        request_await_job(request, job);
    }
    return true;
}
