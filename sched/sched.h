/* The scheduler's core: the server's messages go in, and frames for it come out. It does no I/O,
 * and knows the time only from `sync`. Call expr_start first. From the bottom up:
 *
 *   cluster, filter, request   what nodes offer, and what jobs ask of them
 *   usage                      a view of what is taken
 *   placer, vacancy, explain   where a request fits in a view, or why it does not
 *   jobs, order, mirror        the server's state, and whose turn it is
 *   pass, questions            the policy, and answers to commands */
#pragma once

#include "common/wire.h"

struct sched;

struct sched *sched_create(void);
void sched_free(struct sched *sched);

/* Takes over the message. */
void sched_receive(struct sched *sched, struct message *message);

/* Whether there is work, and the mirror is in a state to do it. */
bool sched_is_ready(const struct sched *sched);

/* Answers the questions that wait, and makes a pass. Does nothing unless it is ready. */
void sched_step(struct sched *sched, struct writer *out);
