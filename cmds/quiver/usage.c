#include "cmds/quiver/usage.h"

#include <unistd.h>

#include "cmds/quiver/report.h"

enum {
    USAGE_STATUS = 2
};

void refuse_usage(const char *subcommand, const char *problem, const char *word)
{
    note("%s%s. See `quiver %s%s--help`", problem, word, subcommand, *subcommand ? " " : "");
    _exit(USAGE_STATUS);
}

int next_option(int argc, char **argv, const struct option *options, int operands)
{
    int option = getopt_long(argc, argv, ":", options, NULL);
    if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        refuse_usage(argv[0], "unknown option -", (char[]){(char)optopt, '\0'});
    if (option == '?')
        refuse_usage(argv[0], "unknown option ", argv[optind - 1]);
    if (option == ':')
        refuse_usage(argv[0], "a value must follow ", argv[optind - 1]);
    if (option != -1)
        return option;
    if (operands != ANY_OPERANDS && argc - optind > operands)
        refuse_usage(argv[0], "unexpected argument ", argv[optind + operands]);
    if (argc - optind < operands)
        refuse_usage(argv[0], "an argument is missing", "");
    return 0;
}

const char *read_dir_option(int argc, char **argv, int operands)
{
    static const struct option options[] = {{"dir", required_argument, NULL, 'd'}, {0}};
    const char *folder = NULL;
    while (next_option(argc, argv, options, operands))
        folder = optarg;
    return folder;
}
