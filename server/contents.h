/* Scripts, environments and command lines. The database holds each once, under its hash; memory
 * holds only those that were used last. */
#pragma once

#include "server/server.h"

enum {
    CONTENT_HASH_SIZE = 32
};

/* Zeroed refers to no bytes. */
struct content_ref {
    char hash[CONTENT_HASH_SIZE];
    size_t size;
};

struct contents {
    struct content *by_hash, *by_use;
    size_t bytes;
    struct query *wanted;
    size_t wanted_bytes;
};

/* What a member runs. Members that were submitted together share one. */
struct program {
    size_t holders;
    struct content_ref script, variables;
    struct content_ref command; /* a map of `arguments`, `submit_arguments` and `has_script` */
};

struct content_ref content_store(struct server *server, struct bytes body);

/* False if it has to be fetched: ask again after contents_receive. The bytes last until the next
 * contents_collect. If the database has lost them, there are fewer than `ref` says. */
bool content_get(struct server *server, const struct content_ref *ref, struct bytes *body);

void contents_receive(struct server *server, const struct query *query);

/* Asks for what is wanted, and trims the cache. */
void contents_collect(struct server *server);
void contents_free(struct contents *contents);

struct program *program_hold(struct program *program);
void program_release(struct program *program);
bool program_same_script(const struct program *a, const struct program *b);
