#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/net/stream_mux.h"
#include "common/proto/streams.h"
#include "tests/unit/common/check.h"

enum {
    MAX_TURNS = 100000,
    BLOCK_SIZE = 50000,
};

struct side {
    struct channel *channel;
    struct stream_mux *mux;
    int accepted;
    int64_t label;
    struct error err;
};

static struct ev_loop *loop;
static struct side agent, server;

static time_t seconds_asleep;

/* Takes the place of libc's. While a host sleeps, its boot clock alone runs on. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    long result = syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += clock == CLOCK_BOOTTIME ? seconds_asleep : 0;
    return (int)result;
}

static void on_message(void *context, struct message *message)
{
    struct side *side = context;
    assert_true(stream_mux_carries(message));
    stream_mux_receive(side->mux, message, &side->err);
    message_free(message);
}

static void on_closed(UNUSED void *context, UNUSED const struct error *err)
{
}

static void on_stream(void *context, int fd, const wire_value *header)
{
    struct side *side = context;
    side->accepted = fd;
    side->label = get_int(header, "label", 0);
}

static void open_side(struct side *side, int fd, enum stream_mux_side which)
{
    static const struct channel_handlers channel_handlers = {on_message, on_closed};
    static const struct stream_mux_handlers stream_mux_handlers = {on_stream, on_closed};
    *side = (struct side){.channel = channel_open(loop, fd, &channel_handlers, side)};
    side->mux = stream_mux_open(loop, side->channel, which, &stream_mux_handlers, side);
}

static int set_up(UNUSED void **state)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    loop = ev_loop_new(0);
    open_side(&agent, ends[0], STREAM_MUX_AGENT);
    open_side(&server, ends[1], STREAM_MUX_SERVER);
    return 0;
}

static int tear_down(UNUSED void **state)
{
    stream_mux_close(agent.mux);
    stream_mux_close(server.mux);
    channel_close(agent.channel);
    channel_close(server.channel);
    ev_loop_destroy(loop);
    return 0;
}

static void turn(void)
{
    for (int i = 0; i < 8; i++)
        ev_run(loop, EVRUN_NOWAIT);
}

struct ends {
    int near, far;
};

static struct ends open_stream(struct side *from, struct side *to, int64_t label)
{
    AUTO_WRITER struct writer header = {0};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    put_map(&header, NULL);
    put_int(&header, "label", label);
    put_end(&header);
    stream_mux_add(from->mux, ends[0], writer_bytes(&header), NULL);
    turn();
    assert_int_equal(to->label, label);
    return (struct ends){ends[1], to->accepted};
}

static void expect(int fd, const char *text)
{
    char got[64] = "";
    turn();
    assert_int_equal(recv(fd, got, sizeof got - 1, MSG_DONTWAIT), strlen(text));
    assert_string_equal(got, text);
}

TEST(each_direction_ends_by_itself)
{
    struct ends ends = open_stream(&server, &agent, 1);
    assert_true(write_all(ends.near, "question", 8));
    shutdown(ends.near, SHUT_WR);
    expect(ends.far, "question");
    expect(ends.far, "");
    assert_true(write_all(ends.far, "answer", 6));
    close(ends.far);
    expect(ends.near, "answer");
    expect(ends.near, "");
    close(ends.near);
}

TEST(a_writer_learns_that_the_reader_has_gone)
{
    struct ends ends = open_stream(&agent, &server, 1);
    assert_true(write_all(ends.near, "unread", 6));
    turn();
    assert_true(write_all(ends.far, "no", 2));
    close(ends.far);
    expect(ends.near, "no");
    assert_false(write_all(ends.near, "more", 4));
    assert_int_equal(errno, EPIPE);
    close(ends.near);
}

/* Writes what fits of an endless, known sequence. */
static size_t feed(int fd, size_t at)
{
    char block[BLOCK_SIZE];
    for (size_t i = 0; i < sizeof block; i++)
        block[i] = (char)((at + i) % 127);
    ssize_t count = send(fd, block, sizeof block, MSG_DONTWAIT);
    turn();
    return count > 0 ? (size_t)count : 0;
}

TEST(a_stalled_stream_holds_up_no_other_and_loses_nothing)
{
    struct ends stalled = open_stream(&agent, &server, 1), other = open_stream(&agent, &server, 2);
    size_t sent = 0, received = 0;
    for (size_t count; (count = feed(stalled.near, sent)); sent += count)
        assert_true(sent < 64 << 20);
    assert_true(write_all(other.near, "still here", 10));
    expect(other.far, "still here");
    for (int turns = 0; received < 4 << 20; turns++) {
        char block[BLOCK_SIZE];
        ssize_t count = recv(stalled.far, block, sizeof block, MSG_DONTWAIT);
        for (ssize_t i = 0; i < count; i++)
            assert_int_equal(block[i], received++ % 127);
        sent += feed(stalled.near, sent);
        assert_true(turns < MAX_TURNS);
    }
    assert_int_equal(server.err.code, E_NONE);
}

TEST(closing_the_mux_ends_its_streams)
{
    struct ends ends = open_stream(&agent, &server, 1);
    stream_mux_close(server.mux);
    server.mux = NULL;
    expect(ends.far, "");
}

static void send_raw(const struct schema *schema, int64_t id, size_t size)
{
    AUTO_WRITER struct writer out = {0};
    AUTO_FREE char *data = xcalloc(size + 1, 1);
    server.err.code = E_NONE;
    frame_begin(&out, schema->op);
    PUT_FIELDS(&out, stream_data, {{id}, {data, size}});
    put_map(&out, KEY(stream_open, header));
    put_end(&out);
    frame_end(&out);
    channel_send(agent.channel, writer_bytes(&out));
    turn();
    turn();
}

TEST(breaking_the_rules_is_an_error)
{
    open_stream(&agent, &server, 1);
    send_raw(SCHEMA(stream_data), 1, (256 << 10) + 1);
    assert_string_equal(server.err.text, "a stream went beyond its credit");
    for (int64_t id = 1; id <= 2; id++) {
        send_raw(SCHEMA(stream_open), id, 0);
        assert_int_equal(server.err.code, E_PROTOCOL);
        assert_string_equal(server.err.text, "a stream has a number that is not free");
    }
    send_raw(SCHEMA(stream_credit), 1, 0);
    assert_non_null(strstr(server.err.text, "lacks the field size"));
    send_raw(SCHEMA(stream_data), 99, 1);
    assert_int_equal(server.err.code, E_NONE);
}

TEST(an_agent_that_slept_is_not_revived_by_a_beat_that_waited)
{
    struct error err;
    CHANNEL_SAY(server.channel, beat_message, {});
    assert_true(stream_mux_is_current(agent.mux, &err));
    seconds_asleep += 8;
    turn();
    assert_int_equal(agent.err.code, E_NO_AGENT);
    assert_false(stream_mux_is_current(agent.mux, &err));
    assert_true(stream_mux_is_current(server.mux, &err));
}

#define ON_TRUNK(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_TRUNK(each_direction_ends_by_itself),
        ON_TRUNK(a_writer_learns_that_the_reader_has_gone),
        ON_TRUNK(a_stalled_stream_holds_up_no_other_and_loses_nothing),
        ON_TRUNK(closing_the_mux_ends_its_streams),
        ON_TRUNK(breaking_the_rules_is_an_error),
        ON_TRUNK(an_agent_that_slept_is_not_revived_by_a_beat_that_waited),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
