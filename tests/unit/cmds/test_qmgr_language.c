#include "cmds/admin/command.h"
#include "cmds/admin/quoting.h"
#include "cmds/admin/script.h"
#include "tests/unit/common/check.h"

/* Each statement as `LINE:TEXT|`, then the fault if there is one. */
static char *statements_of(const char *bytes, size_t size, bool quotes_span_lines)
{
    struct script script = {.input = fmemopen((char *)bytes, size, "r"),
                            .quotes_span_lines = quotes_span_lines};
    struct buf out = {0};
    for (struct statement statement; script_next(&script, &statement); free(statement.text))
        buf_printf(&out, "%d:%s|", statement.line_number, statement.text);
    if (script.fault)
        buf_add_text(&out, script.fault);
    fclose(script.input);
    script_free(&script);
    return buf_take(&out);
}

TEST(scripts_are_cut_into_statements)
{
    static const char *const examples[][2] = {
        {"a\nb\n", "1:a|2:b|"},
        {"\xef\xbb\xbfp s\r\n\r\nb", "1:p s|3:b|"},
        {"a\rb\r", "1:a|2:b|"},
        {" a ;; b;\n\t\n", "1:a|1:b|"},
        {"# it's; not \\\na # nor; this\nb=c#d", "2:a|3:b=c#d|"},
        {"a=\"b;#'\"#c\nd=it's;e", "1:a=\"b;#'\"|2:d=it's|2:e|"},
        {"a=1,\\ \r\n b='c\\\nd'\ne\\", "1:a=1, b='cd'|4:e|"},
        {"a='stray\nb", "1:a='stray|2:b|"},
        {QMGR_GREETING "\na", "2:a|"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO_FREE char *got = statements_of(examples[i][0], strlen(examples[i][0]), false);
        assert_string_equal(got, examples[i][1]);
    }
}

TEST(an_argument_may_quote_a_line_break)
{
    static const char text[] = "a='b\n#c'\nd";
    AUTO_FREE char *got = statements_of(text, strlen(text), true);
    assert_string_equal(got, "1:a='b\n#c'|3:d|");
}

TEST(a_line_cut_by_a_nul_is_not_run)
{
    static const char text[] = "a\ndelete queue short\0er\nb";
    AUTO_FREE char *got = statements_of(text, sizeof text - 1, false);
    assert_true(text_starts_with(got, "1:a|it holds a NUL byte"));
}

/* `verb kind names... : changes...`, or `STATUS@COLUMN`. */
static char *described(const char *text)
{
    AUTO_COMMAND struct command command = {0};
    struct mistake mistake;
    if (!command_parse(text, &command, &mistake))
        return xasprintf("%d@%zu", mistake.kind, mistake.column);
    struct buf out = {0};
    buf_add_text(&out, verb_name(command.verb));
    if (command.type)
        buf_printf(&out, " %s", object_kind_name(command.type->kind));
    vec_each(target, &command.targets)
        buf_printf(&out, " <%s@%s>", target->name, target->server ? target->server : "");
    vec_each(change, &command.changes)
        buf_printf(&out, " [%s%s%s]", change->name, change->how ? change->how : "",
                   change->value ? change->value : "");
    return buf_take(&out);
}

static void assert_described(const char *const examples[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *got = described(examples[i][0]);
        assert_string_equal(got, examples[i][1]);
    }
}

TEST(words_may_be_shortened)
{
    static const char *const examples[][2] = {
        {"p s", "print server"},
        {"l sc", "list sched"},
        {"LIST Nodes @d", "list node <@default>"},
        {"c r x", "create resource <x@>"},
        {"d q a", "delete queue <a@>"},
        {"a n 7a.b", "active node <7a.b@>"},
        {"? set", "help"},
        {"exit", "quit"},
    };
    assert_described(examples, COUNT_OF(examples));
}

TEST(names_are_told_from_attributes)
{
    static const char *const examples[][2] = {
        {"set queue a, b@head priority=1", "set queue <a@> <b@head> [priority=1]"},
        {"set queue priority = 1", "set queue [priority=1]"},
        {"set queue comment comment=a", "set queue <comment@> [comment=a]"},
        {"set server managers-=a@*", "set server [managers-=a@*]"},
        {"list server managers, comment", "list server [managers] [comment]"},
        {"list server log_events", "list server [log_events]"},
        {"list server head", "list server <head@>"},
        {"list queue a,b", "list queue <a@> <b@>"},
        {"list queue comment,b started", "list queue <comment@> <b@> [started]"},
        {"unset queue resources_max.mem", "unset queue [resources_max.mem]"},
    };
    assert_described(examples, COUNT_OF(examples));
}

TEST(values_are_bare_or_quoted)
{
    static const char *const examples[][2] = {
        {"s s a=1 , b += -2,c-=[u:x=1]", "set server [a=1] [b+=-2] [c-=[u:x=1]]"},
        {"s s a='say \"x\", ok',b=\"\"", "set server [a=say \"x\", ok] [b=]"},
        {"s s a=\"c:\\n\\\"", "set server [a=c:\\n\\]"},
        {"s s a=$'\\x27\\n\\t\\\\'", "set server [a='\n\t\\]"},
    };
    assert_described(examples, COUNT_OF(examples));
}

TEST(a_mistake_has_a_status_and_a_place)
{
    static const char *const examples[][2] = {
        {"bogus", "1@5"},
        {"set bogus", "2@9"},
        {"create queue 1q", "3@13"},
        {"create queue a/b", "3@14"},
        {"create queue", "3@12"},
        {"create queue @default", "3@13"},
        {"set", "4@3"},
        {"set server", "4@10"},
        {"unset queue workq", "4@17"},
        {"delete queue a b", "4@15"},
        {"set server comment=a b", "4@21"},
        {"set server comment=", "4@19"},
        {"set server comment='a", "4@19"},
        {"set server comment=a,", "4@21"},
        {"set server managers=a,b", "4@23"},
        {"set server comment=$'\\q'", "4@21"},
    };
    assert_described(examples, COUNT_OF(examples));
}

TEST(values_are_printed_as_pbs_prints_them)
{
    static const char *const examples[][2] = {
        {"bob@*", "bob@*"},
        {"hello world", "\"hello world\""},
        {"say \"x\", ok", "'say \"x\", ok'"},
        {"\"it's\"\n", "$'\"it\\x27s\"\\n'"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO_BUF struct buf out = {0};
        quoting_write(&out, examples[i][0]);
        assert_string_equal(buf_text(&out), examples[i][1]);
    }
}

static void assert_survives_a_script(const char *value)
{
    AUTO_BUF struct buf text = {0};
    buf_add_text(&text, "set server comment = ");
    quoting_write(&text, value);
    buf_add_text(&text, "\nquit\n");

    struct script script = {.input = fmemopen(text.data, text.size, "r")};
    struct statement first, second;
    AUTO_COMMAND struct command command = {0};
    struct mistake mistake;
    assert_true(script_next(&script, &first));
    assert_true(script_next(&script, &second));
    assert_true(command_parse(first.text, &command, &mistake));
    assert_int_equal(command.changes.count, 1);
    assert_string_equal(command.changes.items[0].value, value);
    assert_string_equal(second.text, "quit");
    free(first.text);
    free(second.text);
    fclose(script.input);
    script_free(&script);
}

TEST(any_value_survives_printing)
{
    static const char awkward[] = "\"'\\$#;,= \t\n\rxn";
    for (int round = 0; round < 20000; round++) {
        char value[8] = {0};
        for (int64_t i = random_below(sizeof value); i-- > 0;)
            value[i] = random_below(8) ? awkward[random_below((int64_t)strlen(awkward))]
                                       : (char)(1 + random_below(255));
        assert_survives_a_script(value);
    }
}

TEST(any_text_is_parsed_or_refused_within_its_bounds)
{
    static const char *const openings[] = {"set queue ", "list server ", "create node ",
                                           "unset q "};
    static const char characters[] = "aa1 ,,==+-@'\"$\\x.";
    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf text = {0};
        buf_add_text(&text, openings[round % COUNT_OF(openings)]);
        for (int64_t left = random_below(10); left > 0; left--)
            buf_add_char(&text, characters[random_below((int64_t)strlen(characters))]);
        AUTO_FREE char *exact = xstrdup(buf_text(&text));
        AUTO_COMMAND struct command command = {0};
        struct mistake mistake;
        if (!command_parse(exact, &command, &mistake))
            assert_in_range(mistake.column, 0, text.size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scripts_are_cut_into_statements),
        cmocka_unit_test(an_argument_may_quote_a_line_break),
        cmocka_unit_test(a_line_cut_by_a_nul_is_not_run),
        cmocka_unit_test(words_may_be_shortened),
        cmocka_unit_test(names_are_told_from_attributes),
        cmocka_unit_test(values_are_bare_or_quoted),
        cmocka_unit_test(a_mistake_has_a_status_and_a_place),
        cmocka_unit_test(values_are_printed_as_pbs_prints_them),
        cmocka_unit_test(any_value_survives_printing),
        cmocka_unit_test(any_text_is_parsed_or_refused_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
