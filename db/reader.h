/* A connection that answers queries and runs other statements, one at a time and in order. */
#pragma once

#include <ev.h>

#include "db/connection.h"

struct reader;

struct reader *reader_create(struct ev_loop *loop, const char *conninfo,
                             void (*answered)(void *context, struct query *query), void *context);
void reader_destroy(struct reader *reader);

/* Takes the query until it is answered. */
void reader_ask(struct reader *reader, struct query *query);

/* As link_run, in its turn. `done` may be NULL. */
void reader_run(struct reader *reader, const char *statement, struct params *params,
                void (*done)(void *context, const PGresult *result), void *context);

bool reader_is_broken(const struct reader *reader);
