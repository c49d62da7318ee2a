#include "mom/job/ending.h"

bool may_run_again(const struct ending *ending)
{
    return ending->requeued || ending->lost;
}

void add_note(struct buf *note, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_separate(note, "; ");
    buf_vprintf(note, format, args);
    va_end(args);
}
