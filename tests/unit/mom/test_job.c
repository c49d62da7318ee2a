#include <unistd.h>

#include "common/base/io.h"
#include "mom/contain/containment.h"
#include "mom/job/environment.h"
#include "mom/start/shell.h"
#include "tests/unit/mom/frames.h"

#define SPOOL "/pbs/mom_priv/n1/spool/12.1"

static struct job plan(const struct start_order *order)
{
    struct job job = {.pbs_home = "/pbs", .node = "n1"};
    job.order = order;
    job.current.alterable = order->alterable;
    job.owner = (struct owner){.name = xstrdup("ann"), .home = xstrdup("/home/ann")};
    job_plan(&job, &(struct run_begun){"COOKIE", "TAG", .short_tmpdir = true});
    return job;
}

static char *describe_streams(const char *settings)
{
    static const char *const routes[] = {"spooled", "direct", "joined"};
    AUTO_FREE char *words = xasprintf("run.start job=12 index=-1 run=1 %s output=h:/w/o "
                                      "error=h:/w/e kept_output=j.o12 kept_error=j.e12",
                                      settings);
    AUTO_MESSAGE struct message *order = message_from(words);
    struct job job = plan(&READ(start_order, order->body));
    char *text = xasprintf("%s %s, %s %s", routes[job.streams[0].route], job.streams[0].path,
                           routes[job.streams[1].route], job.streams[1].path);
    job_free_plan(&job);
    return text;
}

TEST(streams_are_routed_by_join_keep_and_path)
{
    static const struct example examples[] = {
        {"join=n keep=n", "spooled " SPOOL ".OU, spooled " SPOOL ".ER"},
        {"join=oe", "spooled " SPOOL ".OU, joined " SPOOL ".OU"},
        {"join=eo", "joined " SPOOL ".ER, spooled " SPOOL ".ER"},
        {"output=h:/w/e", "spooled " SPOOL ".OU, joined " SPOOL ".OU"},
        {"keep=o", "direct /home/ann/j.o12, spooled " SPOOL ".ER"},
        {"keep=oed", "direct /w/o, direct /w/e"},
        {"keep=ed join=eo", "joined /w/e, direct /w/e"},
        {"keep=oed output=h:a:b error=/c:d", "direct /home/ann/a:b, direct /c:d"},
        {"error=h:/dev/null", "spooled " SPOOL ".OU, direct /dev/null"},
    };
    check_examples(describe_streams, examples, COUNT_OF(examples));
}

TEST(later_variables_win_and_stale_ones_go)
{
    static const char variables[] = "A=1\0A=2\n3\0HOME=/x\0PBS_JOBID=old\0PBS_ARRAY_INDEX=4\0"
                                    "PBS_JOB_SET=9\0PBS_ACCOUNT=a\0PBS_ACCOUNTS=b\0junk\0\0PATH=/p";
    static const char *const present[] = {"A=2\n3",         "HOME=/home/ann",
                                          "PBS_JOBID=12.s", "PBS_ACCOUNTS=b",
                                          "PATH=/p",        "TMPDIR=/var/tmp/pbs.TAG"};
    static const char *const absent[] = {
        "A=1",           "HOME=/x",       "PBS_JOBID=old",    "junk",
        "PBS_JOB_SET=9", "PBS_ACCOUNT=a", "PBS_ARRAY_INDEX=4"};
    struct writer out = {0};
    frame_begin_from(&out, "run.start job=12 index=-1 run=1 id=12.s output=h:/w/o error=h:/w/e");
    put_bytes(&out, "variables", variables, sizeof variables - 1);
    put_list(&out, "environment");
    put_str(&out, NULL, "PBS_JOBID=12.s");
    put_end(&out);
    AUTO_MESSAGE struct message *order = frame_finish(&out);
    struct job job = plan(&READ(start_order, order->body));
    job.containment = containment_plan(job.order, job.node);
    AUTO_STRINGS strings settings = job_environment(&job, "/bin/sh", "/");
    assert_null(settings.items[--settings.count]);
    each_row(setting, present)
        assert_true(strings_contain(&settings, *setting));
    each_row(setting, absent)
        assert_false(strings_contain(&settings, *setting));
    containment_free(job.containment);
    job_free_plan(&job);
}

static char *choose_shell(const char *list)
{
    return login_shell_choose(list, "n1", "/own");
}

TEST(the_shell_for_this_node_is_chosen)
{
    static const struct example examples[] = {
        {"", "/own"},       {"/a", "/a"},           {"/a@n2", "/own"},
        {"/a@n2,/b", "/b"}, {"/a@N1.org,/b", "/a"}, {"/x@y/sh", "/x@y/sh"},
    };
    check_examples(choose_shell, examples, COUNT_OF(examples));
}

TEST(csh_gets_its_own_escapes)
{
    AUTO_STRINGS strings arguments = text_split("a\nb!", ',');
    assert_taken(login_shell_line("/bin/tcsh", "/s", &arguments),
                 " '/s' 'a\\\nb'\\!'' < /dev/null\n");
}

TEST(any_argument_survives_the_shell)
{
    AUTO_STRINGS strings arguments = {0};
    AUTO_BUF struct buf expected = {0};
    AUTO_BUF struct buf got = {0};
    vec_push(&arguments, xstrdup("<%s>"));
    for (int i = 0; i < 300; i++) {
        vec_push(&arguments, random_text("a| |'|\"|\\|!|\n|\t|$|`|*|~|;|#|\xff", 6));
        buf_printf(&expected, "<%s>", arguments.items[i + 1]);
    }
    AUTO_FREE char *line = login_shell_line("/bin/sh", "printf", &arguments);
    FILE *shell = popen(line, "r"); /* NOLINT(cert-env33-c): the shell is what is tested */
    assert_true(read_to_end(fileno(shell), SIZE_MAX, &got));
    assert_int_equal(pclose(shell), 0);
    assert_string_equal(buf_text(&got), buf_text(&expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_are_routed_by_join_keep_and_path),
        cmocka_unit_test(later_variables_win_and_stale_ones_go),
        cmocka_unit_test(the_shell_for_this_node_is_chosen),
        cmocka_unit_test(csh_gets_its_own_escapes),
        cmocka_unit_test(any_argument_survives_the_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
