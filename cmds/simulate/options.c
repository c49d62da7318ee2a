#include "cmds/simulate/options.h"

#include "cmds/quiver/report.h"
#include "cmds/quiver/usage.h"
#include "common/pbs/attribute.h"

static const char HELP[] =
    "usage: quiver simulate [OPTION]... TRACE...\n"
    "\n"
    "Replays a trace through the scheduler, and prints how long its jobs would wait.\n"
    "TRACE is a PBS accounting log, a folder of them, or a file in the Standard Workload\n"
    "Format; gzipped or not; - for standard input.\n"
    "\n"
    "  --node NAME:RES=VALUE...  Nodes, as in 20*big:ncpus=80:mem=500gb or n[01-48]:ncpus=12.\n"
    "                            Repeat it. The default is what the trace shows.\n"
    "  --set [QUEUE:]ATTR=VALUE  Policy, as qmgr takes it: backfill_depth, job_sort_formula,\n"
    "                            job_sort_key, job_sort_formula_threshold, round_robin,\n"
    "                            node_sort_key, fairshare_*, run limits, a queue's Priority.\n"
    "  --grant PROJECT=AMOUNT    A budget, with --set budgets=true. * is every other project.\n"
    "  --flexible PERCENT,...    The share of the jobs that become job sets (0).\n"
    "  --pick PICK,...           Their job_set_pick: order (the default), earliest_finish\n"
    "                            or least_delay.\n"
    "  --sizes MULTIPLE,...      Their members, in multiples of the recorded cpus (2,1,0.5,0.25).\n"
    "  --serial SHARE            The share of a run that more cpus do not shorten (0.2).\n"
    "  --scavenge                Gives each set also a preemptible member of the recorded size,\n"
    "                            and retry=preempt. --set retry_limit=N applies to it (3).\n"
    "  --seed N                  Chooses which jobs are flexible (1).\n"
    "  --repeats N               Gives the means over N seeds, from that one on (1).\n"
    "  --skip-damaged            Leaves out lines that cannot be read, instead of stopping.\n"
    "  --json                    Prints JSON.\n";

enum {
    MAX_SIZES = 256,
    MAX_REPEATS = 1000,
};

static double read_number(const char *option, const char *text, double least, double most)
{
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= least && number <= most))
        die("%s takes a number from %g to %g, not '%s'", option, least, most, text);
    return number;
}

static int64_t read_whole(const char *option, const char *text, int least, int most)
{
    int64_t number = 0;
    if (!text_to_int(text, &number) || number < least || number > most)
        die("%s takes a whole number from %d to %d, not '%s'", option, least, most, text);
    return number;
}

static strings read_list(const char *option, const char *text)
{
    strings items = text_split(text, ',');
    if (!items.count)
        die("%s takes a value", option);
    return items;
}

static void read_percents(struct options *options, const char *text)
{
    AUTO_STRINGS strings items = read_list("--flexible", text);
    vec_each(item, &items) {
        char *last = *item + strlen(*item) - 1;
        bool marked = *last == '%';
        if (marked)
            *last = '\0';
        double percent = read_number("--flexible", *item, 0, 100);
        if (!marked && percent > 0 && percent < 1)
            die("--flexible takes a percentage: write %g, or else %g%%", percent * 100, percent);
        vec_push(&options->percents, percent);
    }
}

static bool has_flexible_jobs(const struct options *options)
{
    vec_each(percent, &options->percents)
        if (*percent > 0)
            return true;
    return false;
}

static void read_picks(struct options *options, const char *text)
{
    options->picks = read_list("--pick", text);
    vec_each(pick, &options->picks) {
        const char *expected = job_attributes[JOB_SET_PICK].check(*pick);
        if (expected)
            die("--pick takes %s, not '%s'", expected, *pick);
    }
}

static void read_sizes(struct model *model, const char *text)
{
    AUTO_STRINGS strings items = read_list("--sizes", text);
    if (items.count < 2 || items.count > MAX_SIZES)
        die("--sizes takes from 2 to %d sizes", MAX_SIZES);
    vec_each(item, &items)
        vec_push(&model->sizes, read_number("--sizes", *item, 0.001, 1000));
}

void simulate_options_read(struct options *options, int argc, char **argv)
{
    char *percents = "0", *picks = "order", *sizes = "2,1,0.5,0.25";
    char *serial = "0.2", *seed = "1", *repeats = "1";
    bool help = false;
    *options = (struct options){0};
    read_options(argc, argv, ANY_OPERANDS, {"node", .values = &options->nodes},
                 {"set", .values = &options->settings}, {"grant", .values = &options->grants},
                 {"flexible", .value = &percents}, {"pick", .value = &picks},
                 {"sizes", .value = &sizes}, {"serial", .value = &serial}, {"seed", .value = &seed},
                 {"repeats", .value = &repeats}, {"skip-damaged", .given = &options->skip_damaged},
                 {"scavenge", .given = &options->scavenge}, {"json", .given = &options->json},
                 {"help", .given = &help});
    if (help) {
        fputs(HELP, stdout);
        exit(0);
    }
    options->model.serial = read_number("--serial", serial, 0, 1);
    options->seed = read_whole("--seed", seed, 0, INT32_MAX);
    options->repeats = read_whole("--repeats", repeats, 1, MAX_REPEATS);
    if (optind == argc)
        refuse_usage("simulate", "a trace is missing", "");
    for (int i = optind; i < argc; i++)
        vec_push(&options->paths, xstrdup(argv[i]));
    read_percents(options, percents);
    if (options->scavenge && !has_flexible_jobs(options))
        die("--scavenge needs flexible jobs: give --flexible");
    read_picks(options, picks);
    read_sizes(&options->model, sizes);
}

void simulate_options_free(struct options *options)
{
    strings_free(&options->paths);
    strings_free(&options->nodes);
    strings_free(&options->settings);
    strings_free(&options->grants);
    strings_free(&options->picks);
    vec_free(&options->percents);
    vec_free(&options->model.sizes);
}
