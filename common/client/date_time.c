#include "common/client/date_time.h"

#include "common/base/mem.h"

enum {
    /* How many digits each form has. */
    TIME_ONLY = 4,
    WITH_DAY = 6,
    WITH_MONTH = 8,
    WITH_YEAR = 10,
    WITH_CENTURY = 12,

    FIRST_YEAR_OF_1900S = 69, /* as POSIX has it */
    MOST_STEPS = 8,           /* the years from one 29 February to the next, at most */
};

static int two_digits(const char *at)
{
    return (at[0] - '0') * 10 + (at[1] - '0');
}

/* False for a day that its month does not have. */
static bool to_time(struct tm wanted, time_t *when)
{
    struct tm normal = wanted;
    normal.tm_isdst = -1;
    *when = mktime(&normal);
    return *when >= 0 && normal.tm_mday == wanted.tm_mday && normal.tm_mon == wanted.tm_mon;
}

/* Steps the smallest part that was left out. */
static void step(struct tm *date, size_t digits)
{
    if (digits == TIME_ONLY) {
        date->tm_mday++;
        timegm(date);
    } else if (digits == WITH_MONTH) {
        date->tm_year++;
    } else if (++date->tm_mon == 12) {
        date->tm_mon = 0;
        date->tm_year++;
    }
}

static bool read_parts(const char *text, size_t digits, struct tm *date)
{
    const char *end = text + digits;
    bool has_seconds = *end == '.' && strspn(end + 1, "0123456789") == 2 && !end[3];
    if (digits % 2 || digits < TIME_ONLY || digits > WITH_CENTURY || (*end && !has_seconds))
        return false;
    date->tm_sec = has_seconds ? two_digits(end + 1) : 0;
    date->tm_min = two_digits(end - 2);
    date->tm_hour = two_digits(end - TIME_ONLY);
    if (digits >= WITH_DAY)
        date->tm_mday = two_digits(end - WITH_DAY);
    if (digits >= WITH_MONTH)
        date->tm_mon = two_digits(end - WITH_MONTH) - 1;
    if (digits >= WITH_YEAR)
        date->tm_year = two_digits(end - WITH_YEAR);
    if (digits == WITH_YEAR && date->tm_year < FIRST_YEAR_OF_1900S)
        date->tm_year += 100;
    if (digits == WITH_CENTURY)
        date->tm_year += two_digits(text) * 100 - 1900;
    return date->tm_sec < 60 && date->tm_min < 60 && date->tm_hour < 24;
}

bool date_time_parse(const char *text, time_t now, time_t *when)
{
    size_t digits = strspn(text, "0123456789");
    struct tm date;
    if (!localtime_r(&now, &date) || !read_parts(text, digits, &date))
        return false;
    if (digits >= WITH_YEAR)
        return to_time(date, when);
    for (int steps = 0; steps <= MOST_STEPS; steps++, step(&date, digits))
        if (to_time(date, when) && *when >= now)
            return true;
    return false;
}

static const struct period_form {
    const char *format;
    int months, days, seconds; /* its length */
} period_forms[] = {
    {"%Y-%m", 1, 0, 0},           {"%Y-%m-%d", 0, 1, 0},          {"%Y-%m-%d %H:%M", 0, 0, 60},
    {"%Y-%m-%dT%H:%M", 0, 0, 60}, {"%Y-%m-%d %H:%M:%S", 0, 0, 1}, {"%Y-%m-%dT%H:%M:%S", 0, 0, 1},
};

static bool parse_as(const struct period_form *form, const char *text, int64_t *first,
                     int64_t *after)
{
    struct tm start = {.tm_mday = 1, .tm_isdst = -1};
    const char *rest = strptime(text, form->format, &start);
    if (!rest || *rest)
        return false;
    struct tm next = start;
    int day = start.tm_mday;
    next.tm_mon += form->months;
    next.tm_mday += form->days;
    *first = mktime(&start);
    *after = mktime(&next) + form->seconds;
    return start.tm_mday == day && *after > 0; /* mktime moves 30 February into March */
}

bool period_parse(const char *text, int64_t *first, int64_t *after)
{
    for (size_t i = 0; i < COUNT_OF(period_forms); i++)
        if (parse_as(&period_forms[i], text, first, after))
            return true;
    return false;
}
