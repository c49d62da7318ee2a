#include "server/orders.h"

#include <inttypes.h>

#include "server/run.h"
#include "server/state.h"

enum {
    DEFAULT_KILL_DELAY = 10
};

struct run_key run_key_of(const struct run *run)
{
    return (struct run_key){run->job->id, run->index, run->number};
}

void put_run_key(struct writer *out, struct run_key key)
{
    put_int(out, "job", key.job);
    put_int(out, "index", key.index);
    put_int(out, "run", key.number);
}

struct run_key as_run_key(const wire_value *map)
{
    return (struct run_key){get_int(map, "job", 0), get_int(map, "index", INDEX_NONE),
                            get_int(map, "run", 0)};
}

struct writer *order_begin(struct server *server, struct peer *agent, const char *op,
                           struct run_key key)
{
    struct writer *out = peer_frame(server, agent, op);
    put_run_key(out, key);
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

static void put_chunks(struct server *server, struct writer *out, const struct run *run)
{
    static const char *const names[] = {"ncpus", "ngpus", "mem", "mpiprocs", "ompthreads"};
    const select_spec *chunks = shape_chunks(server, run->shape);
    const struct site *site = run->sites.items;
    put_list(out, "chunks");
    vec_each(chunk, chunks) {
        for (int64_t i = 0; i < chunk->count; i++, site++) {
            put_map(out, NULL);
            put_str(out, "node", site->node);
            put_str(out, "host", node_host(node_find(server, site->node)));
            for (size_t name = 0; name < COUNT_OF(names); name++)
                if (chunk_find(chunk, names[name]))
                    put_int(out, names[name], chunk_amount(chunk, names[name]));
            put_end(out);
        }
    }
    put_end(out);
}

/* What qalter can change while the job runs. */
static void put_alterable(struct server *server, struct writer *out, const struct run *run)
{
    static const char *const limits[] = {"walltime", "cput"};
    AUTO_FREE char *output = job_output_file(server, run->job, JOB_OUTPUT_PATH, run->index);
    AUTO_FREE char *error = job_output_file(server, run->job, JOB_ERROR_PATH, run->index);
    put_str(out, "output", output);
    put_str(out, "error", error);
    put_str(out, "remove", job_attribute(run->job, JOB_REMOVE_FILES));
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *limit = props_get(&run->shape->resources, limits[i]);
        if (limit)
            put_int(out, limits[i], value_amount(TYPE_DURATION, limit));
    }
}

static void put_settings(struct server *server, struct writer *out, const struct run *run)
{
    static const struct {
        const char *field;
        enum job_attribute attribute;
    } texts[] = {
        {"join", JOB_JOIN_PATH},
        {"keep", JOB_KEEP_FILES},
        {"shell", JOB_SHELL},
        {"sandbox", JOB_SANDBOX},
        {"stagein", JOB_STAGEIN},
        {"stageout", JOB_STAGEOUT},
        {"directory", JOB_WORKING_DIRECTORY},
    };
    const struct job *job = run->job;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        put_str(out, texts[i].field, job_attribute(job, texts[i].attribute));
    if (job_attribute(job, JOB_UMASK))
        put_int(out, "umask", strtol(job_attribute(job, JOB_UMASK), NULL, 8));
    AUTO_FREE char *kept_output = job_output_name(job, JOB_OUTPUT_PATH, run->index);
    AUTO_FREE char *kept_error = job_output_name(job, JOB_ERROR_PATH, run->index);
    put_str(out, "kept_output", kept_output);
    put_str(out, "kept_error", kept_error);
    const char *delay = object_value(&queue_find(server, run->shape->queue)->object, "kill_delay");
    put_int(out, "kill_delay", delay ? value_amount(TYPE_LONG, delay) : DEFAULT_KILL_DELAY);
}

void order_start(struct server *server, struct run *run)
{
    struct peer *agent = run_node(server, run)->agent;
    const struct program *program = job_member(run->job, run->member)->program;
    struct bytes script, variables, encoded;
    struct error err;
    if (!agent)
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
        run_fail(server, run, FAILURE_OWNER, "its script is missing from the database");
        return;
    }

    AUTO_FREE char *id = job_id(server, run->job, run->index);
    struct writer *out = order_begin(server, agent, "run.start", run_key_of(run));
    put_str(out, "id", id);
    put_str(out, "owner", run->job->owner.user);
    put_str(out, "group", run->job->owner.group);
    if (get_bool(command->body, "has_script"))
        put_bytes(out, "script", script.data, script.size);
    put_value(out, "arguments", get(command->body, "arguments"));
    put_bytes(out, "variables", variables.data, variables.size);
    put_environment(server, out, run, id);
    put_chunks(server, out, run);
    put_alterable(server, out, run);
    put_settings(server, out, run);
    frame_end(out);
    run->order_sent = true;
}

void orders_contents_arrived(struct server *server)
{
    __typeof__(server->unordered) keys = server->unordered;
    server->unordered = (__typeof__(keys)){0};
    vec_each(key, &keys) {
        struct run *run = run_find(server, *key);
        if (run && run->state == RUN_ORDERED && !run->order_sent)
            order_start(server, run);
    }
    vec_free(&keys);
}

void order_update(struct server *server, const struct run *run)
{
    struct peer *agent = run_node(server, run)->agent;
    if (!agent)
        return;
    struct writer *out = order_begin(server, agent, "run.update", run_key_of(run));
    put_bool(out, "suspended", run->state == RUN_SUSPENDED);
    put_alterable(server, out, run);
    frame_end(out);
}

void order_kill(struct server *server, const struct run *run)
{
    struct writer *out =
        order_begin(server, run_node(server, run)->agent, "run.kill", run_key_of(run));
    put_bool(out, "force", run->forced);
    put_bool(out, "requeue", run->wish == WISH_RERUN);
    frame_end(out);
}
