#include "common/pbs/end_cause.h"
#include "tests/unit/common/check.h"

TEST(an_end_has_a_cause_and_words)
{
    static const struct {
        struct end_facts end;
        const char *cause, *words;
    } rows[] = {
        {{.status = 0}, "ok", "succeeded"},
        {{.status = 3}, "exit", "exit status 3"},
        {{.status = 267}, "exit", "killed by SIGSEGV"},
        {{.status = 296}, "exit", "killed by signal 40"},
        {{.status = INT64_MIN}, "exit", "exit status -9223372036854775808"},
        {{.status = 1, .of_array = true}, "exit", "a subjob failed"},
        {{.status = -27, .limit = "50mb"}, "mem", "out of memory (50mb)"},
        {{.status = -28}, "cput", "out of cpu time"},
        {{.status = -29, .limit = "00:01:00"}, "walltime", "out of walltime (00:01:00)"},
        {{.status = -4}, "node", "lost with its node"},
        {{.status = -17}, "hook", "rejected by a hook"},
        {{.status = -19}, "hook", "rejected by a hook"},
        {{.status = -11}, "rerun", "requeued"},
        {{.status = 0, .deleted = true}, "deleted", "deleted"},
        {{.status = -27, .deleted = true, .limit = "50mb"}, "deleted", "deleted"},
        {{.status = 271, .deleted = true, .preempted = true}, "preempt", "preempted"},
    };
    each_row(row, rows) {
        enum end_cause parsed = END_CAUSE_COUNT;
        assert_true(end_cause_parse(row->cause, &parsed));
        assert_int_equal(end_cause_of(row->end), parsed);
        assert_string_equal(end_cause_name(parsed), row->cause);
        assert_string_equal(end_words_of(row->end).text, row->words);
    }
    assert_false(end_cause_parse("memory", &(enum end_cause){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_end_has_a_cause_and_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
