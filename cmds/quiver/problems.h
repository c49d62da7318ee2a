/* What is wrong with a cluster, in sentences, for `quiver status`. */
#pragma once

#include "cmds/quiver/home.h"
#include "cmds/quiver/node_spec.h"

/* Prints what it finds on this host, and what the server knows of. */
void problems_report(const struct home *home, const node_specs *nodes);

/* Only what the server knows of, which anyone may ask. */
void problems_report_to_user(const struct conf *conf);
