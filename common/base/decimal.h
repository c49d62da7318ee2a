/* A number's digits, for listings, in which printf would take most of the time. */
#pragma once

#include <stdint.h>

#include "common/base/buf.h"

enum {
    DECIMAL_SIZE = sizeof "-9223372036854775808"
};

/* As "%0*d" does, but without a NUL. Gives the end. */
char *decimal_write(char *out, int64_t number, int width);
void decimal_add(struct buf *out, int64_t number);

/* As "%.*f" does, for at most 18 decimals. */
void decimal_add_fixed(struct buf *out, double number, int decimals);
