/* A larger copy of a member whose run was killed for its memory or its walltime. */
#pragma once

#include "server/admit/admission.h"

/* The ways to grow, from `least` to `most`. Each is a ceiling, in megabytes for a chunk or in
 * seconds. The highest cuts nothing off the retry_factor. */
struct growth {
    const struct job *job;
    const struct member *member;
    enum retry_cause cause;
    double factor;
    int64_t outgrown; /* what the copy must exceed in all; 0 if the member names no such amount */
    int64_t least, most;
};

struct growth growth_of(struct server *server, const struct run *run, enum retry_cause cause);

/* The same for all growths of one written member that aim at the same. The caller frees it. */
char *growth_aim(const struct growth *growth);

/* Fills an empty draft. */
bool growth_draft(struct server *server, const struct growth *growth, int64_t ceiling,
                  struct draft *draft, struct error *err);

/* Gives the draft its shape, if that is larger and limits let it run. */
bool growth_admit(struct server *server, const struct growth *growth, struct draft *draft,
                  struct error *err);

bool growth_is_met_by(const struct growth *growth, const struct shape *shape);

/* A forecast by limits and the sizes of nodes. It leaves out filters, hooks and budgets. */
bool growth_seems_possible(struct server *server, const struct run *run, enum retry_cause cause);
