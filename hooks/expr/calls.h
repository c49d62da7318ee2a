/* The functions and string methods that an expression may call. Each becomes a call of the
 * function of that name in runtime.c; a method's string is its first argument. */
#pragma once

#include "hooks/expr/term.h"

struct callable {
    const char *name;
    bool is_method;
    size_t least, most; /* arguments */
    const char *usage;

    /* Checks the arguments, which are the term's parts, and sets its type. */
    bool (*check)(const struct source *source, struct term *call, const struct callable *callable);
};

/* NULL if there is none. */
const struct callable *callable_find(const char *name, bool is_method);

/* Whether only the extended language has it. */
bool callable_is_extended(const struct callable *callable);
