#include "cmds/acct/waste.h"

static struct use use_of(const struct wasteful_job *job, enum waste_kind kind)
{
    return kind == WASTE_CPU ? job->total.cpu : job->total.memory;
}

static double unused(const struct wasteful_job *job, enum waste_kind kind)
{
    return use_of(job, kind).asked - use_of(job, kind).used;
}

static struct wasteful_job copy_of(const struct wasteful_job *job)
{
    return (struct wasteful_job){.id = xstrdup(job->id),
                                 .user = xstrdup(job->user),
                                 .name = xstrdup(job->name),
                                 .total = job->total};
}

static void free_texts(struct wasteful_job *job)
{
    free(job->id);
    free(job->user);
    free(job->name);
}

static void rank(struct worst_jobs *worst, const struct wasteful_job *job, enum waste_kind kind)
{
    size_t place = worst->count;
    while (place && unused(job, kind) > unused(&worst->jobs[place - 1], kind))
        place--;
    if (place == WORST_JOBS || unused(job, kind) <= 0)
        return;
    if (worst->count == WORST_JOBS)
        free_texts(&worst->jobs[--worst->count]);
    memmove(&worst->jobs[place + 1], &worst->jobs[place], (worst->count++ - place) * sizeof *job);
    worst->jobs[place] = copy_of(job);
}

static void rank_in_all(struct waste *waste, const struct wasteful_job *job)
{
    for (enum waste_kind kind = 0; kind < WASTE_KINDS; kind++)
        rank(&waste->worst[kind], job, kind);
}

static void open_job_free(struct wasteful_job *job)
{
    free_texts(job);
    free(job);
}

/* `7[].head` for `7[3].head`, or NULL for a job that is no subjob. */
static char *array_of(const char *id)
{
    const char *open = strchr(id, '['), *close = open ? strchr(open, ']') : NULL;
    return close ? xasprintf("%.*s%s", (int)(open + 1 - id), id, close) : NULL;
}

void waste_add(struct waste *waste, const struct charge *charge)
{
    AUTO_FREE char *array = array_of(charge->id);
    struct wasteful_job run = {.id = array ? array : (char *)charge->id,
                               .user = (char *)charge->labels[LABEL_USER],
                               .name = (char *)charge->name};
    struct wasteful_job *job = table_find(waste->open, run.id);
    bool is_last = charge->ends_job && !array;
    if (!job && !is_last) {
        job = NEW(struct wasteful_job);
        *job = copy_of(&run);
        HASH_ADD_STR(waste->open, id, job);
    }
    total_add(job ? &job->total : &run.total, charge);
    if (is_last)
        rank_in_all(waste, job ? job : &run);
    if (is_last && job) {
        HASH_DEL(waste->open, job);
        open_job_free(job);
    }
}

void waste_end(struct waste *waste)
{
    table_each(job, waste->open)
        rank_in_all(waste, job);
    table_clear(waste->open, open_job_free);
}

void list_waste(struct sheet *sheet, const struct waste *waste, enum waste_kind kind)
{
    bool of_cpu = kind == WASTE_CPU;
    const double hour = of_cpu ? 3600 : 3600.0 * (1 << 30);
    const struct column columns[] = {
        {.heading = "job"},
        {.heading = "user"},
        {.heading = "name"},
        {.heading = "runs"},
        {.heading = of_cpu ? "cpu-hours held" : "gb-hours held"},
        {.heading = of_cpu ? "cpu-hours unused" : "gb-hours unused"},
        {.heading = of_cpu ? "cpu %" : "mem %"},
    };
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    sheet_begin(sheet);
    for (size_t i = 0; i < waste->worst[kind].count; i++) {
        const struct wasteful_job *job = &waste->worst[kind].jobs[i];
        struct use use = use_of(job, kind);
        sheet_text(sheet, job->id);
        sheet_text(sheet, job->user);
        sheet_text(sheet, job->name);
        sheet_number(sheet, (double)job->total.runs, 0);
        sheet_number(sheet, use.asked / hour, 2);
        sheet_number(sheet, unused(job, kind) / hour, 2);
        sheet_number(sheet, percent(use.used, use.asked), 1);
    }
    sheet_end(sheet);
}

void waste_free(struct waste *waste)
{
    table_clear(waste->open, open_job_free);
    for (enum waste_kind kind = 0; kind < WASTE_KINDS; kind++)
        while (waste->worst[kind].count)
            free_texts(&waste->worst[kind].jobs[--waste->worst[kind].count]);
}
