/* The agent's bookkeeping: which runs it knows, what each last reported, and what waits to be
 * passed on. It does no I/O: events go in, and effects come out. */
#pragma once

#include "mom/messages.h"

#define NODE_IS_LEAVING "its node is shutting down"

enum effect_kind {
    EFFECT_SAVE_EPOCH, /* before the effects that follow it */
    EFFECT_HANG_UP,    /* `data` is the reason */
    EFFECT_START,      /* record the run.start in `data`, and give it a shepherd */
    EFFECT_ORDER,      /* send the frames in `data` to the run's shepherd */
    EFFECT_FORGET,     /* remove the run's record */
};

struct effect {
    enum effect_kind kind;
    struct run_key key;
    struct buf data;
};

/* Zeroed is empty. */
struct effects {
    struct writer to_server;
    size_t unhurried_size; /* how much of that is reports of use, which may be a little late */
    VEC(struct effect) list;
};

void effects_free(struct effects *effects);

/* Others may read it. */
struct run_table {
    struct effects *effects;
    struct known_run *runs; /* NULL if there is none */
    int64_t epoch;
    bool welcomed, leaving;
};

/* Events add to `effects`, which must outlive the run table. `epoch` is the highest seen so far. */
struct run_table *run_table_create(int64_t epoch, struct effects *effects);
void run_table_destroy(struct run_table *table);

/* A list of the keys of all runs. */
void run_table_put_runs(const struct run_table *table, struct writer *out, const char *key);

void run_table_server_said(struct run_table *table, const struct message *message);
void run_table_server_left(struct run_table *table);

/* News that is not repeated, and is dropped while there is no server. */
void run_table_tell_server(struct run_table *table, const struct writer *frames);

/* Adds the run's latest run.update and run.kill, which a shepherd may have died without reading. */
void run_table_put_latest_orders(const struct run_table *table, struct run_key key,
                                 struct writer *out);

/* The host is shutting down, so no more runs start. It has left once the last is forgotten. */
void run_table_leave(struct run_table *table);

/* An earlier agent left a record of this run. */
void run_table_run_found(struct run_table *table, struct run_key key);

void run_table_shepherd_came(struct run_table *table, struct run_key key);
void run_table_shepherd_left(struct run_table *table, struct run_key key);

/* A report or an answer: from the run's shepherd, from its record, or made on its behalf. */
void run_table_run_said(struct run_table *table, struct run_key key, const struct message *message);
