/* Dates and times as people type them, in the local time zone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* What -a takes: [[[[CC]YY]MM]DD]hhmm[.SS]. With parts left out, it is the next such time from
 * `now` on. */
bool date_time_parse(const char *text, time_t now, time_t *when);

/* A month, day, minute or second (`2026-12`, `2026-12-31`, `2026-12-31 10:05`), from its first
 * moment to the one after it. */
bool period_parse(const char *text, int64_t *first, int64_t *after);
