#include "server/agents/stream.h"

#include "common/base/intern.h"

struct writer *stream_connect(struct request *request, const struct host *host, const char *service,
                              struct error *err)
{
    struct peer *peer = request->peer;
    if (!host->agent) {
        error_set(err, E_NO_AGENT, error_phrase(E_NO_AGENT), ": node %s is down", host->name);
        return NULL;
    }
    peer->stream_host = intern(host->name);
    put_map(&peer->stream_header, NULL);
    put_str(&peer->stream_header, "service", service);
    put_str(&peer->stream_header, "user", request->user->user);
    put_str(&peer->stream_header, "host", request->user->host);
    return &peer->stream_header;
}
