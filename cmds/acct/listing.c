#include "cmds/acct/listing.h"

#include <inttypes.h>
#include <math.h>

#include "common/pbs/credit.h"
#include "common/pbs/duration.h"
#include "common/render/printable.h"

static const struct column run_columns[] = {
    {"id", "job", -18},    {"user", "user", -10},       {"queue", "queue", -8},
    {"end", "ended", -19}, {"wait_seconds", "wait", 9}, {"elapsed_seconds", "ran", 9},
    {"ncpus", "cpus", 5},  {"ngpus", "GPUs", 4},        {"exit_status", "exit", 4},
};

static const struct column name_column = {"name", "name", -1};

/* Programs get it after all the columns that they have known. */
static const struct column charge_column = {"charge", "charge", 12};

/* What a terminal has no room for. */
static const struct column further_run_columns[] = {
    {.key = "group"},     {.key = "account"},      {.key = "project"},   {.key = "start"},
    {.key = "outcome"},   {.key = "set"},          {.key = "member"},    {.key = "cpu_hours"},
    {.key = "gpu_hours"}, {.key = "cput_seconds"}, {.key = "mem_bytes"}, {.key = "used_mem_bytes"},
};

static const struct column total_columns[] = {
    {"jobs", "jobs", 8},
    {"runs", "runs", 8},
    {"cpu_hours", "cpu-hours", 12},
    {"gpu_hours", "GPU-hours", 10},
    {"mean_wait_seconds", "mean wait", 9},
    {"max_wait_seconds", "max wait", 10},
    {"cpu_efficiency", "cpu %", 5},
    {"mem_efficiency", "mem %", 5},
};

static double known(int64_t amount)
{
    return amount == UNKNOWN ? NAN : (double)amount;
}

static void add_hours(struct sheet *sheet, const struct total *total)
{
    int decimals = sheet_is_for_people(sheet) ? 2 : 6;
    sheet_number(sheet, total->cpu_hours, decimals);
    sheet_number(sheet, total->gpu_hours, decimals);
}

static void add_charge(struct sheet *sheet, const struct total *total)
{
    sheet_digits(sheet, total->paid_runs ? credit_format(total->paid).text : "");
}

void list_runs_begin(struct sheet *sheet)
{
    sheet_add_columns(sheet, run_columns, COUNT_OF(run_columns));
    if (sheet_is_for_people(sheet)) {
        sheet_add_columns(sheet, (struct column[]){charge_column, name_column}, 2);
    } else {
        sheet_add_columns(sheet, &name_column, 1);
        sheet_add_columns(sheet, further_run_columns, COUNT_OF(further_run_columns));
        sheet_add_columns(sheet, &charge_column, 1);
    }
    sheet_begin(sheet);
}

void list_run(struct sheet *sheet, const struct charge *charge)
{
    struct total total = {0};
    total_add(&total, charge);
    sheet_text(sheet, charge->id);
    sheet_text(sheet, charge->labels[LABEL_USER]);
    sheet_text(sheet, charge->labels[LABEL_QUEUE]);
    sheet_time(sheet, charge->end);
    sheet_duration(sheet, known(charge->wait));
    sheet_duration(sheet, (double)charge->elapsed);
    sheet_number(sheet, (double)charge->ncpus, 0);
    sheet_number(sheet, (double)charge->ngpus, 0);
    sheet_number(sheet, charge->exit_status == NO_EXIT_STATUS ? NAN : (double)charge->exit_status,
                 0);
    if (sheet_is_for_people(sheet))
        add_charge(sheet, &total);
    sheet_text(sheet, charge->name);
    if (sheet_is_for_people(sheet))
        return;
    sheet_text(sheet, charge->labels[LABEL_GROUP]);
    sheet_text(sheet, charge->labels[LABEL_ACCOUNT]);
    sheet_text(sheet, charge->labels[LABEL_PROJECT]);
    sheet_time(sheet, charge->start);
    sheet_text(sheet, charge->ends_job ? "ended" : "requeued");
    sheet_text(sheet, charge->set);
    sheet_number(sheet, charge->member ? (double)charge->member : NAN, 0);
    add_hours(sheet, &total);
    sheet_duration(sheet, known(charge->cput));
    sheet_number(sheet, known(charge->asked_memory), 0);
    sheet_number(sheet, known(charge->used_memory), 0);
    add_charge(sheet, &total);
}

void total_describe(struct buf *out, const struct total *total)
{
    buf_printf(out, "%" PRId64 " job%s, %" PRId64 " run%s, %.2f cpu-hours, %.2f GPU-hours",
               total->jobs, total->jobs == 1 ? "" : "s", total->runs, total->runs == 1 ? "" : "s",
               total->cpu_hours, total->gpu_hours);
    if (total->paid_runs)
        buf_printf(out, ", charge %s", credit_format(total->paid).text);
    if (total->waits)
        buf_printf(out, ", %swait %s", total->waits > 1 ? "mean " : "",
                   duration_format(llround(total_mean_wait(total))).text);
    if (total->cpu.asked > 0)
        buf_printf(out, ", cpu efficiency %.0f%%", percent(total->cpu.used, total->cpu.asked));
    if (total->memory.asked > 0)
        buf_printf(out, ", memory efficiency %.0f%%",
                   percent(total->memory.used, total->memory.asked));
}

static void add_total_columns(struct sheet *sheet, const char *key, struct total *table)
{
    const size_t widest = 40;
    size_t width = strlen("account");
    table_each(total, table) {
        AUTO_FREE char *name = printable(total->name);
        if (text_width(name) > width && text_width(name) <= widest)
            width = text_width(name);
    }
    sheet_add_columns(sheet, &(struct column){key, key, -(int)width}, 1);
    sheet_add_columns(sheet, total_columns, COUNT_OF(total_columns));
}

/* The cells after its name. */
static void add_sums(struct sheet *sheet, const struct total *total)
{
    sheet_number(sheet, (double)total->jobs, 0);
    sheet_number(sheet, (double)total->runs, 0);
    add_hours(sheet, total);
    sheet_duration(sheet, total_mean_wait(total));
    sheet_duration(sheet, total->waits ? (double)total->longest_wait : NAN);
    sheet_number(sheet, percent(total->cpu.used, total->cpu.asked), 1);
    sheet_number(sheet, percent(total->memory.used, total->memory.asked), 1);
}

void list_totals(struct sheet *sheet, const struct grouping *by, struct total *table, size_t most,
                 const struct total *whole)
{
    bool has_charge = whole->paid_runs || !sheet_is_for_people(sheet);
    add_total_columns(sheet, by->name, table);
    sheet_add_columns(sheet, &charge_column, has_charge);
    sheet_begin(sheet);
    table_each(total, table) {
        if (!most--)
            break;
        (by->period ? sheet_date : sheet_text)(sheet, total->name);
        add_sums(sheet, total);
        if (has_charge)
            add_charge(sheet, total);
    }
    if (sheet_is_for_people(sheet)) {
        sheet_text(sheet, "(all)");
        add_sums(sheet, whole);
        if (has_charge)
            add_charge(sheet, whole);
    }
    sheet_end(sheet);
}

void list_outcomes(struct sheet *sheet, struct total *table)
{
    add_total_columns(sheet, "kind", table);
    sheet_add_columns(sheet, &(struct column){"won_percent", "won %", 5}, 1);
    sheet_begin(sheet);
    table_each(total, table) {
        sheet_text(sheet, total->name);
        add_sums(sheet, total);
        sheet_number(sheet, totals_won(table, total), 1);
    }
    sheet_end(sheet);
}

static const char run_end[] = "Exit_status resources_used.walltime resources_used.cput "
                              "resources_used.mem charge failed_starts preempted_for";

static const struct column columns[] = {
    {"time", "time", -19},
    {"id", "job", -18},
    {"event", "event", -16},
    {"details", "details", -1},
};

static const struct event {
    char type;
    const char *words;
    const char *fields; /* those worth telling; NULL for the record's text as it is */
} events[] = {
    {'Q', "queued",
     "user jobname account queue array_indices depend job_set_size Resource_List.select "
     "Resource_List.walltime"},
    {'S', "started", "job_set_member queue exec_vnode"},
    {'E', "ended", run_end},
    {'R', "requeued", run_end},
    {'D', "deleted", "requestor array_indices"},
    {'A', "aborted", NULL},
    {'a', "altered", NULL},
    {'h', "held", "set released Hold_Types requestor"},
    {'z', "suspended", "requestor preempted_for"},
    {'r', "resumed", "requestor"},
    {'m', "member", "Member.queue Member.select Member.walltime Member.nfilter reason"},
};

void list_events_begin(struct sheet *sheet)
{
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    sheet_begin(sheet);
}

static const struct event *event_of(char type)
{
    static const struct event other = {.words = "record"};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i].type == type)
            return &events[i];
    return &other;
}

static void add_words(struct buf *out, const struct event *event, const struct log_record *record)
{
    const char *member = log_record_get(record, "job_set_member");
    const char *change = log_record_get(record, "event");
    bool releases = record->type == 'h' && !log_record_get(record, "set");
    buf_add_text(out, releases ? "released" : event->words);
    if (!event->type)
        buf_printf(out, " %c", record->type);
    if (record->type == 'm' && member && change)
        buf_printf(out, " %s %s", member, change);
}

static void add_details(struct buf *out, const struct event *event, const struct log_record *record)
{
    if (!event->fields) {
        size_t id_at = (size_t)(record->id - record->pieces.data);
        buf_add_text(out, record->line.data + id_at + strlen(record->id) + 1);
        return;
    }
    AUTO_STRINGS strings names = text_split(event->fields, ' ');
    vec_each(name, &names) {
        const char *value = log_record_get(record, *name), *dot = strchr(*name, '.');
        if (value)
            buf_printf(out, "%s%s=%s", out->size ? " " : "", dot ? dot + 1 : *name, value);
    }
}

void list_event(struct sheet *sheet, const struct log_record *record)
{
    const struct event *event = event_of(record->type);
    AUTO_BUF struct buf words = {0}, details = {0};
    struct tm stamp = record->stamp;
    add_words(&words, event, record);
    add_details(&details, event, record);
    sheet_time(sheet, mktime(&stamp));
    sheet_text(sheet, record->id);
    sheet_text(sheet, buf_text(&words));
    sheet_text(sheet, buf_text(&details));
}
