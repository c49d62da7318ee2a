#include <unistd.h>

#include "cmds/jobs/control.h"

static const char help[] = "usage: qmsg [-O] [-E] msg_string job_identifier...\n"
                           "       qmsg --version\n"
                           "\n"
                           "Writes a line into the output of running jobs.\n"
                           "  -O  into standard output\n"
                           "  -E  into standard error, which is the default\n";

struct note {
    const char *text;
    bool to_output, to_error;
};

static void put_note(struct writer *request, const void *fields)
{
    const struct note *note = fields;
    const char *with_output = note->to_error ? "oe" : "o";
    put_str(request, "message", note->text);
    put_str(request, "streams", note->to_output ? with_output : "e");
}

int main(int argc, char **argv)
{
    struct note note = {0};
    struct control control = {
        .op = "job.message", .most_ids = MAX_COSTLY_IDS, .put_fields = put_note, .fields = &note};
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt(argc, argv, "OE")) != -1;) {
        if (letter == '?')
            return report_usage(help);
        note.to_output |= letter == 'O';
        note.to_error |= letter == 'E';
    }
    if (argc - optind < 2)
        return report_usage(help);
    note.text = argv[optind];
    return control_jobs(&control, argv + optind + 1, argc - optind - 1);
}
