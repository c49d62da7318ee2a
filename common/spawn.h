#pragma once

#include <sys/types.h>

/* Starts a program with default signals, and with `fd` as its descriptor `as_fd`. Gives its pid,
 * or -1 and errno. The loop reaps it. */
pid_t spawn_with(char *const argv[], int fd, int as_fd);
