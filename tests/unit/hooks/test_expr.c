#include "common/base/props.h"
#include "hooks/nfilter.h"
#include "tests/unit/common/check.h"

static resource_table resources;

/* The site's resources, and their values on the one node that filters are tried on. */
static const struct {
    const char *name;
    enum value_type type;
    const char *value;
} node[] = {
    {"model", TYPE_STRING, "Epyc"},  {"kernel", TYPE_STRING, "6.10"},
    {"os", TYPE_STRING, "rhel10"},   {"tags", TYPE_STRING_ARRAY, "ib,nvme"},
    {"fast", TYPE_BOOLEAN, "True"},  {"ghz", TYPE_FLOAT, "2.5"},
    {"l3-cache", TYPE_SIZE, "32mb"}, {"rack", TYPE_STRING, NULL},
    {"row", TYPE_STRING, NULL},      {"age", TYPE_LONG, NULL},
    {"wet", TYPE_BOOLEAN, NULL},     {"labels", TYPE_STRING_ARRAY, NULL},
    {"ncpus", TYPE_LONG, "64"},      {"mem", TYPE_SIZE, "512gb"},
    {"ngpus", TYPE_LONG, "0"},
};

static struct expr_value value_of(const struct expr_input *input)
{
    each_row(row, node)
        if (row->value && text_equal(row->name, resources.items[input->key]->name))
            return (struct expr_value){true, value_amount(row->type, row->value),
                                       .text = row->value};
    return (struct expr_value){0};
}

/* "true", "false", or the text of the error in evaluating it. Frees `expr`. */
static char *verdict_of(struct expr *expr)
{
    AUTO_FREE struct expr_value *values = xcalloc(expr_reads(expr)->count, sizeof *values);
    for (size_t i = 0; i < expr_reads(expr)->count; i++)
        values[i] = value_of(&expr_reads(expr)->items[i]);
    struct error err;
    double result = 0;
    bool evaluated = expr_evaluate(expr, values, &result, &err);
    expr_free(expr);
    if (!evaluated)
        return xstrdup(err.text);
    return xstrdup(result != 0 ? "true" : "false");
}

static char *verdict(const char *text, enum expr_origin origin)
{
    struct error err;
    struct expr *expr = nfilter_compile(text, &resources, origin, &err);
    return expr ? verdict_of(expr) : xstrdup(err.text);
}

static void assert_verdict(const char *text, const char *expected)
{
    AUTO_FREE char *found = verdict(text, EXPR_TYPED);
    if (!strstr(found, expected) || (strlen(expected) <= 5 && !text_equal(found, expected)))
        fail_msg("%.200s: expected %s, got %s", text, expected, found);
}

static char *repeated(const char *before, const char *middle, const char *after, size_t count)
{
    struct buf text = {0};
    for (size_t i = 0; i < count; i++)
        buf_add_text(&text, before);
    buf_add_text(&text, middle);
    for (size_t i = 0; i < count; i++)
        buf_add_text(&text, after);
    return buf_take(&text);
}

TEST(true_filters)
{
    static const char *const filters[] = {
        "True",
        "fast",
        " \tNCPUS ==\n64 ",
        "resources_available['model'] in ('Epyc', 'xeon') and resources_free['ncpus'] > 0",
        "model in ['Epyc'] and model in {'Epyc', 'b'} and model not in ()",
        "(model, ncpus) in [('Epyc', 64)]",
        "mem == 512gb == '512GB' == 549755813888 == 0.5tb == 512GiB",
        "mem in ('1tb', '512gb') and mem > ('1gb' if fast else '2tb')",
        "mem / ncpus == 8gb and mem - '12gb' == 500g and mem // 1gb == 512 and mem % 5gb == 2gb",
        "resources_available['l3-cache'] < 1gb",
        "model != '512gb' and len('1gb') == 3 and model != '#'",
        "kernel > '6.5' and os > 'rhel9' and '6.9' < kernel <= '6.10'",
        "'n09' > 'n8' and '1.0' != '1.00' and max(kernel, '6.9') == kernel",
        "os.lower() > 'RHEL9'.lower()",
        "'ib' in tags and 'i' not in tags and len(tags) == 2 and 'py' in model",
        "ghz * 2 == 5 and -ghz < 0 < abs(-ghz) and 1e-3 < 0x10",
        "min(ncpus, 8) == 8 and max([1, ncpus]) == 64 and min(mem, '1gb') == 1gb",
        "match(model, 'E?[xy]*') and not match(model, 'e*')",
        "model.lower().startswith('ep') and model.endswith(('x', 'yc'))",
        "(8 if fast else 4) == 8 and (rack or 'none') == 'none'",
        "ngpus or fast",
        "wet == False and wet != True and wet in (False,) and (wet or fast) == True",
        "mem > 0 and mem > 64b and mem > '64b' and mem > 1000001 and mem >= ncpus * 4000000000",
        "mem / 1024 / 1024 / 1024 >= 64 and mem > 64 * 1024 * 1024 and mem / 1gb > 64",
        "resources_free['mem'] / mem > 0.5 and mem > (ngpus and 1gb or 2gb) and max(mem, 0) > 0",
        "model != 'é' and model != 'it\\'s' and model != '''a'b'''",
    };
    each_row(filter, filters)
        assert_verdict(*filter, "true");
}

TEST(an_unset_value_is_false_and_like_nothing)
{
    static const char *const falsehoods[] = {
        "rack",           "wet",           "rack == ''",       "rack == row",
        "rack in (row,)", "rack in {'a'}", "rack < 'a'",       "'a' <= rack",
        "age > -1",       "age <= 0",      "age + 1 > 0",      "2 * -age < 1",
        "abs(age) >= 0",  "wet != False",  "min(1, age) < 5",  "max(age, 1) < 5",
        "'a' in labels",  "rack in model", "match(rack, '*')", "rack.lower().startswith('')",
    };
    each_row(filter, falsehoods) {
        AUTO_FREE char *either = xasprintf("%s or fast", *filter);
        assert_verdict(*filter, "false");
        assert_verdict(either, "true");
    }
    assert_verdict("rack != 'a' and age != 0 and rack not in ('a',) and not rack", "true");
}

TEST(refusals_name_the_column_and_the_cause)
{
    static const struct example refused[] = {
        {"  ", "column 1: it is empty"},
        {"mem > 512gb and modle == 'a'", "Unknown resource: modle (did you mean model?)"},
        {"resources_free['ncpu'] > 1", "(did you mean ncpus?) in nfilter, column 16"},
        {"secret == 'a'", "Unknown resource: secret in"},
        {"__builtins__", "Unknown resource"},
        {"walltime > 1", "column 1: walltime is not a resource of nodes"},
        {"resources_assigned['model'] == 'a'", "column 20: jobs do not use up model"},
        {"resources_free > 1", "column 1: name a resource"},
        {"resources_free[model] > 1", "column 16: put a resource's name here"},
        {"model[0] == 'a'", "column 1: [...] is not allowed except after resources_available"},
        {"model.__class__", "column 1: attributes are not allowed"},
        {"model.upper() == 'A'", "column 1: this call is not allowed"},
        {"fast and open('x')", "column 10: this call is not allowed"},
        {"multiply(1, 2) > 1", "this call is not allowed"},
        {"max(1, 2, key=abs) > 1", "wrong arguments"},
        {"max(ncpus) > 1", "max cannot take a number"},
        {"max(*tags)", "unpacking"},
        {"len(ncpus) > 1", "column 5: len cannot take a number"},
        {"ncpus.lower() == 'a'", "lower cannot take a number"},
        {"match('e*', model)", "the pattern comes second"},
        {"2 ** ncpus > 1", "column 3: ** is not allowed"},
        {"1 << ncpus > 1", "column 3: shifts"},
        {"fast & wet", "column 6: & is not allowed; write 'and'"},
        {"fast && wet", "write 'and', 'or' and 'not'"},
        {"model * 99 == 'a'", "column 1: * works on numbers and sizes, and this is a string"},
        {"[1] * 99 == [1]", "this is a list"},
        {"'%9s' % model == 'a'", "% works on numbers"},
        {"model + 'a' == 'b'", "+ works on numbers"},
        {"mem * mem > 1", "cannot multiply a size by a size"},
        {"[x for x in tags]", "comprehensions"},
        {"lambda: 1", "lambdas"},
        {"f'{model}' == 'a'", "f-strings"},
        {"(x := 1) > 0", "column 2: := is not allowed"},
        {"model is 'a'", "'is' is not allowed"},
        {"model == None", "write 'not NAME'"},
        {"model == b'a'", "a literal must be"},
        {"model == '\\0'", "a literal must be"},
        {"model == '\\ud800'", "a literal must be"},
        {"ncpus < 99999999999999999999", "column 9: this number is too large"},
        {"fast == true", "write True and False with a capital"},
        {"mem > 'big'", "column 7: cannot compare a size with a string"},
        {"ncpus > 4gb", "cannot compare a number with a size"},
        {"ncpus == '4'", "only text takes quotes"},
        {"kernel > 6.5", "put text in quotes"},
        {"tags == 'ib'", "write 'item' in NAME"},
        {"model in ('a', 1)", "column 16: cannot compare"},
        {"model in ('a100')", "column 11: this is a string, not a tuple"},
        {"1 in tags", "a number is never in a string array"},
        {"ncpus", "it is only a number"},
        {"mem + 1gb", "it is only a size"},
        {"'ncpus > 4'", "a string alone"},
        {"model == 'a' or 'b'", "column 17: a string alone"},
        {"fast, wet", "a tuple alone"},
        {"mem > 4gigs", "column 7: 4gigs is neither a number nor a size"},
        {"  'é' != model and ncpus = 4", "column 26: invalid syntax; to compare, write =="},
        {"(ncpus=4)", "to compare, write =="},
        {"model == “a”", "column 10: this character is not plain ASCII"},
        {"model == 'a", "column 10: this quote is not closed"},
        {"fast # why", "column 6: comments are not allowed"},
        {"fast \\\n", "a backslash"},
        {"fast) or (wet", "column 5: unmatched ')'"},
    };
    each_row(row, refused)
        assert_verdict(row->input, row->expected);
}

TEST(a_slip_is_refused_when_typed_and_runs_once_accepted)
{
    static const char *const choices[] = {
        "model == ('a' or 'b')",   "model != ('a' and 'b')",      "('a' or 'b') == model",
        "model in ('a' or 'b',)",  "('ib' and 'x') in tags",      "ncpus == (32 or 64)",
        "match(model, 'a' or os)", "(ncpus or ngpus) > 4",        "(ncpus and ngpus) > 4",
        "fast == (True or False)", "mem > (32 or 64) * 1gb",      "'a' in (tags or labels)",
        "os.endswith('a' or 'b')", "(model or os) in ('a', 'b')",
    };
    static const char *const sizes[] = {
        "mem >= 64",        "64 <= mem",          "1gb < mem < 1000000",
        "mem in (64, 128)", "mem / ncpus >= 4",   "resources_free['mem'] > 64",
        "mem != '64'",      "min(mem, 64) > 0",   "mem > max(0, 64)",
        "mem > 64 * 1024",  "mem > 4 * ncpus",    "mem > (1tb if wet else 64)",
        "mem > 0.5",        "mem / 1024 > 64",    "mem > ('1tb' if wet else '64')",
        "mem > 60 + 4",     "(mem, 1) > (64, 1)",
    };
    each_row(text, choices) {
        assert_verdict(*text, "gives just one of these values");
        AUTO_FREE char *later = verdict(*text, EXPR_ACCEPTED);
        assert_true(text_equal(later, "true") || text_equal(later, "false"));
    }
    each_row(text, sizes)
        assert_verdict(*text, "would be bytes; give it a unit");
    assert_taken(verdict("mem >= 64", EXPR_ACCEPTED), "true");
    assert_verdict("model in ('a' or 'b')", "or NAME in ('a', 'b')");
    assert_verdict("model in ('a' 'b', 'c')", "column 15: a comma is missing");
}

TEST(an_error_shows_where)
{
    struct error err;
    assert_null(nfilter_compile("mem > 1gb and\tmem < 'x\xc2\x9b'", &resources, EXPR_TYPED, &err));
    assert_error(&err, E_BAD_VALUE,
                 " nfilter, column 21: cannot compare a size with a string\n"
                 "  mem > 1gb and mem < 'x?'\n"
                 "                      ^");
    AUTO_FREE char *text = repeated("fast and ", "oops", " and fast", 500);
    assert_null(nfilter_compile(text, &resources, EXPR_TYPED, &err));
    assert_error(
        &err, E_UNKNOWN_RESOURCE,
        "column 4501\n"
        "  ...fast and fast and fast and fast and oops and fast and fast and fast and ...\n"
        "                                         ^");
}

static void assert_joins(const char *text)
{
    AUTO_FREE char *joined = xasprintf("(%s) and (%s)", text, text);
    assert_taken(verdict(text, EXPR_TYPED), "true");
    assert_taken(verdict(joined, EXPR_ACCEPTED), "true");
}

TEST(the_largest_and_deepest_filters_pass_and_can_be_joined)
{
    char *largest[] = {
        repeated(" ", "fast", "", EXPR_MAX_SIZE - 4),
        repeated("(", "fast", ")", EXPR_MAX_DEPTH),
        repeated("not ", "wet", "", EXPR_MAX_DEPTH - 1),
        repeated("1*", "1>0", "", EXPR_MAX_DEPTH - 2),
        repeated("1<=", "1", "", 5000),
    };
    each_row(text, largest) {
        assert_joins(*text);
        free(*text);
    }
    char *too_deep[] = {
        repeated("(", "fast", ")", EXPR_MAX_DEPTH + 1),
        repeated("not ", "fast", "", EXPR_MAX_DEPTH),
        repeated("-", "1>0", "", 16000),
        repeated("1+", "1>0", "", 8000),
    };
    each_row(text, too_deep) {
        assert_verdict(*text, "nested more than 64 levels");
        free(*text);
    }
    AUTO_FREE char *too_long = repeated(" ", "fast", "", EXPR_MAX_SIZE - 3);
    assert_verdict(too_long, "longer than 16 KiB");
}

TEST(evaluation_is_bounded)
{
    /* With exact integers, the remainder would be 1. */
    assert_verdict("(mem * 4000000000 + 1) % 2 == 0", "true");
    AUTO_FREE char *value = repeated("a", "", "", 200);
    AUTO_FREE char *stars = repeated("*a", "b", "", 100);
    AUTO_FREE char *backtracking = xasprintf("match('%s', '%s')", value, stars);
    assert_verdict(backtracking, "false");
    AUTO_FREE char *alternative = xasprintf("%s or ", backtracking);
    AUTO_FREE char *many = repeated(alternative, "fast", "", 30);
    assert_verdict(many, "match() was given too much text");
    assert_verdict("ncpus / ngpus > 1", "division by zero");
}

static bool resolve_nodect(UNUSED const void *context, const char *name, struct expr_input *input,
                           struct error *err)
{
    input->type = TYPE_LONG;
    return text_equal(name, "nodect") || fail_plain(err, E_BAD_VALUE, "no such name");
}

TEST(another_dialect_gives_numbers)
{
    const struct expr_dialect dialect = {
        .label = "formula",
        .result = EXPR_NUMBER,
        .tables = (const char *const[]){NULL},
        .resolve = resolve_nodect,
    };
    struct error err;
    double result = 0;
    struct expr *expr = expr_compile("600 + 7200 * 16 / nodect", &dialect, EXPR_TYPED, &err);
    assert_true(expr_evaluate(expr, &(struct expr_value){.set = true, .amount = 8}, &result, &err));
    assert_int_equal((int)result, 15000);
    assert_false(expr_evaluate(expr, &(struct expr_value){0}, &result, &err));
    expr_free(expr);
    assert_null(expr_compile("'long'", &dialect, EXPR_TYPED, &err));
    assert_error(&err, E_BAD_VALUE, "formula, column 1: it must give a number");
}

static void add_random_expression(struct buf *out, int depth)
{
    static const char *const leaves[] = {"ncpus", "mem", "model", "tags",  "fast", "rack", "age",
                                         "0",     "2.5", "1gb",   "'1gb'", "'a'",  "()",   "\\"};
    static const char *const forms[] = {
        "(@ == @)",  "(@ < @ <= @)", "(@ in @)",  "(@ and @)",   "(@ or @)",        "not @",
        "(@ + @)",   "(@ * @)",      "(@ % @)",   "-@",          "(@ if @ else @)", "(@, @)",
        "[@]",       "{@, @}",       "min(@, @)", "max(@)",      "abs(@)",          "len(@)",
        "@.lower()", "@ > @",        "@ != @",    "match(@, @)", "@.endswith(@)",   "@\n",
    };
    if (depth == 0 || random_below(4) == 0) {
        buf_add_text(out, leaves[random_below(COUNT_OF(leaves))]);
        return;
    }
    for (const char *form = forms[random_below(COUNT_OF(forms))]; *form; form++) {
        if (*form == '@')
            add_random_expression(out, depth - 1);
        else
            buf_add_char(out, *form);
    }
}

TEST(whatever_passes_means_the_same_when_joined)
{
    int passed = 0;
    for (int round = 0; round < 10000; round++) {
        AUTO_BUF struct buf text = {0};
        struct error err;
        add_random_expression(&text, 3);
        struct expr *expr = nfilter_compile(text.data, &resources, EXPR_TYPED, &err);
        if (!expr) {
            assert_error(&err, err.code, "^");
            continue;
        }
        AUTO_FREE char *alone = verdict_of(expr);
        AUTO_FREE char *joined = xasprintf("(%s) and (True)", text.data);
        assert_taken(verdict(joined, EXPR_ACCEPTED), alone);
        passed++;
    }
    assert_in_range(passed, 500, 5000);
}

static void add_random_test(struct buf *out)
{
    static const char *const forms[] = {"# < N",
                                        "N <= #",
                                        "# == N",
                                        "# != N",
                                        "N < # <= N",
                                        "# in (N, N)",
                                        "# not in {N}",
                                        "N < # < ghz",
                                        "#",
                                        "model == S",
                                        "model > S",
                                        "S >= model",
                                        "S in model",
                                        "model in [S, S]",
                                        "model in (S, os)",
                                        "match(model, S)",
                                        "model.startswith((S, S))",
                                        "model.endswith(S)",
                                        "model.lower() == S"};
    static const char *const numbers[] = {
        "age", "ghz", "(age / ghz)", "(age * 2 % 5)", "len(model)", "min(age, 3)", "(age or 2)"};
    static const char *const literals[] = {"0", "1", "2", "2.5", "3", "9007199254740993"};
    static const char *const texts[] = {"'n1'", "'n10'", "'n2'", "'n*'", "'1'", "''", "'\xc3\xa9'"};
    for (const char *form = forms[random_below(COUNT_OF(forms))]; *form; form++) {
        if (*form == '#')
            buf_add_text(out, numbers[random_below(COUNT_OF(numbers))]);
        else if (*form == 'N')
            buf_add_text(out, literals[random_below(COUNT_OF(literals))]);
        else if (*form == 'S')
            buf_add_text(out, texts[random_below(COUNT_OF(texts))]);
        else
            buf_add_char(out, *form);
    }
}

static struct expr_value random_value(enum value_type type)
{
    static const char *const texts[] = {"n1", "n01", "n10",      "n2",  "N2",
                                        "n3", "m1",  "\xc3\xa9", "\xff"};
    int64_t amount = (int64_t)random_below(8);
    if (type == TYPE_FLOAT)
        amount *= FLOAT_SCALE / 2;
    else if (amount > 5)
        amount += 9007199254740986;
    if (random_below(8) == 0)
        return (struct expr_value){0};
    return (struct expr_value){
        true, amount, .text = type == TYPE_STRING ? texts[random_below(COUNT_OF(texts))] : "?"};
}

/* The caller frees it. What has no class is spelt out. */
static char *classes_at(const struct expr *expr, const struct expr_value *values)
{
    struct buf key = {0};
    for (size_t i = 0; i < expr_reads(expr)->count; i++) {
        size_t class = expr_class(expr, i, &values[i]);
        assert_true(class == EXPR_NO_CLASS || class < expr_class_count(expr, i));
        if (class == EXPR_NO_CLASS)
            buf_printf(&key, "%s=%lld ", values[i].set ? values[i].text : "-",
                       (long long)values[i].amount);
        else
            buf_printf(&key, "%zu ", class);
    }
    for (size_t i = 0; i < expr_operand_count(expr); i++) {
        struct expr_number number = expr_operand(expr, i, values);
        size_t class = expr_operand_class(expr, i, &number);
        assert_true(class == EXPR_NO_CLASS || class < expr_operand_class_count(expr, i));
        buf_printf(&key, "%zu:%d:%lld ", class, class == EXPR_NO_CLASS ? (int)number.kind : 0,
                   class == EXPR_NO_CLASS ? (long long)number.whole : 0);
    }
    return buf_take(&key);
}

TEST(values_of_one_class_give_one_result)
{
    size_t repeats = 0;
    for (int round = 0; round < 1000; round++) {
        AUTO_BUF struct buf text = {0};
        AUTO_PROPS props results = {0};
        struct error err;
        add_random_test(&text);
        buf_add_text(&text, random_below(2) ? " and not " : " or ");
        add_random_test(&text);
        struct expr *expr = nfilter_compile(text.data, &resources, EXPR_ACCEPTED, &err);
        for (int draw = 0; expr && draw < 60; draw++) {
            struct expr_value values[4] = {0};
            double result = 0;
            for (size_t i = 0; i < expr_reads(expr)->count; i++)
                values[i] = random_value(expr_reads(expr)->items[i].type);
            AUTO_FREE char *key = classes_at(expr, values);
            const char *found = !expr_evaluate(expr, values, &result, &err) ? "error"
                                : result != 0                               ? "true"
                                                                            : "false";
            const char *earlier = props_get(&results, key);
            if (earlier && !text_equal(earlier, found))
                fail_msg("%s is both %s and %s at %s", text.data, earlier, found, key);
            repeats += earlier != NULL;
            props_set(&results, key, found);
        }
        expr_free(expr);
    }
    assert_true(repeats > 25000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(true_filters),
        cmocka_unit_test(an_unset_value_is_false_and_like_nothing),
        cmocka_unit_test(refusals_name_the_column_and_the_cause),
        cmocka_unit_test(a_slip_is_refused_when_typed_and_runs_once_accepted),
        cmocka_unit_test(an_error_shows_where),
        cmocka_unit_test(the_largest_and_deepest_filters_pass_and_can_be_joined),
        cmocka_unit_test(evaluation_is_bounded),
        cmocka_unit_test(another_dialect_gives_numbers),
        cmocka_unit_test(whatever_passes_means_the_same_when_joined),
        cmocka_unit_test(values_of_one_class_give_one_result),
    };
    expr_start();
    resources = resources_create();
    each_row(row, node)
        if (!resource_find(&resources, row->name))
            resource_define(&resources, row->name, row->type, RESOURCE_HOST);
    resource_define(&resources, "secret", TYPE_STRING, RESOURCE_HOST | RESOURCE_INVISIBLE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
