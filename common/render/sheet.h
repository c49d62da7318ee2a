/* Rows and columns, written a cell at a time as a table, CSV, JSON or an HTML table. In each, a
 * user's text stays text. */
#pragma once

#include "common/base/time_text.h"
#include "common/render/json.h"

enum layout {
    LAYOUT_TABLE,
    LAYOUT_CSV,
    LAYOUT_JSON,
    LAYOUT_HTML,
};

struct column {
    const char *key, *heading; /* for programs, and for people */
    int width;                 /* in a table; negative to align on the left. Nothing is cut. */
};

enum {
    SHEET_MINUTES = 256
};

struct sheet {
    enum layout layout;
    struct buf *out;
    VEC(struct column) columns;
    size_t at;    /* the column of the next cell */
    int overhang; /* how far a table's row is beyond that column's start */
    struct json json;
    struct buf scratch;
    struct sheet_minute {
        int64_t start;
        struct time_text shown;
    } minutes[SHEET_MINUTES]; /* those of recent times, since strftime takes as long as a row */
};

void sheet_add_columns(struct sheet *sheet, const struct column *columns, size_t count);
void sheet_begin(struct sheet *sheet);
void sheet_end(struct sheet *sheet);

/* A row ends with its last cell. NAN is a number that is not known. */
void sheet_text(struct sheet *sheet, const char *text);
void sheet_number(struct sheet *sheet, double number, int decimals);
void sheet_digits(struct sheet *sheet, const char *digits); /* "" is not known */
void sheet_date(struct sheet *sheet, const char *date);
void sheet_time(struct sheet *sheet, int64_t seconds);

/* HH:MM:SS for people, and seconds for programs. */
void sheet_duration(struct sheet *sheet, double seconds);

bool sheet_is_for_people(const struct sheet *sheet);

void html_add_text(struct buf *out, const char *text);
