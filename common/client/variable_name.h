/* The names that -v and a member's v= take. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool is_variable_name(const char *name)
{
    return *name && !strpbrk(name, " \t\n\"'");
}
