/* Staging between two hosts: what `cp -RH` with modes and times does on one. Both change the
 * working directory. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/* The absolute paths that a pattern stands for. It may hold wildcards, and is relative to `folder`,
 * which is taken as it is. Without a match, it stands for itself. */
bool tree_matches(const char *folder, const char *pattern, strings *paths, struct error *err);

/* Sends the matches and all that is beneath them. The caller follows with a frame `done`. */
bool tree_send(int stream, const char *folder, const char *pattern, struct error *err);

/* Takes frames up to `done`. Whatever they say, nothing is written outside `to`. The two hosts may
 * share the files: one that is copied onto itself is unharmed. */
bool tree_receive(int stream, const char *to, struct error *err);
