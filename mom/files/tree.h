/* Staging over a stream: what `cp -RH` with modes and times does. Both ends change the working
 * directory. */
#pragma once

#include "common/proto/courier.h"

/* The absolute paths that a pattern stands for. It may hold wildcards, and is relative to `folder`,
 * which is taken as it is. Without a match, it stands for itself. */
bool tree_matches(const char *folder, const char *pattern, strings *paths, struct error *err);

/* Sends the matches and all that is beneath them. The caller follows with a frame `done`. */
bool tree_send(int stream, const char *folder, const char *pattern, struct tree_backups backups,
               struct error *err);

/* The same with the `done`, and gives the answer, or NULL. */
struct message *tree_send_results(int stream, const char *folder, const char *pattern,
                                  struct tree_backups backups, struct error *err);

/* Takes frames up to `done`. Whatever they say, nothing is written outside `to`. The two hosts may
 * share the files: one that is copied onto itself is unharmed. `*backup`, unless that is NULL, gets
 * the path of the first backup that is made, which the caller frees. */
bool tree_receive(int stream, const char *to, char **backup, struct error *err);
