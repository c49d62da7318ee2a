/* The attributes that come from a member's stored variables and command line. */
#pragma once

#include "server/job.h"

struct program_view {
    struct server *server;
    const struct job *job;
    const struct member *member;
    struct message *command; /* decoded when it is first needed; the caller frees it */
};

bool is_of_command(enum job_attribute which);

/* False if `which` is not one of them. The contents must be at hand. */
bool put_of_program(struct program_view *view, enum job_attribute which, struct writer *out);
