/* What the server tells an agent about a run. Without an agent nothing is sent: whatever should
 * be so is said again when one connects. */
#pragma once

#include "common/proto/agent.h"
#include "server/model/event.h"
#include "server/model/vnode.h"
#include "server/store/outbox.h"

/* For each part that is due. Waits, if it has to, for the script and variables to come from the
 * database. */
void order_start(struct server *server, struct run *run);
void orders_contents_arrived(struct server *server);

/* To all of the run's hosts, or to one. */
void order_update(struct server *server, const struct run *run);
void order_update_on(struct server *server, const struct run *run, const struct host *host);
void order_kill_on(struct server *server, const struct run *run, const struct host *host);

/* To the hosts of each run that is under way: of a job, or in a queue, which is NULL for all. */
void order_update_job(struct server *server, const struct job *job);
void order_update_queue(struct server *server, const char *queue);

void order_signal_sisters(struct server *server, const struct run *run, int number);

/* `only` is one host, or NULL for the chunks of all. */
void put_chunks(struct server *server, struct writer *out, const struct run *run,
                const struct host *only);

void orders_on_event(struct server *server, const struct event *event);
