#include "common/pbs/duration.h"

#include <ctype.h>

#include "common/base/decimal.h"
#include "common/base/text.h"

static const char unit_letters[] = "dhms";
static const double unit_seconds[] = {86400, 3600, 60, 1};

static bool parse_with_units(const char *text, double *seconds)
{
    const char *allowed = unit_letters;
    do {
        int64_t whole = 0;
        double fraction = 0;
        if (!text_scan_decimal(&text, &whole, &fraction) || !*text)
            return false;
        const char *unit = strchr(allowed, tolower((unsigned char)*text++));
        if (!unit)
            return false;
        *seconds += ((double)whole + fraction) * unit_seconds[unit - unit_letters];
        allowed = unit + 1;
    } while (*text);
    return true;
}

static bool parse_fields(const char *text, double *seconds)
{
    double fields[COUNT_OF(unit_seconds)];
    size_t count = 0;
    bool days_first = false;
    for (;; text++) {
        int64_t whole = 0;
        double fraction = 0;
        if (count == COUNT_OF(fields) || !text_scan_decimal(&text, &whole, &fraction))
            return false;
        fields[count++] = (double)whole + fraction;
        if (!*text)
            break;
        if (*text == '-' && count == 1)
            days_first = true;
        else if (*text != ':')
            return false;
        if (fraction != 0)
            return false;
    }
    size_t first_unit = days_first ? 0 : COUNT_OF(fields) - count;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fields[i] * unit_seconds[first_unit + i];
    *seconds = sum;
    return true;
}

bool duration_parse(const char *text, int64_t *seconds)
{
    double total = 0;
    bool parsed = parse_fields(text, &total) || parse_with_units(text, &total);
    if (!parsed || total > (double)DURATION_MAX)
        return false;
    *seconds = (int64_t)(total + 0.5);
    return true;
}

struct duration_text duration_format(int64_t seconds)
{
    struct duration_text out;
    char *end = decimal_write(out.text, seconds / 3600, 2);
    *end++ = ':';
    end = decimal_write(end, seconds / 60 % 60, 2);
    *end++ = ':';
    *decimal_write(end, seconds % 60, 2) = '\0';
    return out;
}
