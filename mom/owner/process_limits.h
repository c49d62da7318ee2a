/* The resource limits and the priority of a job's processes. They owe nothing to whoever started
 * the agent, but for a hard limit that the agent may not raise. */
#pragma once

#include "mom/messages.h"
#include "mom/owner/limits_conf.h"

/* Reads the host's files. `subject` needs no find_group. */
struct host_limits process_limits_find(struct limits_subject subject);

void put_host_limits(struct writer *out, const char *key, const struct host_limits *limits);
struct host_limits as_host_limits(const wire_value *list);

/* The part that takes root's rights: it raises this process's limits, and lowers none. */
void process_limits_raise(const struct host_limits *limits);

/* The rest, as the owner. What the job has `asked` can only be stricter. */
void process_limits_apply(const struct host_limits *limits, const struct asked_limits *asked);
