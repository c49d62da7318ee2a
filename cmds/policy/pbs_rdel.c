/* pbs_rdel deletes reservations, and the jobs in them. */
#include "cmds/cli/cli.h"

static const char help[] =
    "usage:\tpbs_rdel resv_identifier...\n"
    "      \tpbs_rdel --version\n"
    "\n"
    "Deletes reservations and maintenance windows. The jobs in a reservation are deleted too.\n";

int main(int argc, char **argv)
{
    struct error err;
    int status = 0;
    answer_standard_options(argc, argv, help);
    if (argc < 2)
        return report_usage(help);
    if (*argv[1] == '-')
        return report_misuse("invalid option %.80s", argv[1]);
    AUTO_CLIENT struct client client = cli_open();
    for (int i = 1; i < argc; i++) {
        BEGIN_CHANGE(&client, unreserve_request, {argv[i]});
        if (!cli_carry_out(&client, &err)) {
            report("%s", err.text);
            status = error_exit_status(err.code);
        }
    }
    return status;
}
