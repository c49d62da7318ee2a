#include "common/pbs/credit.h"

#include <stddef.h>

#include "common/base/decimal.h"
#include "common/base/text.h"

enum {
    DECIMALS = 6,
    HOUR = 3600,
};

struct credit_text credit_format(int64_t amount)
{
    struct credit_text out = {{0}};
    char *end = decimal_write(out.text, amount / CREDIT_SCALE, 1);
    if (amount % CREDIT_SCALE == 0)
        return out;
    *end++ = '.';
    end = decimal_write(end, amount % CREDIT_SCALE, DECIMALS);
    while (end[-1] == '0')
        *--end = '\0';
    return out;
}

bool credit_parse(const char *text, int64_t *amount)
{
    int64_t whole = 0, fraction = 0;
    if (!text_scan_digits(&text, &whole) || whole > MOST_CREDIT / CREDIT_SCALE)
        return false;
    if (*text == '.') {
        const char *first = ++text;
        if (!text_scan_digits(&text, &fraction) || text - first > DECIMALS)
            return false;
        for (ptrdiff_t digits = text - first; digits < DECIMALS; digits++)
            fraction *= 10;
    }
    *amount = whole * CREDIT_SCALE + fraction;
    return !*text && *amount <= MOST_CREDIT;
}

static int64_t capped(__int128_t amount)
{
    return amount > INT64_MAX ? INT64_MAX : (int64_t)amount;
}

int64_t credit_cost(int64_t price, int64_t seconds)
{
    return price == UNPAYABLE || seconds < 0 ? UNPAYABLE
                                             : capped((__int128_t)price * seconds / HOUR);
}

int64_t credit_seconds(int64_t price, int64_t amount)
{
    return price ? capped((((__int128_t)amount + 1) * HOUR - 1) / price) : INT64_MAX;
}
