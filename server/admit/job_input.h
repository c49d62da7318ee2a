/* The attributes that a user gives to qsub or qalter, checked against the attribute table. */
#pragma once

#include "server/request/request.h"

#define NEEDS_RERUN "a job that may run again cannot have -r n or -I"

/* Canonical values by canonical name; "" unsets. `job` is NULL at submission. */
bool job_input_read(const struct request *request, const wire_value *attributes,
                    const struct job *job, props *input, struct error *err);

/* Whoever chooses a job's shell or paths runs programs and reaches files with its owner's rights,
 * which no role gives. */
bool job_input_check_rights(const struct request *request, const struct job *job,
                            const props *input, struct error *err);

const char *job_input_get(const props *input, enum job_attribute attribute);

/* Whether this role may set or release all of these holds. */
bool check_may_hold(enum role role, unsigned holds, struct error *err);

/* Sets all but the dependencies, which need a plan. */
void job_input_apply(struct job *job, const props *input);
