#include "server/agents/orders.h"

#include <inttypes.h>

#include "common/base/table.h"
#include "common/pbs/accounts.h"
#include "common/pbs/signals.h"
#include "common/proto/protocol.h"
#include "server/jobs/fallbacks.h"
#include "server/jobs/paths.h"
#include "server/jobs/preemptors.h"
#include "server/jobs/retries.h"
#include "server/jobs/run_hosts.h"
#include "server/jobs/run_lifecycle.h"
#include "server/model/job_index.h"
#include "server/model/preemption.h"
#include "server/report/view.h"
#include "server/store/contents.h"

#define NO_FILE "/dev/null"

/* Takes a text, or NULL, and gives it back to be used for as long as `texts` lasts. */
static const char *hold(strings *texts, char *text)
{
    vec_push(texts, text);
    return text;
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
    put_list(out, KEY(start_order, environment));
    put_variable(out, "PBS_JOBID=%s", id);
    put_variable(out, "PBS_JOBNAME=%s", job_attribute(job, JOB_NAME));
    put_variable(out, "PBS_QUEUE=%s", run->shape->queue);
    put_variable(out, "PBS_O_QUEUE=%s", job_member(job, run->member)->first_queue);
    put_variable(out, "PBS_O_HOST=%s", job->owner.host);
    if (job_attribute(job, JOB_ACCOUNT))
        put_variable(out, "PBS_ACCOUNT=%s", job_attribute(job, JOB_ACCOUNT));
    const char *walltime = props_get(&run->shape->resources, "walltime");
    if (walltime)
        put_variable(out, "PBS_WALLTIME=%" PRId64, value_amount(TYPE_DURATION, walltime));
    if (job->array) {
        put_variable(out, "PBS_ARRAY_ID=%s", whole_id);
        put_variable(out, "PBS_ARRAY_INDEX=%" PRId64, run->index);
    }
    put_variable(out, "PBS_RUN_COUNT=%" PRId64, run->number);
    if (run_last_failure(run))
        put_variable(out, "PBS_RETRY_CAUSE=%s", retry_cause_name(run_last_failure(run)->cause));
    if (job_is_set(job)) {
        put_variable(out, "PBS_JOB_SET=%s", whole_id);
        put_variable(out, "PBS_JOB_SET_MEMBER=%d", run->member);
    }
    if (job_member(job, run->member)->name)
        put_variable(out, "PBS_JOB_SET_MEMBER_NAME=%s", job_member(job, run->member)->name);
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

static struct maybe_int amount_if_named(const struct chunk *chunk, const char *name)
{
    return (struct maybe_int){chunk_find(chunk, name) != NULL, chunk_amount(chunk, name)};
}

void put_chunks(struct server *server, struct writer *out, const struct run *run,
                const struct host *only)
{
    const struct site *site = run->sites.items;
    int64_t bound = memory_bound(server, run->shape);
    const select_spec *chunks = shape_chunks(server, run->shape);
    put_list(out, KEY(start_order, chunks));
    vec_each(chunk, chunks) {
        struct run_chunk placed = {.ncpus = amount_if_named(chunk, "ncpus"),
                                   .ngpus = chunk_amount(chunk, "ngpus"),
                                   .mem = chunk_amount(chunk, "mem"),
                                   .vmem = chunk_amount(chunk, "vmem"),
                                   .mpiprocs = amount_if_named(chunk, "mpiprocs"),
                                   .ompthreads = amount_if_named(chunk, "ompthreads")};
        placed.mem_bound = placed.mem ? 0 : bound;
        for (int64_t i = 0; i < chunk->count; i++, site++) {
            if (only && !site_is_on(site, only))
                continue;
            placed.node = site->vnode;
            placed.host = vnode_host_resource(vnode_find(server, site->vnode));
            PUT_PART(out, NULL, run_chunk, placed);
        }
    }
    put_end(out);
}

static bool has_files(const struct run *run, const struct run_host *part)
{
    return !run_host_is_sister(run, part) && !job_is_interactive(run->job);
}

static struct maybe_int seconds_allowed(const struct run *run, const char *resource)
{
    const char *limit = props_get(&run->shape->resources, resource);
    return (struct maybe_int){limit != NULL, value_amount(TYPE_DURATION, limit)};
}

static struct alterable alterable_of(struct server *server, const struct run *run,
                                     const struct run_host *part, strings *texts)
{
    struct alterable values = {.output = NO_FILE,
                               .error = NO_FILE,
                               .output_folders = job_output_folders(run->job, JOB_OUTPUT_PATH),
                               .error_folders = job_output_folders(run->job, JOB_ERROR_PATH),
                               .remove = job_attribute(run->job, JOB_REMOVE_FILES),
                               .walltime = seconds_allowed(run, "walltime"),
                               .cput = seconds_allowed(run, "cput")};
    if (has_files(run, part)) {
        values.retry = hold(texts, run_expected_retries(server, run));
        values.output = hold(texts, job_output_file(server, run->job, JOB_OUTPUT_PATH, run->index));
        values.error = hold(texts, job_output_file(server, run->job, JOB_ERROR_PATH, run->index));
    }
    return values;
}

static void put_process_limits(const struct server *server, struct writer *out,
                               const struct run *run)
{
    put_map(out, KEY(start_order, process_limits));
    vec_each(prop, &run->shape->resources) {
        const struct resource *resource = resource_find(&server->config.resources, prop->name);
        if (resource && resource_limits_processes(resource))
            put_int(out, prop->name, value_amount(resource->type, prop->value));
    }
    put_end(out);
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

/* Adds what only the node that executes the job needs. */
static void describe_program(const struct server *server, const struct run *run,
                             const struct payload *payload, struct start_order *order,
                             strings *texts)
{
    const struct job *job = run->job;
    order->interactive = job_is_interactive(job);
    if (!order->interactive && get_bool(payload->command, "has_script"))
        order->script = payload->script.size ? payload->script : (struct bytes){"", 0};
    order->arguments = get(payload->command, "arguments");
    order->join = job_attribute(job, JOB_JOIN_PATH);
    order->sandbox = job_attribute(job, JOB_SANDBOX);
    order->stagein = hold(texts, job_staging(server, job, JOB_STAGEIN, run->index));
    order->stageout = hold(texts, job_staging(server, job, JOB_STAGEOUT, run->index));
    order->keep = order->interactive ? NULL : hold(texts, job_direct_streams(server, job));
    order->kept_output = hold(texts, job_output_name(job, JOB_OUTPUT_PATH, run->index));
    order->kept_error = hold(texts, job_output_name(job, JOB_ERROR_PATH, run->index));
    struct warning warning;
    warning_parse(job_attribute(job, JOB_SIGNAL), &warning);
    order->warning_signal = warning.signal;
    order->warning_lead = warning.lead;
    order->rerun = run->ever_ran;
    if (job->array || run->ever_ran)
        order->since = job->first_order_ms ? job->first_order_ms : job->created * 1000;
}

/* All but the lists and maps. */
static struct start_order describe_start(struct server *server, const struct run *run,
                                         const struct run_host *part, const struct payload *payload,
                                         strings *texts)
{
    const struct job *job = run->job;
    struct start_order order = {
        .key = run_key_of(run),
        .id = hold(texts, job_id(server, job, run->index)),
        .owner = job->owner.user,
        .group = job->owner.group,
        .system = is_system_uid(job->owner.uid),
        .variables = payload->variables,
        .alterable = alterable_of(server, run, part, texts),
        .kill_delay = run_kill_delay(server, run),
        .shell = job_attribute(job, JOB_SHELL),
        .directory = member_directory(job, job_member(job, run->member)),
        .other_nodes = !run_is_last_try(server, run),
        .sister = run_host_is_sister(run, part),
    };
    if (job_attribute(job, JOB_UMASK))
        order.umask = GIVEN(strtol(job_attribute(job, JOB_UMASK), NULL, 8));
    if (!order.sister)
        describe_program(server, run, payload, &order, texts);
    if (part) {
        order.node_number = part->number;
        order.one_host = is_on_one_host(server, run);
        order.secret = run->hosts->secret;
        order.tag = run->hosts->tag;
    }
    return order;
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
    put_str(out, KEY(start_order, hostname), host_own_name(host));
    put_strings(out, KEY(start_order, shared), &shared);
}

/* Adds to run.start what hooks on the node need. */
static void put_for_hooks(struct server *server, const struct run *run, struct writer *out)
{
    if (!(server->config.hook_events & HOOKS_OF_RUNS))
        return;
    put_map(out, KEY(start_order, for_hooks));
    put_hook_job(server, ROLE_MANAGER, run->job, run, false, out);
    put_end(out);
}

/* `part` is NULL for a run on one node. False if that has failed the run. */
static bool send_start(struct server *server, struct run *run, struct run_host *part,
                       const struct payload *payload)
{
    const struct host *host = part ? host_find(server, part->name) : run_first_host(server, run);
    struct peer *agent = host->agent;
    if (!agent)
        return true;
    AUTO_STRINGS strings texts = {0};
    struct start_order order = describe_start(server, run, part, payload, &texts);
    if (order.warning_signal && !host->warns) {
        run_host_fail(server, run, part, FAILURE_OLD_AGENT,
                      "-W signal needs a node whose agent has been upgraded");
        return false;
    }
    struct writer *out = peer_writer(server, agent);
    size_t frame_start = out->buf.size;
    BEGIN_MESSAGE(out, start_order, order);
    put_shared_folders(server, out, host);
    put_environment(server, out, run, order.id);
    put_chunks(server, out, run, order.sister ? host : NULL);
    put_process_limits(server, out, run);
    put_for_hooks(server, run, out);
    frame_end(out);
    if (!is_readable(out, frame_start)) {
        buf_resize(&out->buf, frame_start);
        run_host_fail(server, run, part, FAILURE_JOB,
                      "its script, variables, arguments and chunks are together too large to send");
        return false;
    }
    run->order_sent = run->order_sent || !order.sister;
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
    if (run->vetted && run->state == RUN_PREEMPTING)
        preemptor_cleared(server, run);
    if (!run->vetted || run->state == RUN_PREEMPTING)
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
        if (run && run_is_starting(run) && (run->hosts || !run->order_sent))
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
    AUTO_STRINGS strings texts = {0};
    const struct preemption *terms = run_preemption(run);
    PUT_MESSAGE(peer_writer(server, host->agent), update_order,
                {run_key_of(run),
                 .suspended = run->state == RUN_SUSPENDED || run_is_being_suspended(run),
                 .suspension = terms->suspensions,
                 .frees_gpus = resource_is_released("ngpus", terms->released),
                 .alterable = alterable_of(server, run, part, &texts)});
}

static bool will_run_again(struct server *server, const struct run *run)
{
    const struct run_hosts *hosts = run->hosts;
    if (run->action != ACTION_NONE || !hosts)
        return run->action == ACTION_RERUN;
    if (hosts->outcome != OUTCOME_EXCEEDED)
        return hosts->outcome == OUTCOME_LOST && is_true(job_attribute(run->job, JOB_RERUNABLE));
    AUTO_FREE char *causes = run_expected_retries(server, run);
    return retry_list_has(causes, retry_cause_of_end(hosts->exit_status, hosts->exceeded), 0);
}

void order_kill_on(struct server *server, const struct run *run, const struct host *host)
{
    if (host->agent)
        PUT_MESSAGE(peer_writer(server, host->agent), kill_order,
                    {run_key_of(run), .force = run->forced, .requeue = will_run_again(server, run),
                     .kill_delay = GIVEN(run_kill_delay(server, run)),
                     .unless_over = run_is_spared_if_over(run)});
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

void order_update_job(struct server *server, const struct job *job)
{
    table_each(run, job->active_runs ? job->runs : NULL)
        if (run_is_under_way(run))
            order_update(server, run);
}

void order_update_queue(struct server *server, const char *queue)
{
    for (const struct run *run = server->active_runs; run; run = run->next)
        if (run_is_under_way(run) && (!queue || text_equal(run->shape->queue, queue)))
            order_update(server, run);
}

/* Fallbacks decide which ends lead to another run, and so where a node puts the output. */
static bool changes_fallbacks(const struct event *event)
{
    const struct job *job = event->job;
    if (event->kind == EVENT_MEMBER_DELETED)
        return event->member->on && job->ending == ENDING_NATURAL;
    vec_each(member, &job->members)
        if (member->on && member->number > event->number)
            return true;
    return false;
}

void order_signal_sisters(struct server *server, const struct run *run, int number)
{
    struct signal_order order = {run_key_of(run), number};
    each_run_host(part, run) {
        struct peer *agent = host_find(server, part->name)->agent;
        if (agent && run_host_is_sister(run, part) && run_host_is_live(part))
            PUT_MESSAGE(peer_writer(server, agent), signal_order, order);
    }
}

void orders_on_event(struct server *server, const struct event *event)
{
    switch (event->kind) {
    case EVENT_RUN_PREEMPTING:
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
    case EVENT_RUN_PREEMPTED:
        if (run_is_being_suspended(event->run))
            order_update(server, event->run);
        break;
    case EVENT_RUN_STOPPING:
        order_everywhere(server, event->run, order_kill_on);
        break;
    case EVENT_MEMBERS_ADDED:
    case EVENT_MEMBER_DELETED:
        if (changes_fallbacks(event))
            order_update_job(server, event->job);
        break;
    default:
        break;
    }
}
