#include "cmds/jobs/main/submit.h"

#include <unistd.h>

#include "cmds/jobs/block.h"
#include "cmds/jobs/guard.h"
#include "cmds/jobs/interactive.h"
#include "cmds/status/why.h"

static int report_refusal(const struct error *err)
{
    /* Only the server parses dependencies, but to PBS a malformed one is a fault of usage. */
    AUTO_FREE char *bad_depend = xasprintf("%s depend: ", error_phrase(E_BAD_VALUE));
    if (text_starts_with(err->text, bad_depend))
        return report_misuse("illegal -W value: depend: %s", err->text + strlen(bad_depend));
    if (err->code == E_UNDEFINED_ATTRIBUTE)
        report("Error (%d) submitting job: %s", err->code, err->text);
    else
        report("%s", err->text);
    return error_exit_status(err->code);
}

static int explain(struct client *client, const struct submission *job)
{
    struct error err;
    struct output explanation = {0};
    put_submission(BEGIN_QUERY(client, submit_request, {}), job);
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(why_reply), &err);
    if (!reply)
        return report_refusal(&err);
    struct why_reply why = READ(why_reply, reply->body);
    why_print(&explanation.out, &why);
    int status = output_end(&explanation);
    return status ? status : why_is_never(&why);
}

static int submit(struct client *client, const struct submission *job, job_completer complete,
                  void *context)
{
    struct error err;
    enum guard_kind kind = job->set                            ? GUARD_JOINING
                           : job->blocking || job->interactive ? GUARD_WAITING
                                                               : GUARD_PLAIN;
    put_submission(BEGIN_CHANGE(client, submit_request, {}), job);
    AUTO_MESSAGE struct message *reply = guard_submit(client, kind, &err);
    /* Before the id is printed, since a job whose id was printed is never lost. */
    if (!job->interactive || !reply)
        guard_dismiss();
    if (!reply)
        return report_refusal(&err);
    const char *id = READ(submit_reply, reply->body).id;
    if (complete && !complete(client, id, context, &err)) {
        guard_delete_job(client, id, &(struct error){0});
        return report_refusal(&err);
    }
    if (job->interactive)
        return interactive_attend(client, id, job->blocking);
    if (job->blocking)
        block_begin(id);
    /* The job exists, so a failure here would only make a caller submit it twice. */
    if (!job->options.silent && dprintf(STDOUT_FILENO, "%s\n", id) < 0)
        report("warning: job %s is submitted, but its id could not be printed", id);
    return job->blocking ? block_wait(client, id) : 0;
}

int submit_job(struct client *client, const struct submission *job, job_completer complete,
               void *context)
{
    vec_each(server, &job->options.servers)
        cli_require_server(client, *server);
    return job->options.dry_run ? explain(client, job) : submit(client, job, complete, context);
}
