#include "cmds/acct/page.h"

#include <inttypes.h>
#include <math.h>

#include "cmds/acct/listing.h"
#include "common/base/time_text.h"
#include "common/render/printable.h"

/* The charts' geometry, in pixels. */
enum {
    LEFT = 60,
    PLOT_WIDTH = 890,
    TOP = 20,
    PLOT_HEIGHT = 160,
    BASE = TOP + PLOT_HEIGHT,
    TICKS = 4,
    TOP_USERS = 15,
};

static const struct {
    int64_t below;
    const char *label;
} wait_classes[WAIT_CLASSES] = {
    {60, "under 1 min"},           {600, "1 to 10 min"}, {3600, "10 to 60 min"},
    {4 * 3600, "1 to 4 h"},        {86400, "4 to 24 h"}, {7 * 86400, "1 to 7 days"},
    {INT64_MAX, "a week or more"},
};

static const struct grouping by_user = {1, {LABEL_USER}};
static const struct grouping by_project = {1, {LABEL_PROJECT}};
static const struct grouping by_exit = {1, {GROUP_EXIT}};

void page_add(struct page *page, const struct charge *charge)
{
    size_t class = 0;
    while (charge->wait >= wait_classes[class].below)
        class += 1;
    page->waits[class] += charge->wait != UNKNOWN;
    timeline_add(&page->timeline, charge);
    totals_add(&page->users, &by_user, charge);
    totals_add(&page->projects, &by_project, charge);
    totals_add_outcome(&page->outcomes, charge);
    waste_add(&page->waste, charge);
    if (charge->cause != END_OK) {
        totals_add(&page->failures, &by_exit, charge);
        total_add(&page->failed, charge);
    }
}

static void open_chart(struct buf *out, const char *title)
{
    buf_printf(out, "<svg role=img aria-label='%s' viewBox='0 0 %d %d'>\n", title,
               LEFT + PLOT_WIDTH + 10, BASE + 25);
}

static void add_label(struct buf *out, double x, double y, const char *anchor, const char *text)
{
    buf_printf(out, "<text x=%.0f y=%.0f text-anchor=%s>%s</text>\n", x, y, anchor, text);
}

static double peak_of(const struct timeline *timeline, enum series series)
{
    double peak = 0;
    for (int64_t at = timeline->first; at < timeline->last; at = timeline_slot_end(timeline, at))
        peak = fmax(peak, timeline_level(timeline, series, at));
    return peak;
}

/* A top for an axis that puts its ticks on round numbers. */
static double axis_top(double peak)
{
    double step = fmax(peak / TICKS, 1), unit = pow(10, floor(log10(step)));
    return TICKS * unit * ceil(step / unit);
}

static double x_of(const struct timeline *timeline, int64_t time)
{
    return LEFT + PLOT_WIDTH * (double)(time - timeline->first) /
                      (double)(timeline->last - timeline->first);
}

static void add_area(struct buf *out, const struct timeline *timeline, enum series series,
                     double top)
{
    buf_printf(out, "<path class=%s d='M%d %d", series == SERIES_BUSY_CPUS ? "busy" : "held", LEFT,
               BASE);
    for (int64_t at = timeline->first; at < timeline->last; at = timeline_slot_end(timeline, at))
        buf_printf(out, "V%.1fH%.1f",
                   BASE - PLOT_HEIGHT * timeline_level(timeline, series, at) / top,
                   x_of(timeline, timeline_slot_end(timeline, at)));
    buf_printf(out, "V%dZ'/>\n", BASE);
}

static void add_axes(struct buf *out, const struct timeline *timeline, double top)
{
    int64_t span = timeline->last - timeline->first;
    const char *format = span > 10 * 86400 ? "%F" : span > 600 ? "%F %R" : "%T";
    for (int tick = 0; tick <= TICKS; tick++) {
        int y = BASE - PLOT_HEIGHT * tick / TICKS;
        int64_t time = timeline->first + span * tick / TICKS;
        AUTO_FREE char *level = xasprintf("%.0f", top * tick / TICKS);
        buf_printf(out, "<line x1=%d x2=%d y1=%d y2=%d />\n", LEFT, LEFT + PLOT_WIDTH, y, y);
        add_label(out, LEFT - 8, y + 4, "end", level);
        add_label(out, x_of(timeline, time), BASE + 20,
                  tick == 0       ? "start"
                  : tick == TICKS ? "end"
                                  : "middle",
                  time_format(format, time).text);
    }
}

/* `front` is drawn over `back`, and may be the same. */
static void add_use_chart(struct buf *out, const struct timeline *timeline, const char *title,
                          enum series back, enum series front)
{
    double top = axis_top(fmax(peak_of(timeline, back), peak_of(timeline, front)));
    open_chart(out, title);
    add_area(out, timeline, back, top);
    if (front != back)
        add_area(out, timeline, front, top);
    add_axes(out, timeline, top);
    buf_add_text(out, "</svg>\n");
}

static void add_utilisation(struct buf *out, const struct timeline *timeline)
{
    buf_add_text(out,
                 "<h2>Utilisation over time</h2>\n"
                 "<p>Cpus that jobs held (light), and those that they kept busy (dark).</p>\n");
    add_use_chart(out, timeline, "Cpus in use", SERIES_HELD_CPUS, SERIES_BUSY_CPUS);
    if (peak_of(timeline, SERIES_GPUS) > 0) {
        buf_add_text(out, "<p>GPUs that jobs held.</p>\n");
        add_use_chart(out, timeline, "GPUs in use", SERIES_GPUS, SERIES_GPUS);
    }
}

static void add_waits(struct buf *out, const int64_t waits[WAIT_CLASSES])
{
    const double width = (double)PLOT_WIDTH / WAIT_CLASSES;
    double most = 1;
    for (size_t i = 0; i < WAIT_CLASSES; i++)
        most = fmax(most, (double)waits[i]);
    buf_add_text(out, "<h2>Waits</h2>\n<p>Jobs, by the time from eligible to started.</p>\n");
    open_chart(out, "Jobs by wait");
    for (size_t i = 0; i < WAIT_CLASSES; i++) {
        double middle = LEFT + width * ((double)i + 0.5);
        double height = PLOT_HEIGHT * (double)waits[i] / most;
        AUTO_FREE char *count = xasprintf("%" PRId64, waits[i]);
        buf_printf(out, "<rect class=busy x=%.0f y=%.1f width=%.0f height=%.1f />\n",
                   middle - width * 0.4, BASE - height, width * 0.8, height);
        add_label(out, middle, BASE - height - 5, "middle", count);
        add_label(out, middle, BASE + 20, "middle", wait_classes[i].label);
    }
    buf_add_text(out, "</svg>\n");
}

static void add_failure(struct sheet *sheet, const char *cause, const struct total *failed,
                        const struct total *whole)
{
    sheet_text(sheet, cause);
    sheet_number(sheet, (double)failed->runs, 0);
    sheet_number(sheet, (double)(failed->runs - failed->jobs), 0);
    sheet_number(sheet, failed->cpu_hours, 2);
    sheet_number(sheet, failed->gpu_hours, 2);
    sheet_number(sheet, percent(failed->cpu_hours, whole->cpu_hours), 1);
}

static void add_failures(struct page *page, const struct total *whole, struct sheet *sheet)
{
    static const struct column columns[] = {
        {.heading = "cause"},          {.heading = "runs"},
        {.heading = "requeued"},       {.heading = "cpu-hours lost"},
        {.heading = "GPU-hours lost"}, {.heading = "% of all cpu-hours"}};
    buf_printf(sheet->out, "<h2>Failures by cause</h2>\n<p>%s</p>\n",
               page->failures ? "Runs that did not succeed, and the hours that they took."
                              : "Every run succeeded.");
    if (!page->failures)
        return;
    totals_sort(&page->failures, ORDER_USE);
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    sheet_begin(sheet);
    table_each(failed, page->failures)
        add_failure(sheet, ending_words(ending_of_value(failed->name), NULL).text, failed, whole);
    add_failure(sheet, "(all)", &page->failed, whole);
    sheet_end(sheet);
}

static void add_waste(struct waste *waste, struct sheet *sheet)
{
    static const char *const captions[WASTE_KINDS] = {
        [WASTE_CPU] = "By the cpus that they held and left idle. An array counts as one job.",
        [WASTE_MEMORY] = "By the memory that they asked for above their peak."};
    waste_end(waste);
    if (waste->worst[WASTE_CPU].count || waste->worst[WASTE_MEMORY].count)
        buf_add_text(sheet->out, "<h2>Most wasteful jobs</h2>\n");
    for (enum waste_kind kind = 0; kind < WASTE_KINDS; kind++) {
        if (!waste->worst[kind].count)
            continue;
        buf_printf(sheet->out, "<div class=jobs><p>%s</p>\n", captions[kind]);
        list_waste(sheet, waste, kind);
        buf_add_text(sheet->out, "</div>\n");
    }
}

static void add_sections(struct page *page, const struct total *whole, struct buf *out)
{
    struct sheet sheet = {.layout = LAYOUT_HTML, .out = out};
    buf_printf(out, "<p>%s to %s</p>\n<p>", time_format("%F %R", page->timeline.first).text,
               time_format("%F %R %Z", page->timeline.last).text);
    total_describe(out, whole);
    buf_add_text(out, "</p>\n");
    add_utilisation(out, &page->timeline);
    add_waits(out, page->waits);
    buf_add_text(out, "<h2>Top users</h2>\n");
    totals_sort(&page->users, ORDER_USE);
    list_totals(&sheet, &by_user, page->users, TOP_USERS, whole);
    if (whole->paid_runs) {
        buf_add_text(out, "<h2>Charges by project</h2>\n");
        totals_sort(&page->projects, ORDER_NAME);
        list_totals(&sheet, &by_project, page->projects, SIZE_MAX, whole);
    }
    add_failures(page, whole, &sheet);
    add_waste(&page->waste, &sheet);
    buf_add_text(out, "<h2>Set outcomes</h2>\n"
                      "<p>Sets beside plain jobs, and then by the member that won.</p>\n");
    totals_sort(&page->outcomes, ORDER_OUTCOME);
    list_outcomes(&sheet, page->outcomes);
}

static void add_filters(struct buf *out, const char *filters)
{
    AUTO_FREE char *shown = printable(filters);
    buf_add_text(out, "<p>Runs that have ended, chosen by <code>");
    html_add_text(out, shown);
    buf_add_text(out, "</code></p>\n");
}

void page_write(struct page *page, const struct total *whole, const char *filters, struct buf *out)
{
    buf_printf(out,
               "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
               "<meta name=viewport content='width=device-width'>\n"
               "<meta http-equiv=Content-Security-Policy"
               " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
               "<title>Accounting</title>\n<style>\n%s</style>\n<h1>Accounting</h1>\n",
               page_style);
    if (*filters)
        add_filters(out, filters);
    if (whole->runs)
        add_sections(page, whole, out);
    else
        buf_add_text(out, "<p>No run matches.</p>\n");
    buf_add_text(out, "</html>\n");
}

void page_free(struct page *page)
{
    totals_clear(&page->users);
    totals_clear(&page->projects);
    totals_clear(&page->outcomes);
    totals_clear(&page->failures);
    waste_free(&page->waste);
}
