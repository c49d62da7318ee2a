#include "cmds/jobs/control.h"

#include <unistd.h>

#include "common/client/repeats.h"
#include "common/pbs/attribute.h"
#include "common/pbs/jobid.h"

static bool is_job_id(const char *text)
{
    AUTO_JOBID struct jobid id = {0};
    return jobid_parse(text, &id);
}

bool check_job_id(const char *text)
{
    if (is_job_id(text))
        return true;
    report("illegally formed job identifier: %.200s", text);
    return false;
}

/* `id` is NULL if the request was refused as a whole. Gives the exit status. */
static int report_failure(const struct control *control, const char *id, const struct error *err)
{
    bool named =
        id && err->code != E_UNKNOWN_NODE && (err->code != E_FINISHED || control->names_finished);
    /* On the first line: the others may point at a column of a filter. */
    const char *rest = strchrnul(err->text, '\n');
    report("%.*s%s%s%s", (int)(rest - err->text), err->text, named ? " " : "", named ? id : "",
           rest);
    return control->refused_status ? control->refused_status : error_exit_status(err->code);
}

static void send_batch(struct client *client, const struct control *control, char **ids, int count,
                       int *status)
{
    struct error err;
    struct writer *request = client_change(client, control->request, control->fields);
    put_strings(request, KEY(named_jobs, ids), &(strings){.items = ids, .count = (size_t)count});
    if (control->put_more)
        control->put_more(request, control->context);
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(control_reply), &err);
    if (!reply)
        *status = report_failure(control, NULL, &err);
    wire_each(failure, as_list(reply ? READ(control_reply, reply->body).failures : NULL))
        if (get_error(failure, &err))
            *status = report_failure(control, READ(refused_job, failure).id, &err);
}

int control_jobs(const struct control *control, char **ids, int count)
{
    int status = 0, most = control->most_ids ? control->most_ids : MAX_IDS;
    AUTO_CLIENT struct client client = cli_open();
    vec_each(server, &control->servers)
        cli_require_server(&client, *server);
    for (int at = 0, size; at < count; at += size) {
        size = 1;
        if (!check_job_id(ids[at])) {
            status = EXIT_BAD_INPUT;
            continue;
        }
        while (size < most && at + size < count && is_job_id(ids[at + size]))
            size++;
        send_batch(&client, control, ids + at, size, &status);
    }
    return status;
}

int change_holds(const struct schema *request, int argc, char **argv, const char *help)
{
    AUTO_FREE char *holds = NULL;
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt(argc, argv, "h:")) != -1;) {
        if (letter != 'h')
            return point_to_help();
        const char *expected = job_attributes[JOB_HOLD_TYPES].check(optarg);
        if (expected)
            return report_misuse("illegal -h value: '%.80s' should be %s", optarg, expected);
        AUTO_FREE char *earlier = holds;
        holds = attribute_repeat(job_attributes[JOB_HOLD_TYPES].name, earlier, optarg);
    }
    if (optind == argc)
        return report_usage(help);
    struct hold_request hold = {.holds = holds ? holds : "u"};
    struct control control = {.request = request, .fields = &hold};
    return control_jobs(&control, argv + optind, argc - optind);
}
