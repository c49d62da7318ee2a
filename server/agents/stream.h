/* Turning a request's connection into a stream to a host's agent. See docs/protocol.md. */
#pragma once

#include "server/model/vnode.h"
#include "server/request/request.h"

/* Gives the stream's open header, for more fields, or NULL if the host is down. Call it last:
 * unless it fails, the handler must succeed. */
struct writer *stream_connect(struct request *request, const struct host *host, const char *service,
                              struct error *err);
