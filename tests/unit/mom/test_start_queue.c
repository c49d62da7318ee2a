#include "mom/agent/start_queue.h"
#include "tests/unit/common/check.h"

enum {
    WIDTH = 2
};

struct scene {
    struct start_queue *queue;
    struct buf started;
};

static struct run_key key_of(char letter)
{
    return (struct run_key){.job = letter};
}

/* A run whose order is an f fails at once. */
static void start(void *context, struct run_key key, struct bytes order)
{
    struct scene *scene = context;
    buf_add(&scene->started, order.data, order.size);
    if (key.job == 'f')
        start_queue_note_start(scene->queue, key);
}

static void add_all(struct scene *scene, const char *letters)
{
    for (const char *c = letters; *c; c++)
        start_queue_add(scene->queue, key_of(*c), (struct bytes){c, 1});
}

TEST(runs_start_in_order_as_others_have_and_none_waits_for_ever)
{
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct scene scene = {0};
    scene.queue = start_queue_open(loop, WIDTH, start, &scene);
    add_all(&scene, "abfcdeg");
    assert_string_equal(buf_text(&scene.started), "ab");
    start_queue_note_start(scene.queue, key_of('b'));
    start_queue_note_start(scene.queue, key_of('b'));
    ev_invoke_pending(loop);
    assert_string_equal(buf_text(&scene.started), "abfc");
    ev_run(loop, 0);
    assert_string_equal(buf_text(&scene.started), "abfcdeg");
    add_all(&scene, "hij");
    start_queue_close(scene.queue);
    assert_string_equal(buf_text(&scene.started), "abfcdeghi");
    buf_free(&scene.started);
    ev_loop_destroy(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_start_in_order_as_others_have_and_none_waits_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
