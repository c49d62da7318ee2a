#include "server/agents/stream.h"

#include "common/base/intern.h"
#include "common/proto/streams.h"

struct writer *stream_connect(struct request *request, const struct host *host, const char *service,
                              struct error *err)
{
    struct peer *peer = request->peer;
    if (!host->agent) {
        error_set(err, E_NO_AGENT, error_phrase(E_NO_AGENT), ": node %s is down", host->name);
        return NULL;
    }
    peer->stream_host = intern(host->name);
    return BEGIN_PART(&peer->stream_header, NULL, service_header,
                      {service, request->user->user, request->user->host});
}
