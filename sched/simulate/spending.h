/* The server's part in fairshare: it counts what each entity uses, and sends the factors. */
#pragma once

#include "sched/simulate/core.h"
#include "sched/simulate/menu.h"

struct spending {
    const struct site *site;
    const struct resource *resource; /* NULL unless job_sort_formula reads the factor */
    int64_t half_life;
    struct spender *spenders;
};

struct spending spending_create(const struct site *site);
void spending_free(struct spending *spending);

/* `sign` is 1 when the job starts, and -1 when it ends. */
void spending_book(struct spending *spending, const struct trace_job *job, const struct way *way,
                   int sign, int64_t now);
void spending_publish(struct spending *spending, struct core *core, int64_t now);
