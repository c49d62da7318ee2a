#include "cmds/quiver/usage.h"

#include <unistd.h>

#include "cmds/quiver/report.h"

enum {
    USAGE_STATUS = 2,
    MAX_OPTIONS = 16,
    FIRST_CODE = 256, /* past getopt's own */
};

void refuse_usage(const char *subcommand, const char *problem, const char *word)
{
    note("%s%s. See `quiver %s%s--help`", problem, word, subcommand, *subcommand ? " " : "");
    _exit(USAGE_STATUS);
}

/* The place of the next option among `options`, or -1 after the last. */
static int next_option(int argc, char **argv, const struct option *options)
{
    int option = getopt_long(argc, argv, ":", options, NULL);
    if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        refuse_usage(argv[0], "unknown option -", (char[]){(char)optopt, '\0'});
    if (option == '?')
        refuse_usage(argv[0], "unknown option ", argv[optind - 1]);
    if (option == ':')
        refuse_usage(argv[0], "a value must follow ", argv[optind - 1]);
    return option == -1 ? -1 : option - FIRST_CODE;
}

void read_slots(int argc, char **argv, int operands, const struct option_slot *slots)
{
    struct option options[MAX_OPTIONS + 1] = {0};
    for (int i = 0; i < MAX_OPTIONS && slots[i].name; i++)
        options[i] = (struct option){slots[i].name, !slots[i].given, NULL, FIRST_CODE + i};
    for (int i; (i = next_option(argc, argv, options)) >= 0;) {
        if (slots[i].given)
            *slots[i].given = true;
        else if (slots[i].values)
            vec_push(slots[i].values, xstrdup(optarg));
        else
            *slots[i].value = optarg;
    }
    if (operands != ANY_OPERANDS && argc - optind > operands)
        refuse_usage(argv[0], "unexpected argument ", argv[optind + operands]);
    if (argc - optind < operands)
        refuse_usage(argv[0], "an argument is missing", "");
}

const char *read_dir_option(int argc, char **argv, int operands)
{
    char *folder = NULL;
    read_options(argc, argv, operands, {"dir", .value = &folder});
    return folder;
}
