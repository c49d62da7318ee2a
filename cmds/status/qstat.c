/* qstat shows jobs, queues or the server. */
#include "cmds/status/full.h"
#include "cmds/status/qstat_jobs.h"
#include "cmds/status/qstat_script.h"
#include "cmds/status/qstat_summary.h"
#include "cmds/status/summaries.h"
#include "cmds/status/why.h"

static const struct view {
    enum object_kind kind;
    const char *label;
    const struct summary_table *table;
} views[] = {
    [SUBJECT_QUEUE_COUNTS] = {KIND_QUEUE, "Queue", &queue_counts_table},
    [SUBJECT_QUEUE_LIMITS] = {KIND_QUEUE, "Queue", &queue_limits_table},
    [SUBJECT_SERVER] = {KIND_SERVER, "Server", &server_table},
};

struct listing {
    const struct view *view;
    struct summary summary;
    strings printed;
};

static void print_object(struct qstat *qstat, struct listing *listing, struct listed_object object)
{
    const struct view *view = listing->view;
    const char *name = object.name;
    struct output *output = &qstat->output;
    if (output->format == FORMAT_JSON && strings_contain(&listing->printed, name))
        return;
    if (qstat->full) {
        print_full(output, view->label, name, object.attributes, qstat->wrap);
    } else {
        if (!listing->printed.count)
            view->table->header(&output->out, qstat->client.conf.server);
        view->table->row(&output->out, &listing->summary, name, object.attributes);
    }
    vec_push(&listing->printed, xstrdup(name));
}

static void print_objects(struct qstat *qstat, struct listing *listing, const char *name)
{
    struct error err;
    AUTO_MESSAGE struct message *reply =
        query_object(&qstat->client, listing->view->kind, name, &err);
    if (!reply)
        output_failure(&qstat->output, error_exit_status(err.code), "qstat: %s", err.text);
    wire_each(object, listed_objects(reply)) {
        if (get_error(object, &err))
            output_failure(&qstat->output, error_exit_status(err.code), "qstat: %s %s", err.text,
                           READ(listed_object, object).name);
        else
            print_object(qstat, listing, READ(listed_object, object));
    }
}

static void list_objects(struct qstat *qstat)
{
    const struct view *view = &views[qstat->subject];
    struct listing listing = {.view = view, .summary.sizes = qstat->table.sizes};
    output_begin(&qstat->output, qstat->client.conf.server, view->label);
    if (!qstat->operand_count)
        print_objects(qstat, &listing, NULL);
    for (size_t i = 0; i < qstat->operand_count; i++) {
        const char *operand = qstat->operands[i];
        AUTO_FREE char *queue = NULL;
        if (view->kind == KIND_QUEUE)
            queue = destination_queue(&qstat->client, operand);
        else
            cli_require_server(&qstat->client, operand + (*operand == '@'));
        print_objects(qstat, &listing, queue);
    }
    if (listing.printed.count && view->table->footer)
        view->table->footer(&qstat->output.out, &listing.summary);
    strings_free(&listing.printed);
}

static void explain_jobs(struct qstat *qstat)
{
    struct output *output = &qstat->output;
    struct error err;
    output_begin(output, qstat->client.conf.server, "Jobs");
    for (size_t i = 0; i < qstat->operand_count; i++) {
        BEGIN_QUERY(&qstat->client, why_request, {.job.id = qstat->operands[i]});
        AUTO_MESSAGE struct message *reply = cli_call(&qstat->client, SCHEMA(why_reply), &err);
        if (!reply) {
            output_failure(output, error_exit_status(err.code), "qstat: %s", err.text);
        } else if (output->format == FORMAT_JSON) {
            why_json(&output->json, &READ(why_reply, reply->body));
        } else {
            buf_separate(&output->out, "\n");
            why_print(&output->out, &READ(why_reply, reply->body));
        }
    }
}

int main(int argc, char **argv)
{
    struct qstat qstat = {.output.delimiter = DEFAULT_DELIMITER};
    if (qstat_parse(&qstat, argc, argv)) {
        qstat.client = cli_open();
        if (qstat.subject == SUBJECT_JOBS)
            qstat_list_jobs(&qstat);
        else if (qstat.subject == SUBJECT_WHY)
            explain_jobs(&qstat);
        else if (qstat.subject == SUBJECT_SUMMARY)
            qstat_summarize(&qstat);
        else if (qstat.subject == SUBJECT_SCRIPT)
            qstat_print_script(&qstat);
        else
            list_objects(&qstat);
        client_close(&qstat.client);
    } else {
        qstat.output.status = 2;
    }
    job_query_free(&qstat.query);
    columns_free(&qstat.columns);
    return output_end(&qstat.output);
}
