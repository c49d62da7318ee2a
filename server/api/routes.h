/* Every request, and the least role that may send it. Whose job it may touch is for its handler. */
#pragma once

#include "server/api/handlers.h"

struct route {
    const struct schema *request;
    enum role role;
    request_handler *handle;
    enum {
        ROUTE_READS,   /* a token means nothing */
        ROUTE_CHANGES, /* its reply is stored, for a command that asks again */
    } kind;
    size_t most_ids; /* 0 if it reads no `ids`, or bounds its own work on them */
};

/* The last has no `request`. */
extern const struct route routes[];

/* NULL if there is none. */
const struct route *route_find(const char *op);
