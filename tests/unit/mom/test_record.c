#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/layout.h"
#include "mom/record.h"
#include "tests/unit/mom/frames.h"

static const struct run_key key = {12, 7, 1};
static char folder[] = "/tmp/quiver-record-XXXXXX";

static int set_up(UNUSED void **state)
{
    return !mkdtemp(folder) || chdir(folder) != 0 || mkdir(RECORDS_FOLDER, 0700) != 0;
}

static int tear_down(UNUSED void **state)
{
    return rmdir(RECORDS_FOLDER) != 0 || rmdir(folder) != 0;
}

#define APPEND(fd, tag, ...) append(fd, SCHEMA(tag), (struct tag[]){__VA_ARGS__})

static bool append(int fd, const struct schema *schema, const void *value)
{
    AUTO_WRITER struct writer out = {0};
    frame_end(schema_begin(&out, schema, value));
    return record_append(fd, writer_bytes(&out));
}

static bool append_update(int fd, int64_t walltime)
{
    return APPEND(fd, update_order, {key, .alterable = {"o", "e", .walltime = GIVEN(walltime)}});
}

static int create(void)
{
    int fd = record_create(key, "boot", (struct bytes){0});
    assert_true(APPEND(fd, run_begun, {.cookie = "cookie", .tag = "tag"}));
    return fd;
}

static char *canonical_name(const char *name)
{
    struct run_key parsed;
    return run_key_parse(name, &parsed) ? xstrdup(run_key_name(parsed).text) : NULL;
}

TEST(only_a_runs_own_name_is_read_as_a_key)
{
    static const struct example examples[] = {
        {"12.1", "12.1"}, {"12-0.3", "12-0.3"}, {"12", NULL},      {"12.1.OU", NULL},
        {"", NULL},       {"012.1", NULL},      {"12--1.1", NULL}, {"12-.1", NULL},
        {".", NULL},      {AGENT_SOCKET, NULL},
    };
    check_examples(canonical_name, examples, COUNT_OF(examples));
    for (int i = 0; i < 1000; i++) {
        struct run_key parsed,
            made = {random_below(INT64_MAX), random_below(3) - 1, random_below(9)};
        assert_true(run_key_parse(run_key_name(made).text, &parsed));
        assert_memory_equal(&made, &parsed, sizeof made);
    }
}

TEST(a_record_is_made_once_and_held_by_one)
{
    int fd = create();
    assert_int_equal(record_create(key, "boot", (struct bytes){0}), -1);
    assert_int_equal(errno, EEXIST);
    assert_int_equal(record_claim(key), -1);
    assert_int_equal(errno, EWOULDBLOCK);
    close(fd);
    AUTO_CLOSE int claimed = record_claim(key);
    assert_true(record_sync(claimed));
    assert_false(record_is_removed(claimed));
    record_remove(key);
    assert_true(record_is_removed(claimed));
}

TEST(a_record_cut_anywhere_can_be_read_and_added_to)
{
    for (off_t cut = 1, size = 2; cut <= size; cut++) {
        AUTO_CLOSE int fd = create();
        AUTO_RECORD struct record record = {0};
        record_remove(key);
        assert_true(append_update(fd, 1) && APPEND(fd, shepherd_ping, {}));
        size = lseek(fd, 0, SEEK_END);
        assert_int_equal(ftruncate(fd, cut), 0);
        assert_true(record_read(fd, &record));
        assert_true(append_update(fd, 2) && APPEND(fd, ended_report, {key, .exit_status = 3}));
        record_free(&record);
        assert_true(record_read(fd, &record));
        assert_int_equal(record.update.alterable.walltime.value, 2);
        assert_int_equal(READ(ended_report, record.frames[FRAME_OUTCOME]->body).exit_status, 3);
    }
}

TEST(a_frame_that_lacks_a_field_does_not_replace_a_whole_one)
{
    AUTO_CLOSE int fd = create();
    AUTO_RECORD struct record record = {0};
    record_remove(key);
    assert_true(append_update(fd, 1) && APPEND(fd, update_order, {.key = key}));
    assert_true(record_read(fd, &record));
    assert_string_equal(record.update.alterable.output, "o");
}

TEST(an_append_that_finds_no_room_leaves_nothing)
{
    AUTO_CLOSE int fd = create();
    off_t size = lseek(fd, 0, SEEK_END);
    struct rlimit usual;
    record_remove(key);
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)size + 5, usual.rlim_max});
    bool appended = APPEND(fd, ended_report, {.key = key});
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(appended);
    assert_int_equal(lseek(fd, 0, SEEK_END), size);
}

TEST(the_record_of_a_later_release_is_refused)
{
    AUTO_CLOSE int fd = create();
    AUTO_RECORD struct record record = {0};
    record_remove(key);
    assert_true(APPEND(fd, record_header, {2, "boot"}));
    assert_false(record_read(fd, &record));
    assert_null(record.begun.cookie);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_runs_own_name_is_read_as_a_key),
        cmocka_unit_test(a_record_is_made_once_and_held_by_one),
        cmocka_unit_test(a_record_cut_anywhere_can_be_read_and_added_to),
        cmocka_unit_test(a_frame_that_lacks_a_field_does_not_replace_a_whole_one),
        cmocka_unit_test(an_append_that_finds_no_room_leaves_nothing),
        cmocka_unit_test(the_record_of_a_later_release_is_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
