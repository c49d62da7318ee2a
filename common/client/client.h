/* A conversation with the server. Nothing in this folder prints, exits, or changes signals or the
 * environment, and nothing in it is global: threads may use it at once, each with its own client.
 */
#pragma once

#include "common/net/conf.h"
#include "common/proto/protocol.h"
#include "common/proto/requests.h"

struct client {
    struct conf conf;
    int64_t timeout_s; /* how long it tries to reach the server */
    bool patient;      /* waits for a reply without limit, as for the end of a job */
    bool unreachable;  /* a failure was for want of the server */
    bool refused;      /* or it was the server's reply */

    int fd;
    struct writer request;
    bool changing;   /* the request would change something */
    bool sent_ahead; /* see client_send_ahead */
    int first_attempt;
    char token[TOKEN_SIZE];
};

#define AUTO_CLIENT __attribute__((cleanup(client_close)))

/* A client that has neither a `conf` nor a connection yet. */
struct client client_new(void);

/* A client of the cluster that conf_find_file names. It connects when it first has to. */
bool client_open(struct client *client, struct error *err);
void client_close(struct client *client);

/* Fails unless `name`, from a destination or an id, is this cluster's server. NULL is. */
bool client_check_server(struct client *client, const char *name, struct error *err);

/* Each begins a request, as BEGIN_MESSAGE does. A change carries a token, so that sending it again
 * cannot act twice. */
#define BEGIN_QUERY(client, tag, ...) client_query(client, SCHEMA(tag), (struct tag[]){__VA_ARGS__})
#define BEGIN_CHANGE(client, tag, ...)                                                             \
    client_change(client, SCHEMA(tag), (struct tag[]){__VA_ARGS__})
struct writer *client_query(struct client *client, const struct schema *request,
                            const void *fields);
struct writer *client_change(struct client *client, const struct schema *request,
                             const void *fields);

/* Begins a request whose reply is that of the last change, which may never have arrived. If that
 * has not been carried out, it never is, and the reply is empty. */
void client_withdraw(struct client *client);

/* Sends the request, again if the connection breaks, and gives a reply that is as `expected`. The
 * caller frees it. NULL for a refusal, and if no such reply can be had. */
struct message *client_call(struct client *client, const struct schema *expected,
                            struct error *err);

/* The last step of client_call, for a caller that receives the reply itself. Takes `reply`. */
struct message *client_accept(struct client *client, struct message *reply,
                              const struct schema *expected, struct error *err);

/* Waits for the server as client_call does, and sends nothing. */
bool client_connect(struct client *client, struct error *err);

/* Sends a request on the open connection, so that the server works on it while the caller does
 * something else. The next use of the client must be client_call, which gives the reply. */
void client_send_ahead(struct client *client);

/* Sends a request without fields to a server that may be down or stuck: once, on a connection of
 * its own, and with a brief wait. */
struct message *client_probe(const struct conf *conf, const struct schema *request,
                             const struct schema *expected, struct error *err);
