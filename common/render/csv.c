#include "common/render/csv.h"

#include <stdbool.h>
#include <strings.h>

#define DIGITS "0123456789"
#define NUMBER_PUNCTUATION " \t.,:/%$()+-"

enum {
    /* A spreadsheet shows a longer number with an exponent. */
    MOST_DIGITS_SHOWN = 11,
    SHORTEST_MONTH = 3,
};

/* Such a text does become a number, but one that reads the same and that other sheets can match. */
static bool is_plain_number(const char *text)
{
    size_t size = strspn(text, DIGITS);
    return size && !text[size] && size <= MOST_DIGITS_SHOWN && (*text != '0' || size == 1);
}

static bool starts_one_of(const char *word, size_t size, const char *const *names)
{
    for (; *names; names++)
        if (strncasecmp(word, *names, size) == 0)
            return true;
    return false;
}

/* As in 1e5, 2026-12-31T10:05, 3pm and dec-26. */
static bool is_number_word(const char *word, size_t size, bool follows_digit)
{
    static const char *const marks[] = {"e", "t", "am", "pm", NULL};
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    return size >= SHORTEST_MONTH ? starts_one_of(word, size, months)
                                  : follows_digit && starts_one_of(word, size, marks);
}

static bool may_be_number_or_date(const char *text)
{
    bool has_digit = false;
    while (*(text += strspn(text, NUMBER_PUNCTUATION))) {
        size_t size = strcspn(text, NUMBER_PUNCTUATION DIGITS);
        if (size && !is_number_word(text, size, has_digit))
            return false;
        has_digit = has_digit || !size;
        text += size ? size : strspn(text, DIGITS);
    }
    return has_digit;
}

static bool needs_mark(const char *text)
{
    char first = text[strspn(text, " \t")];
    return (first && strchr("=+-@'", first)) || strcasecmp(text, "true") == 0 ||
           strcasecmp(text, "false") == 0 ||
           (may_be_number_or_date(text) && !is_plain_number(text));
}

void csv_add_text(struct buf *out, const char *text)
{
    buf_add_text(out, needs_mark(text) ? "\"'" : "\"");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        buf_add(out, text, (size_t)(quote + 1 - text));
        buf_add_char(out, '"');
    }
    buf_add_text(out, text);
    buf_add_char(out, '"');
}
