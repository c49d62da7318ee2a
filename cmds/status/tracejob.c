/* tracejob shows what happened to a job, from its accounting records. */
#include <inttypes.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cmds/cli/cli.h"
#include "cmds/cli/output.h"
#include "cmds/status/trace.h"
#include "common/pbs/jobid.h"

static const char help[] =
    "usage: tracejob [-a] [-s] [-l] [-m] [-v] [-z] [-n days] [-w columns] job_identifier...\n"
    "       tracejob --version\n"
    "\n"
    "Shows what happened to jobs (S lines) and their accounting records (A lines).\n"
    "  -a           leave out the A lines\n"
    "  -s           leave out the S lines\n"
    "  -n DAYS      only the last DAYS days, today being the first\n"
    "  -w COLUMNS   break lines there, and not at the terminal's edge\n"
    "  -l, -m       leave out the scheduler's and the nodes' logs, which are never shown\n"
    "  -v, -z       report every error and every record, as is always done\n";

enum {
    MAX_DAYS = 100000
};

struct tracejob {
    struct trace_style style;
    int64_t days; /* 0 for all */
    struct client client;
    struct output output;
};

static int64_t terminal_width(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool take_option(struct tracejob *tracejob, int letter)
{
    bool valid = true;
    tracejob->style.records &= letter != 'a';
    tracejob->style.events &= letter != 's';
    if (letter == 'n')
        valid = text_to_int(optarg, &tracejob->days) && tracejob->days > 0 &&
                tracejob->days <= MAX_DAYS;
    else if (letter == 'w')
        valid = text_to_int(optarg, &tracejob->style.width) && tracejob->style.width >= 0;
    if (!valid)
        report("illegal -%c value: '%.80s' should be a number of %s", letter, optarg,
               letter == 'n' ? "days" : "columns");
    if (!strchr("cfp", letter))
        return valid && letter != '?';
    report("-%c is not supported: a trace comes from the server, not from log files", letter);
    return false;
}

static bool read_options(struct tracejob *tracejob, int argc, char **argv)
{
    for (int letter; (letter = getopt(argc, argv, "ac:f:lmn:p:svw:z")) != -1;)
        if (!take_option(tracejob, letter))
            return false;
    return true;
}

static int64_t earliest_time(int64_t days)
{
    time_t now = time(NULL);
    struct tm day;
    localtime_r(&now, &day);
    struct tm first = {.tm_year = day.tm_year,
                       .tm_mon = day.tm_mon,
                       .tm_mday = day.tm_mday - (int)days + 1,
                       .tm_isdst = -1};
    return days ? mktime(&first) : 0;
}

/* False if there are none. */
static bool print_records(struct tracejob *tracejob, struct trace_reply trace)
{
    int64_t earliest = earliest_time(tracejob->days), when = 0;
    bool found = false;
    wire_each(record, as_list(trace.records)) {
        if (!record_time(as_str(record), &when) || when < earliest)
            continue;
        if (!found)
            buf_printf(&tracejob->output.out, "\nJob: %s\n\n", trace.id);
        found = true;
        trace_record(&tracejob->output.out, &tracejob->style, as_str(record));
    }
    output_flush(&tracejob->output);
    return found;
}

static void trace_job(struct tracejob *tracejob, const char *operand)
{
    struct client *client = &tracejob->client;
    AUTO_JOBID struct jobid id;
    struct error err;
    if (!jobid_parse(operand, &id)) {
        output_failure(&tracejob->output, 1, "tracejob: illegally formed job identifier: %s",
                       operand);
        return;
    }
    BEGIN_QUERY(client, trace_request, {.job.id = operand});
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(trace_reply), &err);
    if (!reply && err.code != E_UNKNOWN_JOB) {
        output_failure(&tracejob->output, 1, "tracejob: %s %s.%s", err.text, id.local,
                       client->conf.server);
    } else if (!reply || !print_records(tracejob, READ(trace_reply, reply->body))) {
        fprintf(stderr,
                "\ntracejob: Couldn't find Job Id %s.%s in logs of past %" PRId64 " day%s\n\n",
                id.local, client->conf.server, tracejob->days ? tracejob->days : 1,
                tracejob->days > 1 ? "s" : "");
        tracejob->output.status = 1;
    }
}

int main(int argc, char **argv)
{
    struct tracejob tracejob = {
        .style = {.events = true, .records = true, .width = terminal_width()},
    };
    answer_standard_options(argc, argv, help);
    argv[0] = "tracejob"; /* for getopt's messages */
    if (!read_options(&tracejob, argc, argv))
        return point_to_help();
    if (optind == argc)
        return report_usage(help);
    tracejob.client = cli_open();
    for (int i = optind; i < argc; i++)
        trace_job(&tracejob, argv[i]);
    client_close(&tracejob.client);
    return output_end(&tracejob.output);
}
