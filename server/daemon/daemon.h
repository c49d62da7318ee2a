/* The server's edge: the only part that knows sockets, processes, files and the clock. It works in
 * the cluster's home folder, by relative paths. */
#pragma once

#include <ev.h>

#include "common/base/text.h"

/* In a standby's certificate. No node can have this name. */
#define STANDBY_NAME "Quiver standby"

struct daemon {
    struct ev_loop *loop;
    struct server *server;
    const char *host;
    const char *programs; /* their folder */

    strings addresses; /* its own, and those of the standbys that it has met */
    struct connection *connections;
    struct user_limits *user_limits;
    struct fair_queue *fair_queue;
    struct ready_list *ready_agents, *ready_scheduler;
    struct callers *callers;
    struct network *network;
    struct children *children;
    struct watched *watched;
    struct mailer *mailer;
    struct fencer *fencers;
    struct reader *readers;
};
