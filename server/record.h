/* Jobs, runs and objects as the database stores them. A field's name and meaning never change:
 * every later release must read what this one wrote. */
#pragma once

#include "server/job.h"

/* `scratch` is only borrowed. */
struct row job_row(const struct job *job, struct writer *scratch);
struct row subjob_row(const struct run *run, struct writer *scratch);
struct row object_row(const struct server *server, const char *key, struct writer *scratch);

/* NULL for a damaged record. Neither is entered anywhere. */
struct job *job_decode(struct server *server, int64_t id, struct bytes record, struct error *err);
struct run *subjob_decode(struct server *server, int64_t index, struct bytes record,
                          struct error *err);

bool object_restore(struct server *server, const char *key, struct bytes record, struct error *err);
