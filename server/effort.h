/* What each ordinary user has lately cost the loop and the database, over all their connections. */
#pragma once

#include "server/request.h"

struct effort {
    const char *user; /* interned */
    int64_t subjobs, subjobs_since_ms;
    size_t bytes;
    int64_t bytes_batch; /* the first that holds any of them */
};

struct efforts {
    VEC(struct effort) users;
    bool awaits_commit; /* some request does */
};

/* Counts subjobs that a request is about to go through. False if its user must pause first. */
bool effort_take_subjobs(const struct request *request, int64_t count, struct error *err);

/* Makes the request wait while too much of its user's scripts and variables is uncommitted. */
void effort_await_room(struct request *request);
void effort_add_bytes(const struct request *request, size_t bytes);

void efforts_committed(struct server *server);
void efforts_free(struct efforts *efforts);
