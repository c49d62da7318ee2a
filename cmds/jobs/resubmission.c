#include "cmds/jobs/resubmission.h"

#include "common/client/repeats.h"

#define ORIGIN_PREFIX "PBS_O_"

/* Variables as job.submit has them, by where they came from. It borrows them. */
struct sorted_variables {
    VEC(const char *) origin, exported, listed;
};

static struct sorted_variables variables_sort(struct bytes all)
{
    struct sorted_variables sorted = {0};
    for (const char *entry = all.data; entry && entry < all.data + all.size;
         entry += strlen(entry) + 1) {
        if (text_starts_with(entry, ORIGIN_PREFIX)) {
            vec_push(&sorted.origin, entry);
        } else if (*entry) {
            vec_push(&sorted.listed, entry);
        } else {
            vec_each(earlier, &sorted.listed)
                vec_push(&sorted.exported, *earlier);
            vec_free(&sorted.listed);
        }
    }
    return sorted;
}

static void sorted_variables_free(struct sorted_variables *sorted)
{
    vec_free(&sorted->origin);
    vec_free(&sorted->exported);
    vec_free(&sorted->listed);
}

#define AUTO_SORTED __attribute__((cleanup(sorted_variables_free)))

/* As the value of a -v. */
static char *escaped(const char *variable)
{
    struct buf out = {0};
    for (; *variable; variable++) {
        if (strchr(",\"'", *variable))
            buf_add_char(&out, '\\');
        buf_add_char(&out, *variable);
    }
    return buf_take(&out);
}

static bool is_listed(const struct sorted_variables *sorted, const char *variable)
{
    vec_each(other, &sorted->listed)
        if (strncmp(*other, variable, strcspn(variable, "=") + 1) == 0)
            return true;
    return false;
}

/* The job keeps the folder and the environment that it came from, unless there is a new -V. */
static void restore_variables(struct submission *job, const struct sorted_variables *stored)
{
    AUTO_BUF struct buf built = job->variables;
    AUTO_SORTED struct sorted_variables fresh =
        variables_sort((struct bytes){built.data, built.size});
    const struct sorted_variables *whole = job->options.whole_environment ? &fresh : stored;
    struct buf *out = &job->variables;
    *out = (struct buf){0};
    vec_each(entry, &stored->origin)
        buf_add(out, *entry, strlen(*entry) + 1);
    vec_each(entry, &whole->exported)
        if (!is_listed(&fresh, *entry))
            buf_add(out, *entry, strlen(*entry) + 1);
    if (whole->exported.count)
        buf_add_char(out, '\0');
    vec_each(entry, &fresh.listed)
        buf_add(out, *entry, strlen(*entry) + 1);
}

static void take_words(settings *list, const wire_value *words, enum rank rank)
{
    wire_each(pair, as_map(words))
        settings_set(list, wire_key(pair), as_str(&pair->val))->rank = rank;
}

/* v= takes away the quotes around a value, so one that has its own gets more. */
static void take_own_variable(settings *member, const char *variable)
{
    const char *value = variable + strcspn(variable, "=") + (strchr(variable, '=') != NULL);
    AUTO_FREE char *bare = text_unquote(xstrdup(value));
    const char *quote = text_equal(bare, value) ? "" : *value == '"' ? "'" : "\"";
    AUTO_FREE char *word =
        xasprintf("%.*s%s%s%s", (int)(value - variable), variable, quote, value, quote);
    settings_add(member, "v", word)->rank = RANK_SCRIPT_MEMBER;
}

static bool is_plain(const struct recalled_member *member)
{
    return !member->variables && !get(member->words, "after") && !get(member->words, "name") &&
           !get(member->words, "on");
}

/* Whether the options have a -L or a ||. A mistake in them is found later. */
static bool brings_members(const strings *words)
{
    AUTO_JOB_OPTIONS struct job_options alone = {0};
    job_options_parse(&alone, &(struct arguments){.words = *words}, &(struct error){0});
    const char *select = settings_get(&alone.resources, "select");
    return alone.members.count || (select && strstr(select, "||"));
}

/* As a script's -l and -q, which new members are laid over. */
static void take_as_common(struct job_options *options, const struct recalled_member *member)
{
    static const char *const of_member[] = {"after", "name", "on"};
    take_words(&options->resources, member->words, RANK_SCRIPT);
    for (size_t i = 0; i < COUNT_OF(of_member); i++)
        free(settings_take(&options->resources, of_member[i]));
    options->queue = xstrdup(member->queue);
    if (get(member->words, "walltime"))
        job_options_unset(options, JOB_WALLTIME_FORMULA);
}

static void take_members(struct job_options *options, wire_list members, bool replaced)
{
    wire_each(item, members) {
        struct recalled_member member = READ(recalled_member, item);
        if (replaced || (members.size == 1 && is_plain(&member))) {
            take_as_common(options, &member);
            return;
        }
        settings own = {0};
        take_words(&own, member.words, RANK_SCRIPT_MEMBER);
        settings_set(&own, "queue", member.queue)->rank = RANK_SCRIPT_MEMBER;
        wire_each(variable, as_list(member.variables))
            take_own_variable(&own, as_str(variable));
        vec_push(&options->members, own);
    }
}

/* A new job would empty the file, and so lose what the other subjobs wrote. */
static void spare_shared_files(struct job_options *options, const wire_value *names)
{
    wire_each(name, as_list(names)) {
        const struct setting *path = settings_find(&options->attributes, as_str(name));
        if (!path || path->rank != RANK_SCRIPT || strstr(path->value, ":/dev/"))
            continue;
        AUTO_FREE char *apart = xasprintf("%s.$PBS_JOBID", path->value);
        vec_push(&options->warnings,
                 xasprintf("%s has the output of other subjobs, so these write to %s", path->value,
                           apart));
        settings_set(&options->attributes, as_str(name), apart);
    }
}

static bool choose_subjobs(struct job_options *options, const struct recall_reply *stored,
                           const char *indices, struct error *err)
{
    const struct setting *given = job_options_find(options, JOB_ARRAY_SUBMITTED);
    if (given && given->rank != RANK_SCRIPT)
        return fail_plain(err, E_INVALID_REQUEST,
                          "-J does not go with --failed or with subjobs in the id");
    job_options_set(options, JOB_ARRAY_SUBMITTED, indices);
    spare_shared_files(options, stored->shared_paths);
    return true;
}

static bool lay_options(struct job_options *options, const struct recall_reply *stored,
                        const struct resubmission_terms *terms, struct error *err)
{
    struct arguments line = {.words = terms->words};
    if (!job_options_parse(options, &line, err))
        return fail_plain(err, E_INVALID_REQUEST, "%s", err->text);
    if (line.operands.count)
        return fail_plain(err, E_INVALID_REQUEST,
                          "'%.80s' is no option. The script and its arguments are the stored ones",
                          *line.operands.items);
    if (options->prefix)
        return fail_plain(err, E_INVALID_REQUEST,
                          "-C does not apply, since the script's directives are not read again");
    if (value_amount(TYPE_BOOLEAN, job_options_get(options, JOB_INTERACTIVE)))
        return fail_plain(err, E_BAD_VALUE,
                          "an interactive job cannot be submitted again: use qsub -I");
    return !terms->indices || choose_subjobs(options, stored, terms->indices, err);
}

bool resubmission_build(struct resubmission *again, const struct recall_reply *stored,
                        const struct resubmission_terms *terms, struct error *err)
{
    struct submission *job = &again->job;
    struct job_options *options = &job->options;
    AUTO_SORTED struct sorted_variables variables = variables_sort(stored->variables);
    take_words(&options->attributes, stored->attributes, RANK_SCRIPT);
    again->has_new_members = brings_members(&terms->words);
    take_members(options, as_list(stored->members), again->has_new_members);
    vec_each(entry, &variables.listed)
        vec_push(&options->variables, escaped(*entry));
    if (!lay_options(options, stored, terms, err) ||
        !submission_build(job, terms->environment, terms->directory, err))
        return false;
    const char *directory = get_str(stored->attributes, job_attributes[JOB_SUBMIT_DIRECTORY].name);
    if (directory)
        job_options_set(options, JOB_SUBMIT_DIRECTORY, directory);
    restore_variables(job, &variables);
    job->words = terms->words;
    job->arguments = again->arguments = as_strings(stored->arguments);
    job->has_script = stored->script.data != NULL;
    if (job->has_script)
        buf_add(&job->script, stored->script.data, stored->script.size);
    return true;
}

void resubmission_hold(struct resubmission *again)
{
    struct job_options *options = &again->job.options;
    const char *holds = job_options_get(options, JOB_HOLD_TYPES);
    AUTO_FREE char *more = attribute_repeat(job_attributes[JOB_HOLD_TYPES].name, holds, "u");
    again->held_for_members = !text_equal(holds, more);
    job_options_set(options, JOB_HOLD_TYPES, more);
}

void resubmission_join(struct resubmission *again, const char *set)
{
    /* The set has all else already. */
    for (enum job_attribute which = 0; which < JOB_ATTRIBUTE_COUNT; which++)
        if (which != JOB_WALLTIME_FORMULA && which != JOB_WORKING_DIRECTORY &&
            which != JOB_SUBMIT_DIRECTORY)
            job_options_unset(&again->job.options, which);
    free(again->job.set);
    again->job.set = xstrdup(set);
}

void resubmission_free(struct resubmission *again)
{
    submission_free(&again->job);
    strings_free(&again->arguments);
}
