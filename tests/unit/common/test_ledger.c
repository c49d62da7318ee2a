#include "common/pbs/ledger.h"
#include "tests/unit/common/check.h"

static char *canonical(const char *text)
{
    int64_t amount = 0;
    return credit_parse(text, &amount) ? xstrdup(credit_format(amount).text) : NULL;
}

TEST(amounts_read_back)
{
    static const struct example examples[] = {
        {"0", "0"},
        {"12.50", "12.5"},
        {"0.000001", "0.000001"},
        {"007.000", "7"},
        {"1000000000000", "1000000000000"},
        {"1000000000000.1", NULL},
        {"0.0000001", NULL},
        {"-1", NULL},
        {"1e3", NULL},
        {"1.", NULL},
        {".5", NULL},
        {"", NULL},
        {"nan", NULL},
        {"99999999999999999999", NULL},
    };
    check_examples(canonical, examples, COUNT_OF(examples));
    for (int i = 0; i < 10000; i++) {
        int64_t amount = random_below(1000000000) * random_below(1000000000), read = -1;
        assert_true(credit_parse(credit_format(amount).text, &read));
        assert_int_equal(read, amount);
    }
}

TEST(an_amount_buys_the_longest_time_that_it_can_pay_for)
{
    for (int i = 0; i < 10000; i++) {
        int64_t price = 1 + random_below(100 * CREDIT_SCALE), amount = random_below(1000000000);
        int64_t seconds = credit_seconds(price, amount);
        assert_true(credit_cost(price, seconds) <= amount);
        assert_true(credit_cost(price, seconds + 1) > amount);
    }
    assert_int_equal(credit_cost(MOST_CREDIT, INT64_MAX), UNPAYABLE);
}

TEST(the_grant_that_ends_first_pays_first_and_pays_to_the_end)
{
    struct ledger ledger = {0};
    ledger_holds holds = {0};
    ledger_grant(&ledger, 0, (struct grant){.amount = 100});
    ledger_grant(&ledger, 0, (struct grant){.amount = 10, .until = 50});
    ledger_grant(&ledger, 0, (struct grant){.amount = 500, .from = 80, .until = 90});
    assert_int_equal(ledger_could_pay(&ledger, 1, 110), 1);
    assert_int_equal(ledger_could_pay(&ledger, 1, 600), 80);
    assert_int_equal(ledger_could_pay(&ledger, 1, 601), -1);
    assert_int_equal(ledger_next_change(&ledger, 1), 50);
    assert_int_equal(ledger_reserve(&ledger, 1, &holds, 30), 30);
    ledger_settle(&ledger, &holds, 4);
    assert_int_equal(ledger_balance(&ledger, 49).left, 106);
    struct balance later = ledger_balance(&ledger, 50);
    assert_memory_equal(&later, (&(struct balance){104, 4, 0, 100, 500}), sizeof later);
    vec_free(&ledger.grants);
}

TEST(no_grant_is_ever_overspent)
{
    struct ledger ledger = {0};
    ledger_holds runs[8] = {{0}};
    int64_t held[COUNT_OF(runs)] = {0}, spent = 0;
    for (int64_t now = 1; now < 20000; now++) {
        size_t run = (size_t)random_below(COUNT_OF(runs));
        int64_t amount = random_below(100), left = ledger_balance(&ledger, now).left, reserved = 0;
        if (random_below(8) == 0) {
            ledger_grant(&ledger, now,
                         (struct grant){.amount = 1 + amount,
                                        .from = now + random_below(20),
                                        .until = now + 20 + random_below(50)});
        } else if (random_below(2)) {
            assert_int_equal(ledger_reserve(&ledger, now, &runs[run], amount),
                             amount < left ? amount : left);
            held[run] += amount < left ? amount : left;
        } else {
            ledger_settle(&ledger, &runs[run], amount);
            spent += amount < held[run] ? amount : held[run];
            held[run] = 0;
        }
        each_row(each, held)
            reserved += *each;
        assert_int_equal(ledger_balance(&ledger, now).spent, spent);
        assert_int_equal(ledger_balance(&ledger, now).reserved, reserved);
        vec_each(grant, &ledger.grants)
            assert_true(grant->spent + grant->reserved <= grant->amount);
    }
    assert_true(ledger.grants.count <= 100);
    each_row(holds, runs)
        vec_free(holds);
    vec_free(&ledger.grants);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amounts_read_back),
        cmocka_unit_test(an_amount_buys_the_longest_time_that_it_can_pay_for),
        cmocka_unit_test(the_grant_that_ends_first_pays_first_and_pays_to_the_end),
        cmocka_unit_test(no_grant_is_ever_overspent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
