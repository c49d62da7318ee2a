#include "server/store/summary.h"

#include "common/pbs/charge.h"
#include "server/model/shape.h"
#include "server/model/signature.h"
#include "server/store/record.h"

static struct blob column_text(const char *text)
{
    size_t size = text ? strlen(text) : 0;
    return blob_copy(
        (struct bytes){text ? text : "", size < MAX_COLUMN_SIZE ? size : MAX_COLUMN_SIZE});
}

static const char *exit_state(int64_t exit_status)
{
    return exit_status ? "failed" : "succeeded";
}

static const char *ending_state(const struct job *job)
{
    return job->ending == ENDING_NATURAL   ? exit_state(job->exit_status)
           : job->ending == ENDING_DELETED ? "deleted"
                                           : "aborted";
}

struct row job_summary(const struct job *job)
{
    struct row row = {
        {[COLUMN_ID] = job->id, [COLUMN_EXIT_STATUS] = job->exit_status},
        {column_text(job->owner.user), column_text(job_shown_member(job, NULL)->shape->queue),
         column_text(job_attribute(job, JOB_PROJECT)), column_text(job_attribute(job, JOB_NAME)),
         column_text(job->finished ? ending_state(job) : "live")}};
    job_times(job, &row.numbers[COLUMN_CREATED]);
    return row;
}

static struct row charge_summary(int64_t serial, const struct log_record *record)
{
    static const char *const fields[COLUMN_STATE] = {
        [COLUMN_CREATED] = "ctime", [COLUMN_QUEUED] = "qtime", [COLUMN_ELIGIBLE] = "etime",
        [COLUMN_STARTED] = "start", [COLUMN_FINISHED] = "end", [COLUMN_EXIT_STATUS] = "Exit_status",
        [COLUMN_OWNER] = "user",    [COLUMN_QUEUE] = "queue",  [COLUMN_PROJECT] = "project",
        [COLUMN_NAME] = "jobname"};
    struct row row = {.numbers = {serial}};
    for (enum column column = COLUMN_CREATED; column < COLUMN_STATE; column++) {
        const char *text = log_record_get(record, fields[column]);
        if (column >= FIRST_TEXT_COLUMN)
            row.blobs[column - FIRST_TEXT_COLUMN] = column_text(text);
        else if (text)
            text_to_int(text, &row.numbers[column]);
    }
    row.blobs[COLUMN_STATE - FIRST_TEXT_COLUMN] =
        column_text(record->type == 'R' ? "requeued" : exit_state(row.numbers[COLUMN_EXIT_STATUS]));
    struct buf packed = {0};
    charge_pack(&packed, record);
    row.blobs[PACKED_BLOB] = (struct blob){packed.data, packed.size};
    return row;
}

void charges_add(row_list *summaries, int64_t serial, struct blob lines)
{
    AUTO_LOG_RECORD struct log_record record = {0};
    for (const char *line = lines.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *type = strchrnul(line, ';');
        if (type > end || !(text_starts_with(type, ";E;") || text_starts_with(type, ";R;")))
            continue;
        if (log_record_parse(&record, line, (size_t)(end - line)) && !strstr(record.id, "[]"))
            vec_push(summaries, charge_summary(serial, &record));
    }
}

void stored_row_summarize(struct server *server, enum table table, const struct row *row,
                          row_list *summaries)
{
    if (table == TABLE_ACCOUNTING) {
        charges_add(summaries, row->numbers[0], row->blobs[0]);
        return;
    }
    struct error err;
    struct job *job = job_decode(server, row->numbers[0], blob_bytes(row->blobs[0]), &err);
    /* A damaged one needs a row too, or it would never be pruned. */
    struct row summary =
        job ? job_summary(job)
            : (struct row){.numbers = {row->numbers[0]},
                           .blobs = {column_text(row->blobs[1].data),
                                     [COLUMN_STATE - FIRST_TEXT_COLUMN] = column_text("damaged")}};
    summary.numbers[COLUMN_FINISHED] = row->numbers[1];
    vec_push(summaries, summary);
    job_free(server, job);
}
