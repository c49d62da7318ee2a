#include <unistd.h>

#include "cmds/jobs/control.h"

static const char help[] =
    "usage: qsig [-s signal] job_identifier...\n"
    "       qsig --version\n"
    "\n"
    "Sends a signal to running jobs.\n"
    "  -s SIGNAL  a name such as USR1 or SIGUSR1, or a number; TERM by default. Operators may\n"
    "             also give suspend, resume, admin-suspend and admin-resume\n";

static void put_signal(struct writer *request, const void *signal)
{
    put_str(request, "signal", signal);
}

int main(int argc, char **argv)
{
    struct control control = {.op = "job.signal", .put_fields = put_signal, .fields = "SIGTERM"};
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt(argc, argv, "s:")) != -1; control.fields = optarg)
        if (letter != 's')
            return report_usage(help);
    if (optind == argc)
        return report_usage(help);
    return control_jobs(&control, argv + optind, argc - optind);
}
