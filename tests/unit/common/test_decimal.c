#include <inttypes.h>

#include "common/base/decimal.h"
#include "tests/unit/common/check.h"

TEST(digits_agree_with_printf)
{
    static const int64_t numbers[] = {0, 9, 10, -1, -10, 1234567890123, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        AUTO_FREE char *expected = xasprintf("%" PRId64, numbers[i]);
        struct buf digits = {0};
        decimal_add(&digits, numbers[i]);
        assert_taken(buf_take(&digits), expected);
    }
}

TEST(fixed_digits_agree_with_printf)
{
    static const double divisors[] = {1, -1, 2, 8, 1000, 3600, 1e-9};
    for (int i = 0; i < 20000; i++) {
        double number = (double)random_below(100000) / divisors[random_below(COUNT_OF(divisors))];
        int decimals = (int)random_below(7);
        AUTO_FREE char *expected = xasprintf("%.*f", decimals, number);
        struct buf digits = {0};
        decimal_add_fixed(&digits, number, decimals);
        assert_taken(buf_take(&digits), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(digits_agree_with_printf),
                                       cmocka_unit_test(fixed_digits_agree_with_printf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
