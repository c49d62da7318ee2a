#include <unistd.h>

#include "cmds/jobs/control.h"

static const char help[] = "usage: qmsg [-O] [-E] msg_string job_identifier...\n"
                           "       qmsg --version\n"
                           "\n"
                           "Writes a line into the output of running jobs.\n"
                           "  -O  into standard output\n"
                           "  -E  into standard error, which is the default\n";

int main(int argc, char **argv)
{
    bool to_output = false, to_error = false;
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt(argc, argv, "OE")) != -1;) {
        if (letter == '?')
            return point_to_help();
        to_output |= letter == 'O';
        to_error |= letter == 'E';
    }
    if (argc - optind < 2)
        return report_usage(help);
    const char *with_output = to_error ? "oe" : "o";
    struct message_request asked = {.message = argv[optind],
                                    .streams = to_output ? with_output : "e"};
    struct control control = {
        .request = SCHEMA(message_request), .fields = &asked, .most_ids = MAX_COSTLY_IDS};
    return control_jobs(&control, argv + optind + 1, argc - optind - 1);
}
