#pragma once

#include <stdint.h>

struct time_text {
    char text[64];
};

/* As strftime, in the local time zone. Empty for a time beyond the calendar. */
struct time_text time_format(const char *format, int64_t seconds)
    __attribute__((format(strftime, 1, 0)));
