#include "server/agents/orders.h"

#include <inttypes.h>

#include "common/pbs/accounts.h"
#include "common/proto/protocol.h"
#include "server/jobs/paths.h"
#include "server/jobs/retries.h"
#include "server/jobs/run_hosts.h"
#include "server/model/job_index.h"
#include "server/report/view.h"
#include "server/store/contents.h"

#define NO_FILE "/dev/null"

struct writer *order_begin(struct server *server, struct peer *agent, const char *op,
                           struct run_key key)
{
    struct writer *out = peer_frame(server, agent, op);
    PUT_FIELDS(out, run_key, key);
    return out;
}

PRINTF_LIKE(2, 3) static void put_variable(struct writer *out, const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    put_str(out, NULL, buf_text(&text));
}

static void put_environment(struct server *server, struct writer *out, const struct run *run,
                            const char *id)
{
    const struct job *job = run->job;
    AUTO_FREE char *whole_id = job_id(server, job, INDEX_NONE);
    put_list(out, "environment");
    put_variable(out, "PBS_JOBID=%s", id);
    put_variable(out, "PBS_JOBNAME=%s", job_attribute(job, JOB_NAME));
    put_variable(out, "PBS_QUEUE=%s", run->shape->queue);
    put_variable(out, "PBS_O_QUEUE=%s", job_member(job, run->member)->first_queue);
    put_variable(out, "PBS_O_HOST=%s", job->owner.host);
    if (job_attribute(job, JOB_ACCOUNT))
        put_variable(out, "PBS_ACCOUNT=%s", job_attribute(job, JOB_ACCOUNT));
    if (job->array) {
        put_variable(out, "PBS_ARRAY_ID=%s", whole_id);
        put_variable(out, "PBS_ARRAY_INDEX=%" PRId64, run->index);
    }
    if (job_is_set(job)) {
        put_variable(out, "PBS_JOB_SET=%s", whole_id);
        put_variable(out, "PBS_JOB_SET_MEMBER=%d", run->member);
    }
    put_end(out);
}

/* The part of resources_max.mem that is left for each chunk that names no mem. 0 if there is no
 * maximum, or a manager has let the job exceed it. */
static int64_t memory_bound(struct server *server, struct shape *shape)
{
    const struct queue *queue = queue_find(server, shape->queue);
    const char *most = queue ? queue_limit(server, queue, "resources_max", "mem") : NULL;
    int64_t left = value_amount(TYPE_SIZE, most), unnamed = 0;
    vec_each(chunk, shape_chunks(server, shape)) {
        left -= chunk->count * chunk_amount(chunk, "mem");
        unnamed += chunk_amount(chunk, "mem") ? 0 : chunk->count;
    }
    return most && unnamed && left >= 0 ? left / unnamed + (left < unnamed) : 0;
}

void put_chunks(struct server *server, struct writer *out, const struct run *run,
                const struct host *only)
{
    static const char *const names[] = {"ncpus", "ngpus", "mem", "vmem", "mpiprocs", "ompthreads"};
    const select_spec *chunks = shape_chunks(server, run->shape);
    const struct site *site = run->sites.items;
    int64_t bound = memory_bound(server, run->shape);
    put_list(out, "chunks");
    vec_each(chunk, chunks) {
        for (int64_t i = 0; i < chunk->count; i++, site++) {
            if (only && !site_is_on(site, only))
                continue;
            put_map(out, NULL);
            put_str(out, "node", site->vnode);
            put_str(out, "host", vnode_host_resource(vnode_find(server, site->vnode)));
            for (size_t name = 0; name < COUNT_OF(names); name++)
                if (chunk_find(chunk, names[name]))
                    put_int(out, names[name], chunk_amount(chunk, names[name]));
            if (bound && !chunk_amount(chunk, "mem"))
                put_int(out, "mem_bound", bound);
            put_end(out);
        }
    }
    put_end(out);
}

static bool has_files(const struct run *run, const struct run_host *part)
{
    return !run_host_is_sister(run, part) && !job_is_interactive(run->job);
}

/* What qalter can change while the job runs. */
static void put_alterable(struct server *server, struct writer *out, const struct run *run,
                          const struct run_host *part)
{
    static const char *const limits[] = {"walltime", "cput"};
    AUTO_FREE char *output = job_output_file(server, run->job, JOB_OUTPUT_PATH, run->index);
    AUTO_FREE char *error = job_output_file(server, run->job, JOB_ERROR_PATH, run->index);
    put_str(out, "output", has_files(run, part) ? output : NO_FILE);
    put_str(out, "error", has_files(run, part) ? error : NO_FILE);
    put_int(out, "output_folders", job_output_folders(run->job, JOB_OUTPUT_PATH));
    put_int(out, "error_folders", job_output_folders(run->job, JOB_ERROR_PATH));
    put_str(out, "remove", job_attribute(run->job, JOB_REMOVE_FILES));
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *limit = props_get(&run->shape->resources, limits[i]);
        if (limit)
            put_int(out, limits[i], value_amount(TYPE_DURATION, limit));
    }
}

static void put_process_limits(const struct server *server, struct writer *out,
                               const struct run *run)
{
    put_map(out, "process_limits");
    vec_each(prop, &run->shape->resources) {
        const struct resource *resource = resource_find(&server->config.resources, prop->name);
        if (resource && resource_limits_processes(resource))
            put_int(out, prop->name, value_amount(resource->type, prop->value));
    }
    put_end(out);
}

static void put_files(const struct server *server, struct writer *out, const struct run *run)
{
    const struct job *job = run->job;
    AUTO_FREE char *stagein = job_staging(server, job, JOB_STAGEIN, run->index);
    AUTO_FREE char *stageout = job_staging(server, job, JOB_STAGEOUT, run->index);
    AUTO_FREE char *keep = job_is_interactive(job) ? NULL : job_direct_streams(server, job);
    AUTO_FREE char *kept_output = job_output_name(job, JOB_OUTPUT_PATH, run->index);
    AUTO_FREE char *kept_error = job_output_name(job, JOB_ERROR_PATH, run->index);
    put_str(out, "stagein", stagein);
    put_str(out, "stageout", stageout);
    put_str(out, "keep", keep);
    put_str(out, "kept_output", kept_output);
    put_str(out, "kept_error", kept_error);
    put_bool(out, "rerun", run->ever_ran);
    if (job->array || run->ever_ran)
        put_int(out, "since", job->first_order_ms ? job->first_order_ms : job->created * 1000);
}

static void put_settings(struct server *server, struct writer *out, const struct run *run,
                         const struct run_host *part)
{
    static const struct {
        const char *field;
        enum job_attribute attribute;
        bool for_sisters;
    } texts[] = {
        {"join", JOB_JOIN_PATH, false},
        {"shell", JOB_SHELL, true},
        {"sandbox", JOB_SANDBOX, false},
        {"directory", JOB_WORKING_DIRECTORY, true},
    };
    const struct job *job = run->job;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i].for_sisters || !run_host_is_sister(run, part))
            put_str(out, texts[i].field, job_attribute(job, texts[i].attribute));
    if (!run_host_is_sister(run, part))
        put_files(server, out, run);
    if (job_attribute(job, JOB_UMASK))
        put_int(out, "umask", strtol(job_attribute(job, JOB_UMASK), NULL, 8));
    const char *delay = object_value(&queue_find(server, run->shape->queue)->object, "kill_delay");
    put_int(out, "kill_delay", delay ? value_amount(TYPE_LONG, delay) : DEFAULT_KILL_DELAY);
}

/* What a run executes. */
struct payload {
    struct bytes script, variables;
    const wire_value *command;
};

static bool is_on_one_host(const struct server *server, const struct run *run)
{
    const char *first = host_own_name(run_first_host(server, run));
    each_run_host(part, run)
        if (!text_equal(host_own_name(host_find(server, part->name)), first))
            return false;
    return true;
}

static void put_role(const struct server *server, struct writer *out, const struct run *run,
                     const struct run_host *part)
{
    if (run_host_is_sister(run, part))
        put_bool(out, "sister", true);
    else if (job_is_interactive(run->job))
        put_bool(out, "interactive", true);
    if (!part)
        return;
    put_int(out, "node_number", part->number);
    put_bool(out, "one_host", is_on_one_host(server, run));
    put_str(out, "secret", run->hosts->secret);
    put_str(out, "tag", run->hosts->tag);
}

/* Its parts are each within a limit, but together they may not be. An agent hangs up on a frame
 * that it cannot read, and would get this one again each time that it came back. */
static bool is_readable(const struct writer *out, size_t frame_start)
{
    size_t start = frame_start + WIRE_HEADER_SIZE, size = out->buf.size - start;
    struct error err;
    if (size <= WIRE_MAX_VALUES || size > WIRE_MAX_SIZE)
        return size <= WIRE_MAX_VALUES;
    AUTO_MESSAGE struct message *message = message_decode(out->buf.data + start, size, &err);
    return message != NULL;
}

/* The fields of run.start by which the node tells its own paths from other hosts'. */
static void put_shared_folders(const struct server *server, struct writer *out,
                               const struct host *host)
{
    if (!server->authority)
        return;
    AUTO_STRINGS strings shared = text_split(server_setting(server, "shared_folders"), ',');
    put_str(out, "hostname", host_own_name(host));
    put_strings(out, "shared", &shared);
}

/* Adds to run.start what hooks on the node need. */
static void put_for_hooks(struct server *server, const struct run *run, struct writer *out)
{
    if (!(server->config.hook_events & HOOKS_OF_RUNS))
        return;
    put_map(out, "for_hooks");
    put_hook_job(server, ROLE_MANAGER, run->job, run, false, out);
    put_end(out);
}

/* `part` is NULL for a run on one node. False if that has failed the run. */
static bool send_start(struct server *server, struct run *run, struct run_host *part,
                       const struct payload *payload)
{
    const struct host *host = part ? host_find(server, part->name) : run_first_host(server, run);
    struct peer *agent = host->agent;
    bool sister = run_host_is_sister(run, part);
    if (!agent)
        return true;
    AUTO_FREE char *id = job_id(server, run->job, run->index);
    size_t frame_start = peer_writer(server, agent)->buf.size;
    struct writer *out = order_begin(server, agent, "run.start", run_key_of(run));
    put_str(out, "id", id);
    put_str(out, "owner", run->job->owner.user);
    put_str(out, "group", run->job->owner.group);
    put_bool(out, "system", is_system_uid(run->job->owner.uid));
    put_shared_folders(server, out, host);
    if (has_files(run, part) && get_bool(payload->command, "has_script"))
        put_bytes(out, "script", payload->script.data, payload->script.size);
    put_value(out, "arguments", sister ? NULL : get(payload->command, "arguments"));
    put_bytes(out, "variables", payload->variables.data, payload->variables.size);
    put_role(server, out, run, part);
    put_environment(server, out, run, id);
    put_chunks(server, out, run, sister ? host : NULL);
    put_alterable(server, out, run, part);
    put_process_limits(server, out, run);
    put_settings(server, out, run, part);
    put_bool(out, "other_nodes", !run_is_last_try(server, run));
    put_for_hooks(server, run, out);
    frame_end(out);
    if (!is_readable(out, frame_start)) {
        buf_resize(&out->buf, frame_start);
        run_host_fail(server, run, part, FAILURE_JOB,
                      "its script, variables, arguments and chunks are together too large to send");
        return false;
    }
    run->order_sent = run->order_sent || !sister;
    if (part)
        part->order_sent = true;
    return true;
}

void order_start(struct server *server, struct run *run)
{
    const struct program *program = job_member(run->job, run->member)->program;
    struct bytes script, variables, encoded;
    struct error err;
    if (run->hosts ? run->hosts->outcome != OUTCOME_NONE : !run_first_host(server, run)->agent)
        return;
    int at_hand = content_get(server, &program->script, &script);
    at_hand += content_get(server, &program->variables, &variables);
    at_hand += content_get(server, &program->command, &encoded);
    if (at_hand < 3) {
        vec_push(&server->unordered, run_key_of(run));
        return;
    }
    AUTO_MESSAGE struct message *command = message_decode(encoded.data, encoded.size, &err);
    if (!command || script.size != program->script.size ||
        variables.size != program->variables.size) {
        run_host_fail(server, run, run->hosts ? run->hosts->table : NULL, FAILURE_JOB,
                      "its script is missing from the database");
        return;
    }
    emit_run(server, EVENT_RUN_SENDING, run);
    if (!run->vetted)
        return;

    struct payload payload = {script, variables, command->body};
    if (!run->hosts && !send_start(server, run, NULL, &payload))
        return;
    each_run_host(part, run)
        if (part->state == HOST_ORDERED && !part->order_sent &&
            !send_start(server, run, part, &payload))
            return;
}

void orders_contents_arrived(struct server *server)
{
    __typeof__(server->unordered) keys = server->unordered;
    server->unordered = (__typeof__(keys)){0};
    vec_each(key, &keys) {
        struct run *run = run_find(server, *key);
        if (run && run->state == RUN_ORDERED && (run->hosts || !run->order_sent))
            order_start(server, run);
    }
    vec_free(&keys);
}

void order_update_on(struct server *server, const struct run *run, const struct host *host)
{
    const struct run_host *part = run_host_find(run, host->name);
    /* A sister's walltime counts from its first update. */
    if (!host->agent || (run_host_is_sister(run, part) && run->state == RUN_ORDERED))
        return;
    struct writer *out = order_begin(server, host->agent, "run.update", run_key_of(run));
    put_bool(out, "suspended", run->state == RUN_SUSPENDED);
    put_alterable(server, out, run, part);
    frame_end(out);
}

static bool will_run_again(const struct run *run)
{
    bool lost = run->hosts && run->hosts->outcome == OUTCOME_LOST;
    return run->action == ACTION_RERUN ||
           (lost && run->action == ACTION_NONE && is_true(job_attribute(run->job, JOB_RERUNABLE)));
}

void order_kill_on(struct server *server, const struct run *run, const struct host *host)
{
    if (!host->agent)
        return;
    struct writer *out = order_begin(server, host->agent, "run.kill", run_key_of(run));
    put_bool(out, "force", run->forced);
    put_bool(out, "requeue", will_run_again(run));
    frame_end(out);
}

static void order_everywhere(struct server *server, const struct run *run,
                             void (*order)(struct server *, const struct run *,
                                           const struct host *))
{
    if (!run->hosts)
        order(server, run, run_first_host(server, run));
    each_run_host(part, run)
        if (run_host_is_live(part))
            order(server, run, host_find(server, part->name));
}

void order_update(struct server *server, const struct run *run)
{
    order_everywhere(server, run, order_update_on);
}

void order_signal_sisters(struct server *server, const struct run *run, int number)
{
    each_run_host(part, run) {
        struct peer *agent = host_find(server, part->name)->agent;
        if (!agent || !run_host_is_sister(run, part) || !run_host_is_live(part))
            continue;
        struct writer *out = order_begin(server, agent, "run.signal", run_key_of(run));
        put_int(out, "signal", number);
        frame_end(out);
    }
}

void orders_on_event(struct server *server, const struct event *event)
{
    switch (event->kind) {
    case EVENT_RUN_ORDERED:
    case EVENT_RUN_SISTERS_READY:
        order_start(server, event->run);
        break;
    case EVENT_RUN_STARTED:
        /* This starts the clocks on its other nodes. */
        if (event->run->hosts)
            order_update(server, event->run);
        break;
    case EVENT_RUN_SUSPENDED:
    case EVENT_RUN_RESUMED:
        order_update(server, event->run);
        break;
    case EVENT_RUN_STOPPING:
        order_everywhere(server, event->run, order_kill_on);
        break;
    default:
        break;
    }
}
