#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/files/delivery.h"
#include "tests/unit/common/check.h"

static int enter_scratch(void **state)
{
    char *folder = *state = xstrdup("/tmp/quiver-delivery-XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int leave_scratch(void **state)
{
    int status = chdir("/");
    remove_tree(*state);
    free(*state);
    return status;
}

static void put_file(const char *path, const char *text)
{
    assert_true(replace_file_at(AT_FDCWD, path, text, strlen(text), 0600, false));
}

static bool ignore_offset(UNUSED void *context, UNUSED int64_t offset)
{
    return true;
}

static void check_delivery(const char *stream, struct delivery how, const char *expected)
{
    AUTO_BUF struct buf found = {0};
    struct error err;
    how.note_offset = ignore_offset;
    put_file("spooled", stream);
    assert_true(deliver_file("spooled", "out", "tag", &how, &err));
    assert_true(read_file_at(AT_FDCWD, "out", SIZE_MAX, &found));
    assert_string_equal(buf_text(&found), expected);
}

TEST(a_second_attempt_adds_what_the_first_did_not)
{
    static const char *const examples[][2] = {
        {"1\n", "1\nmine\n"},       {"1\nmi", "1\nmine\n"},
        {"1\nmine\n", "1\nmine\n"}, {"1\nmine\n3\n", "1\nmine\n3\n"},
        {"1\n3\n", "1\n3\nmine\n"}, {"1\nmi3\n", "1\nmi3\nmine\n"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        put_file("out", examples[i][0]);
        put_file(".pbs-tag", "mi");
        check_delivery("mine\n", (struct delivery){.offset = 2}, examples[i][1]);
        assert_int_not_equal(access(".pbs-tag", F_OK), 0);
    }
}

TEST(subjobs_know_their_file_where_its_clock_is_behind_the_servers)
{
    struct delivery how = {.since_ms = wall_clock_ms() + 3600000, .offset = -1};
    put_file("out", "an earlier job's\n");
    check_delivery("1\n", how, "1\n");
    check_delivery("", how, "1\n");
    check_delivery("1\n", how, "1\n1\n");
    unlink("out");
    check_delivery("2\n", how, "2\n");
    check_delivery("3\n", how, "2\n3\n");
    how.since_ms++;
    check_delivery("the next job's\n", how, "the next job's\n");
}

/* Gives whether it has become the spooled file itself. */
static bool deliver_large(const char *to, mode_t mask)
{
    enum {
        SIZE = 2 << 20
    };
    AUTO_FREE char *text = memset(xcalloc(SIZE + 1, 1), 'x', SIZE);
    struct delivery how = {.offset = -1, .note_offset = ignore_offset};
    struct error err;
    struct stat status;
    put_file("spooled", text);
    mode_t before = umask(mask);
    /* The second attempt must add nothing. */
    for (; how.offset <= 0; how.offset++)
        assert_true(deliver_file("spooled", to, "tag", &how, &err));
    umask(before);
    AUTO_CLOSE int spooled = open("spooled", O_RDONLY);
    assert_int_equal(matching_size(spooled, to, 0), SIZE);
    assert_int_equal(stat(to, &status), 0);
    assert_int_equal(status.st_size, SIZE);
    assert_int_equal(status.st_mode & 0777, 0666 & ~mask);
    assert_int_equal(fstat(spooled, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    return is_same_file("spooled", to);
}

/* Where the file system clones or labels files, there is no need or no way to link. */
static bool links_files(void)
{
    put_file("plain", "");
    AUTO_CLOSE int from = open("plain", O_RDONLY), to = creat("clone", 0600);
    return ioctl(to, FICLONE, from) != 0 && listxattr("plain", NULL, 0) <= 0;
}

TEST(large_output_is_linked_only_where_a_copy_would_be_the_same)
{
    assert_int_equal(deliver_large("private", 077), links_files());
    assert_false(deliver_large("public", 022));
    put_file("present", "");
    assert_false(deliver_large("present", 077));
}

TEST(large_output_gets_the_group_and_the_acl_of_its_folder)
{
    /* The version; then the owner, another user, the group, the mask and the rest. */
    static const uint16_t acl[] = {2, 0, 0x01, 6,    0, 0, 0x02, 4,    7, 0, 0x04,
                                   0, 0, 0,    0x10, 0, 0, 0,    0x20, 0, 0, 0};
    gid_t group = geteuid() == 0 ? 7 : getegid();
    struct stat status;
    assert_int_equal(mkdir("team", 0700) + chown("team", (uid_t)-1, group), 0);
    assert_int_equal(chmod("team", S_ISGID | 0700), 0);
    assert_int_equal(deliver_large("team/out", 077), links_files());
    assert_int_equal(stat("team/out", &status), 0);
    assert_int_equal(status.st_gid, group);
    if (setxattr("team", "system.posix_acl_default", acl, sizeof acl, 0) != 0) {
        assert_int_equal(errno, ENOTSUP);
        return;
    }
    assert_false(deliver_large("team/listed", 077));
    assert_true(getxattr("team/listed", "system.posix_acl_access", NULL, 0) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_attempt_adds_what_the_first_did_not),
        cmocka_unit_test(subjobs_know_their_file_where_its_clock_is_behind_the_servers),
        cmocka_unit_test(large_output_is_linked_only_where_a_copy_would_be_the_same),
        cmocka_unit_test(large_output_gets_the_group_and_the_acl_of_its_folder),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
