/* Reading a subcommand's options. */
#pragma once

#include <getopt.h>

#include "common/base/text.h"

enum {
    ANY_OPERANDS = -1
};

/* A long option, and the one place where it is stored. */
struct option_slot {
    const char *name;
    char **value;    /* the last one given */
    strings *values; /* or each of them */
    bool *given;     /* for an option without a value */
};

/* Fills the slots. Refuses an unknown option, and any other number of operands than `operands`;
 * they begin at `optind`. */
#define read_options(argc, argv, operands, ...)                                                    \
    read_slots(argc, argv, operands, (const struct option_slot[]){__VA_ARGS__, {0}})
void read_slots(int argc, char **argv, int operands, const struct option_slot *slots);

/* The same, for a subcommand whose one option is --dir. Gives that, or NULL. */
const char *read_dir_option(int argc, char **argv, int operands);

/* Exits with status 2, after `problem` and `word`. `subcommand` may be "". */
_Noreturn void refuse_usage(const char *subcommand, const char *problem, const char *word);
