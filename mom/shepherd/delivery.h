/* Putting a file at the path that its owner asked for. Call it as the owner. */
#pragma once

#include "common/error.h"

/* A new file appears whole. What is there already, be it a link, a device or a pipe, is written
 * to and never replaced; unless `append` is set, a file is emptied first. */
bool deliver_file(const char *from, const char *to, bool append, struct error *err);

/* Whether both paths lead to one file. */
bool is_same_file(const char *a, const char *b);

/* Whether the path leads to a device, a pipe or the like. */
bool is_special_file(const char *path);
