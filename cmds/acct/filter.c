#include "cmds/acct/filter.h"

#include <ctype.h>

#include "common/pbs/duration.h"

static void jobids_free(jobid_list *ids)
{
    vec_each(id, ids)
        jobid_free(id);
    vec_free(ids);
}

void filter_free(struct filter *filter)
{
    for (size_t i = 0; i < LABEL_COUNT; i++)
        strings_free(&filter->labels[i]);
    strings_free(&filter->set_kinds);
    strings_free(&filter->exits);
    jobids_free(&filter->jobs);
    jobids_free(&filter->sets);
}

bool job_covers(const struct jobid *job, const char *id)
{
    int64_t number = 0, index = 0;
    if (!text_scan_digits(&id, &number) || number != job->number)
        return false;
    const char *dot = strchr(id, '.');
    AUTO_FREE char *server = dot ? xmemdup(dot + 1, strcspn(dot + 1, ".")) : NULL;
    if (server && !server_name_matches(job->server, server))
        return false;
    if (*id++ != '[')
        return job->form == JOBID_PLAIN;
    return job->form != JOBID_SUBJOBS || !text_scan_digits(&id, &index) ||
           rangeset_contains(&job->indices, index);
}

static bool passes_jobs(const struct filter *filter, const struct charge *charge)
{
    vec_each(job, &filter->jobs)
        if (job_covers(job, charge->id))
            return true;
    return !filter->jobs.count;
}

/* A subjob's record names its whole array as the set. */
static bool passes_sets(const struct filter *filter, const struct charge *charge)
{
    vec_each(set, &filter->sets)
        if (job_covers(set, charge->set) &&
            (set->form != JOBID_SUBJOBS || job_covers(set, charge->id)))
            return true;
    return (!filter->sets.count && !filter->set_kinds.count) ||
           strings_contain(&filter->set_kinds, *charge->set ? "any" : "none");
}

static bool passes_exits(const strings *exits, const struct charge *charge)
{
    int64_t status = 0;
    vec_each(word, exits)
        if (text_to_int(*word, &status) ? status == charge->exit_status : charge->exit_status != 0)
            return true;
    return !exits->count;
}

bool filter_passes(const struct filter *filter, const struct charge *charge)
{
    if (charge->end < filter->since || (filter->until && charge->end >= filter->until))
        return false;
    for (size_t i = 0; i < LABEL_COUNT; i++)
        if (filter->labels[i].count && !strings_contain(&filter->labels[i], charge->labels[i]))
            return false;
    return passes_jobs(filter, charge) && passes_sets(filter, charge) &&
           passes_exits(&filter->exits, charge);
}

static const struct period_form {
    const char *format;
    int months, days, seconds; /* its length */
} period_forms[] = {
    {"%Y-%m", 1, 0, 0},           {"%Y-%m-%d", 0, 1, 0},          {"%Y-%m-%d %H:%M", 0, 0, 60},
    {"%Y-%m-%dT%H:%M", 0, 0, 60}, {"%Y-%m-%d %H:%M:%S", 0, 0, 1}, {"%Y-%m-%dT%H:%M:%S", 0, 0, 1},
};

static bool parse_as(const struct period_form *form, const char *text, int64_t *first,
                     int64_t *after)
{
    struct tm start = {.tm_mday = 1, .tm_isdst = -1};
    const char *rest = strptime(text, form->format, &start);
    if (!rest || *rest)
        return false;
    struct tm next = start;
    int day = start.tm_mday;
    next.tm_mon += form->months;
    next.tm_mday += form->days;
    *first = mktime(&start);
    *after = mktime(&next) + form->seconds;
    return start.tm_mday == day && *after > 0; /* mktime moves 30 February into March */
}

bool period_parse(const char *text, time_t now, int64_t *first, int64_t *after)
{
    for (size_t i = 0; i < COUNT_OF(period_forms); i++)
        if (parse_as(&period_forms[i], text, first, after))
            return true;
    int64_t ago = 0;
    if (!*text || !isalpha((unsigned char)text[strlen(text) - 1]) || !duration_parse(text, &ago))
        return false;
    *first = *after = ago < now ? now - ago : 1;
    return true;
}
