#include "mom/agent/start_queue.h"

#include <utlist.h>

/* Starts that take longer wait for something other than a cpu, and are not waited for. */
#define PATIENCE_SECONDS 0.02

struct waiting_run {
    struct run_key key;
    struct buf order;
    struct waiting_run *prev, *next;
};

struct start_queue {
    struct ev_loop *loop;
    size_t width;
    void (*start)(void *context, struct run_key key, struct bytes order);
    void *context;
    struct waiting_run *waiting;
    VEC(struct run_key) starting;
    ev_timer patience; /* from the latest start */
};

static void drop_first(struct start_queue *queue)
{
    struct waiting_run *run = queue->waiting;
    DL_DELETE(queue->waiting, run);
    buf_free(&run->order);
    free(run);
}

static void start_some(struct start_queue *queue)
{
    for (; queue->waiting && queue->starting.count < queue->width; drop_first(queue)) {
        const struct waiting_run *run = queue->waiting;
        vec_push(&queue->starting, run->key);
        ev_timer_again(queue->loop, &queue->patience);
        queue->start(queue->context, run->key, (struct bytes){run->order.data, run->order.size});
    }
}

static void on_turn(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct start_queue *queue = timer->data;
    if (events & EV_TIMER)
        queue->starting.count = 0;
    if (!queue->starting.count)
        ev_timer_stop(loop, timer);
    start_some(queue);
}

void start_queue_add(struct start_queue *queue, struct run_key key, struct bytes order)
{
    struct waiting_run *run = NEW(struct waiting_run);
    run->key = key;
    buf_add(&run->order, order.data, order.size);
    DL_APPEND(queue->waiting, run);
    start_some(queue);
}

/* The next run starts from the loop, since the caller may be in the middle of a start. */
void start_queue_note_start(struct start_queue *queue, struct run_key key)
{
    for (size_t i = 0; i < queue->starting.count; i++) {
        if (memcmp(&queue->starting.items[i], &key, sizeof key) == 0) {
            vec_remove(&queue->starting, i);
            ev_feed_event(queue->loop, &queue->patience, EV_CUSTOM);
            return;
        }
    }
}

struct start_queue *start_queue_open(struct ev_loop *loop, size_t width,
                                     void (*start)(void *context, struct run_key key,
                                                   struct bytes order),
                                     void *context)
{
    struct start_queue *queue = NEW(struct start_queue);
    *queue = (struct start_queue){.loop = loop, .width = width, .start = start, .context = context};
    ev_timer_init(&queue->patience, on_turn, 0, PATIENCE_SECONDS);
    queue->patience.data = queue;
    return queue;
}

void start_queue_close(struct start_queue *queue)
{
    while (queue->waiting)
        drop_first(queue);
    ev_timer_stop(queue->loop, &queue->patience);
    vec_free(&queue->starting);
    free(queue);
}
