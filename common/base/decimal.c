#include "common/base/decimal.h"

#include <math.h>

char *decimal_write(char *out, int64_t number, int width)
{
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    int size = 1 + (number < 0);
    for (uint64_t bound = 10; bound <= rest; bound *= 10)
        size++;
    char *end = out + (size > width ? size : width);
    for (char *digit = end; digit > out; rest /= 10)
        *--digit = (char)('0' + rest % 10);
    if (number < 0)
        *out = '-';
    return end;
}

void decimal_add(struct buf *out, int64_t number)
{
    char *end = decimal_write(buf_reserve(out, DECIMAL_SIZE), number, 0);
    buf_resize(out, (size_t)(end - out->data));
}

void decimal_add_fixed(struct buf *out, double number, int decimals)
{
    int64_t scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    double scaled = number * (double)scale;
    int64_t units = !signbit(number) && scaled < 1e13 ? (int64_t)(scaled + 0.5) : -1;
    /* Near a tie, the product's own rounding could decide. */
    if (units < 0 || fabs(scaled - (double)units) > 0.49) {
        buf_printf(out, "%.*f", decimals, number);
        return;
    }
    char *end = decimal_write(buf_reserve(out, 2 * (size_t)DECIMAL_SIZE), units / scale, 0);
    if (decimals) {
        *end = '.';
        end = decimal_write(end + 1, units % scale, decimals);
    }
    buf_resize(out, (size_t)(end - out->data));
}
