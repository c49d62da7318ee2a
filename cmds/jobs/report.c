#include "cmds/jobs/report.h"

#include <errno.h>

void report(const char *format, ...)
{
    AUTO_BUF struct buf text = {0}, shown = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    for (char *rest = text.data; rest;) {
        text_add_printable(&shown, strsep(&rest, "\n"));
        buf_add_char(&shown, '\n');
    }
    fprintf(stderr, "%s: %s", program_invocation_short_name, buf_text(&shown));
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
