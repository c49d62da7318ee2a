/* Lists jobs a page at a time, so that the length of the queue costs no memory. */
#include <ctype.h>

#include "cmds/status/full.h"
#include "cmds/status/member_table.h"
#include "cmds/status/qstat_jobs.h"
#include "common/pbs/jobid.h"

enum {
    ROWS_FITTED_TOGETHER = 400 /* a table's columns are widened for this many at a time */
};

struct held_row {
    int64_t rank;
    size_t arrival;
    char *id, *rest;
};

struct listing {
    struct qstat *qstat;
    struct member_table members;
    bool has_header;
    void *printed;             /* a tree of ids, where JSON could otherwise repeat a key */
    VEC(struct held_row) held; /* for -T, which sorts */
};

static bool is_repeat(struct listing *listing, const char *id)
{
    const struct qstat *qstat = listing->qstat;
    return qstat->output.format == FORMAT_JSON && qstat->operand_count > 1 &&
           id_is_repeat(&listing->printed, id);
}

static bool is_wanted(const struct qstat *qstat, const struct listed_job *job)
{
    return !qstat->arrays_only ||
           (strchr(job->id, '[') && !(qstat->query.subjobs && strstr(job->id, "[]")));
}

static void report_job_failure(struct output *output, const char *id, const struct error *err)
{
    if (err->code == E_FINISHED)
        output_failure(
            output, error_exit_status(err->code),
            "qstat: %s Job has finished, use -x or -H to obtain historical job information", id);
    else
        output_failure(output, error_exit_status(err->code), "qstat: %s %s", err->text, id);
}

static void need_header(struct listing *listing)
{
    struct qstat *qstat = listing->qstat;
    if (listing->has_header)
        return;
    listing->has_header = true;
    if (qstat->query.members)
        member_table_header(&qstat->output.out, &listing->members);
    else if (qstat->columns.count)
        columns_header(&qstat->output.out, &qstat->columns);
    else
        job_table_header(&qstat->output.out, &qstat->table, qstat->client.conf.server);
}

static void hold_row(struct listing *listing, const char *id, const wire_value *attributes)
{
    struct buf rest = {0};
    job_table_rest(&rest, &listing->qstat->table, attributes);
    vec_push(&listing->held, (struct held_row){job_start_rank(attributes), listing->held.count,
                                               xstrdup(id), buf_take(&rest)});
}

static void print_job(struct listing *listing, const struct listed_job *job)
{
    struct qstat *qstat = listing->qstat;
    struct output *output = &qstat->output;
    if (qstat->query.members && output->format == FORMAT_JSON) {
        members_json(&output->json, job);
    } else if (qstat->query.members) {
        need_header(listing);
        member_table_rows(&output->out, &listing->members, job);
    } else if (qstat->columns.count && output->format == FORMAT_JSON) {
        columns_json(&output->json, &qstat->columns, job);
    } else if (qstat->columns.count) {
        need_header(listing);
        columns_row(&output->out, &qstat->columns, job);
    } else if (qstat->full) {
        print_full(output, "Job Id", job->id, job->attributes, qstat->wrap);
    } else if (qstat->table.estimates) {
        hold_row(listing, job->id, job->attributes);
    } else {
        need_header(listing);
        job_table_id(&output->out, &qstat->table, job->id);
        job_table_rest(&output->out, &qstat->table, job->attributes);
    }
}

static void print_batch(void *context, wire_list jobs)
{
    struct listing *listing = context;
    struct qstat *qstat = listing->qstat;
    VEC(struct listed_job) wanted = {0};
    VEC(const wire_value *) failed = {0};
    struct error err;
    wire_each(item, jobs) {
        struct listed_job job = READ(listed_job, item);
        if (!job.attributes) {
            vec_push(&failed, item);
        } else if (is_wanted(qstat, &job) && !is_repeat(listing, job.id)) {
            vec_push(&wanted, job);
            widen(&qstat->table.longest_id, job.id);
            columns_fit(&qstat->columns, &job);
            if (qstat->query.members)
                member_table_fit(&listing->members, &job);
        }
    }
    vec_each(job, &wanted)
        print_job(listing, job);
    output_flush(&qstat->output);
    vec_each(job, &failed)
        if (get_error(*job, &err))
            report_job_failure(&qstat->output, READ(listed_job, *job).id, &err);
    vec_free(&wanted);
    vec_free(&failed);
}

static int compare_rows(const void *left, const void *right)
{
    const struct held_row *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a->arrival < b->arrival ? -1 : a->arrival > b->arrival;
}

static void print_held_rows(struct listing *listing)
{
    struct qstat *qstat = listing->qstat;
    if (!listing->held.count)
        return;
    qsort(listing->held.items, listing->held.count, sizeof(struct held_row), compare_rows);
    need_header(listing);
    vec_each(row, &listing->held) {
        job_table_id(&qstat->output.out, &qstat->table, row->id);
        buf_add_text(&qstat->output.out, row->rest);
        free(row->id);
        free(row->rest);
    }
    vec_free(&listing->held);
}

/* A job that is named is listed whoever owns it. */
static void ask(struct listing *listing, const char *queue)
{
    struct qstat *qstat = listing->qstat;
    struct job_query query = qstat->query;
    struct error err;
    query.queue = queue;
    if (query.ids.count)
        query.users = (strings){0};
    if (query_jobs(&qstat->client, &query, print_batch, listing, &err))
        return;
    if (err.code == E_UNKNOWN_QUEUE && queue)
        output_failure(&qstat->output, error_exit_status(err.code),
                       "qstat: Unknown queue destination %s", queue);
    else
        output_failure(&qstat->output, error_exit_status(err.code), "qstat: %s", err.text);
}

static void ask_for_gathered_ids(struct listing *listing)
{
    if (listing->qstat->query.ids.count)
        ask(listing, NULL);
    strings_free(&listing->qstat->query.ids);
}

/* Ids that follow each other go in one request. */
static void take_operand(struct listing *listing, const char *operand)
{
    struct qstat *qstat = listing->qstat;
    AUTO_JOBID struct jobid id;
    if (jobid_parse(operand, &id)) {
        vec_push(&qstat->query.ids, xstrdup(operand));
        return;
    }
    ask_for_gathered_ids(listing);
    if (isalpha((unsigned char)*operand) || *operand == '@') {
        AUTO_FREE char *queue = destination_queue(&qstat->client, operand);
        ask(listing, queue);
    } else {
        output_failure(&qstat->output, 1, "qstat: illegally formed job identifier: %s", operand);
    }
}

static int compare_ids(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void qstat_list_jobs(struct qstat *qstat)
{
    struct listing listing = {.qstat = qstat};
    if (qstat->query.members)
        vec_push(&qstat->query.attributes, xstrdup("job_state"));
    else if (qstat->columns.count)
        qstat->query.attributes = columns_attributes(&qstat->columns);
    else if (!qstat->full)
        qstat->query.attributes = job_table_attributes(&qstat->table);
    if (qstat->query.attributes.count)
        qstat->query.batch_rows = ROWS_FITTED_TOGETHER;
    if (qstat->sort_ids)
        qsort(qstat->operands, qstat->operand_count, sizeof(char *), compare_ids);

    output_begin(&qstat->output, qstat->client.conf.server, "Jobs");
    if (!qstat->operand_count)
        ask(&listing, NULL);
    for (size_t i = 0; i < qstat->operand_count; i++)
        take_operand(&listing, qstat->operands[i]);
    ask_for_gathered_ids(&listing);
    print_held_rows(&listing);
    ids_forget(listing.printed);
}
