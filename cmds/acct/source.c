#include "cmds/acct/source.h"

#include <inttypes.h>
#include <malloc.h>

#include "cmds/cli/cli.h"
#include "common/client/requests.h"
#include "common/render/printable.h"

enum {
    KEPT_MEMORY = 8 << 20,
    PROGRESS_STEP = 20000,
    PROGRESS_NAME_WIDTH = 40,
    /* A file that is no log at all would otherwise get a complaint for each of its lines. */
    MOST_COMPLAINTS_IN_A_ROW = 10,
};

static void clear_progress(const struct source *source)
{
    if (source->shows_progress && source->records >= PROGRESS_STEP)
        fputs("\r\033[K", stderr);
}

static void count_record(struct source *source, const char *path)
{
    if (++source->records % PROGRESS_STEP || !source->shows_progress)
        return;
    AUTO_FREE char *name = printable(basename(path));
    clear_progress(source);
    fprintf(stderr, "qacct: %" PRId64 " records, reading %.*s", source->records,
            (int)text_prefix_size(name, PROGRESS_NAME_WIDTH), name);
}

static void complain(struct source *source, const struct error *err)
{
    clear_progress(source);
    output_failure(source->output, 1, "qacct: %s", err->text);
}

/* Lines that are damaged one after the other. */
struct streak {
    int64_t count;
    struct error last;
};

static void extend_streak(struct source *source, struct streak *streak, const struct error *err)
{
    streak->last = *err;
    if (++streak->count <= MOST_COMPLAINTS_IN_A_ROW)
        complain(source, err);
}

static void end_streak(struct source *source, struct streak *streak)
{
    int64_t between = streak->count - MOST_COMPLAINTS_IN_A_ROW - 1;
    if (between > 0)
        error_append(&streak->last, "; the %" PRId64 " before it are damaged too", between);
    if (between >= 0)
        complain(source, &streak->last);
    streak->count = 0;
}

static void read_file(struct source *source, const char *path)
{
    struct error err, fault;
    struct streak streak = {0};
    AUTO_LOG_RECORD struct log_record record = {0};
    AUTO_LINES struct lines *lines = lines_open(path, &err);
    enum read_result result = lines ? READ_OK : READ_FAILED;
    for (bool opened = false; result != READ_END && result != READ_FAILED;) {
        result = log_record_read(lines, &record, &err);
        if (result == READ_OK && !opened && is_job_record(record.line.data)) {
            opened = true;
            if (!openings_add(&source->openings, path, record.line.data, &err))
                result = READ_FAILED;
        }
        if (result == READ_OK && !source->take(source->context, &record, &fault))
            result = lines_damaged(lines, &err, "%s", fault.text);
        if (result == READ_DAMAGED)
            extend_streak(source, &streak, &err);
        else
            end_streak(source, &streak);
        if (result == READ_OK)
            count_record(source, path);
    }
    if (result == READ_FAILED)
        complain(source, &err);
}

void source_read_paths(struct source *source, const strings *paths)
{
    vec_each(path, paths) {
        AUTO_STRINGS strings files = files_under(*path);
        vec_each(file, &files)
            read_file(source, *file);
    }
    openings_free(&source->openings);
    clear_progress(source);
}

static void read_row(struct source *source, struct log_record *record, const char *row)
{
    for (const char *line = row, *end; *line; line = *end ? end + 1 : end) {
        end = strchrnul(line, '\n');
        struct error err;
        bool parsed = log_record_parse(record, line, (size_t)(end - line)) ||
                      fail_plain(&err, E_BAD_VALUE, "not a record");
        if (parsed && source->take(source->context, record, &err)) {
            count_record(source, "the server");
        } else {
            error_append(&err, ", in the server's line %.60s", buf_text(&record->line));
            complain(source, &err);
        }
    }
}

/* By its status, which a job that was preempted may have set to 0 as it left. */
static bool may_have_succeeded(const strings *exits)
{
    int64_t status = 0;
    vec_each(word, exits)
        if (text_to_int(*word, &status) && status == 0)
            return true;
    return !exits->count || strings_contain(exits, end_cause_name(END_OK)) ||
           strings_contain(exits, end_cause_name(END_PREEMPT));
}

static bool has_pattern(const strings *names)
{
    vec_each(name, names)
        if (strpbrk(*name, "*?["))
            return true;
    return false;
}

static void put_names(struct writer *out, const char *column, const strings *names)
{
    if (names->count && names->count <= MAX_CONDITION_TEXTS / LABEL_COUNT)
        put_text_condition(out, column, names);
}

static void put_conditions(struct writer *out, const char *key, const struct filter *filter)
{
    put_list(out, key);
    if (filter->since || filter->until)
        PUT_PART(out, NULL, search_condition,
                 {.column = "finished",
                  .least = GIVEN(filter->since),
                  .most = {filter->until != 0, filter->until - 1}});
    put_names(out, "owner", &filter->labels[LABEL_USER]);
    put_names(out, "project", &filter->labels[LABEL_PROJECT]);
    put_names(out, "queue", &filter->labels[LABEL_QUEUE]);
    if (!has_pattern(&filter->names))
        put_names(out, "name", &filter->names);
    if (!may_have_succeeded(&filter->exits))
        put_text_condition(out, "state", &(strings){(char *[]){"failed", "requeued"}, 2, 0});
    put_end(out);
}

static void read_packed(struct source *source, struct bytes packed)
{
    struct charge charge;
    struct error err;
    for (enum charge_result result;
         (result = charge_unpack(&packed, &charge, &err)) != CHARGE_NONE;) {
        if (result == CHARGE_DAMAGED) {
            complain(source, &err);
            continue;
        }
        source->take_charge(source->context, &charge);
        count_record(source, "the server");
    }
}

/* The server makes each page while the last is read. */
static void read_runs(struct source *source, struct client *client, const struct filter *filter)
{
    /* Or else each page's memory would go back to the kernel, and be faulted in anew. */
    mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY);
    mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
    put_conditions(BEGIN_QUERY(client, runs_request, {}), KEY(runs_request, where), filter);
    for (bool more = true; more;) {
        struct error err;
        AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(runs_reply), &err);
        struct runs_reply page = READ(runs_reply, reply ? reply->body : NULL);
        if (!reply)
            complain(source, &err);
        more = page.next != 0;
        if (more) {
            put_conditions(BEGIN_QUERY(client, runs_request, {.from = page.next}),
                           KEY(runs_request, where), filter);
            client_send_ahead(client);
        }
        read_packed(source, page.runs);
    }
}

/* Those of one job, or for 0 those of the runs that may pass the filter. */
static void read_records(struct source *source, struct client *client, int64_t job,
                         const struct filter *filter)
{
    AUTO_LOG_RECORD struct log_record record = {0};
    for (int64_t from = 1; from;) {
        struct error err;
        struct writer *out = BEGIN_QUERY(client, accounting_request, {.from = from, .job = job});
        if (!job)
            put_conditions(out, KEY(accounting_request, where), filter);
        AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(accounting_reply), &err);
        struct accounting_reply page = READ(accounting_reply, reply ? reply->body : NULL);
        if (!reply)
            complain(source, &err);
        wire_each(row, as_list(page.rows))
            read_row(source, &record, as_str(row));
        from = page.next;
    }
}

void source_read_server(struct source *source, const struct filter *filter)
{
    AUTO_CLIENT struct client client = cli_open();
    if (!filter->jobs.count && source->take_charge)
        read_runs(source, &client, filter);
    else if (!filter->jobs.count)
        read_records(source, &client, 0, filter);
    vec_each(job, &filter->jobs) {
        const struct jobid *first = filter->jobs.items;
        while (first->number != job->number)
            first++;
        if (first == job && job->number)
            read_records(source, &client, job->number, filter);
    }
    clear_progress(source);
}
