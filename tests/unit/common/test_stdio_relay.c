#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/net/stdio_relay.h"
#include "tests/unit/common/check.h"

enum {
    DATA_SIZE = 1 << 20,
    MAX_STEPS = 100000,
};

static void hear(void *context, const struct message *message)
{
    *(int64_t *)context = READ(stdio_exit, message->body).status;
}

static void join(struct stdio_relay *caller, struct stdio_relay *process)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    stdio_relay_attach(caller, ends[0]);
    stdio_relay_attach(process, ends[1]);
}

static void step(struct stdio_relay *relay)
{
    struct pollfd watches[STDIO_RELAY_WATCHES];
    stdio_relay_watch(relay, watches);
    poll(watches, STDIO_RELAY_WATCHES, 0);
    stdio_relay_step(relay, watches);
}

static int file_holding(const char *bytes, size_t size)
{
    int fd = memfd_create("test", 0);
    assert_int_equal(pwrite(fd, bytes, size, 0), size);
    return fd;
}

/* The process is a pipe, which gives its input back. */
static void echo_over_breaking_streams(void)
{
    AUTO_FREE char *data = xmalloc(DATA_SIZE);
    AUTO_BUF struct buf echoed = {0};
    for (size_t i = 0; i < DATA_SIZE; i++)
        data[i] = (char)random_below(256);
    AUTO_CLOSE int input = file_holding(data, DATA_SIZE);
    AUTO_CLOSE int output = file_holding("", 0);
    int echo[2];
    int64_t status = -1;
    assert_int_equal(pipe2(echo, O_NONBLOCK), 0);
    struct stdio_relay caller = {
        STDIO_RELAY_CALLER, {input, output, -1}, -1, hear, .context = &status};
    struct stdio_relay process = {
        STDIO_RELAY_PROCESS, {echo[1], echo[0], -1}, -1, hear, .context = &status};
    bool exited = false;
    join(&caller, &process);
    for (int steps = 0; !exited || !stdio_relay_is_confirmed(&process); steps++) {
        assert_true(steps < MAX_STEPS);
        if (random_below(40) == 0)
            join(&caller, &process);
        step(random_below(2) ? &caller : &process);
        if (!exited && stdio_relay_has_read_all(&process)) {
            stdio_relay_send_exit(&process, 7, NULL);
            exited = true;
        }
    }
    assert_int_equal(status, 7);
    assert_true(lseek(output, 0, SEEK_SET) == 0 && read_to_end(output, SIZE_MAX, &echoed));
    assert_int_equal(echoed.size, DATA_SIZE);
    assert_memory_equal(echoed.data, data, DATA_SIZE);
    stdio_relay_free(&caller);
    stdio_relay_free(&process);
}

TEST(no_byte_is_lost_or_repeated_when_streams_break)
{
    for (int round = 0; round < 5; round++)
        echo_over_breaking_streams();
}

TEST(a_process_without_a_caller_is_held_up)
{
    struct stdio_relay process = {
        STDIO_RELAY_PROCESS, {-1, open("/dev/zero", O_RDONLY), -1}, .stream = -1};
    for (int i = 0; i < 1000; i++)
        step(&process);
    assert_in_range(process.kept.size, 1, DATA_SIZE);
    stdio_relay_free(&process);
}

TEST(a_malformed_frame_ends_the_stream)
{
    static const struct bytes frames[] = {
        {"\x7f\0\0\0", 4}, {"\0\0\0\1\xc1", 5}, {"\0\0\0\x0b\x81\xa2op\xa6passed", 15}};
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        struct stdio_relay caller = {STDIO_RELAY_CALLER, {-1, -1, -1}, .stream = -1};
        struct stdio_relay process = {STDIO_RELAY_PROCESS, {-1, -1, -1}, .stream = -1};
        join(&caller, &process);
        assert_true(write_all(caller.stream, frames[i].data, frames[i].size));
        step(&process);
        assert_int_equal(process.stream, -1);
        stdio_relay_free(&caller);
        stdio_relay_free(&process);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_byte_is_lost_or_repeated_when_streams_break),
        cmocka_unit_test(a_process_without_a_caller_is_held_up),
        cmocka_unit_test(a_malformed_frame_ends_the_stream),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
