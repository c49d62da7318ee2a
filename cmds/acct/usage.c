#include "cmds/acct/usage.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "cmds/acct/totals.h"
#include "common/pbs/duration.h"
#include "common/pbs/size.h"

static const struct column columns[] = {
    {"id", "job", -18},
    {"user", "user", -10},
    {"mem_bytes", "mem", 7},
    {"used_mem_bytes", "used", 7},
    {"mem_efficiency", "mem %", 5},
    {"ncpus", "cpus", 5},
    {"used_cpus", "used", 6},
    {"cpu_efficiency", "cpu %", 5},
    {"walltime_seconds", "walltime", 9},
    {"elapsed_seconds", "used", 9},
    {"time_efficiency", "time %", 6},
    {"exit", "exit", -26},
    {"name", "name", -1},
};

double known_amount(int64_t amount)
{
    return amount == UNKNOWN ? NAN : (double)amount;
}

/* To a tenth of its unit, since what a run used is never round. */
static struct size_text rough_size(int64_t bytes)
{
    static const char *const units[] = {"b", "kb", "mb", "gb", "tb", "pb", "eb"};
    struct size_text shown = {""};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    if (bytes != UNKNOWN)
        snprintf(shown.text, sizeof shown.text, "%.*f%s", amount < 100 && amount != floor(amount),
                 amount, units[unit]);
    return shown;
}

struct end_words run_end_words(const struct charge *charge)
{
    struct ending ending = {charge->cause, charge->exit_status};
    if (charge->cause == END_MEM && charge->asked_memory != UNKNOWN)
        return ending_words(ending, rough_size(charge->asked_memory).text);
    if (charge->cause == END_WALLTIME && charge->asked_walltime != UNKNOWN)
        return ending_words(ending, duration_format(charge->asked_walltime).text);
    return ending_words(ending, NULL);
}

/* How many were busy, on average. */
static double used_cpus(const struct charge *charge)
{
    return charge->elapsed ? known_amount(charge->cput) / (double)charge->elapsed : NAN;
}

/* Percentages of what was asked for, or NAN. */
struct efficiency {
    double memory, cpu, time;
};

static struct efficiency efficiency_of(const struct charge *charge)
{
    return (struct efficiency){
        percent(known_amount(charge->used_memory), (double)charge->asked_memory),
        percent(used_cpus(charge), (double)charge->ncpus),
        percent((double)charge->elapsed, (double)charge->asked_walltime)};
}

static void add_use(struct buf *out, const char *what, const char *used, const char *asked,
                    double share)
{
    buf_separate(out, ", ");
    buf_printf(out, "%s %s", what, used);
    if (!isnan(share))
        buf_printf(out, " of %s (%.0f%%)", asked, share);
}

void usage_describe(struct buf *out, const struct charge *charge)
{
    struct efficiency efficiency = efficiency_of(charge);
    AUTO_FREE char *busy = xasprintf("%.1f", used_cpus(charge));
    AUTO_FREE char *held = xasprintf("%" PRId64, charge->ncpus);
    if (charge->used_memory != UNKNOWN)
        add_use(out, "memory", rough_size(charge->used_memory).text,
                rough_size(charge->asked_memory).text, efficiency.memory);
    if (!isnan(used_cpus(charge)))
        add_use(out, "cpus", busy, held, efficiency.cpu);
    add_use(out, "time", duration_format(charge->elapsed).text,
            charge->asked_walltime > 0 ? duration_format(charge->asked_walltime).text : "",
            efficiency.time);
}

void list_usage_begin(struct sheet *sheet)
{
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    sheet_begin(sheet);
}

static void add_size(struct sheet *sheet, int64_t bytes)
{
    if (sheet_is_for_people(sheet))
        sheet_text(sheet, rough_size(bytes).text);
    else
        sheet_number(sheet, known_amount(bytes), 0);
}

void list_usage(struct sheet *sheet, const struct charge *charge)
{
    struct efficiency efficiency = efficiency_of(charge);
    sheet_text(sheet, charge->id);
    sheet_text(sheet, charge->labels[LABEL_USER]);
    add_size(sheet, charge->asked_memory);
    add_size(sheet, charge->used_memory);
    sheet_number(sheet, efficiency.memory, 1);
    sheet_number(sheet, (double)charge->ncpus, 0);
    sheet_number(sheet, used_cpus(charge), 2);
    sheet_number(sheet, efficiency.cpu, 1);
    sheet_duration(sheet, known_amount(charge->asked_walltime));
    sheet_duration(sheet, (double)charge->elapsed);
    sheet_number(sheet, efficiency.time, 1);
    sheet_text(sheet, run_end_words(charge).text);
    sheet_text(sheet, charge->name);
}
