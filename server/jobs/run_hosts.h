/* A run on several nodes has a part on each. The others get ready, then the first executes the
 * job. When any part ends, the rest are killed; a node is free as soon as its own part has ended,
 * and the run ends with the last. A run on one node has no parts. */
#pragma once

#include "server/model/job.h"

/* What an agent reports. `part` is NULL for a run on one node. The last three may end the run, and
 * free its parts. For the end of the first part, set the run's results first. */
void run_host_use(struct server *server, struct run *run, struct run_host *part,
                  struct usage usage);
void run_host_note_unfinished(struct server *server, struct run *run, struct run_host *part);
void run_host_ready(struct server *server, struct run *run, struct run_host *part);
void run_host_fail(struct server *server, struct run *run, struct run_host *part,
                   enum start_failure failure, const char *why);
void run_host_end(struct server *server, struct run *run, struct run_host *part,
                  const char *exceeded, int64_t exit_status);
void run_host_lose(struct server *server, struct run *run, struct run_host *part, const char *why);

/* `part`, which may be NULL, is about to be lost. Stops the run as lost, unless it is over. */
void run_host_expect_loss(struct server *server, struct run *run, struct run_host *part,
                          const char *why);

/* The run's action has changed. With `abandon`, nodes that are down are not waited for. */
void run_hosts_stop(struct server *server, struct run *run, bool abandon);

void run_hosts_check_patience(struct server *server, struct run *run);
