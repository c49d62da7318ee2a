/* The server's part in fairshare: it counts what each entity uses, and sends the factors. */
#pragma once

#include "sched/simulate/core.h"
#include "sched/simulate/variants.h"

struct shares {
    const struct site *site;
    char *measure; /* NULL unless job_sort_formula reads the factor */
    int64_t half_life;
    struct share_account *accounts;
};

struct shares shares_create(const struct site *site);
void shares_free(struct shares *shares);

/* `sign` is 1 when the job starts, and -1 when it ends. */
void shares_book(struct shares *shares, const struct trace_job *job, const props *charge,
                 int64_t price, int sign, int64_t now);
void shares_publish(struct shares *shares, struct core *core, int64_t now);
