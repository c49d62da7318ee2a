#include "common/pbs/log_record.h"

#include <ctype.h>
#include <fnmatch.h>

/* A number within bounds, and the character after it. */
static bool scan_part(const char **cursor, int least, int most, char end, int *part)
{
    const char *c = *cursor;
    int number = 0;
    while (*c == ' ')
        c++;
    const char *first = c;
    for (; *c >= '0' && *c <= '9' && number <= most; c++)
        number = number * 10 + (*c - '0');
    *cursor = c + 1;
    *part = number;
    return c > first && *c == end && number >= least && number <= most;
}

/* What follows "DATE TIME;TYPE;", or NULL. strptime would take longer than the whole record. */
static const char *read_opening(const char *line, struct tm *stamp, char *type)
{
    *stamp = (struct tm){.tm_isdst = -1};
    if (!scan_part(&line, 1, 12, '/', &stamp->tm_mon) ||
        !scan_part(&line, 1, 31, '/', &stamp->tm_mday) ||
        !scan_part(&line, 0, 9999, ' ', &stamp->tm_year) ||
        !scan_part(&line, 0, 23, ':', &stamp->tm_hour) ||
        !scan_part(&line, 0, 59, ':', &stamp->tm_min) ||
        !scan_part(&line, 0, 61, ';', &stamp->tm_sec) || !isalpha((unsigned char)line[0]) ||
        line[1] != ';')
        return NULL;
    stamp->tm_mon -= 1;
    stamp->tm_year -= 1900;
    *type = line[0];
    return line + 2;
}

bool is_log_record(const char *line)
{
    struct tm stamp;
    char type = 0;
    return read_opening(line, &stamp, &type);
}

bool is_job_record(const char *line)
{
    struct tm stamp;
    char type = 0;
    const char *id = read_opening(line, &stamp, &type);
    return id && isdigit((unsigned char)*id);
}

/* OpenPBS encodes nothing, so a % that starts no escape stands for itself. */
static void decode(char *text)
{
    char *out = strchrnul(text, '%');
    for (const char *in = out; *in; out++) {
        bool escape =
            *in == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2]);
        long byte = escape ? strtol((char[]){in[1], in[2], '\0'}, NULL, 16) : 0;
        *out = (char)(byte ? byte : *in);
        in += byte ? 3 : 1;
    }
    *out = '\0';
}

/* OpenPBS escapes no quote, so only one that ends a word closes a value. NULL if none does. */
static char *closing_quote(char *opening)
{
    char *quote = opening;
    do
        quote = strchr(quote + 1, *opening);
    while (quote && quote[1] && !isblank((unsigned char)quote[1]));
    return quote;
}

static void add_field(struct log_record *record, const char *name, size_t size, const char *value)
{
    uint32_t *bucket = &record->buckets[log_bucket(name, size)];
    vec_push(&record->fields, (struct log_field){name, value, size, *bucket});
    *bucket = (uint32_t)record->fields.count;
}

/* False if a quote is left open. Few records have a tab or an escape, so each is looked for once.
 */
static bool split_fields(struct log_record *record, char *text)
{
    bool has_tab = strchr(text, '\t'), has_escape = strchr(text, '%');
    record->fields.count = 0;
    memset(record->buckets, 0, sizeof record->buckets);
    while (*text) {
        char *name = text;
        char *end = has_tab ? name + strcspn(name, " \t") : strchrnul(name, ' ');
        char *equals = memchr(name, '=', (size_t)(end - name));
        bool quoted = equals && (equals[1] == '"' || equals[1] == '\'');
        if (quoted && !(end = closing_quote(equals + 1)))
            return false;
        text = *end ? end + 1 : end;
        if (!equals)
            continue;
        char *value = equals + 1 + quoted;
        *equals = *end = '\0';
        if (has_escape)
            decode(value);
        add_field(record, name, (size_t)(equals - name), value);
    }
    return true;
}

/* False unless the line has a record's four parts. */
static bool take_line(struct log_record *record, const char *line, size_t size)
{
    buf_resize(&record->line, 0);
    buf_add(&record->line, line, size);
    const char *id = read_opening(buf_text(&record->line), &record->stamp, &record->type);
    return id && strchr(id, ';');
}

/* False if a quote is left open. */
static bool split(struct log_record *record)
{
    buf_resize(&record->pieces, 0);
    buf_add(&record->pieces, record->line.data, record->line.size);
    char *fields = strchr(record->pieces.data, ';') + strlen(";E;");
    char *id_end = strchr(fields, ';');
    *id_end = '\0';
    record->id = fields;
    return split_fields(record, id_end + 1);
}

bool log_record_parse(struct log_record *record, const char *line, size_t size)
{
    return take_line(record, line, size) && split(record);
}

static enum read_result add_next_line(struct lines *lines, struct buf *text, struct error *err)
{
    enum {
        MAX_CONTINUED_SIZE = 64 << 10
    };
    const char *line = NULL;
    enum read_result result = lines_next(lines, &line, err);
    if (result == READ_OK && (is_log_record(line) || text->size > MAX_CONTINUED_SIZE)) {
        lines_put_back(lines);
        result = READ_END;
    }
    if (result == READ_OK)
        buf_printf(text, "\n%s", line);
    return result == READ_END ? lines_damaged(lines, err, "a quote is not closed") : result;
}

/* A writer that died in mid-line leaves its next record glued to the stump. */
static bool holds_another(const struct log_record *record)
{
    size_t fields_at = (size_t)(record->id - record->pieces.data) + strlen(record->id) + 1;
    if (!strchr(record->line.data + fields_at, ';'))
        return false;
    vec_each(field, &record->fields)
        if (strchr(field->name, ';') && fnmatch("*;?;*;*", field->name, 0) == 0)
            return true;
    return false;
}

enum read_result log_record_read(struct lines *lines, struct log_record *record, struct error *err)
{
    const char *line = NULL;
    enum read_result result = lines_next(lines, &line, err);
    if (result != READ_OK)
        return result;
    if (!take_line(record, line, strlen(line)))
        return lines_damaged(lines, err, "expected a record, MM/DD/YYYY HH:MM:SS;TYPE;ID;FIELDS");
    while (result == READ_OK && !split(record))
        result = add_next_line(lines, &record->line, err);
    if (result == READ_OK && holds_another(record))
        return lines_damaged(lines, err, "a record is cut short, and runs into the next");
    return result;
}

void log_record_free(struct log_record *record)
{
    vec_free(&record->fields);
    buf_free(&record->line);
    buf_free(&record->pieces);
}
