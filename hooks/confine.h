/* The lock that a process puts on itself before it reads a user's expression. */
#pragma once

#include <stddef.h>

/* Where the server puts the socket of a process that it starts. */
enum {
    SERVER_SOCKET = 3
};

/* From here on the process can compute, use the descriptors that it has, and grow by `memory`
 * bytes. Every other system call fails with EPERM. Fatal if the lock cannot be set.
 * Leave with _exit: LeakSanitizer's check in exit needs calls that are no longer allowed. */
void confine(size_t memory);
