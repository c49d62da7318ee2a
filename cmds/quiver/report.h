/* Lines for the user, on standard error, with control characters escaped. */
#pragma once

#include <errno.h>
#include <unistd.h>

#include "common/base/mem.h"

void note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Both exit with status 1. Every step of a subcommand can be repeated, so none needs undoing. */
#define die(...) (note(__VA_ARGS__), _exit(1))
#define die_errno(format, ...) die(format ": %s", ##__VA_ARGS__, strerror(errno))

/* Follows the message with the last lines of what a program wrote. */
#define die_quoting(output, ...) (note(__VA_ARGS__), quote_and_exit(output))
_Noreturn void quote_and_exit(const char *output);
