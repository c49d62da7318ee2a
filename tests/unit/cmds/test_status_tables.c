/* The tables and selections, for values that a small cluster does not come by. */
#include <time.h>

#include "cmds/status/criteria.h"
#include "cmds/status/job_table.h"
#include "cmds/status/trace.h"
#include "tests/unit/common/check.h"

enum {
    NOW = 1798749814, /* Thu Dec 31 20:43:34 2026 */
    HOUR = 3600,
};

static struct message *big_job(int64_t estimate)
{
    AUTO_WRITER struct writer out = {0};
    struct error err;
    put_map(&out, NULL);
    put_str(&out, "Job_Name", "a_very_long_job_name");
    put_str(&out, "Job_Owner", "christopher@login");
    put_str(&out, "job_state", "Q");
    put_str(&out, "queue", "workq");
    put_str(&out, "Hold_Types", "so");
    put_str(&out, "exec_host",
            "first-rack-first-node/0*128+first-rack-second-node/0*128+first-rack-third-node/0*128");
    put_map(&out, "Resource_List");
    put_str(&out, "mem", "2097152kb");
    put_int(&out, "ncpus", 384);
    put_int(&out, "nodect", 3);
    put_str(&out, "walltime", "200:00:00");
    put_end(&out);
    put_map(&out, "estimated");
    put_time(&out, "start_time", estimate);
    put_end(&out);
    put_end(&out);
    return message_decode(out.buf.data, out.buf.size, &err);
}

TEST(long_values)
{
    AUTO_MESSAGE struct message *job = big_job(NOW);
    AUTO_BUF struct buf out = {0};
    struct job_table table = {.alternate = true, .nodes = true};
    job_table_rest(&out, &table, job->body);
    assert_string_equal(out.data,
                        "christo* workq    a_very_lo*    --    3 384 2048mb 200:0 Q   -- \n"
                        "   first-rack-first-node/0*128+first-rack-second-node/0*128+\n"
                        "   first-rack-third-node/0*128\n");
}

TEST(a_long_id_widens_its_column)
{
    static const char id[] = "123456789[1000].head";
    AUTO_BUF struct buf out = {0};
    struct job_table table = {.longest_id = strlen(id)};
    job_table_header(&out, &table, "head");
    job_table_id(&out, &table, id);
    assert_string_equal(out.data,
                        "Job id               Name             User              Time Use S Queue\n"
                        "-------------------  ---------------- ----------------  -------- - -----\n"
                        "123456789[1000].head ");
}

TEST(estimates)
{
    static const struct {
        int64_t hours;
        const char *end;
    } cases[] = {{-1, "Q    --\n"},
                 {1, "Q 21:43\n"},
                 {48, "Q Sa 20\n"},
                 {1000, "Q   Feb\n"},
                 {10000, "Q  2028\n"}};
    struct job_table table = {.alternate = true, .estimates = true, .now = NOW};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_MESSAGE struct message *job = big_job(NOW + cases[i].hours * HOUR);
        AUTO_BUF struct buf out = {0};
        job_table_rest(&out, &table, job->body);
        assert_string_equal(strchr(out.data, 'Q'), cases[i].end);
    }
}

TEST(resource_criteria)
{
    static const struct {
        const char *text;
        enum value_type type;
        bool matches;
    } cases[] = {
        {"mem.eq.2gb", TYPE_SIZE, true},
        {"mem.lt.2gb", TYPE_SIZE, false},
        {"mem.gt.1.5gb", TYPE_SIZE, true},
        {"ncpus.ge.99,nodect.le.3", TYPE_LONG, true},
        {"ncpus.ge.99,nodect.ne.3", TYPE_LONG, false},
        {"walltime.gt.99:00:00", TYPE_DURATION, true},
        {"ngpus.lt.1", TYPE_LONG, false},
        {"ngpus.ne.1", TYPE_LONG, true},
    };
    AUTO_MESSAGE struct message *job = big_job(NOW);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        criteria list = {0};
        assert_true(criteria_add_resources(&list, cases[i].text));
        vec_each(criterion, &list)
            criterion->type = cases[i].type;
        assert_int_equal(criteria_match(&list, job->body), cases[i].matches);
        criteria_free(&list);
    }
}

TEST(malformed_criteria)
{
    static const char *const cases[] = {"",           "ncpus=1", ".eq.1", "ncpus.eq.",
                                        "ncpus.is.1", "a.eq.1,", "a.eq.'"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        criteria list = {0};
        assert_false(criteria_add_resources(&list, cases[i]));
        criteria_free(&list);
    }
}

TEST(a_trace_of_records)
{
    static const char record[] =
        "12/31/2026 20:43:34;Q;7.head;user=alice group=alice jobname=wt queue=workq ";
    AUTO_BUF struct buf out = {0};
    int64_t when = 0;
    assert_false(record_time("12/31/2026 20:43:34;", &when));
    assert_false(record_time("12/31/2026 20:43:34;Q;7.head", &when));
    assert_true(record_time(record, &when));
    assert_int_equal(when, NOW);
    trace_record(&out, &(struct trace_style){.events = true}, record);
    trace_record(&out, &(struct trace_style){.records = true, .width = 48}, record);
    assert_string_equal(out.data,
                        "12/31/2026 20:43:34  S    Job Queued user=alice jobname=wt queue=workq\n"
                        "12/31/2026 20:43:34  A    user=alice group=alice\n"
                        "                          jobname=wt queue=workq \n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_values),        cmocka_unit_test(a_long_id_widens_its_column),
        cmocka_unit_test(estimates),          cmocka_unit_test(resource_criteria),
        cmocka_unit_test(malformed_criteria), cmocka_unit_test(a_trace_of_records),
    };
    setenv("TZ", "UTC", 1);
    tzset();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
