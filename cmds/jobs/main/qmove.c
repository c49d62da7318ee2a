#include <getopt.h>

#include "cmds/jobs/control.h"
#include "common/client/member_words.h"
#include "common/client/option_lists.h"

static const char help[] =
    "usage: qmove destination job_identifier...\n"
    "       qmove --version\n"
    "\n"
    "Moves jobs that have not started to another queue: QUEUE, QUEUE@SERVER, or @SERVER for the\n"
    "default one.\n"
    "  --member N  move one member of a job set\n";

int main(int argc, char **argv)
{
    static const struct option long_options[] = {{"member", required_argument, NULL, 'm'}, {0}};
    struct move_request asked = {0};
    struct control control = {
        .request = SCHEMA(move_request), .fields = &asked, .most_ids = MAX_COSTLY_IDS};
    AUTO_STRINGS strings servers = {0};
    struct error err;
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt_long(argc, argv, "", long_options, NULL)) != -1;) {
        if (letter == '?')
            return point_to_help();
        if (!member_option_parse(optarg, &asked.change.member, &asked.change.member_name, &err))
            return report_misuse("%s", err.text);
    }
    if (argc - optind < 2)
        return report_usage(help);
    AUTO_FREE char *queue = destination_parse(argv[optind], &servers, &err);
    if (!queue) {
        report("%s", err.text);
        return EXIT_USAGE;
    }
    asked.change.queue = queue;
    control.servers = servers;
    return control_jobs(&control, argv + optind + 1, argc - optind - 1);
}
