#include "cmds/quiver/report.h"

#include "common/base/text.h"

enum {
    QUOTED_LINES = 4
};

static void print_line(const char *opening, const char *text)
{
    AUTO_BUF struct buf line = {0};
    text_add_printable(&line, text);
    fflush(stdout);
    fprintf(stderr, "%s%s\n", opening, buf_text(&line));
}

void note(const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    print_line("quiver: ", buf_text(&text));
}

void quote_and_exit(const char *output)
{
    strings lines = text_split(output, '\n');
    size_t first = lines.count > QUOTED_LINES ? lines.count - QUOTED_LINES : 0;
    for (size_t i = first; i < lines.count; i++)
        print_line("    ", lines.items[i]);
    _exit(1);
}
