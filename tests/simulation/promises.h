/* The promises, checked at each event that could break one. books.h has those of accounting. */
#pragma once

#include "db/rows.h"
#include "tests/simulation/truth.h"

/* A row has been committed. */
void promises_job_stored(const struct row *row);
void promises_subjob_stored(const struct row *row);

/* On a node. `order` is the run.start. */
void promises_processes_began(int node, const wire_value *order);
void promises_processes_stopped(int node, const wire_value *order, bool stopped);
void promises_processes_ended(int node, const wire_value *order);
void promises_killed(struct run_key key);

/* qstat has given this item of `jobs`. */
void promises_job_shown(struct job *job, const wire_value *item);

/* Everything has finished. */
void promises_close(struct job *job);
