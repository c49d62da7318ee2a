#include "tests/unit/common/check.h"

#include "common/pbs/charge.h"

#define FIELDS                                                                                     \
    "user=ann |start=5 |end=9 |end=x |etime=2 |Exit_status=-3 |Exit_status=0 |account=a%20b |"     \
    "Resource_List.mem=4gb |Resource_List.ncpus=7 |resources_used.cput=1:00 |job_set_member=2 |"   \
    "retry_cause=node |retry_cause=x |preempted_for=8 |charge=1.5 |Exit_status=-27 "

static void assert_same(const struct charge *a, const struct charge *b)
{
    assert_string_equal(a->id, b->id);
    for (size_t i = 0; i < LABEL_COUNT; i++)
        assert_string_equal(a->labels[i], b->labels[i]);
    assert_int_equal(a->ends_job, b->ends_job);
    assert_int_equal(a->cause, b->cause);
    assert_memory_equal(&a->start, &b->start, sizeof *a - offsetof(struct charge, start));
}

TEST(the_packed_form_tells_what_the_record_does)
{
    AUTO_LOG_RECORD struct log_record record = {0};
    for (int i = 0; i < 3000; i++) {
        AUTO_FREE char *fields = random_text(FIELDS, 30);
        AUTO_FREE char *line = xasprintf("12/31/2026 10:05:00;%c;7.head;%s", "ERQ"[i % 3], fields);
        AUTO_BUF struct buf out = {0};
        struct charge read, unpacked;
        struct error err, told;
        assert_true(log_record_parse(&record, line, strlen(line)));
        charge_pack(&out, &record);
        struct bytes packed = {out.data, out.size};
        enum charge_result result = charge_read(&record, &read, &err);
        assert_int_equal(charge_unpack(&packed, &unpacked, &told), result);
        assert_int_equal(packed.size, 0);
        if (result == CHARGE_MADE)
            assert_same(&read, &unpacked);
        if (result == CHARGE_DAMAGED)
            assert_true(text_starts_with(told.text, err.text));
        if (result == CHARGE_NONE)
            continue;
        packed = (struct bytes){out.data, 1 + (size_t)random_below((int64_t)out.size - 1)};
        assert_int_equal(charge_unpack(&packed, &unpacked, &told), CHARGE_DAMAGED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_packed_form_tells_what_the_record_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
