/* Simulated nodes, whose agents speak the real protocol to a real server, over TLS. */
#pragma once

#include <netinet/in.h>

#include "common/net/tls.h"
#include "common/proto/agent.h"

enum {
    TICKS_PER_SECOND = 100,
    TICKS_PER_REPORT = 4 * TICKS_PER_SECOND, /* of usage, as from a shepherd */
};

struct agent {
    struct load *load;
    char *name;
    struct writer resources;
    X509 *certificate; /* NULL until it has joined */
    SSL *session;      /* during a handshake */
    ev_io handshake;
    struct channel *channel;
    bool welcome;
    struct part *parts;
    struct agent *prev, *next; /* while it waits to dial */
};

struct load {
    struct ev_loop *loop;
    struct writer out;

    struct sockaddr_in server;
    const char *secret; /* of every invitation */
    EVP_PKEY *key;      /* of every host */
    SSL_CTX *context;
    struct agent *waiting;
    int64_t dialing, connected, hang_ups;
    ev_tstamp dial_after;

    VEC(struct part *) running; /* a heap of the runs' first parts, by when they are due */
    double clock;               /* when the run that ended last was due */
    struct part *reporters[TICKS_PER_REPORT];
    int64_t started, ended, unconfirmed_ends, busy_cpus, busy_mem, reports;
};

/* Its agent connects, and comes back after a hang-up. Without an `authority` to sign its
 * certificate, it joins first, and must have been invited. */
void agent_add(struct load *load, const char *name, const wire_value *resources,
               const struct credentials *authority);

/* Lets as many agents dial as the server takes from one address. */
void agents_dial(struct load *load);

void parts_obey(struct agent *agent, const struct message *order);

/* For a hello, and after the welcome. */
void parts_put_keys(const struct agent *agent, struct writer *out);
void parts_report_again(const struct agent *agent);

void parts_report_usage(struct load *load, int64_t tick);

/* Ends the run that is due first. There must be one. */
void parts_end_next(struct load *load);
