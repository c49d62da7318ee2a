#include "cmds/jobs/report.h"

#include <errno.h>

char *printable_lines(const char *format, va_list args)
{
    AUTO_BUF struct buf text = {0}, shown = {0};
    buf_vprintf(&text, format, args);
    for (char *rest = text.data; rest;) {
        text_add_printable(&shown, strsep(&rest, "\n"));
        buf_add_char(&shown, '\n');
    }
    return buf_take(&shown);
}

void report(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = printable_lines(format, args);
    va_end(args);
    fprintf(stderr, "%s: %s", program_invocation_short_name, text);
}

void report_each(const strings *warnings)
{
    vec_each(warning, warnings)
        report("%s", *warning);
}

int report_usage(const char *help)
{
    const char *end = strstr(help, "\n\n");
    fprintf(stderr, "%.*s\n", (int)(end ? (size_t)(end - help) : strlen(help)), help);
    return EXIT_USAGE;
}
