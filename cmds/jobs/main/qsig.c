#include <unistd.h>

#include "cmds/jobs/control.h"

static const char help[] =
    "usage: qsig [-s signal] job_identifier...\n"
    "       qsig --version\n"
    "\n"
    "Sends a signal to running jobs.\n"
    "  -s SIGNAL  a name such as USR1 or SIGUSR1, or a number; TERM by default. Operators may\n"
    "             also give suspend, resume, admin-suspend and admin-resume\n";

int main(int argc, char **argv)
{
    struct signal_request asked = {.signal = "SIGTERM"};
    struct control control = {
        .request = SCHEMA(signal_request), .fields = &asked, .most_ids = MAX_COSTLY_IDS};
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt(argc, argv, "s:")) != -1; asked.signal = optarg)
        if (letter != 's')
            return point_to_help();
    if (optind == argc)
        return report_usage(help);
    return control_jobs(&control, argv + optind, argc - optind);
}
