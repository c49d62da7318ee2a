#include <math.h>

#include "hooks/formula.h"
#include "tests/unit/common/check.h"

static resource_table resources;
static props request;

static bool work_out(const char *text, enum expr_origin origin, double *result, struct error *err)
{
    const double variables[FORMULA_VARIABLE_COUNT] = {
        [FORMULA_ELIGIBLE_TIME] = 1800, [FORMULA_FAIRSHARE_FACTOR] = 5e-7};
    struct expr *formula = formula_compile(text, FORMULA_JOB_SORT, &resources, origin, err);
    bool valid = formula && formula_evaluate(formula, &resources, &request, variables, result, err);
    expr_free(formula);
    return valid;
}

static void assert_gives(const char *text, double expected)
{
    struct error err;
    double result = 0;
    if (!work_out(text, EXPR_TYPED, &result, &err))
        fail_msg("%s: %s", text, err.text);
    if (fabs(result - expected) > 1e-9 * fabs(expected))
        fail_msg("%s gives %.12g, not %.12g", text, result, expected);
}

static void assert_fails(const char *text, const char *cause)
{
    struct error err;
    double result = 0;
    if (work_out(text, EXPR_TYPED, &result, &err))
        fail_msg("%s gives %g", text, result);
    if (!strstr(err.text, cause))
        fail_msg("%s: %s", text, err.text);
}

TEST(a_formula_from_pbs_counts_sizes_in_kb)
{
    assert_gives("mem/1048576/8 + ncpus + ngpus*32 + 4*log(max(fairshare_factor, 1e-7))",
                 2 + 4 + 32 + 4 * log(5e-7));
    assert_gives("mem + ncpus", 16 * 1048576 + 4);
    assert_gives("ceil(mem / 3gb)", 6);
    assert_gives("log2(max(mem, 1))", 24);
}

TEST(a_formula_in_the_language_of_filters_counts_them_in_bytes)
{
    assert_gives("mem / 1048576 + ngpus * 32", 16384 + 32);
    assert_gives("mem / 512m + ncpus", 36);
    assert_fails("1 if mem > 4 else 0", "give it a unit");
}

TEST(powers_functions_and_durations)
{
    assert_gives("-ncpus ** 2 + 2 ** 3 ** 2", 496);
    assert_gives("2 ** -(eligible_time / 15m)", 0.25);
    assert_gives("sqrt(ncpus) + pow(ncpus, 1.5) + log(8, 2) + log10(100) + exp(0)", 16);
    assert_gives("100 * ceil(-1.5) + 10 * floor(-1.5) + int(-1.5)", -121);
    assert_gives("walltime / 01:00:00 + 1d12h / 1h + 30s", 68);
    assert_gives("30m * ncpus", 7200);
    assert_gives("1 if walltime > 90m else 2", 1);
    assert_fails("mem / 1gb + walltime / 1h / 90m",
                 "column 29: this could be a size or a duration");
    assert_fails("sqrt('4')", "sqrt cannot take a string");
    assert_fails("sin(1)", "there are sqrt, pow");
    assert_fails("3x", "or a duration");
}

TEST(what_has_no_finite_result_is_an_error)
{
    assert_fails("9**9**9", "a power gives no finite number");
    assert_fails("(-8) ** 0.5", "a power gives no finite number");
    assert_fails("0 ** -1", "a power gives no finite number");
    assert_fails("log(0)", "log gives no finite number");
    assert_fails("log(2, 0)", "log gives no finite number");
    assert_fails("sqrt(-1)", "sqrt gives no finite number");
    assert_fails("int(1e308 * 10)", "int gives no finite number");
    assert_fails("1e308 * 10 - 1e308 * 10", "not a number");
}

/* Gives what it comes to, or NAN for an error. */
static double add_random_formula(struct buf *out, int depth)
{
    static const struct {
        const char *text;
        double value;
    } leaves[] = {{"ncpus", 4},     {"mem", 1 << 24}, {"2h", 7200}, {"0", 0},
                  {"(-2.5)", -2.5}, {"9", 9},         {"1mb", 1024}};
    static const struct {
        const char *name;
        double (*function)(double);
    } calls[] = {{"sqrt", sqrt}, {"log", log}, {"ceil", ceil}, {"floor", floor}, {"int", trunc}};
    size_t leaf = (size_t)random_below(COUNT_OF(leaves)),
           call = (size_t)random_below(2 * COUNT_OF(calls));
    if (depth == 0) {
        buf_add_text(out, leaves[leaf].text);
        return leaves[leaf].value;
    }
    buf_printf(out, "%s(", call < COUNT_OF(calls) ? calls[call].name : "");
    double result = add_random_formula(out, depth - 1);
    if (call < COUNT_OF(calls)) {
        result = calls[call].function(result);
    } else {
        buf_add_text(out, call % 2 ? "**" : "-");
        double right = add_random_formula(out, (int)random_below(depth));
        result = isnan(result + right) ? NAN : call % 2 ? pow(result, right) : result - right;
    }
    buf_add_char(out, ')');
    return isfinite(result) ? result : NAN;
}

TEST(a_formula_gives_what_floating_point_does)
{
    int errors = 0;
    for (int round = 0; round < 1000; round++) {
        AUTO_BUF struct buf text = {0};
        buf_add_text(&text, "sqrt(0) + ");
        double expected = add_random_formula(&text, 3), result = 0;
        struct error err;
        bool valid = work_out(text.data, round % 2 ? EXPR_TYPED : EXPR_ACCEPTED, &result, &err);
        if (valid ? result != expected : !isnan(expected))
            fail_msg("%s should give %g", text.data, expected);
        errors += !valid;
    }
    assert_in_range(errors, 100, 700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_formula_from_pbs_counts_sizes_in_kb),
        cmocka_unit_test(a_formula_in_the_language_of_filters_counts_them_in_bytes),
        cmocka_unit_test(powers_functions_and_durations),
        cmocka_unit_test(what_has_no_finite_result_is_an_error),
        cmocka_unit_test(a_formula_gives_what_floating_point_does),
    };
    expr_start();
    resources = resources_create();
    props_set(&request, "mem", "16gb");
    props_set(&request, "ncpus", "4");
    props_set(&request, "ngpus", "1");
    props_set(&request, "walltime", "02:00:00");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
