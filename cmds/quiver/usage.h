/* Reading a subcommand's options. */
#pragma once

#include <getopt.h>

enum {
    ANY_OPERANDS = -1
};

/* The `val` of the next long option, with its argument in `optarg`, or 0 after the last. Refuses
 * an unknown option, and any other number of operands than `operands`; they begin at `optind`. */
int next_option(int argc, char **argv, const struct option *options, int operands);

/* The same, for a subcommand whose one option is --dir. Gives that, or NULL. */
const char *read_dir_option(int argc, char **argv, int operands);

/* Exits with status 2, after `problem` and `word`. `subcommand` may be "". */
_Noreturn void refuse_usage(const char *subcommand, const char *problem, const char *word);
