/* Frames and files over a stream between a run and a courier. All of it blocks, and runs as the
 * job's owner. A stream that has broken is the error E_NO_AGENT, and is worth another try. */
#pragma once

#include "common/proto/courier.h"

#define TRANSFER_SAY(stream, err, tag, ...)                                                        \
    transfer_say(stream, SCHEMA(tag), (struct tag[]){__VA_ARGS__}, err)

bool transfer_say(int stream, const struct schema *schema, const void *value, struct error *err);

/* Sends `done`, which is `failure` unless that is NULL. */
bool transfer_conclude(int stream, struct transfer_done done, const struct error *failure);

/* NULL if the stream has broken, or the other side has sent a failure or a bad frame. */
struct message *transfer_hear(int stream, struct error *err);

/* Follows an attempt to send. A receiver that has refused has also hung up, and its reason is the
 * better one. */
struct message *transfer_hear_answer(int stream, bool sent, struct error *err);

/* The contents of a file, as `data` frames and an `end`. */
bool transfer_send(int stream, const char *path, struct error *err);

/* Writes such contents to `fd`, or fails at once with errno if that is negative. `path` is for the
 * error. */
bool transfer_receive(int stream, int fd, const char *path, struct error *err);
