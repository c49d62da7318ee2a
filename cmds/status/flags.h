/* The letters of the options that a command was given, for checking them against each other. */
#pragma once

#include <stdbool.h>

/* Zeroed is empty. */
struct flags {
    char letters[128];
};

void flags_add(struct flags *flags, int letter);

/* Whether at least one, or more than one, of `letters` was given. */
bool flags_any(const struct flags *flags, const char *letters);
bool flags_several(const struct flags *flags, const char *letters);
