/* How many jobs the server and each queue have, and what their runs hold. */
#pragma once

#include "server/model/object.h"

/* Sets total_jobs, state_count and resources_assigned, of a queue or of the server. */
void totals_show(const struct server *server, const struct object *object, props *values);
