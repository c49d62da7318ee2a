/* qacct reports on accounting records. It looks at each once and keeps only sums. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmds/acct/listing.h"
#include "cmds/acct/options.h"
#include "cmds/acct/page.h"
#include "cmds/acct/source.h"
#include "cmds/acct/story.h"
#include "cmds/acct/swf.h"
#include "cmds/acct/usage.h"
#include "cmds/cli/cli.h"
#include "common/base/io.h"

enum {
    FLUSH_SIZE = 64 << 10
};

struct qacct {
    struct qacct_options options;
    struct output output;
    struct sheet sheet;
    bool *seen; /* for each job that was named */
    struct total whole, *totals;
    struct swf swf;
    struct page page;
};

static void flush_if_full(struct qacct *qacct)
{
    if (qacct->output.out.size > FLUSH_SIZE)
        output_flush(&qacct->output);
}

static void take_charge(void *context, const struct charge *charge)
{
    struct qacct *qacct = context;
    const struct qacct_options *options = &qacct->options;
    if (!filter_passes(&options->filter, charge))
        return;
    total_add(&qacct->whole, charge);
    if (options->view == VIEW_RUNS)
        list_run(&qacct->sheet, charge);
    else if (options->view == VIEW_USAGE)
        list_usage(&qacct->sheet, charge);
    else if (options->view == VIEW_TOTALS)
        totals_add(&qacct->totals, &options->by, charge);
    else if (options->view == VIEW_SETS)
        totals_add_outcome(&qacct->totals, charge);
    else if (options->view == VIEW_SWF)
        swf_add(&qacct->swf, &qacct->output.out, charge);
    else if (options->view == VIEW_PAGE)
        page_add(&qacct->page, charge);
    flush_if_full(qacct);
}

/* Whether the record is of a job that was named. */
static bool mark_seen(struct qacct *qacct, const struct log_record *record)
{
    const struct filter *filter = &qacct->options.filter;
    bool named = false;
    for (size_t i = 0; i < filter->jobs.count; i++)
        if (job_covers(&filter->jobs.items[i], record->id))
            named = qacct->seen[i] = true;
    return named;
}

static bool take_record(void *context, const struct log_record *record, struct error *err)
{
    struct qacct *qacct = context;
    struct charge charge;
    enum charge_result result = charge_read(record, &charge, err);
    if (mark_seen(qacct, record) && qacct->options.view == VIEW_EVENTS)
        list_event(&qacct->sheet, record, result == CHARGE_MADE ? &charge : NULL);
    if (result == CHARGE_MADE)
        take_charge(qacct, &charge);
    flush_if_full(qacct);
    return result != CHARGE_DAMAGED;
}

static bool lists_rows(enum view view)
{
    return view == VIEW_RUNS || view == VIEW_USAGE || view == VIEW_EVENTS;
}

static void read_records(struct qacct *qacct)
{
    const struct qacct_options *options = &qacct->options;
    bool streams = lists_rows(options->view) || options->view == VIEW_SWF;
    struct source source = {
        .take = take_record,
        .take_charge = grouping_has(&options->by, GROUP_NODE) ? NULL : take_charge,
        .context = qacct,
        .output = &qacct->output,
        .shows_progress = isatty(STDERR_FILENO) && !(streams && isatty(STDOUT_FILENO)),
    };
    if (options->paths.count)
        source_read_paths(&source, &options->paths);
    else
        source_read_server(&source, &options->filter);
}

/* False if jobs were named and none was found. */
static bool report_unseen(struct qacct *qacct)
{
    const struct qacct_options *options = &qacct->options;
    bool some_seen = !options->filter.jobs.count;
    for (size_t i = 0; i < options->filter.jobs.count; i++) {
        some_seen = some_seen || qacct->seen[i];
        const struct jobid *id = &options->filter.jobs.items[i];
        if (!qacct->seen[i])
            output_failure(&qacct->output, 1, "qacct: %s%s%s is neither a file nor a job %s",
                           id->local, id->server ? "." : "", id->server ? id->server : "",
                           options->paths.count ? "in these files" : "that you may see");
    }
    return some_seen;
}

static void begin_view(struct qacct *qacct)
{
    if (qacct->options.view == VIEW_RUNS)
        list_runs_begin(&qacct->sheet);
    else if (qacct->options.view == VIEW_USAGE)
        list_usage_begin(&qacct->sheet);
    else if (qacct->options.view == VIEW_EVENTS)
        list_events_begin(&qacct->sheet);
    else if (qacct->options.view == VIEW_SWF)
        swf_begin(&qacct->output.out);
}

static void write_page(struct qacct *qacct)
{
    const char *path = qacct->options.page_path;
    AUTO_BUF struct buf html = {0};
    page_write(&qacct->page, &qacct->whole, buf_text(&qacct->options.filter_words), &html);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || !write_all(fd, html.data, html.size))
        output_failure(&qacct->output, 1, "qacct: cannot write %s: %s", path, strerror(errno));
}

static void end_rows(struct qacct *qacct)
{
    struct buf *out = &qacct->output.out;
    sheet_end(&qacct->sheet);
    bool never_ran = qacct->options.view == VIEW_EVENTS && !qacct->whole.runs;
    if (never_ran || !sheet_is_for_people(&qacct->sheet))
        return;
    buf_add_char(out, '\n');
    total_describe(out, &qacct->whole);
    buf_add_char(out, '\n');
}

static void end_view(struct qacct *qacct)
{
    const struct qacct_options *options = &qacct->options;
    if (lists_rows(options->view)) {
        end_rows(qacct);
    } else if (options->view == VIEW_TOTALS) {
        bool by_use = options->by.count == 1 && !group_key_is_period(options->by.keys[0]);
        totals_sort(&qacct->totals, by_use ? ORDER_USE : ORDER_NAME);
        list_totals(&qacct->sheet, &options->by, qacct->totals, SIZE_MAX, &qacct->whole);
    } else if (options->view == VIEW_SETS) {
        totals_sort(&qacct->totals, ORDER_OUTCOME);
        list_outcomes(&qacct->sheet, qacct->totals);
    } else if (options->view == VIEW_PAGE) {
        write_page(qacct);
    }
}

static void run(struct qacct *qacct)
{
    qacct->sheet = (struct sheet){.layout = qacct->options.layout, .out = &qacct->output.out};
    qacct->seen = xcalloc(qacct->options.filter.jobs.count, sizeof *qacct->seen);
    begin_view(qacct);
    read_records(qacct);
    bool some_seen = report_unseen(qacct);
    end_view(qacct);
    if (!some_seen)
        buf_resize(&qacct->output.out, 0);
    free(qacct->seen);
    totals_clear(&qacct->totals);
    swf_free(&qacct->swf);
    page_free(&qacct->page);
}

/* `qacct --html 2026*` must not write over the first of the logs. */
static bool may_overwrite(const char *path, struct error *err)
{
    struct stat status;
    const char *line = NULL;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    AUTO_LINES struct lines *lines = lines_open(path, err);
    return !lines || lines_next(lines, &line, err) != READ_OK || !is_log_record(line) ||
           fail_plain(err, E_BAD_VALUE,
                      "--html takes the page to write, but %s is an accounting log", path);
}

int main(int argc, char **argv)
{
    struct qacct qacct = {0};
    struct error err;
    answer_standard_options(argc, argv, qacct_help);
    if (qacct_options_read(&qacct.options, argc, argv, &err) &&
        may_overwrite(qacct.options.page_path, &err))
        run(&qacct);
    else
        output_failure(&qacct.output, 2, "qacct: %s; see qacct --help", err.text);
    qacct_options_free(&qacct.options);
    return output_end(&qacct.output);
}
