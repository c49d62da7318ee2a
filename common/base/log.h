/* A daemon's log: one line for each event, on standard error, which its starter points at a file.
 * Control characters are escaped, so a user's text cannot forge a line. */
#pragma once

#include "common/base/mem.h"

/* `name` must outlive the log. */
void log_open(const char *name);

/* Sends this thread's finished lines elsewhere, for a loop that must not wait for a disk. NULL
 * undoes it. */
void log_divert(void (*sink)(const char *line, size_t size));

void log_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* For what anyone can cause at will, and must not fill the disk with: past a few such lines in a
 * second, the rest are left out. For the main thread alone. */
void log_sparingly(const char *format, ...) PRINTF_LIKE(1, 2);

/* Writes straight to standard error, and exits with status 1. */
_Noreturn void log_fatal(const char *format, ...) PRINTF_LIKE(1, 2);
