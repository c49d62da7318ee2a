/* qwait returns when jobs have ended. It only reads, so nothing that happens to it reaches them. */
#include <getopt.h>
#include <limits.h>
#include <unistd.h>

#include "cmds/cli/output.h"
#include "cmds/status/awaited.h"
#include "common/client/follow.h"
#include "common/pbs/duration.h"

static const char help[] =
    "usage: qwait [--any] [--timeout duration] job_identifier...\n"
    "       qwait --version\n"
    "\n"
    "Waits until the jobs have ended. It never deletes a job.\n"
    "Exits with the status of the job, or for several jobs with 1 if any failed.\n"
    "  --any               wait only for the first to end, and print its id\n"
    "  --timeout DURATION  give up after that long, such as 90s or 2h, and exit with 124\n";

#define CLEAR_LINE "\r\033[K"

enum {
    EXIT_TIMED_OUT = 124, /* as timeout(1) does */
    MOST_FAILURES_NAMED = 10,
    PROGRESS_PAUSE_US = 200000,
};

struct options {
    bool any;
    int64_t timeout_s; /* or -1 */
};

static volatile sig_atomic_t progress_shown;

static void clear_progress(void)
{
    if (progress_shown)
        (void)!write(STDERR_FILENO, CLEAR_LINE, sizeof CLEAR_LINE - 1);
    progress_shown = false;
}

static void time_out(UNUSED int number)
{
    static const char message[] = "qwait: timed out\n";
    clear_progress();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_TIMED_OUT);
}

/* By a signal, since it must also end a wait for a server that is away. */
static void set_timeout(int64_t seconds)
{
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    signal(SIGALRM, time_out);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    alarm(seconds < INT_MAX ? (unsigned)seconds : INT_MAX);
}

/* The pause lets a busy array's events gather, so that they cost one listing. */
static void show_progress(const struct awaited *awaited)
{
    AUTO_FREE char *line = awaited->with_progress ? awaited_progress(awaited) : NULL;
    if (!line)
        return;
    progress_shown = true;
    dprintf(STDERR_FILENO, CLEAR_LINE "%s", line);
    usleep(PROGRESS_PAUSE_US);
}

static bool is_over(const struct awaited *awaited, const struct options *options)
{
    return awaited->refusal || awaited->ended >= (options->any ? 1 : awaited->jobs.count);
}

static bool follow(struct awaited *awaited, struct follow_request *asked)
{
    struct error err;
    enum follow_result result =
        events_follow(awaited->client, asked, awaited_note_event, awaited, &err);
    if (result == FOLLOW_FAILED)
        cli_give_up(awaited->client, &err);
    return result == FOLLOW_LIST_AFRESH;
}

static void await(struct awaited *awaited, const struct options *options, char **ids, size_t count)
{
    struct follow_request asked = {.wait = true};
    follow(awaited, &asked);
    awaited_begin(awaited, ids, count);
    if (is_over(awaited, options))
        return;
    if (options->timeout_s == 0)
        time_out(SIGALRM);
    awaited->client->patient = true;
    asked.first_job = awaited->jobs.items[0].number;
    asked.last_job = awaited->jobs.items[awaited->jobs.count - 1].number;
    /* For the subjobs that have failed so far. */
    awaited_renew(awaited, awaited->with_progress);
    while (!is_over(awaited, options)) {
        show_progress(awaited);
        awaited_renew(awaited, follow(awaited, &asked));
    }
    clear_progress();
}

static int conclude(const struct awaited *awaited, const struct options *options)
{
    struct output output = {0};
    size_t failed = 0;
    vec_each(job, &awaited->jobs) {
        if (job->outcome && options->any)
            buf_printf(&output.out, "%s\n", job->id);
        if (job->failed && ++failed <= MOST_FAILURES_NAMED)
            report("%s: %s", job->id, job->outcome);
    }
    if (failed > MOST_FAILURES_NAMED)
        report("%zu more have failed", failed - MOST_FAILURES_NAMED);
    output.status = awaited->jobs.count == 1 ? awaited->jobs.items[0].status : failed > 0;
    return output_end(&output);
}

/* Gives 0, or the exit status after a message. */
static int read_options(struct options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"any", no_argument, NULL, 'a'}, {"timeout", required_argument, NULL, 't'}, {0}};
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (letter == '?')
            return point_to_help();
        options->any |= letter == 'a';
        if (letter == 't' && !duration_parse(optarg, &options->timeout_s)) {
            report("illegal --timeout value: '%.80s' should be like 90s, 2h or 1:30:00", optarg);
            return EXIT_USAGE;
        }
    }
    for (int i = optind; i < argc; i++) {
        AUTO_JOBID struct jobid id;
        if (!jobid_parse(argv[i], &id)) {
            report("illegally formed job identifier: %s", argv[i]);
            return EXIT_USAGE; /* 1 would say that a job has failed */
        }
    }
    return optind < argc ? 0 : report_usage(help);
}

int main(int argc, char **argv)
{
    struct options options = {.timeout_s = -1};
    answer_standard_options(argc, argv, help);
    argv[0] = "qwait"; /* for getopt's messages */
    int status = read_options(&options, argc, argv);
    if (status)
        return status;
    if (options.timeout_s > 0)
        set_timeout(options.timeout_s);
    AUTO_CLIENT struct client client = cli_open();
    struct awaited awaited = {.client = &client, .with_progress = isatty(STDERR_FILENO)};
    await(&awaited, &options, argv + optind, (size_t)(argc - optind));
    alarm(0);
    status = awaited.refusal ? awaited.refusal : conclude(&awaited, &options);
    awaited_free(&awaited);
    return status;
}
