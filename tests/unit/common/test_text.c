#include "tests/unit/common/check.h"

static char *split_plainly(const char *text)
{
    AUTO_STRINGS strings pieces = text_split(text, ',');
    return strings_join(&pieces, "/");
}

static char *split_nested(const char *text)
{
    AUTO_STRINGS strings pieces = {0};
    if (text_split_nested(text, "||", &pieces))
        return strings_join(&pieces, "/");
    assert_int_equal(pieces.count, 0);
    return NULL;
}

static char *unquote(const char *text)
{
    return text_unquote(xstrdup(text));
}

static char *printable(const char *text)
{
    struct buf out = {0};
    text_add_printable(&out, text);
    return buf_take(&out);
}

TEST(plain_splitting_trims_and_drops_empty_pieces)
{
    static const struct example examples[] = {
        {"a,b", "a/b"}, {" a b ,\tc\r\n", "a b/c"}, {",,a, ,", "a"}, {"", ""}, {"'a,b'", "'a/b'"},
    };
    check_examples(split_plainly, examples, COUNT_OF(examples));
}

TEST(nested_splitting_respects_quotes_and_brackets)
{
    static const struct example examples[] = {
        {"a || b", "a / b"},
        {"||a||", "/a/"},
        {"(a||[b||c])||d", "(a||[b||c])/d"},
        {"'a||(\"'||b", "'a||(\"'/b"},
        {"\"a\\\"||\"||b", "\"a\\\"||\"/b"},
        {"a||(b", NULL},
        {"a||b)", NULL},
        {"(a]", NULL},
        {"a||'b", NULL},
    };
    check_examples(split_nested, examples, COUNT_OF(examples));
}

TEST(nesting_is_bounded)
{
    char text[2001] = {0};
    memset(text, '(', 1000);
    memset(text + 1000, ')', 1000);
    assert_null(split_nested(text));
}

TEST(nested_pieces_join_to_the_whole)
{
    for (int round = 0; round < 20000; round++) {
        AUTO_FREE char *text = random_text("a|,|,|(|)|[|]|'|\"|\\| ", 8);
        AUTO_STRINGS strings pieces = {0};
        if (text_split_nested(text, ",", &pieces))
            assert_taken(strings_join(&pieces, ","), text);
    }
}

TEST(only_an_enclosing_pair_of_quotes_is_removed)
{
    static const struct example examples[] = {
        {"'a b'", "a b"},       {"\"'a'\"", "'a'"}, {"''", ""},
        {"'a' 'b'", "'a' 'b'"}, {"'a", "'a"},       {"'", "'"},
    };
    check_examples(unquote, examples, COUNT_OF(examples));
}

TEST(integers_are_whole_texts_that_fit)
{
    static const char *const refused[] = {"", "-", " 1", "1 ", "1.0", "--1", "9223372036854775808"};
    int64_t number = 0;
    assert_true(text_to_int("-9223372036854775807", &number));
    assert_int_equal(number, -INT64_MAX);
    each_row(text, refused)
        assert_false(text_to_int(*text, &number));
}

TEST(control_characters_cannot_reach_a_terminal)
{
    static const struct example examples[] = {
        {"a\nb\tc", "a\\nb\tc"},
        {"\033[2J\r\177", "\\x1b[2J\\x0d\\x7f"},
        {"\302\2332J", "\\xc2\\x9b2J"},
        {"\u00e9\u00a3\u2013", "\u00e9\u00a3\u2013"},
        {"\302", "\302"},
        {"\x9b \xe2\x9b", "\\x9b \xe2\\x9b"},
        {"\xe2\x9b\x84", "\xe2\x9b\x84"},
    };
    check_examples(printable, examples, COUNT_OF(examples));
}

TEST(a_buffer_grows_and_stays_a_string)
{
    AUTO_BUF struct buf text = {0};
    assert_string_equal(buf_text(&text), "");
    for (int width = 1; width <= 200; width++)
        buf_printf(&text, "%*d", width, 7);
    assert_int_equal(strlen(buf_text(&text)), 200 * 201 / 2);
    buf_drop_front(&text, text.size - 2);
    assert_taken(buf_take(&text), " 7");
    assert_taken(buf_take(&text), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_splitting_trims_and_drops_empty_pieces),
        cmocka_unit_test(nested_splitting_respects_quotes_and_brackets),
        cmocka_unit_test(nesting_is_bounded),
        cmocka_unit_test(nested_pieces_join_to_the_whole),
        cmocka_unit_test(only_an_enclosing_pair_of_quotes_is_removed),
        cmocka_unit_test(integers_are_whole_texts_that_fit),
        cmocka_unit_test(control_characters_cannot_reach_a_terminal),
        cmocka_unit_test(a_buffer_grows_and_stays_a_string),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
