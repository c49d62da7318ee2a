#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/net/channel.h"
#include "tests/unit/common/check.h"

enum {
    MORE_THAN_A_SOCKET_HOLDS = 2 << 20
};

struct end {
    struct channel *channel;
    struct buf ops;    /* of the messages so far, run together */
    size_t reply_size; /* if not 0, each message is answered with that many bytes */
    bool leaves_at_once, closed;
    enum error_code cause;
};

static void write_frame(struct writer *out, const char *op, size_t size)
{
    AUTO_FREE char *padding = xcalloc(size, 1);
    frame_begin(out, op);
    put_bytes(out, "padding", padding, size);
    frame_end(out);
}

static void send_frame(struct end *end, const char *op, size_t size)
{
    AUTO_WRITER struct writer out = {0};
    write_frame(&out, op, size);
    channel_send(end->channel, writer_bytes(&out));
}

static void leave(struct end *end)
{
    channel_close(end->channel);
    end->channel = NULL;
}

static void on_message(void *context, struct message *message)
{
    struct end *end = context;
    buf_add_text(&end->ops, message->op);
    if (end->reply_size)
        send_frame(end, message->op, end->reply_size);
    if (end->leaves_at_once)
        leave(end);
    message_free(message);
}

static void on_closed(void *context, const struct error *err)
{
    struct end *end = context;
    end->closed = true;
    end->cause = err ? err->code : E_NONE;
    leave(end);
}

static void attach(struct end *end, int fd)
{
    static const struct channel_handlers handlers = {on_message, on_closed};
    end->channel = channel_open(EV_DEFAULT, fd, &handlers, end);
}

/* Gives the peer's descriptor. */
static int connect_end(struct end *end)
{
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    attach(end, pair[0]);
    return pair[1];
}

/* Both ends are in this process, so nothing is waited for: each turn moves what can move. */
static void settle(void)
{
    for (int turn = 0; turn < 1000; turn++)
        ev_run(EV_DEFAULT, EVRUN_NOWAIT);
}

static void finish(struct end *end, const char *expected_ops)
{
    leave(end);
    assert_taken(buf_take(&end->ops), expected_ops);
}

static void write_three_frames(int fd)
{
    AUTO_WRITER struct writer out = {0};
    struct error err;
    write_frame(&out, "a", 0);
    write_frame(&out, "b", 0);
    write_frame(&out, "c", 0);
    assert_true(wire_send(fd, &out, &err));
}

TEST(frames_may_arrive_a_byte_at_a_time)
{
    struct end end = {0};
    AUTO_CLOSE int peer = connect_end(&end);
    AUTO_WRITER struct writer out = {0};
    write_frame(&out, "a", 10);
    write_frame(&out, "b", 0);
    for (size_t i = 0; i < out.buf.size; i++) {
        assert_true(write_all(peer, out.buf.data + i, 1));
        ev_run(EV_DEFAULT, EVRUN_NOWAIT);
    }
    finish(&end, "ab");
}

TEST(what_does_not_fit_is_sent_later_and_in_order)
{
    struct end sender = {0}, receiver = {0};
    attach(&receiver, connect_end(&sender));
    send_frame(&sender, "a", MORE_THAN_A_SOCKET_HOLDS);
    send_frame(&sender, "b", 0);
    assert_true(channel_unsent(sender.channel) > 0);
    settle();
    assert_int_equal(channel_unsent(sender.channel), 0);
    finish(&receiver, "ab");
    finish(&sender, "");
}

TEST(the_last_frames_arrive_before_the_peers_leaving)
{
    struct end end = {0};
    int peer = connect_end(&end);
    write_three_frames(peer);
    close(peer);
    settle();
    assert_true(end.closed);
    assert_int_equal(end.cause, E_NONE);
    finish(&end, "abc");
}

TEST(sending_to_a_peer_that_left_calls_no_handler)
{
    struct end end = {0};
    signal(SIGPIPE, SIG_IGN);
    close(connect_end(&end));
    send_frame(&end, "a", MORE_THAN_A_SOCKET_HOLDS);
    assert_false(end.closed);
    settle();
    assert_true(end.closed);
}

TEST(a_handler_may_close_the_channel)
{
    struct end end = {.leaves_at_once = true};
    AUTO_CLOSE int peer = connect_end(&end);
    write_three_frames(peer);
    settle();
    assert_false(end.closed);
    finish(&end, "a");
}

TEST(a_bad_frame_ends_the_channel)
{
    static const char bad_frames[][5] = {{0x7f, 0, 0, 0, 0}, {0, 0, 0, 1, 1}};
    each_row(frame, bad_frames) {
        struct end end = {0};
        AUTO_CLOSE int peer = connect_end(&end);
        assert_true(write_all(peer, *frame, sizeof *frame));
        write_three_frames(peer);
        settle();
        assert_int_equal(end.cause, E_PROTOCOL);
        finish(&end, "");
    }
}

TEST(a_peer_that_does_not_listen_costs_one_reply)
{
    struct end server = {.reply_size = MORE_THAN_A_SOCKET_HOLDS}, client = {0};
    int peer = connect_end(&server);
    channel_throttle(server.channel, true);
    write_three_frames(peer);
    settle();
    assert_string_equal(buf_text(&server.ops), "a");

    attach(&client, peer);
    settle();
    finish(&client, "abc");
    finish(&server, "abc");
}

static void send_unhurried(struct end *end, const char *op)
{
    AUTO_WRITER struct writer out = {0};
    write_frame(&out, op, 0);
    channel_send_unhurried(end->channel, writer_bytes(&out));
}

TEST(unhurried_frames_leave_together_and_in_order)
{
    struct end sender = {0}, receiver = {0};
    int fd = connect_end(&sender);
    char peeked[256];
    send_unhurried(&sender, "a");
    ssize_t first = recv(fd, peeked, sizeof peeked, MSG_PEEK | MSG_DONTWAIT);
    send_unhurried(&sender, "b");
    send_unhurried(&sender, "c");
    assert_true(first > 0);
    assert_int_equal(recv(fd, peeked, sizeof peeked, MSG_PEEK | MSG_DONTWAIT), first);
    send_frame(&sender, "d", 0);
    send_unhurried(&sender, "e");
    attach(&receiver, fd);
    while (receiver.ops.size < strlen("abcde"))
        ev_run(EV_DEFAULT, EVRUN_ONCE);
    finish(&receiver, "abcde");
    leave(&sender);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_may_arrive_a_byte_at_a_time),
        cmocka_unit_test(what_does_not_fit_is_sent_later_and_in_order),
        cmocka_unit_test(the_last_frames_arrive_before_the_peers_leaving),
        cmocka_unit_test(sending_to_a_peer_that_left_calls_no_handler),
        cmocka_unit_test(unhurried_frames_leave_together_and_in_order),
        cmocka_unit_test(a_handler_may_close_the_channel),
        cmocka_unit_test(a_bad_frame_ends_the_channel),
        cmocka_unit_test(a_peer_that_does_not_listen_costs_one_reply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
