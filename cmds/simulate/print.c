#include "cmds/simulate/print.h"

#include <math.h>

#include "common/pbs/duration.h"
#include "common/render/json.h"

static const char *const GROUP_NAMES[GROUP_COUNT] = {"all", "flexible", "rigid"};

static void print_left_out(size_t count, const char *noun, const char *why)
{
    if (count)
        printf("Left out: %zu %s%s %s\n", count, noun, count == 1 ? "" : "s", why);
}

static void print_model(const struct options *options)
{
    const struct model *model = &options->model;
    printf("Model:    on k times its cpus, a flexible job takes %g + %g/k of its time; k =",
           model->serial, 1 - model->serial);
    vec_each(size, &model->sizes)
        printf("%s %g", size == model->sizes.items ? "" : ",", *size);
    if (options->scavenge)
        printf("\n          and a preemptible member with k = 1, under retry=preempt");
    if (options->repeats > 1)
        printf("\nSeeds:    the mean of %d, from %d\n", (int)options->repeats, (int)options->seed);
    else
        printf("\nSeed:     %d\n", (int)options->seed);
}

static void print_heading(const struct results *results)
{
    const struct trace *trace = results->experiment->trace;
    const struct site *site = results->experiment->site;
    int64_t span =
        trace->jobs.items[trace->jobs.count - 1].submitted - trace->jobs.items->submitted;
    printf("Trace:    %zu job%s over %.1f days, from %s\n", trace->jobs.count,
           trace->jobs.count == 1 ? "" : "s", (double)span / 86400, trace->format);
    printf("Cluster:  %lld cpus in %zu node%s%s\n", (long long)site->ncpus, site->nodes.count,
           site->nodes.count == 1 ? "" : "s",
           results->options->nodes.count ? "" : ", as the trace shows; --node describes another");
    AUTO_FREE char *names = strings_join(&results->experiment->variants->ignored, ", ");
    AUTO_BUF struct buf ignored = {0};
    text_add_printable(&ignored, names);
    if (ignored.size)
        printf("Ignored:  requests for %s\n", buf_text(&ignored));
    print_left_out(trace->damaged, "line", "that cannot be read");
    print_left_out(trace->never_ran, "further job", "without a recorded run");
    print_left_out(results->unfit, "job", "that this cluster has no nodes for");
    vec_each(run, &results->runs) {
        if (run->scenario.percent > 0) {
            print_model(results->options);
            break;
        }
    }
}

static struct duration_text as_duration(double seconds)
{
    return duration_format(llround(seconds));
}

static double preemption_count(const struct figures *run)
{
    return run->preemptions[PREEMPT_SUSPEND] + run->preemptions[PREEMPT_REQUEUE] +
           run->preemptions[PREEMPT_DELETE];
}

static void print_preemptions(const struct figures *run)
{
    if (preemption_count(run) > 0)
        printf("Preemptions: %.0f (%.0f suspended, %.0f requeued, %.0f deleted)\n"
               "Work lost to preemption: %.2f cpu hours, %.1f%% of all cpu time\n",
               preemption_count(run), run->preemptions[PREEMPT_SUSPEND],
               run->preemptions[PREEMPT_REQUEUE], run->preemptions[PREEMPT_DELETE],
               run->lost / 3600, 100 * run->lost_share);
}

static void print_run(const struct figures *run)
{
    bool compared = run->scenario.percent > 0;
    if (compared)
        printf("\n%g%% flexible, job_set_pick=%s\n", run->scenario.percent, run->scenario.pick);
    else
        printf("\nAll rigid\n");
    printf("%-8s %7s %10s %10s %10s %8s %11s%s\n", "", "jobs", "mean wait", "95% wait",
           "turnaround", "slowdown", "utilisation", compared ? "  if all rigid  change" : "");
    for (size_t i = 0; i < (compared ? GROUP_COUNT : 1); i++) {
        const struct group_figures *group = &run->groups[i];
        const struct measures *measured = &group->measured;
        if (!group->replays)
            continue;
        printf("%-8s %7.0f %10s %10s %10s %8.2f %10.1f%%", GROUP_NAMES[i], group->jobs,
               as_duration(measured->wait).text, as_duration(measured->wait_p95).text,
               as_duration(measured->turnaround).text, measured->slowdown,
               100 * measured->utilisation);
        if (compared)
            printf(" %13s %+6.1f%%", as_duration(group->as_rigid.turnaround).text,
                   100 * (measured->turnaround / group->as_rigid.turnaround - 1));
        putchar('\n');
    }
    print_preemptions(run);
    print_left_out(run->never_started, "job", "that a limit or a budget never lets start");
}

void print_table(const struct results *results)
{
    print_heading(results);
    vec_each(run, &results->runs)
        print_run(run);
}

static void measures_json(struct json *json, const struct measures *measures)
{
    json_real(json, "wait", measures->wait);
    json_real(json, "wait_p95", measures->wait_p95);
    json_real(json, "turnaround", measures->turnaround);
    json_real(json, "bounded_slowdown", measures->slowdown);
    json_real(json, "utilisation", measures->utilisation);
}

static void group_json(struct json *json, const char *name, const struct group_figures *group)
{
    if (!group->replays) {
        json_number(json, name, "null");
        return;
    }
    json_open(json, name, '{');
    json_real(json, "jobs", group->jobs);
    measures_json(json, &group->measured);
    json_open(json, "if_all_rigid", '{');
    measures_json(json, &group->as_rigid);
    json_close(json, '}');
    json_real(json, "turnaround_floor", group->floor);
    json_open(json, "turnaround_ratio_range", '[');
    json_real(json, NULL, group->least_ratio);
    json_real(json, NULL, group->greatest_ratio);
    json_close(json, ']');
    json_close(json, '}');
}

static void run_json(struct json *json, const struct figures *run)
{
    json_open(json, NULL, '{');
    json_real(json, "flexible_percent", run->scenario.percent);
    json_string(json, "pick", run->scenario.pick);
    json_int(json, "never_started", (int64_t)run->never_started);
    json_real(json, "preemptions", preemption_count(run));
    json_real(json, "suspended", run->preemptions[PREEMPT_SUSPEND]);
    json_real(json, "requeued", run->preemptions[PREEMPT_REQUEUE]);
    json_real(json, "deleted", run->preemptions[PREEMPT_DELETE]);
    json_real(json, "lost_cpu_seconds", run->lost);
    for (size_t i = 0; i < GROUP_COUNT; i++)
        group_json(json, GROUP_NAMES[i], &run->groups[i]);
    json_close(json, '}');
}

static void trace_json(struct json *json, const struct results *results)
{
    const struct trace *trace = results->experiment->trace;
    json_open(json, "trace", '{');
    json_int(json, "jobs", (int64_t)trace->jobs.count);
    json_int(json, "damaged_lines", (int64_t)trace->damaged);
    json_int(json, "never_ran", (int64_t)trace->never_ran);
    json_int(json, "unfit", (int64_t)results->unfit);
    json_strings(json, "ignored", &results->experiment->variants->ignored);
    json_close(json, '}');
}

static void model_json(struct json *json, const struct options *options)
{
    json_open(json, "model", '{');
    json_open(json, "sizes", '[');
    vec_each(size, &options->model.sizes)
        json_real(json, NULL, *size);
    json_close(json, ']');
    json_real(json, "serial", options->model.serial);
    json_bool(json, "scavenge", options->scavenge);
    json_int(json, "seed", (int64_t)options->seed);
    json_int(json, "repeats", (int64_t)options->repeats);
    json_close(json, '}');
}

void print_json(const struct results *results)
{
    AUTO_BUF struct buf out = {0};
    struct json *json = &(struct json){.out = &out};
    json_open(json, NULL, '{');
    trace_json(json, results);
    json_open(json, "cluster", '{');
    json_int(json, "nodes", (int64_t)results->experiment->site->nodes.count);
    json_int(json, "ncpus", results->experiment->site->ncpus);
    json_close(json, '}');
    model_json(json, results->options);
    json_open(json, "runs", '[');
    vec_each(run, &results->runs)
        run_json(json, run);
    json_close(json, ']');
    json_close(json, '}');
    fputs(buf_text(&out), stdout);
}
