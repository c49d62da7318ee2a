#include "cmds/status/end_filter.h"

#include "common/pbs/attribute.h"

static bool add_word(struct end_filter *filter, const char *word)
{
    enum end_cause cause = END_OK;
    int64_t status = 0;
    if (text_to_int(word, &status)) {
        vec_push(&filter->statuses, status);
    } else if (text_equal(word, "failed")) {
        for (size_t i = 0; i < END_CAUSE_COUNT; i++)
            filter->causes[i] |= i != END_OK && i != END_DELETED;
    } else if (end_cause_parse(word, &cause) && cause != END_RERUN) {
        filter->causes[cause] = true;
    } else {
        return false;
    }
    return true;
}

bool end_filter_add(struct end_filter *filter, const char *text, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *word; (word = strsep(&rest, ",:+"));) {
        /* In exit:42, the number narrows the cause. In exit,42 it is one more. */
        if (text_equal(word, "exit") && rest && text[rest - copy - 1] == ':' &&
            strspn(rest, "-0123456789"))
            continue;
        if (!add_word(filter, word))
            return fail_plain(err, E_BAD_VALUE,
                              "'%.80s' is not a cause. Use mem, walltime, cput, node, preempt, "
                              "hook, exit, exit:N, deleted, failed or ok",
                              word);
    }
    return true;
}

bool end_filter_passes(const struct end_filter *filter, const struct listed_job *job)
{
    enum end_cause cause = END_OK;
    if (!job->cause || !end_cause_parse(job->cause, &cause))
        return false;
    vec_each(status, &filter->statuses)
        if (*status == as_int(get(job->attributes, job_attributes[JOB_EXIT_STATUS].name), 0))
            return true;
    return filter->causes[cause];
}

void end_filter_free(struct end_filter *filter)
{
    vec_free(&filter->statuses);
}
