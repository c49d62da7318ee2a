#pragma once

#include <sys/types.h>

/* The folder of this program, which holds the others too. The caller frees it. NULL and errno if
 * it cannot be told. */
char *program_folder(void);

/* Starts a program with default signals, and with `fd` as its descriptor `as_fd`. Gives its pid,
 * or -1 and errno. The loop reaps it. */
pid_t spawn_with(char *const argv[], int fd, int as_fd);

/* The same in a process group of its own, with these as its standard input and output. */
pid_t spawn_group(char *const argv[], int input, int output);

/* For a child that is about to execute a program: no signal is ignored or blocked any more. */
void reset_signals(void);

/* Lets this process open as many descriptors as it may. */
void raise_descriptor_limit(void);
