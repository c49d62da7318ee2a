#include "mom/agent/owners.h"
#include "mom/agent/run_table.h"
#include "tests/unit/mom/frames.h"

#define RUN " job=7 index=-1 run=1"

static const struct run_key key = {7, -1, 1};
static struct effects effects;
static struct run_table *table;

static void add_ops(struct buf *trace, const char *prefix, const struct buf *frames)
{
    for (size_t at = 0; at < frames->size;) {
        struct error err;
        size_t size = frame_body_size(frames->data + at);
        AUTO_MESSAGE struct message *frame =
            message_decode(frames->data + at + WIRE_HEADER_SIZE, size, &err);
        buf_separate(trace, " ");
        buf_printf(trace, "%s%s", prefix, frame->op);
        if (READ(peek_answer, frame->body).data.data)
            buf_printf(trace, "(%zu)", READ(peek_answer, frame->body).data.size);
        at += WIRE_HEADER_SIZE + size;
    }
}

/* The effects since the last call: `<OP` goes to the server, and `>OP` to a shepherd. */
static char *take_trace(void)
{
    static const char *const names[] = {
        [EFFECT_SAVE_EPOCH] = "save",
        [EFFECT_HANG_UP] = "hang-up",
        [EFFECT_START] = "start",
        [EFFECT_FORGET] = "forget",
    };
    struct buf trace = {0};
    add_ops(&trace, "<", &effects.to_server.buf);
    vec_each(effect, &effects.list) {
        if (effect->kind == EFFECT_ORDER) {
            add_ops(&trace, ">", &effect->data);
        } else {
            buf_separate(&trace, " ");
            buf_add_text(&trace, names[effect->kind]);
        }
    }
    effects_free(&effects);
    return buf_take(&trace);
}

static void server_says(const char *words, const char *expected)
{
    AUTO_MESSAGE struct message *message = message_from(words);
    run_table_server_said(table, message);
    assert_taken(take_trace(), expected);
}

static void run_says(const char *words, const char *expected)
{
    AUTO_MESSAGE struct message *message = message_from(words);
    run_table_run_said(table, key, message);
    assert_taken(take_trace(), expected);
}

static void shepherd_answers(int64_t ask, const char *expected)
{
    struct writer out = {0};
    BEGIN_MESSAGE(&out, peek_answer, {{ask}, {"abc", 3}});
    AUTO_MESSAGE struct message *message = frame_finish(&out);
    run_table_run_said(table, key, message);
    assert_taken(take_trace(), expected);
}

static void reconnect(const char *expected)
{
    run_table_server_left(table);
    server_says("welcome epoch=5", expected);
}

static void start_run(void)
{
    server_says("run.start" RUN, "start");
    run_table_shepherd_came(table, key);
    run_says("run.started" RUN, "<run.started");
}

static size_t count_runs(void)
{
    struct writer out = {0};
    BEGIN_MESSAGE(&out, agent_hello, {});
    run_table_put_runs(table, &out, KEY(agent_hello, runs));
    AUTO_MESSAGE struct message *hello = frame_finish(&out);
    return as_list(READ(agent_hello, hello->body).runs).size;
}

static int set_up(UNUSED void **state)
{
    table = run_table_create(5, &effects);
    server_says("welcome epoch=5", "");
    return 0;
}

static int tear_down(UNUSED void **state)
{
    run_table_destroy(table);
    effects_free(&effects);
    return 0;
}

TEST(a_run_is_kept_until_it_is_forgotten)
{
    start_run();
    run_says("run.usage" RUN, "<run.usage");
    reconnect("<run.started <run.usage");
    run_says("run.ended" RUN, "<run.ended");
    run_says("run.usage" RUN, "");
    reconnect("<run.ended");
    assert_int_equal(count_runs(), 1);
    server_says("run.forget" RUN, "forget");
    server_says("run.forget" RUN, "");
    assert_int_equal(count_runs(), 0);
}

TEST(a_repeated_start_only_repeats_the_report)
{
    start_run();
    server_says("run.start" RUN, "<run.started");
    run_says("run.ended" RUN, "<run.ended");
    server_says("run.start" RUN, "<run.ended");
    server_says("run.start job=7 index=-1 run=2", "start");
    server_says("run.start job=7 index=0 run=1", "start");
    server_says("run.start job=7", "");
}

TEST(an_older_or_refusing_server_is_not_obeyed)
{
    run_table_server_left(table);
    server_says("run.start" RUN, "");
    server_says("welcome epoch=4", "hang-up");
    server_says("run.start" RUN, "");
    server_says("welcome epoch=9 error=15062 text=no", "hang-up");
    server_says("welcome epoch=6", "save");
    assert_int_equal(table->epoch, 6);
    reconnect("hang-up");
}

TEST(reports_wait_for_the_server)
{
    start_run();
    run_table_server_left(table);
    run_says("run.ended" RUN, "");
    server_says("welcome epoch=5", "<run.ended");
}

TEST(orders_wait_for_the_shepherd_and_signals_for_the_process)
{
    run_table_run_found(table, key);
    server_says("run.start" RUN, "");
    server_says("run.signal" RUN, "");
    server_says("run.update" RUN, "");
    server_says("run.message" RUN, "");
    server_says("run.kill" RUN, "");
    run_table_shepherd_came(table, key);
    assert_taken(take_trace(), ">run.update >run.kill");
    run_says("run.started" RUN, "<run.started >run.signal >run.message");
}

TEST(a_kill_that_overtakes_its_start_prevents_it)
{
    server_says("run.kill" RUN, "<run.failed");
    server_says("run.start" RUN, "<run.failed");
}

TEST(an_agent_that_is_leaving_starts_nothing_and_waits_to_be_heard)
{
    run_table_leave(table);
    assert_taken(take_trace(), "<agent.leaving");
    server_says("run.start" RUN, "<run.failed");
    assert_false(table->leaving && !table->runs);
    server_says("run.forget" RUN, "forget");
    assert_true(table->leaving && !table->runs);
}

TEST(a_run_that_the_server_forgets_too_soon_is_killed)
{
    start_run();
    server_says("run.forget" RUN, ">run.kill");
    assert_int_equal(count_runs(), 1);
}

TEST(every_peek_is_answered_once_and_only_to_the_server_that_asked)
{
    server_says("run.peek ask=1" RUN, "<answer(0)");
    start_run();
    server_says("run.peek ask=2" RUN, ">run.peek");
    shepherd_answers(2, "<answer(3)");
    shepherd_answers(2, "");
    server_says("run.peek ask=3" RUN, ">run.peek");
    reconnect("<run.started");
    shepherd_answers(3, "");
    server_says("run.peek ask=4" RUN, ">run.peek");
    run_table_shepherd_left(table, key);
    assert_taken(take_trace(), "<answer(0)");
    run_table_shepherd_came(table, key);
    server_says("run.peek ask=5" RUN, ">run.peek");
    run_says("run.ended" RUN, "<answer(0) <run.ended");
}

static void cause_random_event(void)
{
    static const char *const orders[] = {"welcome epoch=5", "run.start" RUN,  "run.start" RUN,
                                         "run.kill" RUN,    "run.forget" RUN, "run.update" RUN,
                                         "run.peek" RUN,    "run.signal" RUN};
    static const char *const reports[] = {"run.started", "run.usage", "run.ended", "run.failed"};
    int64_t choice = random_below(10);
    AUTO_MESSAGE struct message *order = message_from(orders[random_below(COUNT_OF(orders))]);
    AUTO_MESSAGE struct message *report = message_from(reports[random_below(COUNT_OF(reports))]);
    if (choice == 0)
        run_table_server_left(table);
    else if (choice == 1)
        run_table_shepherd_came(table, key);
    else if (choice == 2)
        run_table_shepherd_left(table, key);
    else if (choice == 3)
        run_table_run_said(table, key, report);
    else
        run_table_server_said(table, order);
}

TEST(no_order_of_events_starts_a_run_twice_or_drops_it_unasked)
{
    bool recorded = false;
    int starts = 0;
    for (int i = 0; i < 20000; i++) {
        cause_random_event();
        vec_each(effect, &effects.list) {
            if (effect->kind == EFFECT_START) {
                assert_false(recorded);
                recorded = true;
                starts++;
            }
            recorded &= effect->kind != EFFECT_FORGET;
        }
        assert_true(!recorded || count_runs() == 1);
        effects_free(&effects);
    }
    assert_true(starts > 100);
}

TEST(an_account_is_recalled_for_a_second_and_for_the_same_group)
{
    known_owners known = {0};
    owners_remember(&known, message_from("run.owner owner=ann group=a"), 5000);
    assert_non_null(owners_recall(&known, "ann", "a", 5999));
    assert_null(owners_recall(&known, "ann", "b", 5999));
    assert_null(owners_recall(&known, "bo", "a", 5999));
    assert_null(owners_recall(&known, "ann", "a", 6000));
    owners_free(&known);
}

#define TABLE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(a_run_is_kept_until_it_is_forgotten),
        TABLE_TEST(a_repeated_start_only_repeats_the_report),
        TABLE_TEST(an_older_or_refusing_server_is_not_obeyed),
        TABLE_TEST(reports_wait_for_the_server),
        TABLE_TEST(orders_wait_for_the_shepherd_and_signals_for_the_process),
        TABLE_TEST(a_kill_that_overtakes_its_start_prevents_it),
        TABLE_TEST(an_agent_that_is_leaving_starts_nothing_and_waits_to_be_heard),
        TABLE_TEST(a_run_that_the_server_forgets_too_soon_is_killed),
        TABLE_TEST(every_peek_is_answered_once_and_only_to_the_server_that_asked),
        TABLE_TEST(no_order_of_events_starts_a_run_twice_or_drops_it_unasked),
        cmocka_unit_test(an_account_is_recalled_for_a_second_and_for_the_same_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
