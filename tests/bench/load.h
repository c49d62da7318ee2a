/* Simulated agents and users that speak the real protocol to a real server. */
#pragma once

#include "common/net/channel.h"
#include "common/net/conf.h"
#include "common/proto/run.h"

struct running {
    struct agent *agent;
    struct run_key key;
    int64_t cpus;
};

struct load {
    struct ev_loop *loop;
    struct conf conf;
    struct writer out;
    VEC(uid_t) users;
    int64_t welcomed, started, busy_cpus;
    int64_t parts_ordered, parts_ended, parts_forgotten; /* a run has a part on each of its nodes */
    VEC(struct running) running;                         /* in the order of their starts */
    size_t ended; /* how many of those have been reported as ended */
};

/* Writes request `number` into load->out. */
typedef void (*request_writer)(struct load *load, int64_t number);

/* Only root can connect as another user than itself. */
struct channel *load_connect(struct load *load, uid_t user, const struct channel_handlers *handlers,
                             void *context);
struct writer *load_frame(struct load *load, const char *op);
void load_send(struct load *load, struct channel *channel);

/* Connects the agent of node `number`. Node 0 is a spare that only probes ask for. */
void agent_start(struct load *load, int64_t number);
void agents_end_oldest(struct load *load);

/* These return when every request is answered. */
void users_submit(struct load *load, request_writer write, int64_t count);
void manager_create_nodes(struct load *load, int64_t count);

/* NULL for an unknown name. */
request_writer job_writer(const char *kind);
