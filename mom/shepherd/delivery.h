/* Putting a file at the path that its owner asked for. Call it as the owner. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"

/* A new file appears whole. What is there already, be it a link, a device or a pipe, is written
 * to and never replaced; unless `append` is set, a file is emptied first. */
bool deliver_file(const char *from, const char *to, bool append, struct error *err);

/* `read` behaves as the system call does. */
struct source {
    ssize_t (*read)(void *state, char *bytes, size_t size);
    void *state;
};

/* The same, for bytes that come from elsewhere. */
bool deliver_from(struct source source, const char *to, bool append, struct error *err);

/* Always makes a new file, which takes the place of whatever has the name. */
bool deliver_anew(struct source source, const char *to, struct error *err);

/* Where the output of a run goes: to its destination if `aside` is negative, or else next to that,
 * under this run number. The caller frees it. */
char *output_path(const char *destination, int64_t aside);

/* Whether both paths lead to one file. */
bool is_same_file(const char *a, const char *b);

/* Whether the path leads to a device, a pipe or the like. */
bool is_special_file(const char *path);
