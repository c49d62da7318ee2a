#include <getopt.h>

#include "cmds/jobs/control.h"
#include "common/client/member_words.h"

#define MAIL_LIMIT "suppress_email="

static const char help[] =
    "usage:\n"
    "\tqdel [-W force|suppress_email=X] [-x] [--member N] job_identifier...\n"
    "\tqdel --version\n"
    "\n"
    "Deletes jobs. A running one gets SIGTERM, and SIGKILL after its queue's kill_delay.\n"
    "  -W force             kill at once\n"
    "  -W suppress_email=X  send mail for only the first X jobs. If X is negative, send none\n"
    "  -x                   erase the jobs from history too\n"
    "  --member N           delete one member of a job set, by its number or name\n";

struct deletion {
    struct delete_request asked;
    int64_t mail_limit; /* 0 is no limit */
};

static bool read_extension(const char *text, struct deletion *deletion, struct error *err)
{
    if (text_equal(text, "force"))
        deletion->asked.force = true;
    else if (text_equal(text, "suppress_email"))
        deletion->mail_limit = -1;
    else if (!text_starts_with(text, MAIL_LIMIT) ||
             !text_to_int(text + strlen(MAIL_LIMIT), &deletion->mail_limit))
        return fail_plain(err, E_BAD_VALUE,
                          "illegal -W value: '%.80s' should be force or " MAIL_LIMIT "NUMBER",
                          text);
    return true;
}

static bool read_options(int argc, char **argv, struct deletion *deletion)
{
    static const struct option long_options[] = {{"member", required_argument, NULL, 'm'}, {0}};
    struct error err;
    for (int letter; (letter = getopt_long(argc, argv, "W:x", long_options, NULL)) != -1;) {
        if (letter == '?')
            return false;
        deletion->asked.erase |= letter == 'x';
        if ((letter == 'W' && !read_extension(optarg, deletion, &err)) ||
            (letter == 'm' && !member_option_parse(optarg, &deletion->asked.member,
                                                   &deletion->asked.member_name, &err))) {
            report("%s", err.text);
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    struct deletion deletion = {0};
    struct control control = {
        .request = SCHEMA(delete_request), .fields = &deletion.asked, .names_finished = true};
    answer_standard_options(argc, argv, help);
    if (!read_options(argc, argv, &deletion))
        return point_to_help();
    if (optind == argc)
        return report_usage(help);
    int count = argc - optind;
    if (deletion.mail_limit == 0 || deletion.mail_limit >= count)
        return control_jobs(&control, argv + optind, count);
    int mailed = deletion.mail_limit < 0 ? 0 : (int)deletion.mail_limit;
    int status = control_jobs(&control, argv + optind, mailed);
    deletion.asked.quiet = true;
    int later_status = control_jobs(&control, argv + optind + mailed, count - mailed);
    return later_status ? later_status : status;
}
