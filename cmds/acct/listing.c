#include "cmds/acct/listing.h"

#include <inttypes.h>
#include <math.h>

#include "cmds/acct/usage.h"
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

static const struct column last_run_columns[] = {{.key = "walltime_seconds"}, {.key = "cause"}};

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
        sheet_add_columns(sheet, last_run_columns, COUNT_OF(last_run_columns));
    }
    sheet_begin(sheet);
}

static void add_status(struct sheet *sheet, int64_t status)
{
    sheet_number(sheet, status == NO_EXIT_STATUS ? NAN : (double)status, 0);
}

/* People get words beside a status that is not the script's own. */
static void add_exit(struct sheet *sheet, const struct charge *charge)
{
    if (!sheet_is_for_people(sheet) || charge->exit_status == NO_EXIT_STATUS ||
        end_status_is_plain(charge->exit_status)) {
        add_status(sheet, charge->exit_status);
        return;
    }
    AUTO_FREE char *text =
        xasprintf("%4" PRId64 " %s", charge->exit_status, run_end_words(charge).text);
    sheet_text(sheet, text);
}

void list_run(struct sheet *sheet, const struct charge *charge)
{
    struct total total = {0};
    total_add(&total, charge);
    sheet_text(sheet, charge->id);
    sheet_text(sheet, charge->labels[LABEL_USER]);
    sheet_text(sheet, charge->labels[LABEL_QUEUE]);
    sheet_time(sheet, charge->end);
    sheet_duration(sheet, known_amount(charge->wait));
    sheet_duration(sheet, (double)charge->elapsed);
    sheet_number(sheet, (double)charge->ncpus, 0);
    sheet_number(sheet, (double)charge->ngpus, 0);
    add_exit(sheet, charge);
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
    sheet_duration(sheet, known_amount(charge->cput));
    sheet_number(sheet, known_amount(charge->asked_memory), 0);
    sheet_number(sheet, known_amount(charge->used_memory), 0);
    add_charge(sheet, &total);
    sheet_duration(sheet, known_amount(charge->asked_walltime));
    sheet_text(sheet, end_cause_name(charge->cause));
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

static const char *value_of(const struct total *total, size_t nth)
{
    const char *value = total->name;
    while (nth--)
        value += strlen(value) + 1;
    return value;
}

/* For the `nth` value of each total. */
static void add_key_column(struct sheet *sheet, const char *key, struct total *table, size_t nth)
{
    const size_t widest = 40;
    size_t width = strlen("account");
    table_each(total, table) {
        AUTO_FREE char *name = printable(value_of(total, nth));
        if (text_width(name) > width && text_width(name) <= widest)
            width = text_width(name);
    }
    sheet_add_columns(sheet, &(struct column){key, key, -(int)width}, 1);
}

static void add_key_columns(struct sheet *sheet, const struct grouping *by, struct total *table)
{
    static const struct column ending[] = {
        {"exit", "exit", -19}, {.key = "exit_status"}, {.key = "cause"}};
    for (size_t i = 0; i < by->count; i++) {
        if (by->keys[i] == GROUP_EXIT)
            sheet_add_columns(sheet, ending, sheet_is_for_people(sheet) ? 1 : COUNT_OF(ending));
        else
            add_key_column(sheet, group_key_name(by->keys[i]), table, i);
    }
}

static void add_ending(struct sheet *sheet, struct ending ending)
{
    sheet_text(sheet, ending_words(ending, NULL).text);
    if (!sheet_is_for_people(sheet)) {
        add_status(sheet, ending.status);
        sheet_text(sheet, end_cause_name(ending.cause));
    }
}

static void add_keys(struct sheet *sheet, const struct grouping *by, const struct total *total)
{
    for (size_t i = 0; i < by->count; i++) {
        if (by->keys[i] == GROUP_EXIT)
            add_ending(sheet, ending_of_value(value_of(total, i)));
        else
            (group_key_is_period(by->keys[i]) ? sheet_date : sheet_text)(sheet, value_of(total, i));
    }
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
    add_key_columns(sheet, by, table);
    sheet_add_columns(sheet, total_columns, COUNT_OF(total_columns));
    sheet_add_columns(sheet, &charge_column, has_charge);
    sheet_begin(sheet);
    table_each(total, table) {
        if (!most--)
            break;
        add_keys(sheet, by, total);
        add_sums(sheet, total);
        if (has_charge)
            add_charge(sheet, total);
    }
    if (sheet_is_for_people(sheet)) {
        for (size_t i = 0; i < by->count; i++)
            sheet_text(sheet, i ? "" : "(all)");
        add_sums(sheet, whole);
        if (has_charge)
            add_charge(sheet, whole);
    }
    sheet_end(sheet);
}

void list_outcomes(struct sheet *sheet, struct total *table)
{
    add_key_column(sheet, "kind", table, 0);
    sheet_add_columns(sheet, total_columns, COUNT_OF(total_columns));
    sheet_add_columns(sheet, &(struct column){"won_percent", "won %", 5}, 1);
    sheet_begin(sheet);
    table_each(total, table) {
        sheet_text(sheet, total->name);
        add_sums(sheet, total);
        sheet_number(sheet, totals_won(table, total), 1);
    }
    sheet_end(sheet);
}
