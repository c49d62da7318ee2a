/* quiver-simulate, which `quiver simulate` executes. It reads the trace and the options, has
 * sched/simulate replay the jobs on a fake clock, and prints what came of it. */
#include "cmds/quiver/report.h"
#include "cmds/simulate/print.h"
#include "cmds/simulate/site_setup.h"
#include "cmds/simulate/trace_files.h"
#include "hooks/expr/expr.h"

static size_t count_unfit(const struct experiment *experiment)
{
    size_t count = 0;
    vec_each(job, &experiment->trace->jobs)
        count += !variants_ways(experiment->variants, job)->recorded.select;
    if (count == experiment->trace->jobs.count)
        die("no job of the trace fits this cluster");
    return count;
}

/* The seed matters only where there is a choice of jobs. */
static size_t replays_of(const struct options *options, double percent)
{
    return percent > 0 && percent < 100 ? (size_t)options->repeats : percent > 0;
}

/* Without flexible jobs, one pick is as good as another. */
static size_t plan_runs(struct results *results)
{
    const struct options *options = results->options;
    size_t replay_count = 1;
    vec_each(percent, &options->percents) {
        for (size_t i = 0; i < (*percent > 0 ? options->picks.count : 1); i++) {
            struct scenario scenario = {*percent, options->picks.items[i], (uint64_t)options->seed};
            vec_push(&results->runs, (struct figures){.scenario = scenario});
            replay_count += replays_of(options, *percent);
        }
    }
    return replay_count;
}

static void run_all(struct results *results)
{
    const struct experiment *experiment = results->experiment;
    struct progress progress = progress_create(plan_runs(results));
    progress.replay++;
    AUTO_FREE struct outcome *rigid = replay(experiment, &(struct scenario){0}, &progress);
    vec_each(run, &results->runs) {
        struct scenario scenario = run->scenario;
        size_t count = replays_of(results->options, scenario.percent);
        if (!count)
            figures_add(run, experiment, rigid, rigid);
        for (size_t i = 0; i < count; i++, scenario.seed++) {
            progress.replay++;
            AUTO_FREE struct outcome *outcomes = replay(experiment, &scenario, &progress);
            figures_add(run, experiment, outcomes, rigid);
        }
    }
    progress_erase(&progress);
}

int main(int argc, char **argv)
{
    struct options options;
    struct trace trace = {0};
    struct site site = {.resources = resources_create()};
    struct variants variants;
    simulate_options_read(&options, argc, argv);
    site.scavenging = options.scavenge;
    expr_start();
    if (options.nodes.count)
        site_describe_nodes(&site, &options.nodes);
    trace_read(&trace, &options.paths, options.skip_damaged);
    if (!options.nodes.count)
        site_infer_nodes(&site, &trace);
    site_set_policy(&site, &trace, &options.settings);
    site_set_grants(&site, &trace, &options.grants);
    variants_create(&variants, &trace, &site, &options.model);
    site_check_prices(&site, &variants.ignored);

    struct experiment experiment = {&trace, &site, &variants};
    struct results results = {&experiment, &options, .unfit = count_unfit(&experiment)};
    run_all(&results);
    (options.json ? print_json : print_table)(&results);
    if (fflush(stdout) != 0 || ferror(stdout))
        die_errno("cannot write the results");

    vec_free(&results.runs);
    variants_free(&variants);
    site_free(&site);
    trace_free(&trace);
    simulate_options_free(&options);
    return 0;
}
