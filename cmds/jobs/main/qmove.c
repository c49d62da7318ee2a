#include <unistd.h>

#include "cmds/jobs/control.h"
#include "cmds/jobs/request.h"

static const char help[] =
    "usage: qmove destination job_identifier...\n"
    "       qmove --version\n"
    "\n"
    "Moves jobs that have not started to another queue: QUEUE, QUEUE@SERVER, or @SERVER for the\n"
    "default one.\n";

static void put_queue(struct writer *request, const void *queue)
{
    put_str(request, "queue", queue);
}

int main(int argc, char **argv)
{
    AUTO_STRINGS strings servers = {0};
    struct error err;
    answer_standard_options(argc, argv, help);
    if (getopt(argc, argv, "") != -1 || argc - optind < 2)
        return report_usage(help);
    AUTO_FREE char *queue = destination_parse(argv[optind], &servers, &err);
    if (!queue) {
        report("%s", err.text);
        return EXIT_USAGE;
    }
    struct control control = {
        .op = "job.move", .put_fields = put_queue, .fields = queue, .servers = servers};
    return control_jobs(&control, argv + optind + 1, argc - optind - 1);
}
