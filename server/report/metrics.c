#include "server/report/metrics.h"

#include <inttypes.h>

#include "server/model/job_index.h"
#include "server/report/node_view.h"

static const double wait_bounds[HISTOGRAM_BOUNDS] = {0.1,  1,    10,    60,    300,
                                                     1800, 3600, 14400, 86400, 604800};
static const double work_bounds[HISTOGRAM_BOUNDS] = {0.0001, 0.0003, 0.001, 0.003, 0.01,
                                                     0.03,   0.1,    0.3,   1,     10};

static const struct {
    const char *name, *help;
    const double *bounds;
} timings[TIMING_COUNT] = {
    [TIMING_WAIT] = {"quiver_job_wait_seconds", "From becoming eligible to starting.", wait_bounds},
    [TIMING_PASS] = {"quiver_scheduler_pass_seconds", "A pass of the scheduler.", work_bounds},
    [TIMING_COMMIT] = {"quiver_commit_seconds", "A commit to the database.", work_bounds},
};

void metrics_observe(struct server *server, enum timing timing, double seconds)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && seconds > timings[timing].bounds[bucket])
        bucket++;
    server->metrics->timings[timing].counts[bucket]++;
    server->metrics->timings[timing].sum += seconds > 0 ? seconds : 0;
}

static void add_heading(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_timing(struct buf *out, const struct server *server, enum timing timing)
{
    const struct histogram *histogram = &server->metrics->timings[timing];
    const char *name = timings[timing].name;
    int64_t count = 0;
    add_heading(out, name, "histogram", timings[timing].help);
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        count += histogram->counts[i];
        buf_printf(out, "%s_bucket{le=\"%g\"} %" PRId64 "\n", name, timings[timing].bounds[i],
                   count);
    }
    count += histogram->counts[HISTOGRAM_BOUNDS];
    buf_printf(out, "%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    buf_printf(out, "%s_sum %.6f\n%s_count %" PRId64 "\n", name, histogram->sum, name, count);
}

/* A queue's name holds nothing that a label would escape. */
static void add_jobs(struct buf *out, const struct server *server)
{
    static const char *const states[JOB_STATE_COUNT] = {
        [JOB_QUEUED] = "queued",   [JOB_HELD] = "held",           [JOB_WAITING] = "waiting",
        [JOB_RUNNING] = "running", [JOB_SUSPENDED] = "suspended", [JOB_BEGUN] = "begun"};
    add_heading(out, "quiver_jobs", "gauge", "Unfinished jobs. A set or an array counts once.");
    each_object(queue, server, KIND_QUEUE)
        for (size_t state = 0; state < JOB_STATE_COUNT; state++)
            if (states[state])
                buf_printf(out, "quiver_jobs{queue=\"%s\",state=\"%s\"} %" PRId64 "\n", queue->name,
                           states[state], ((const struct queue *)queue)->counts[state]);
}

static int64_t oldest_queued_age(const struct server *server)
{
    int64_t *id = &server->metrics->queued_from;
    for (const struct job *job; (job = job_index_from(server->by_id, id)); ++*id)
        if (job->state == JOB_QUEUED)
            return server_now(server) - job->created;
    return 0;
}

static void add_nodes(struct buf *out, const struct server *server)
{
    static const char *const states[] = {"free",    "job-busy",    "job-exclusive",
                                         "offline", "maintenance", "down"};
    size_t counts[COUNT_OF(states)] = {0};
    each_object(vnode, server, KIND_NODE) {
        AUTO_FREE char *state = vnode_state(server, (const struct vnode *)vnode);
        for (size_t i = 0; i < COUNT_OF(states); i++)
            counts[i] += strstr(state, states[i]) != NULL;
    }
    add_heading(out, "quiver_nodes", "gauge", "Nodes in each state. One may be in several.");
    for (size_t i = 0; i < COUNT_OF(states); i++)
        buf_printf(out, "quiver_nodes{state=\"%s\"} %zu\n", states[i], counts[i]);
}

static void add_refusals(struct buf *out, const struct server *server)
{
    add_heading(out, "quiver_refused_plans_total", "counter",
                "Starts that the scheduler proposed and the server refused.");
    for (enum plan_answer answer = PLAN_ACCEPTED + 1; answer < PLAN_ANSWER_COUNT; answer++)
        buf_printf(out, "quiver_refused_plans_total{reason=\"%s\"} %" PRId64 "\n",
                   plan_answer_name(answer), server->metrics->refused_plans[answer]);
}

static void add_preemptions(struct buf *out, const struct server *server)
{
    add_heading(out, "quiver_preemptions_total", "counter", "Runs that were told to give way.");
    for (enum preempt_method method = PREEMPT_SUSPEND; method < PREEMPT_METHOD_COUNT; method++)
        buf_printf(out, "quiver_preemptions_total{method=\"%s\"} %" PRId64 "\n",
                   preempt_method_name(method), server->metrics->preemptions[method]);
}

char *metrics_format(const struct server *server)
{
    struct buf text = {0};
    add_jobs(&text, server);
    add_heading(&text, "quiver_oldest_queued_job_seconds", "gauge",
                "The age of the oldest queued job.");
    buf_printf(&text, "quiver_oldest_queued_job_seconds %" PRId64 "\n", oldest_queued_age(server));
    add_nodes(&text, server);
    add_refusals(&text, server);
    add_preemptions(&text, server);
    for (enum timing timing = 0; timing < TIMING_COUNT; timing++)
        add_timing(&text, server, timing);
    return buf_take(&text);
}

void metrics_on_event(struct server *server, const struct event *event)
{
    if (event->kind == EVENT_JOB_CHANGED && event->job->state == JOB_QUEUED &&
        event->job->id < server->metrics->queued_from)
        server->metrics->queued_from = event->job->id;
    if (event->kind == EVENT_RUN_PREEMPTED)
        server->metrics->preemptions[event->run->preemption->method]++;
    if (event->kind == EVENT_RUN_PLACED && event->run->number == 1 && event->job->eligible_ms)
        metrics_observe(server, TIMING_WAIT,
                        (double)(server->now_ms - event->job->eligible_ms) / 1000);
}
