#include "common/client/submission.h"

#include "common/client/directives.h"
#include "common/client/paths.h"
#include "common/client/script.h"
#include "common/client/variables.h"
#include "common/proto/requests.h"

void submission_free(struct submission *job)
{
    job_options_free(&job->options);
    strings_free(&job->directive_warnings);
    buf_free(&job->script);
    buf_free(&job->variables);
    members_free(&job->members);
    free(job->set);
}

static bool fail_usage(struct error *err)
{
    err->code = E_INVALID_REQUEST;
    return false;
}

static bool is_interactive(const struct job_options *options)
{
    return value_amount(TYPE_BOOLEAN, job_options_get(options, JOB_INTERACTIVE));
}

bool submission_parse(struct submission *job, int argc, char **argv, struct error *err)
{
    job->words = (strings){.items = argv + 1, .count = (size_t)(argc - 1)};
    struct arguments line = {.words = job->words};
    if (!job_options_parse(&job->options, &line, err))
        return fail_usage(err);
    job->arguments = line.operands;
    if (line.after_dashes)
        return line.operands.count ||
               fail_plain(err, E_INVALID_REQUEST, "a command must follow --");
    if (line.operands.count) {
        job->path = text_equal(*line.operands.items, "-") ? NULL : *line.operands.items;
        job->arguments.items++;
        job->arguments.count--;
    }
    /* Of an interactive job's script, only the directives count. */
    job->has_script = job->path || !is_interactive(&job->options);
    const char *first = job->arguments.count ? *job->arguments.items : "";
    if (first[0] == '-' && first[1] && strchr("lLNqJW", first[1]))
        vec_push(&job->options.warnings,
                 xasprintf("warning: %.80s follows the script, so it is the script's argument and "
                           "not an option",
                           first));
    return true;
}

static bool check_script(struct submission *job, struct error *err)
{
    if (!script_clean(&job->script, &job->options.warnings, err))
        return false;
    if (strspn(buf_text(&job->script), " \t\n") < job->script.size)
        return true;
    if (job->path) {
        vec_push(&job->options.warnings, xasprintf("warning: the script %s is empty", job->path));
        return true;
    }
    return fail_plain(err, E_BAD_VALUE,
                      "the script on standard input is empty. If the request holds ||, put quotes "
                      "around it, or the shell ends the command there: -l 'select=A||B'");
}

/* The command line, which has named the script, is then read again over the directives. */
static bool read_directives(struct submission *job, char *const *environment, struct error *err)
{
    AUTO_JOB_OPTIONS struct job_options first = job->options;
    const char *prefix = first.prefix ? first.prefix : environment_get(environment, "PBS_DPREFIX");
    struct job_options *options = &job->options;
    *options = (struct job_options){0};
    if (job->script.size &&
        !directives_read(job->script.data, prefix ? prefix : "#PBS", options, err))
        return false;
    job->directive_warnings = options->warnings;
    options->warnings = first.warnings;
    first.warnings = (strings){0};
    options->source = FROM_QSUB;
    return job_options_parse(options, &(struct arguments){.words = job->words}, err);
}

static bool add_surroundings(struct submission *job, char *const *environment,
                             const char *directory, struct error *err)
{
    struct job_options *options = &job->options;
    job_options_set(options, JOB_SUBMIT_DIRECTORY, directory);
    paths_resolve(options, environment, directory);
    /* A member that joins takes the set's name, unless the user asked for another. */
    if (job->path && !job_options_get(options, JOB_NAME) && !job_options_get(options, JOB_SET)) {
        AUTO_FREE char *name = script_job_name(job->path);
        job_options_set(options, JOB_NAME, name);
    }
    return variables_build(options, environment, directory, &job->variables, err);
}

static bool make_interactive(struct submission *job, struct error *err)
{
    struct job_options *options = &job->options;
    if (job_options_get(options, JOB_ARRAY_SUBMITTED))
        return fail_plain(err, E_BAD_VALUE,
                          "interactive and array job submission cannot be used together");
    if (job->set)
        return fail_plain(err, E_BAD_VALUE, "an interactive job cannot join a set: give it -L");
    if (text_equal(job_options_get(options, JOB_RERUNABLE), "True"))
        vec_push(&options->warnings,
                 xstrdup("warning: interactive jobs will be treated as not rerunnable"));
    job_options_set(options, JOB_RERUNABLE, "False");
    if (job->has_script)
        job->arguments.count = 0;
    job->has_script = false;
    return true;
}

bool submission_build(struct submission *job, char *const *environment, const char *directory,
                      struct error *err)
{
    struct job_options *options = &job->options;
    if (job->has_script && !(check_script(job, err) && read_directives(job, environment, err)))
        return false;
    if (!job_options_finish(options, err) || !members_build(options, &job->members, err))
        return fail_usage(err);
    if (!add_surroundings(job, environment, directory, err))
        return false;
    AUTO_FREE char *block = settings_take(&options->attributes, "block");
    job->blocking = value_amount(TYPE_BOOLEAN, block);
    job->set = settings_take(&options->attributes, job_attributes[JOB_SET].name);
    job->interactive = is_interactive(options);
    return !job->interactive || make_interactive(job, err);
}

void put_submission(struct writer *request, const struct submission *job)
{
    AUTO_FREE char *typed = strings_join(&job->words, " ");
    PUT_FIELDS(request, submit_request,
               {.script = {job->has_script ? buf_text(&job->script) : NULL, job->script.size},
                .variables = {buf_text(&job->variables), job->variables.size},
                .submit_arguments = typed,
                .join = job->set,
                .dry_run = job->options.dry_run});
    put_settings(request, KEY(submit_request, attributes), &job->options.attributes);
    put_members(request, KEY(submit_request, members), &job->members);
    put_strings(request, KEY(submit_request, arguments), &job->arguments);
}
