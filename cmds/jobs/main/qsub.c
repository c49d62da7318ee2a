#include <unistd.h>

#include "cmds/cli/cli.h"
#include "cmds/jobs/block.h"
#include "cmds/jobs/guard.h"
#include "cmds/jobs/input.h"
#include "cmds/jobs/interactive.h"
#include "cmds/status/why.h"

static const char help[] =
    "usage: qsub [-a date_time] [-A account_string] [-c n|u] [-C directive_prefix]\n"
    "\t[-d directory] [-e path] [-f ] [-h ] [-I ] [-j oe|eo] [-J X-Y[:Z][%max]]\n"
    "\t[-k keep] [-l resource_list] [-L member]... [-m mail_options] [-M user_list]\n"
    "\t[-n] [-N jobname] [-o path] [-p priority] [-P project] [-q queue] [-r y|n]\n"
    "\t[-R o|e|oe] [-S path] [-u user_list] [-W otherattributes=value...]\n"
    "\t[-v variable_list] [-V ] [-z] [script [arg1 ...] | -- command [arg1 ...]]\n"
    "       qsub --version\n"
    "\n"
    "Submits a job and prints its id. Without a script, or with -, reads one from standard input.\n"
    "Options may also stand on #PBS lines before the script's first command.\n"
    "  -l LIST           resources: select=2:ncpus=8:mem=4gb,walltime=1:00:00\n"
    "  -l nfilter=EXPR   use only nodes for which a Python expression is true\n"
    "  -l 'select=A||B'  a job set: run as A or as B, whichever can start first\n"
    "  -l select=2-16x2  a job set of 16, 8, 4 or 2 chunks\n"
    "  -l select=4-16/4  a job set of 16, 12, 8 or 4 chunks\n"
    "  -L LIST           one member of a job set: resources, queue=NAME, after=DURATION\n"
    "  -W job_set=ID     add a member to a job that has not started\n"
    "  -W walltime_formula=EXPR  each member's walltime in seconds: '600 + 7200 / nodect'\n"
    "  -W job_set_pick=earliest_finish  run the member that would finish first\n"
    "  -W run_criteria=finish_one     keep the other members, in case the job is requeued\n"
    "  -W run_criteria=first_success  end an array as soon as one subjob succeeds\n"
    "  -W depend=LIST    wait for other jobs: afterok:ID:ID,afterany:ID\n"
    "  -W block=true     wait for the job, and exit with its status\n"
    "  -J INDICES        an array, such as 1-100, 1-100:2 or 1,5,9-12\n"
    "  -J INDICES%4      an array that runs at most four subjobs at a time\n"
    "  -N, -q, -A, -P    the job's name, queue, account and project\n"
    "  -o, -e PATH       where standard output and standard error go\n"
    "  -j oe             write standard error to the output file\n"
    "  -d DIRECTORY      start there, and not in the home directory\n"
    "  -v A=1,B          pass these variables to the job\n"
    "  -V                pass the whole environment\n"
    "  -a TIME           start no sooner than [[[[CC]YY]MM]DD]hhmm[.SS]\n"
    "  -h                hold the job until qrls\n"
    "  -I                an interactive job: a shell on the job's first node, on this terminal\n"
    "  -m abe, -M LIST   send mail on abort, begin or end, to these addresses\n"
    "  -n                have the nodes to itself: place=exclhost\n"
    "  --dry-run         submit nothing, and say when and where the job would start\n"
    "  -z                do not print the id\n";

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

static int submit(struct client *client, const struct submission *job)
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
    if (job->interactive)
        return interactive_attend(client, id, job->blocking);
    if (job->blocking)
        block_begin(id);
    /* The job exists, so a failure here would only make a caller submit it twice. */
    if (!job->options.silent && dprintf(STDOUT_FILENO, "%s\n", id) < 0)
        report("warning: job %s is submitted, but its id could not be printed", id);
    return job->blocking ? block_wait(client, id) : 0;
}

int main(int argc, char **argv)
{
    AUTO_SUBMISSION struct submission job = {0};
    answer_standard_options(argc, argv, help);
    int status = read_submission(&job, argc, argv);
    if (status)
        return status == EXIT_USAGE ? point_to_help() : status;
    AUTO_CLIENT struct client client = cli_open();
    vec_each(server, &job.options.servers)
        cli_require_server(&client, *server);
    return (job.options.dry_run ? explain : submit)(&client, &job);
}
