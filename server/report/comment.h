/* The sentences that say where a job runs, why it waits and how it ended. The caller frees each. */
#pragma once

#include "server/model/event.h"
#include "server/model/reservation.h"

char *run_exec_host(struct server *server, const struct run *run);
char *run_exec_vnode(struct server *server, const struct run *run);

/* NULL unless it is suspended under restrict_res_to_release_on_suspend. */
char *run_resources_released(struct server *server, const struct run *run);

/* The exec_vnode of a plan. NULL unless `nodes` has one name for each chunk of the shape. */
char *format_placement(struct server *server, struct shape *shape, const strings *nodes);

/* For the job, with INDEX_NONE, or a subjob. `run` may be NULL, and so may the result. */
char *job_comment(struct server *server, const struct job *job, int64_t index,
                  const struct run *run);

/* Why the member waits or went, or NULL. */
char *member_comment(struct server *server, const struct job *job, const struct member *member);

/* Stores why a job was waiting, just before it is deleted. */
void comment_on_event(struct server *server, const struct event *event);

/* "Thu Dec 31 20:43:41 2026", in the server's time zone. */
char *format_ctime(int64_t time);

/* What a failed start has done to the job, or to the first such subjob; or NULL. */
char *job_trouble(const struct server *server, const struct job *job);

/* As exec_vnode, or NULL while it has no nodes. The caller frees it. */
char *reservation_nodes(struct server *server, const struct reservation *reservation);
