/* The limits on running jobs, of the server and of each queue. */
#pragma once

#include "common/pbs/start_limits.h"
#include "sched/state/mirror.h"

struct start_limits run_limits_of(const struct mirror *mirror, const struct shape *shape);
struct limit_claim run_limits_claim(const struct job_owner *identity, const props *charge);

/* Counts a run that is charged `charge` in, or out if `sign` is negative. */
void run_limits_count(struct mirror *mirror, const struct job_owner *identity,
                      const struct shape *shape, const props *charge, int sign);

/* Whether its budget and the run limits let the member start. */
bool run_limits_admit(const struct mirror *mirror, const struct member *member,
                      struct limit_breach *breach);

/* Whether they do if it is charged `charge` in place of what it asked. */
bool run_limits_admit_charge(const struct mirror *mirror, const struct member *member,
                             const props *charge, struct limit_breach *breach);

/* Raises the mirror's `top_charge` to this. */
void run_limits_note_top_job(struct mirror *mirror, const props *charge);

/* Whether each limit that the member counts against has room for any of the top jobs. */
bool run_limits_are_ample(const struct mirror *mirror, const struct member *member);

/* Whether the pools have `charge` for a run of the shape at this moment. The calendar counts
 * reservations in place of their jobs, so it cannot tell when a job has overstayed into one. */
bool pools_admit_now(const struct mirror *mirror, const struct shape *shape, const props *charge,
                     struct limit_breach *breach);

/* Whether they have what the shape asks for, with what is reserved counted as in use. Its cache is
 * valid. */
bool pools_suffice_now(const struct mirror *mirror, const struct shape *shape,
                       struct limit_breach *breach);
