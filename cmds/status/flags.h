/* The letters of the options that a command was given, for checking them against each other. */
#pragma once

#include <getopt.h>
#include <stdbool.h>

/* Zeroed is empty. */
struct flags {
    char letters[128];
};

void flags_add(struct flags *flags, int letter);

/* Whether at least one of `letters` was given. */
bool flags_any(const struct flags *flags, const char *letters);

/* None of `these` may be given with another of `exclude`. */
struct flag_rule {
    const char *these, *exclude;
};

/* False, after naming two options that break a rule. Both tables end in zeros. */
bool flags_agree(const struct flags *flags, const struct flag_rule *rules,
                 const struct option *long_options);
