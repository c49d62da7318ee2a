/* The scheduler's core: the server's messages go in, and frames for it come out. It does no I/O,
 * and knows the time only from `sync`. Call expr_start first. From the bottom up:
 *
 *   cluster/   what nodes offer, what jobs ask of them, and where a request fits at one moment
 *   time/      what is taken over time, on nodes and in pools, and how soon a request fits
 *   state/     the mirror of the server's jobs and reservations, their order, and what they take up
 *   policy/    which job starts, which get a place on the calendar, and when the rest may start
 *   explain/   comments, and answers to commands such as `qstat --why` */
#pragma once

#include "common/base/wire.h"

struct mirror;
struct sched;

struct sched *sched_create(void);
void sched_free(struct sched *sched);

/* Takes over the message. One that is unknown or malformed ends the process. */
void sched_receive(struct sched *sched, struct message *message);

/* For a look at its state. */
const struct mirror *sched_mirror(const struct sched *sched);

/* For `pass.end`. */
int64_t sched_synced(const struct sched *sched);

/* Whether there is work, and the mirror is in a state to do it. */
bool sched_is_ready(const struct sched *sched);

/* Whether it is ready with work that it does in slices, and that needs no further message. The
 * caller then hands over only what has come already, and makes the next step. */
bool sched_is_busy(const struct sched *sched);

/* Answers the questions that wait, and makes a pass. It must be ready. Gives the `wake` of the
 * `pass.end`, which the caller sends. */
int64_t sched_step(struct sched *sched, struct writer *out);
