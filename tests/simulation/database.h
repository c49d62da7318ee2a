/* PostgreSQL and db/ in one: the tables in memory, with the rules of db/commit_batch.sql. */
#pragma once

#include "server/core.h"

bool database_is_up(void);

/* As it is committed. */
int64_t database_next_event(void);

/* Takes over as the writer, and restores and opens the server. */
void database_start(struct server *server);

/* Both take what they are given. */
void database_commit(struct batch *batch);
void database_query(struct query *query);

/* A batch that is under way may land all the same. */
void database_server_died(void);

/* Actions. */
bool database_write(void);
bool database_read(void);
bool database_fail(void);
