#include <unistd.h>

#include "cmds/jobs/control.h"

static const char help[] = "usage: qrerun [-W force] job_identifier...\n"
                           "       qrerun --version\n"
                           "\n"
                           "Ends running jobs and queues them again.\n"
                           "  -W force  even a job that was submitted with -r n\n";

int main(int argc, char **argv)
{
    struct rerun_request asked = {0};
    struct control control = {.request = SCHEMA(rerun_request), .fields = &asked};
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt(argc, argv, "W:")) != -1; asked.force = true) {
        if (letter != 'W')
            return point_to_help();
        if (!text_equal(optarg, "force"))
            return report_misuse("illegal -W value: '%.80s' should be force", optarg);
    }
    if (optind == argc)
        return report_usage(help);
    return control_jobs(&control, argv + optind, argc - optind);
}
