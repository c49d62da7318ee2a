#include "common/base/log.h"

#include <time.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/text.h"
#include "common/base/time_text.h"

enum {
    SPARING_LINES_PER_SECOND = 10,
    USUAL_LINE_SIZE = 200,
};

static const char *log_name = "quiver";
static _Thread_local void (*log_sink)(const char *line, size_t size);

void log_open(const char *name)
{
    log_name = name;
    /* A confined process can no longer open the time zone's file. */
    tzset();
}

void log_divert(void (*sink)(const char *line, size_t size))
{
    log_sink = sink;
}

/* A change to many jobs logs a line for each, so the calendar is read once a second. */
static void add_time(struct buf *line)
{
    static _Thread_local struct time_text stamp;
    static _Thread_local int64_t stamped = -1;
    int64_t now = wall_clock_ms();
    if (now / 1000 != stamped)
        stamp = time_format("%Y-%m-%d %H:%M:%S", now / 1000);
    stamped = now / 1000;
    buf_printf(line, "%s.%03d %s: ", stamp.text, (int)(now % 1000), log_name);
}

PRINTF_LIKE(2, 0) static void emit(bool direct, const char *format, va_list args)
{
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf line = {0};
    buf_reserve(&text, USUAL_LINE_SIZE);
    buf_reserve(&line, USUAL_LINE_SIZE);
    buf_vprintf(&text, format, args);
    add_time(&line);
    text_add_printable(&line, buf_text(&text));
    buf_add_char(&line, '\n');
    if (log_sink && !direct)
        log_sink(line.data, line.size);
    else
        write_all(STDERR_FILENO, line.data, line.size);
}

void log_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    emit(false, format, args);
    va_end(args);
}

void log_sparingly(const char *format, ...)
{
    static int64_t counted_second, count;
    int64_t second = monotonic_ms() / 1000;
    count = second == counted_second ? count + 1 : 1;
    counted_second = second;
    if (count > SPARING_LINES_PER_SECOND)
        return;
    va_list args;
    va_start(args, format);
    emit(false, format, args);
    va_end(args);
}

void log_fatal(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    emit(true, format, args);
    va_end(args);
    _exit(1);
}
