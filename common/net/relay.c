#include "common/net/relay.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/net/callers.h"
#include "common/net/conf.h"
#include "common/proto/hosts.h"

enum {
    /* No user may leave the agent, or the other users, without descriptors. */
    USER_SHARE = 4,
    MAX_STREAMS_PER_USER = 4096,
};

struct relay {
    char *folder;
    struct callers *callers;
    struct stream_mux *mux;
    size_t streams_per_user;
};

static void pass_on(void *context, int fd, struct caller *caller)
{
    const struct relay *relay = context;
    AUTO_WRITER struct writer header = {0};
    if (caller->connections >= relay->streams_per_user) {
        close(fd);
        return;
    }
    PUT_PART(&header, NULL, relayed_user,
             {caller->uid, caller->user, caller->group, caller->groups});
    stream_mux_add(relay->mux, fd, writer_bytes(&header), &caller->connections);
}

static size_t user_share(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t share = limit.rlim_max / USER_SHARE;
    return share < MAX_STREAMS_PER_USER ? share : MAX_STREAMS_PER_USER;
}

struct relay *relay_create(struct ev_loop *loop, const char *home)
{
    struct relay *relay = NEW(struct relay);
    relay->folder = xasprintf("%s/" CONF_SOCKET_FOLDER, home);
    relay->callers = callers_create(loop, pass_on, relay);
    relay->streams_per_user = user_share();
    return relay;
}

void relay_destroy(struct relay *relay)
{
    callers_destroy(relay->callers);
    free(relay->folder);
    free(relay);
}

void relay_use(struct relay *relay, struct stream_mux *mux)
{
    relay->mux = mux;
    if (!mux)
        callers_refuse(relay->callers);
    else if (!callers_listen(relay->callers, relay->folder))
        log_line("commands will not work here: cannot listen in %s: %s", relay->folder,
                 strerror(errno));
}
