/* Scripts, environments and command lines. The database holds each once, under its hash; memory
 * holds only those that were used last. */
#pragma once

#include "db/rows.h"
#include "server/model/program.h"
#include "server/model/server.h"

struct contents {
    struct content *by_hash, *by_use;
    size_t bytes;
    struct query *wanted;
    size_t wanted_bytes;
};

struct content_ref content_ref_of(struct bytes body);

/* Both put it in the next batch, unless the database is known to have it. */
struct content_ref content_store(struct server *server, struct bytes body);
void content_store_as(struct server *server, const struct content_ref *ref, struct bytes body);

/* Whether the database is known to have it, and to keep it for a while. */
bool content_is_stored(struct server *server, const struct content_ref *ref);

/* It has been stored outside a batch. Takes `body`. */
void content_note_stored(struct server *server, const char *hash, struct blob body);

/* False if it has to be fetched: ask again after contents_receive. The bytes last until the next
 * contents_collect. If the database has lost them, there are fewer than `ref` says. */
bool content_get(struct server *server, const struct content_ref *ref, struct bytes *body);

void contents_receive(struct server *server, const struct query *query);

/* Asks for what is wanted, and trims the cache. */
void contents_collect(struct server *server);
void contents_free(struct contents *contents);

/* A hold on `base`, or with `changes` on a program with those variables. The variables of `base`
 * must then be at hand. */
struct program *program_with_variables(struct server *server, struct program *base,
                                       const wire_value *changes);

/* The same for a member's own variables, which can be told from the common ones later. */
struct program *program_with_own_variables(struct server *server, struct program *base,
                                           const wire_value *own);
