#include "tests/unit/common/check.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/io.h"
#include "common/pbs/log_record.h"

#define STAMP "12/31/2026 10:05:00;"

/* Each record as TYPE ID <NAME|VALUE>..., and each error from its line number on. */
static char *describe_file(int file)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", file);
    AUTO_LOG_RECORD struct log_record record = {0};
    struct error err;
    AUTO_LINES struct lines *lines = lines_open(path, &err);
    struct buf out = {0};
    enum read_result result = READ_OK;
    while (result != READ_FAILED && (result = log_record_read(lines, &record, &err)) != READ_END) {
        buf_separate(&out, " / ");
        if (result != READ_OK) {
            buf_add_text(&out, strstr(err.text, "line "));
            continue;
        }
        buf_printf(&out, "%c %s", record.type, record.id);
        vec_each(field, &record.fields)
            buf_printf(&out, " <%s|%s>", field->name, field->value);
    }
    return buf_take(&out);
}

static char *describe(const char *text)
{
    AUTO_CLOSE int file = memfd_create("log", 0);
    assert_true(write_all(file, text, strlen(text)));
    return describe_file(file);
}

TEST(records_are_split_and_decoded)
{
    static const struct example examples[] = {
        {"", ""},
        {STAMP "E;7.head;user=ann select=1:ncpus=2 ", "E 7.head <user|ann> <select|1:ncpus=2>"},
        {STAMP "r;7;\n" STAMP "A;8;Job deleted", "r 7 / A 8"},
        {STAMP "Q;7;account=\"a%20b%3B\" n=5% m=%00", "Q 7 <account|a b;> <n|5%> <m|%00>"},
        {STAMP "Q;7;a=\"a b;c=d\" b='say \"x\"' c=", "Q 7 <a|a b;c=d> <b|say \"x\"> <c|>"},
        {STAMP "Q;7;a=\"l1\nl2\" b=c\n", "Q 7 <a|l1\nl2> <b|c>"},
        {"\xEF\xBB\xBF" STAMP "Q;7;a=b\r\n \r\n" STAMP "Q;8;\r" STAMP "Q;9;\r",
         "Q 7 <a|b> / Q 8 / Q 9"},
        {"\r\n" STAMP "Q;7;a=\"b\n" STAMP "Q;8;", "line 2: a quote is not closed / Q 8"},
        {STAMP "Q;7;a=b\tword  =c\td='e\tf'", "Q 7 <a|b> <|c> <d|e\tf>"},
        {"1/2/2026 3:04:05;Q;7;\n13/31/2026 10:05:00;Q;8;",
         "Q 7 / line 2: expected a record, MM/DD/YYYY HH:MM:SS;TYPE;ID;FIELDS"},
        {STAMP "Q;7\n" STAMP "Q;8;",
         "line 1: expected a record, MM/DD/YYYY HH:MM:SS;TYPE;ID;FIELDS / Q 8"},
    };
    check_examples(describe, examples, COUNT_OF(examples));
}

TEST(gzip_is_read_and_a_cut_is_noticed)
{
    AUTO_CLOSE int file = memfd_create("log", 0);
    gzFile packed = gzdopen(dup(file), "w");
    gzputs(packed, STAMP "Q;7;a=b\n");
    gzclose(packed);
    assert_taken(describe_file(file), "Q 7 <a|b>");
    assert_int_equal(ftruncate(file, lseek(file, 0, SEEK_END) - 4), 0);
    assert_taken(describe_file(file), "Q 7 <a|b> / line 2: the gzip data is damaged or cut short");
}

TEST(no_damage_costs_the_next_record)
{
    for (int i = 0; i < 2000; i++) {
        AUTO_FREE char *noise = random_text(STAMP "E;1;|a=|\"|'| |%|%4|1|;|\n|\r", 12);
        AUTO_FREE char *text = xasprintf("%s\n" STAMP "Z;last;a=b", noise);
        AUTO_FREE char *records = describe(text);
        assert_non_null(strstr(records, "Z last <a|b>"));
    }
}

TEST(a_name_finds_its_first_field)
{
    AUTO_LOG_RECORD struct log_record record = {0};
    for (int i = 0; i < 2000; i++) {
        AUTO_FREE char *fields = random_text("a|b|\xe9|=|=1 |=2 | ", 200);
        AUTO_FREE char *line = xasprintf(STAMP "E;1;%s", fields);
        assert_true(log_record_parse(&record, line, strlen(line)));
        assert_null(log_record_get(&record, "c"));
        vec_each(field, &record.fields) {
            const struct log_field *first = record.fields.items;
            while (!text_equal(first->name, field->name))
                first++;
            assert_ptr_equal(log_record_get(&record, field->name), first->value);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_split_and_decoded),
        cmocka_unit_test(gzip_is_read_and_a_cut_is_noticed),
        cmocka_unit_test(no_damage_costs_the_next_record),
        cmocka_unit_test(a_name_finds_its_first_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
