/* Simulated agents and users that speak the real protocol to a real server. */
#pragma once

#include "common/channel.h"
#include "common/conf.h"

struct running {
    struct agent *agent;
    int64_t job, index, run;
};

struct load {
    struct ev_loop *loop;
    struct conf conf;
    struct writer out;
    int64_t welcomed, started, forgotten;
    VEC(struct running) running; /* in the order of their starts */
    size_t ended;                /* how many of those have been reported as ended */
};

/* Writes request `number` into load->out. */
typedef void (*request_writer)(struct load *load, int64_t number);

struct channel *load_connect(struct load *load, const struct channel_handlers *handlers,
                             void *context);
struct writer *load_frame(struct load *load, const char *op);
void load_send(struct load *load, struct channel *channel);

/* Connects the agent of node `number`. Node 0 is a spare that only probes ask for. */
void agent_start(struct load *load, int64_t number);
void agents_end_oldest(struct load *load);

/* Sends `count` requests over `connections`, and returns when all are answered. */
void users_send(struct load *load, request_writer write, int64_t count, int connections);

void write_node(struct load *load, int64_t number);

/* NULL for an unknown name. */
request_writer job_writer(const char *kind);
