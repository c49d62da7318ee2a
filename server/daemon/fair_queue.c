#include "server/daemon/fair_queue.h"

#include <math.h>
#include <utlist.h>

#include "common/base/io.h"
#include "common/base/mem.h"
#include "common/base/table.h"
#include "common/base/vec.h"

enum {
    BATCH_BYTES = 256 << 10,
    MAX_CONSULTING = 4,
    REST_FACTOR = 8, /* times what the others were kept waiting */
};

/* In seconds. A turn's time stands for the rows that it adds to the batch, too. */
static const double slice = 0.00025, batch_part = 0.004, unnoticed = 0.002, longest_rest = 3;

/* A user is alone once no other has had a turn for so long. Only agents then wait for them. */
static const double alone_after = 1, unnoticed_alone = 0.02;

/* A command takes several passes of the loop and waits for two commits, so each must be short. Past
 * their part of a batch, daemons still get a share of the time, however long a commit takes. */
static const double daemons_slice = 0.002, daemons_part = 0.002, daemons_share = 0.08;

/* Where even a small commit is slow, small batches gain nothing. So their part grows by a share of
 * the quickest commit, whose time is slowly forgotten. */
static const double share_of_quickest = 0.25, forgetting = 1.002;

struct line {
    char *user; /* NULL for daemons */
    struct fair_queue *fair_queue;
    struct turn *waiting;
    size_t consulting;
    double rested_at;

    uint64_t batch; /* that the next two are about */
    double batch_seconds;
    size_t batch_bytes;

    struct line *prev, *next; /* `prev` is set while it is among the busy */
    UT_hash_handle hh;
};

typedef VEC(struct line *) line_list;

struct fair_queue {
    struct ev_loop *loop;
    ev_timer wake;
    struct line *lines, *busy;
    struct line daemons[DAEMON_LINES];
    const struct line *latest;   /* to have had a turn */
    double latest_at, others_at; /* when it, and any other, last had one */
    uint64_t batch;
    double batch_began, quickest_commit;
    line_list overfilling, overfilled; /* the next batch; the one being committed */
};

static void on_wake(UNUSED struct ev_loop *loop, UNUSED ev_timer *timer, UNUSED int events)
{
}

struct fair_queue *fair_queue_create(struct ev_loop *loop)
{
    struct fair_queue *fair_queue = NEW(struct fair_queue);
    fair_queue->loop = loop;
    for (size_t i = 0; i < DAEMON_LINES; i++)
        fair_queue->daemons[i].fair_queue = fair_queue;
    ev_init(&fair_queue->wake, on_wake);
    return fair_queue;
}

static void line_free(struct line *line)
{
    free(line->user);
    free(line);
}

void fair_queue_destroy(struct fair_queue *fair_queue)
{
    ev_timer_stop(fair_queue->loop, &fair_queue->wake);
    table_clear(fair_queue->lines, line_free);
    vec_free(&fair_queue->overfilling);
    vec_free(&fair_queue->overfilled);
    free(fair_queue);
}

void turn_join(struct fair_queue *fair_queue, struct turn *turn, const char *user,
               void (*take)(void *context), void *context)
{
    struct line *line = table_find(fair_queue->lines, user);
    if (!line) {
        line = NEW(struct line);
        *line = (struct line){.user = xstrdup(user), .fair_queue = fair_queue};
        HASH_ADD_KEYPTR(hh, fair_queue->lines, line->user, strlen(user), line);
    }
    *turn = (struct turn){.line = line, .take = take, .context = context};
}

void turn_join_daemons(struct fair_queue *fair_queue, struct turn *turn, enum daemon_line line,
                       void (*take)(void *context), void *context)
{
    *turn = (struct turn){.line = &fair_queue->daemons[line], .take = take, .context = context};
}

static void step_out(struct turn *turn)
{
    if (turn->prev)
        DL_DELETE(turn->line->waiting, turn);
    turn->prev = NULL;
}

void turn_leave(struct turn *turn)
{
    if (!turn->line)
        return;
    turn_set_consulting(turn, false);
    step_out(turn);
    turn->line = NULL;
}

void turn_ask(struct turn *turn, bool first)
{
    struct line *line = turn->line;
    if (turn->prev || turn->consulting)
        return;
    if (first)
        DL_PREPEND(line->waiting, turn);
    else
        DL_APPEND(line->waiting, turn);
    if (!line->prev)
        DL_APPEND(line->fair_queue->busy, line);
}

void turn_set_consulting(struct turn *turn, bool consulting)
{
    turn->line->consulting -= turn->consulting;
    turn->line->consulting += consulting;
    turn->consulting = consulting;
    if (consulting)
        step_out(turn);
}

void turn_count_bytes(const struct turn *turn, size_t size)
{
    struct line *line = turn->line;
    line->batch_bytes += size;
    if (size > BATCH_BYTES)
        vec_push(&line->fair_queue->overfilling, line);
}

static void note_turn(const struct line *line, double now)
{
    struct fair_queue *fair_queue = line->fair_queue;
    if (fair_queue->latest != line)
        fair_queue->others_at = fair_queue->latest_at;
    fair_queue->latest = line;
    fair_queue->latest_at = now;
}

static bool is_alone(const struct line *line)
{
    const struct fair_queue *fair_queue = line->fair_queue;
    return fair_queue->latest == line && monotonic_seconds() - fair_queue->others_at > alone_after;
}

static void rest_after(struct line *line, double seconds)
{
    double excess = seconds - (is_alone(line) ? unnoticed_alone : unnoticed);
    double rest = fmin(excess * REST_FACTOR, longest_rest);
    if (rest > 0)
        line->rested_at = fmax(line->rested_at, monotonic_seconds() + rest);
}

/* Whether it can move, once it has rested. */
static bool is_free(struct line *line)
{
    if (line->batch != line->fair_queue->batch) {
        line->batch = line->fair_queue->batch;
        line->batch_seconds = 0;
        line->batch_bytes = 0;
        line->rested_at = line->user ? line->rested_at : 0;
    }
    if (!line->user)
        return line->waiting;
    return line->waiting && line->consulting < MAX_CONSULTING && line->batch_seconds < batch_part &&
           line->batch_bytes < BATCH_BYTES;
}

static void take_first_turn(struct line *line)
{
    struct turn *turn = line->waiting;
    step_out(turn);
    turn->take(turn->context);
}

/* By cpu time, or a user would pay for whatever else the machine does. */
static void give_slice(struct line *line)
{
    double began = thread_cpu_seconds(), now = began;
    note_turn(line, monotonic_seconds());
    while (now - began < slice && is_free(line)) {
        double turn_began = now;
        take_first_turn(line);
        now = thread_cpu_seconds();
        line->batch_seconds += now - turn_began;
        rest_after(line, now - turn_began);
    }
}

static void give_daemons_slice(struct line *line)
{
    double began = monotonic_seconds(), cpu_began = thread_cpu_seconds();
    do
        take_first_turn(line);
    while (line->waiting && monotonic_seconds() - began < daemons_slice);
    line->batch_seconds += thread_cpu_seconds() - cpu_began;
    double part = daemons_part + share_of_quickest * line->fair_queue->quickest_commit;
    line->rested_at = line->fair_queue->batch_began + (line->batch_seconds - part) / daemons_share;
}

void fair_queue_run(struct fair_queue *fair_queue)
{
    struct line *line = NULL, *next = NULL;
    DL_FOREACH_SAFE(fair_queue->busy, line, next) {
        if (is_free(line) && line->rested_at <= monotonic_seconds())
            (line->user ? give_slice : give_daemons_slice)(line);
        if (!line->waiting) {
            DL_DELETE(fair_queue->busy, line);
            line->prev = NULL;
        }
    }
}

void fair_queue_plan(struct fair_queue *fair_queue)
{
    double soonest = INFINITY;
    for (struct line *line = fair_queue->busy; line; line = line->next)
        if (is_free(line))
            soonest = fmin(soonest, line->rested_at);
    ev_timer_stop(fair_queue->loop, &fair_queue->wake);
    if (isinf(soonest))
        return;
    ev_timer_set(&fair_queue->wake, fmax(0, soonest - monotonic_seconds()), 0);
    ev_timer_start(fair_queue->loop, &fair_queue->wake);
}

void fair_queue_end_batch(struct fair_queue *fair_queue)
{
    line_list emptied = fair_queue->overfilled;
    emptied.count = 0;
    fair_queue->overfilled = fair_queue->overfilling;
    fair_queue->overfilling = emptied;
    fair_queue->batch++;
    fair_queue->batch_began = monotonic_seconds();
}

void fair_queue_committed(struct fair_queue *fair_queue, double seconds)
{
    double quickest = fair_queue->quickest_commit * forgetting;
    fair_queue->quickest_commit = quickest > 0 ? fmin(quickest, seconds) : seconds;
    vec_each(line, &fair_queue->overfilled)
        rest_after(*line, seconds);
}
