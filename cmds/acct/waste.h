/* The jobs that left most of what they held unused. A job's runs, and an array's subjobs, are
 * summed. Only those sums and the worst jobs are kept. */
#pragma once

#include "cmds/acct/totals.h"
#include "common/render/sheet.h"

enum waste_kind {
    WASTE_CPU,
    WASTE_MEMORY,
    WASTE_KINDS,
};

enum {
    WORST_JOBS = 10
};

struct wasteful_job {
    char *id, *user, *name;
    struct total total;
    UT_hash_handle hh;
};

/* Zeroed is empty. */
struct waste {
    struct wasteful_job *open; /* by id: those that may have more runs */
    struct worst_jobs {
        size_t count;
        struct wasteful_job jobs[WORST_JOBS]; /* the worst first */
    } worst[WASTE_KINDS];
};

void waste_add(struct waste *waste, const struct charge *charge);

/* After the last run, to complete `worst`. */
void waste_end(struct waste *waste);

/* Writes a whole sheet. */
void list_waste(struct sheet *sheet, const struct waste *waste, enum waste_kind kind);
void waste_free(struct waste *waste);
