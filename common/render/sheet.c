#include "common/render/sheet.h"

#include <math.h>

#include "common/base/decimal.h"
#include "common/pbs/duration.h"
#include "common/render/cells.h"
#include "common/render/csv.h"
#include "common/render/printable.h"

enum cell {
    CELL_BARE, /* a number, or a heading */
    CELL_DATE,
    CELL_TEXT,
};

bool sheet_is_for_people(const struct sheet *sheet)
{
    return sheet->layout == LAYOUT_TABLE || sheet->layout == LAYOUT_HTML;
}

static bool at_last(const struct sheet *sheet)
{
    return sheet->at + 1 == sheet->columns.count;
}

/* Later cells give up their padding to one that is too wide, so that the row lines up again. */
static void add_padded(struct sheet *sheet, const char *text)
{
    int width = sheet->columns.items[sheet->at].width;
    int room = abs(width) - (int)text_width(text) - (sheet->at ? sheet->overhang : 0);
    sheet->overhang = room < 0 ? -room : 0;
    room = room < 0 ? 0 : room;
    add_repeated(sheet->out, ' ', (sheet->at ? 2 : 0) + (width > 0 ? (size_t)room : 0));
    buf_add_text(sheet->out, text);
    if (width < 0 && !at_last(sheet))
        add_repeated(sheet->out, ' ', (size_t)room);
}

void html_add_text(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            buf_printf(out, "&#%d;", *text);
        else
            buf_add_char(out, *text);
    }
}

static void add_html(struct sheet *sheet, const char *text)
{
    buf_printf(sheet->out, "%s<td>", sheet->at ? "" : "<tr>");
    html_add_text(sheet->out, text);
    buf_printf(sheet->out, "</td>%s", at_last(sheet) ? "</tr>" : "");
}

static void add_json(struct sheet *sheet, const char *text, bool is_text)
{
    const char *key = sheet->columns.items[sheet->at].key;
    if (!sheet->at)
        json_open(&sheet->json, NULL, '{');
    if (is_text)
        json_string(&sheet->json, key, text);
    else
        json_number(&sheet->json, key, *text ? text : "null");
    if (at_last(sheet))
        json_close(&sheet->json, '}');
}

static void add_cell(struct sheet *sheet, const char *text, enum cell kind)
{
    switch (sheet->layout) {
    case LAYOUT_TABLE:
        add_padded(sheet, *text ? text : "-");
        break;
    case LAYOUT_HTML:
        add_html(sheet, *text ? text : "-");
        break;
    case LAYOUT_JSON:
        add_json(sheet, text, kind != CELL_BARE);
        break;
    case LAYOUT_CSV:
        buf_add_text(sheet->out, sheet->at ? "," : "");
        (kind == CELL_TEXT ? csv_add_text : buf_add_text)(sheet->out, text);
        break;
    }
    if (at_last(sheet) && sheet->layout != LAYOUT_JSON)
        buf_add_char(sheet->out, '\n');
    sheet->at = at_last(sheet) ? 0 : sheet->at + 1;
}

void sheet_text(struct sheet *sheet, const char *text)
{
    if (sheet->layout != LAYOUT_JSON) {
        buf_resize(&sheet->scratch, 0);
        printable_add(&sheet->scratch, text);
        text = buf_text(&sheet->scratch);
    }
    add_cell(sheet, text, CELL_TEXT);
}

void sheet_number(struct sheet *sheet, double number, int decimals)
{
    buf_resize(&sheet->scratch, 0);
    if (!isnan(number))
        decimal_add_fixed(&sheet->scratch, number, decimals);
    add_cell(sheet, buf_text(&sheet->scratch), CELL_BARE);
}

void sheet_digits(struct sheet *sheet, const char *digits)
{
    add_cell(sheet, digits, CELL_BARE);
}

void sheet_date(struct sheet *sheet, const char *date)
{
    add_cell(sheet, date, CELL_DATE);
}

static struct time_text format_time(const struct sheet *sheet, int64_t seconds)
{
    return time_format(sheet->layout == LAYOUT_JSON ? "%FT%T%z" : "%F %T", seconds);
}

void sheet_time(struct sheet *sheet, int64_t seconds)
{
    struct sheet_minute *minute = &sheet->minutes[(uint64_t)seconds / 60 % SHEET_MINUTES];
    int64_t start = seconds - seconds % 60;
    if (!*minute->shown.text || minute->start != start)
        *minute = (struct sheet_minute){start, format_time(sheet, start)};
    struct time_text shown = minute->shown;
    char *digits = shown.text + strlen("2026-12-31 10:05");
    /* Not in a zone that is off by seconds, nor in a year of other than four digits. */
    if (seconds >= 0 && shown.text[strlen("2026")] == '-' && memcmp(digits, ":00", 3) == 0)
        decimal_write(digits + 1, seconds % 60, 2);
    else
        shown = format_time(sheet, seconds);
    sheet_date(sheet, shown.text);
}

void sheet_duration(struct sheet *sheet, double seconds)
{
    if (sheet_is_for_people(sheet) && !isnan(seconds))
        add_cell(sheet, duration_format(llround(seconds)).text, CELL_BARE);
    else
        sheet_number(sheet, seconds, 0);
}

void sheet_add_columns(struct sheet *sheet, const struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vec_push(&sheet->columns, columns[i]);
}

void sheet_begin(struct sheet *sheet)
{
    if (sheet->layout == LAYOUT_JSON) {
        sheet->json.out = sheet->out;
        json_open(&sheet->json, NULL, '[');
        return;
    }
    if (sheet->layout == LAYOUT_HTML)
        buf_add_text(sheet->out, "<table>\n");
    vec_each(column, &sheet->columns)
        add_cell(sheet, sheet_is_for_people(sheet) ? column->heading : column->key, CELL_BARE);
}

void sheet_end(struct sheet *sheet)
{
    if (sheet->layout == LAYOUT_JSON)
        json_close(&sheet->json, ']');
    if (sheet->layout == LAYOUT_HTML)
        buf_add_text(sheet->out, "</table>\n");
    vec_free(&sheet->columns);
    buf_free(&sheet->scratch);
}
