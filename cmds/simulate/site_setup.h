/* Builds the site from the options and the trace. These functions end the command on an error. */
#pragma once

#include "sched/simulate/site.h"

/* Each text is NAME:RES=VALUE..., where NAME may be COUNT*NAME or hold a range, n[01-20]. */
void site_describe_nodes(struct site *site, const strings *texts);

/* The machine that the trace states, or else the most that it shows each node to have held. */
void site_infer_nodes(struct site *site, struct trace *trace);

/* Creates the trace's queues, and any for scavenging. Each setting is [QUEUE:]ATTRIBUTE=VALUE. */
void site_set_policy(struct site *site, const struct trace *trace, const strings *settings);

/* Once the policy is set. Each grant is PROJECT=AMOUNT. */
void site_set_grants(struct site *site, const struct trace *trace, const strings *grants);

/* A formula must not price what the replay leaves out of requests. */
void site_check_prices(const struct site *site, const strings *ignored);
