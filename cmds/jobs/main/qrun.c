#include <unistd.h>

#include "cmds/jobs/control.h"

static const char help[] =
    "usage: qrun [-a] [-H vnode_specification] job_identifier...\n"
    "       qrun --version\n"
    "\n"
    "Starts jobs now, whatever their holds and their turn. For operators and managers.\n"
    "  -H NODES  where: a node's name, or (NODE:ncpus=N)+(NODE:ncpus=N)...\n"
    "  -a        do not wait for the job's node, which qrun never does\n";

enum {
    EXIT_REFUSED = 2
};

int main(int argc, char **argv)
{
    struct force_run_request asked = {0};
    struct control control = {.request = SCHEMA(force_run_request),
                              .fields = &asked,
                              .most_ids = 1,
                              .refused_status = EXIT_REFUSED};
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt(argc, argv, "aH:")) != -1;) {
        if (letter == '?')
            return point_to_help();
        if (letter == 'H')
            asked.nodes = optarg;
    }
    if (optind == argc)
        return report_usage(help);
    return control_jobs(&control, argv + optind, argc - optind);
}
