/* Joins each open socket to its peer in the core. */
#pragma once

#include "server/daemon/daemon.h"
#include "server/model/identity.h"
#include "server/store/effects.h"

/* Takes the descriptor. `closed`, which may be NULL, is called when the connection has ended. NULL
 * if it is a command whose user has too many. */
struct connection *connection_open(struct daemon *daemon, int fd, enum peer_kind kind,
                                   const struct identity *identity, void (*closed)(void *context),
                                   void *context);

/* Starts or stops taking connections on the Unix socket for commands and local agents. */
void connections_listen(struct daemon *daemon, bool listening);

void connection_close(struct connection *connection);

struct channel *connection_channel(const struct connection *connection);

/* `over` is called once: when the peer is welcomed as an agent, or else when the connection ends.
 * Gives the connection's channel. */
struct channel *connection_on_probation(struct connection *connection, void (*over)(void *context),
                                        void *context);

/* Runs its request again: at once, or in its user's turn. */
void connection_resume(struct connection *connection);

/* Sends and frees the frames of each delivery. True if that closed a connection. */
bool connections_deliver(struct effects *effects);

void connections_close(struct daemon *daemon);

/* All but those of its children. */
void connections_close_clients(struct daemon *daemon);
