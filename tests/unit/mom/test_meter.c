#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/shepherd/meter.h"
#include "tests/unit/common/check.h"

TEST(a_programs_name_cannot_forge_its_numbers)
{
    struct process process = {0};
    assert_true(process_parse("9 (x) Z 1 1 (\n) S 5 9 8 0 -1 0 0 0 0 0 100 100 50 50 20 0 1 0 "
                              "700 4096000 10 18446744073709551615",
                              &process));
    assert_int_equal(process.parent, 5);
    assert_int_equal(process.session, 8);
    assert_false(process.dead);
    assert_int_equal(process.cpu_ms, 300000 / sysconf(_SC_CLK_TCK));
    assert_int_equal(process.virtual_bytes, 4096000);
    assert_int_equal(process.resident_bytes, 10 * sysconf(_SC_PAGESIZE));
    assert_false(process_parse("9 (x) S 5 9", &process));
    assert_false(process_parse("9 (x)", &process));
}

TEST(a_tree_gains_a_process_that_is_born_after_a_refresh)
{
    struct process_tree tree = process_tree_of_self();
    assert_int_equal(process_tree_signal(&tree, 0, 0), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    assert_int_equal(process_tree_signal(&tree, SIGKILL, child), 0);
    assert_int_equal(process_tree_signal(&tree, SIGKILL, 0), 1);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(process_tree_signal(&tree, 0, 0), 0);
    process_tree_free(&tree);
}

/* The new process has a child, and each of the two writes a byte. */
static void *fork_twice(void *pipe_end)
{
    pid_t child = fork();
    if (child == 0 && fork() >= 0)
        write_all(*(int *)pipe_end, "", 1);
    _exit(pause());
}

static bool is_child(const struct process *process, UNUSED const void *context)
{
    return process->parent == getpid();
}

TEST(a_walk_finds_what_a_search_does_even_beneath_a_thread)
{
    struct process_tree walked = process_tree_of_self(), searched = {.is_root = is_child};
    pthread_t thread;
    int ends[2];
    char bytes[2];
    assert_int_equal(pipe(ends) + prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    if (fork() == 0)
        _exit(pthread_create(&thread, NULL, fork_twice, &ends[1]) || pause());
    assert_true(read_all(ends[0], bytes, sizeof bytes));
    process_tree_refresh(&walked);
    process_tree_refresh(&searched);
    assert_int_equal(walked.members.count, 3);
    assert_int_equal(searched.members.count, 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(walked.members.items[i].pid, searched.members.items[i].pid);
    assert_int_equal(process_tree_signal(&walked, SIGKILL, 0), 3);
    while (wait(NULL) > 0)
        continue;
    process_tree_free(&walked);
    process_tree_free(&searched);
}

TEST(walltime_stands_still_while_suspended)
{
    struct meter meter = {0};
    assert_int_equal(meter_walltime_ms(&meter, 500), 0);
    meter_set_running(&meter, true, 1000);
    meter_set_running(&meter, true, 2000);
    meter_set_running(&meter, false, 3000);
    assert_int_equal(meter_walltime_ms(&meter, 9000), 2000);
    meter_set_running(&meter, true, 10000);
    assert_int_equal(meter_walltime_ms(&meter, 10500), 2500);
}

TEST(a_peak_that_is_unknown_or_raised_by_cache_is_not_relied_on)
{
    struct meter meter = {.memory = 100 << 20};
    assert_false(meter_can_rely_on_peak(&meter));
    meter_judge_memory(&meter, (struct memory_reading){.peak = 101 << 20}, false);
    assert_true(meter_can_rely_on_peak(&meter));
    meter_judge_memory(&meter, (struct memory_reading){.peak = 200 << 20}, false);
    assert_false(meter_can_rely_on_peak(&meter));
}

TEST(samples_add_up_processes_and_keep_their_peak)
{
    struct process two[] = {{.cpu_ms = 100, .resident_bytes = 4096, .virtual_bytes = 9000},
                            {.cpu_ms = 200, .resident_bytes = 4096, .virtual_bytes = 9000}};
    struct rusage reaped = {.ru_utime.tv_sec = 1, .ru_stime.tv_usec = 5000, .ru_maxrss = 1};
    struct meter meter = {0};
    meter_add_reaped(&meter, &reaped);
    meter_sample(&meter, &(process_list){two, 2, 2}, -1, -1);
    meter_sample(&meter, &(process_list){0}, -1, -1);
    assert_int_equal(meter.cpu_ms, 1305);
    assert_int_equal(meter.memory, 8192);
    assert_int_equal(meter.virtual_memory, 18000);
    meter_add_reaped(&meter, &(struct rusage){.ru_maxrss = 100});
    meter_sample(&meter, &(process_list){0}, -1, -1);
    assert_int_equal(meter.memory, 102400);
}

TEST(the_kernels_peak_counts_unless_it_may_be_cache)
{
    struct meter meter = {0};
    struct memory_reading quiet = {.held = 10, .cache = 50, .peak = 60, .faulted = 10};
    struct memory_reading after_a_spike = {.held = 10, .cache = 50, .peak = 460, .faulted = 900};
    struct memory_reading after_a_file = {.held = 10, .cache = 50, .peak = 9000, .faulted = 905};
    assert_int_equal(meter_judge_memory(&meter, quiet, false), 10);
    assert_int_equal(meter_judge_memory(&meter, after_a_spike, false), 410);
    assert_int_equal(meter_judge_memory(&meter, after_a_file, false), 15);
    meter_add_reaped(&meter, &(struct rusage){.ru_oublock = 18});
    assert_int_equal(meter_judge_memory(&meter, after_a_file, true), 10);
}

TEST(huge_pages_count_in_a_job_without_files_although_they_take_few_faults)
{
    struct meter meter = {0};
    struct memory_reading end = {.cache = 5, .peak = 405, .faulted = 2};
    assert_int_equal(meter_judge_memory(&meter, end, true), 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_programs_name_cannot_forge_its_numbers),
        cmocka_unit_test(a_tree_gains_a_process_that_is_born_after_a_refresh),
        cmocka_unit_test(a_walk_finds_what_a_search_does_even_beneath_a_thread),
        cmocka_unit_test(walltime_stands_still_while_suspended),
        cmocka_unit_test(a_peak_that_is_unknown_or_raised_by_cache_is_not_relied_on),
        cmocka_unit_test(samples_add_up_processes_and_keep_their_peak),
        cmocka_unit_test(the_kernels_peak_counts_unless_it_may_be_cache),
        cmocka_unit_test(huge_pages_count_in_a_job_without_files_although_they_take_few_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
