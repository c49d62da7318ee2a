#include "cmds/acct/filter.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/client/date_time.h"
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
    strings_free(&filter->names);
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

static bool passes_exit(const char *word, const struct charge *charge)
{
    int64_t status = 0;
    if (text_to_int(word, &status))
        return status == charge->exit_status;
    return text_equal(word, "failed") ? charge->exit_status != 0
                                      : text_equal(word, end_cause_name(charge->cause));
}

static bool passes_exits(const strings *exits, const struct charge *charge)
{
    vec_each(word, exits)
        if (passes_exit(*word, charge))
            return true;
    return !exits->count;
}

static bool passes_names(const strings *names, const struct charge *charge)
{
    vec_each(name, names)
        if (text_equal(*name, charge->name) || fnmatch(*name, charge->name, FNM_NOESCAPE) == 0)
            return true;
    return !names->count;
}

bool filter_passes(const struct filter *filter, const struct charge *charge)
{
    if (charge->end < filter->since || (filter->until && charge->end >= filter->until))
        return false;
    for (size_t i = 0; i < LABEL_COUNT; i++)
        if (filter->labels[i].count && !strings_contain(&filter->labels[i], charge->labels[i]))
            return false;
    return passes_jobs(filter, charge) && passes_sets(filter, charge) &&
           passes_exits(&filter->exits, charge) && passes_names(&filter->names, charge);
}

bool filter_time_parse(const char *text, time_t now, int64_t *first, int64_t *after)
{
    if (period_parse(text, first, after))
        return true;
    int64_t ago = 0;
    if (!*text || !isalpha((unsigned char)text[strlen(text) - 1]) || !duration_parse(text, &ago))
        return false;
    *first = *after = ago < now ? now - ago : 1;
    return true;
}
