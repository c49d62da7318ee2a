/* The attributes that come from a member's stored variables and command line. */
#pragma once

#include "server/job.h"

/* False if `which` is not one of them. The contents must be at hand. */
bool put_of_program(struct server *server, const struct job *job, const struct member *member,
                    enum job_attribute which, struct writer *out);
