/* The runs that a pass asks the server to stop. They count as `stopping` until it answers. */
#pragma once

#include "sched/state/mirror.h"

typedef VEC(struct victim) victim_list;

/* Adds them to the open frame, unless there are none. */
void put_victims(struct writer *out, const char *key, const victim_list *victims);

/* For the victims of a plan that is sent. */
void stops_propose(struct mirror *mirror, const victim_list *victims);

/* Writes a `stop`, and proposes its victims, unless all are stopping. `job` says for whom unless it
 * is zeroed, and `reservation` unless it is NULL. */
void stops_send(struct mirror *mirror, const victim_list *victims, struct job_key job,
                const char *reservation, struct writer *out);

/* The server has answered, and has sent anew each run that it stops. */
void stops_forget(struct mirror *mirror);
