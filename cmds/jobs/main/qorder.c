#include <unistd.h>

#include "cmds/jobs/control.h"
#include "common/pbs/jobid.h"

static const char help[] = "usage: qorder job_identifier job_identifier\n"
                           "       qorder --version\n"
                           "\n"
                           "Swaps the places in the queue of two jobs that have not started.\n";

static char *in_full(const char *text, const char *server)
{
    AUTO_JOBID struct jobid id = {0};
    jobid_parse(text, &id);
    return id.server ? xstrdup(text) : xasprintf("%s.%s", text, server);
}

static int swap(struct client *client, char **ids)
{
    struct error err;
    put_strings(BEGIN_CHANGE(client, swap_request, {}), KEY(named_jobs, ids),
                &(strings){.items = ids, .count = 2});
    if (cli_carry_out(client, &err))
        return 0;
    AUTO_FREE char *first = in_full(ids[0], client->conf.server);
    AUTO_FREE char *second = in_full(ids[1], client->conf.server);
    if (err.code == E_FINISHED)
        report("%s", err.text);
    else
        report("%s %s or %s", err.text, first, second);
    return error_exit_status(err.code);
}

int main(int argc, char **argv)
{
    answer_standard_options(argc, argv, help);
    if (getopt(argc, argv, "") != -1)
        return point_to_help();
    if (argc - optind != 2)
        return report_usage(help);
    if (!check_job_id(argv[optind]) || !check_job_id(argv[optind + 1]))
        return EXIT_BAD_INPUT;
    AUTO_CLIENT struct client client = cli_open();
    return swap(&client, argv + optind);
}
