/* Interactive jobs. handlers.h has the requests for tasks and terminals. */
#pragma once

#include "server/job.h"

bool job_is_interactive(const struct job *job);

/* For each report of a run's use. Deletes an interactive job whose qsub stays away. */
void terminal_note_use(struct server *server, struct run *run, bool unattended);
