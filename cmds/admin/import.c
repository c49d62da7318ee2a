#include "cmds/admin/import.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmds/admin/config.h"
#include "cmds/admin/import_plan.h"

static const char help[] =
    "usage: quiver import FILE [--next-id N] [--dir D]\n"
    "\nApplies an OpenPBS site's `print server` output, and lists what it cannot.\n\n"
    "  FILE         May also hold printed nodes and resources. - is standard input.\n"
    "  --next-id N  Numbers the next job N, unless the numbers are already past it.\n"
    "  --dir D      The cluster's folder. The default is the cluster that qmgr uses.\n";

struct options {
    const char *file;
    int64_t next_id; /* 0 leaves it alone */
};

static bool parse_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {
        {"next-id", required_argument, NULL, 'n'}, {"dir", required_argument, NULL, 'd'}, {0}};
    for (int option = 0; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == '?')
            return false;
        if (option == 'd') {
            cli_choose_cluster(optarg);
        } else if (!text_to_int(optarg, &options->next_id) || options->next_id < 1) {
            report("--next-id takes a job number, 1 or more");
            return false;
        }
    }
    options->file = argv[optind];
    return true;
}

/* The whole file is read first, so that one that cannot be read changes nothing. */
static bool read_plan(const char *file, struct import_plan *plan, struct error *err)
{
    struct script script = {.input = strcmp(file, "-") == 0 ? stdin : fopen(file, "re")};
    if (!script.input)
        return fail_errno(err, "cannot read %s", file);
    import_plan_read(plan, &script);
    script_free(&script);
    fclose(script.input);
    if (script.fault)
        return fail_plain(err, E_SYSTEM, "cannot read line %d of %s: %s", script.line_number, file,
                          script.fault);
    return plan->statements.count || fail_plain(err, E_SYSTEM, "%s holds no commands", file);
}

/* The plan's steps in the order in which they are taken. */
struct sequence {
    step_list steps;
    VEC(const struct statement *) statements; /* one for each */
};

static struct sequence sequence_of(const struct import_plan *plan)
{
    struct sequence sequence = {0};
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        vec_each(step, &plan->steps) {
            if (step->phase != phase)
                continue;
            change_list changes = {.items = step->change, .count = step->change ? 1 : 0};
            vec_push(&sequence.steps,
                     (struct config_step){step->verb, step->kind, step->name, changes});
            vec_push(&sequence.statements, step->statement);
        }
    }
    return sequence;
}

/* False if there is no point in going on. */
static bool note_outcome(struct import_plan *plan, const struct statement *statement,
                         const struct error *outcome, size_t *applied, struct error *err)
{
    enum error_code code = outcome->code;
    if (code == E_UNAUTHORIZED)
        return fail_with(err, code, " at line %d: importing takes a manager",
                         statement->line_number);
    if (code == E_NONE || code == E_QUEUE_EXISTS || code == E_NODE_EXISTS ||
        code == E_RESOURCE_EXISTS)
        ++*applied;
    else
        import_plan_omit(plan, statement, code != E_UNKNOWN_RESOURCE && code != E_NOT_SUPPORTED,
                         outcome->text);
    return true;
}

/* The cursor stays at the line's start, so that a warning from the server takes its place. */
static void show_progress(size_t taken, size_t all)
{
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\033[K", stderr);
    if (taken < all)
        fprintf(stderr, "Importing: %zu of %zu\r", taken, all);
}

static bool take_steps(struct client *client, struct import_plan *plan, size_t *applied,
                       struct error *err)
{
    struct sequence sequence = sequence_of(plan);
    size_t taken = 0, all = sequence.steps.count;
    bool going = true;
    while (going && taken < all) {
        show_progress(taken, all);
        error_list outcomes = config_take_steps(
            client, &(step_list){.items = sequence.steps.items + taken, .count = all - taken},
            false);
        vec_each(outcome, &outcomes)
            going = going &&
                    note_outcome(plan, sequence.statements.items[taken++], outcome, applied, err);
        vec_free(&outcomes);
    }
    show_progress(all, all);
    vec_free(&sequence.steps);
    vec_free(&sequence.statements);
    return going;
}

static bool set_next_id(struct client *client, int64_t next_id, struct error *err)
{
    BEGIN_CHANGE(client, next_id_request, {next_id});
    if (!cli_carry_out(client, err))
        return false;
    printf("New jobs are numbered %" PRId64 " or higher.\n", next_id);
    return true;
}

static void print_line(const char *opening, const char *text)
{
    AUTO_BUF struct buf line = {0};
    text_add_printable(&line, text);
    printf("%s%s\n", opening, buf_text(&line));
}

/* Gives the number of failures. */
static size_t print_summary(const char *file, const struct import_plan *plan, size_t applied)
{
    size_t failures = 0;
    vec_each(omission, &plan->omissions) {
        AUTO_FREE char *heading =
            xasprintf("%s:%d: %s: %s", file, omission->statement->line_number,
                      omission->failed ? "failed" : "left out", omission->statement->text);
        print_line("", heading);
        print_line("    ", omission->reason);
        failures += omission->failed;
    }
    printf("%zu applied, %zu left out, %zu failed.\n", applied, plan->omissions.count - failures,
           failures);
    return failures;
}

static int complain(const struct error *err)
{
    report("%s", err->text);
    return 1;
}

static int apply(struct client *client, const struct options *options, struct import_plan *plan)
{
    struct error err;
    size_t applied = 0;
    if (!take_steps(client, plan, &applied, &err))
        return complain(&err);
    size_t failures = print_summary(options->file, plan, applied);
    if (options->next_id && !set_next_id(client, options->next_id, &err))
        return complain(&err);
    return failures > 0;
}

int import_main(int argc, char **argv)
{
    struct options options = {0};
    program_invocation_short_name = "quiver import";
    answer_standard_options(argc, argv, help);
    if (!parse_options(argc, argv, &options))
        return point_to_help();
    if (optind != argc - 1)
        return report_usage(help);
    struct import_plan plan = {0};
    struct error err;
    AUTO_CLIENT struct client client = cli_open();
    int status =
        read_plan(options.file, &plan, &err) ? apply(&client, &options, &plan) : complain(&err);
    import_plan_free(&plan);
    return status;
}
