/* Runs a request: checks its sender, calls its handler and replies, once for each token. */
#pragma once

#include "server/request/request.h"

/* Takes the message. */
void request_begin(struct server *server, struct peer *peer, struct message *message);
void request_run(struct request *request);
void request_abandon(struct request *request);

/* A request that the server makes for a user, so that it can wait as a command's does. When it has
 * what it waited for, `work` is taken up again with `resume`. */
struct request *request_begin_own(struct server *server, const struct identity *user,
                                  struct work *work, work_step resume);
void request_end_own(struct request *request);

/* Names those that have what they waited for. */
void requests_collect(struct server *server, struct effects *effects);
void requests_free(struct server *server);
