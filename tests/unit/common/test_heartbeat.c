#include <sys/socket.h>
#include <time.h>

#include "common/base/io.h"
#include "common/net/heartbeat.h"
#include "common/proto/streams.h"
#include "tests/unit/common/check.h"

enum {
    HOSTS = 400,
    STEP_MS = 10,
};

static int64_t clock_ms = 1000000;
static size_t beats, silences;

/* Takes the place of libc's, for libev too. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(UNUSED clockid_t clock, struct timespec *now)
{
    *now = (struct timespec){clock_ms / 1000, clock_ms % 1000 * 1000000};
    return 0;
}

static void on_message(UNUSED void *context, struct message *message)
{
    beats++;
    message_free(message);
}

static void on_silent(UNUSED void *context, UNUSED const struct error *err)
{
    silences++;
}

static const struct channel_handlers handlers = {on_message, on_silent};

struct ends {
    struct channel *server, *agent;
};

static struct ends connect_ends(void)
{
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    beats = silences = 0;
    return (struct ends){channel_open(EV_DEFAULT, pair[0], &handlers, NULL),
                         channel_open(EV_DEFAULT, pair[1], &handlers, NULL)};
}

/* Gives the most beats that came in one step. */
static size_t pass_seconds(int seconds)
{
    size_t most = 0;
    for (int step = 0; step < seconds * 1000 / STEP_MS; step++) {
        size_t before = beats;
        clock_ms += STEP_MS;
        for (int pass = 0; pass < 4; pass++)
            ev_run(EV_DEFAULT, EVRUN_NOWAIT);
        most = beats - before > most ? beats - before : most;
    }
    return most;
}

TEST(ticks_that_fall_together_are_spread_and_none_is_lost)
{
    struct ends ends = connect_ends();
    struct heartbeat *hearts[HOSTS];
    for (size_t i = 0; i < HOSTS; i++)
        hearts[i] = heartbeat_open(EV_DEFAULT, ends.server, true, on_silent, NULL);
    assert_in_range(pass_seconds(5), 1, HOSTS / 3);
    assert_int_equal(beats, HOSTS);
    for (size_t i = 0; i < HOSTS; i++)
        heartbeat_close(hearts[i]);
    channel_close(ends.server);
    channel_close(ends.agent);
}

TEST(an_agent_that_waits_to_be_read_is_not_silent)
{
    struct ends ends = connect_ends();
    struct heartbeat *heart = heartbeat_open(EV_DEFAULT, ends.server, true, on_silent, NULL);
    channel_leave_reading(ends.server);
    CHANNEL_SAY(ends.agent, beat_message, {});
    pass_seconds(20);
    assert_int_equal(silences, 0);
    channel_read(ends.server);
    pass_seconds(12);
    assert_true(silences > 0);
    heartbeat_close(heart);
    channel_close(ends.server);
    channel_close(ends.agent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_that_fall_together_are_spread_and_none_is_lost),
        cmocka_unit_test(an_agent_that_waits_to_be_read_is_not_silent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
