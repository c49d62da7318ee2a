#include "mom/agent/run_table.h"

#include <inttypes.h>

#include "common/base/table.h"
#include "common/proto/hooks.h"

enum {
    /* Each takes a process and a megabyte, outside the job's limits. */
    MAX_ASKS = 16
};

struct known_run {
    struct run_key key;
    bool attended;                         /* its shepherd is connected */
    struct writer started, usage, outcome; /* the latest report of each kind */
    struct writer update, kill;            /* the latest order of each kind */
    struct writer orders;                  /* wait for the shepherd */
    struct writer for_process;             /* also wait for the owner's process to exist */
    VEC(int64_t) asks;                     /* this server's questions that the shepherd has */
    UT_hash_handle hh;
};

void effects_free(struct effects *effects)
{
    writer_free(&effects->to_server);
    vec_each(effect, &effects->list)
        buf_free(&effect->data);
    vec_free(&effects->list);
    *effects = (struct effects){0};
}

static bool holds(const struct writer *frames)
{
    return frames->buf.size > 0;
}

/* Takes what `frames` holds, unless it is NULL. */
static void add_effect(struct run_table *table, enum effect_kind kind, struct run_key key,
                       struct writer *frames)
{
    vec_push(&table->effects->list,
             (struct effect){kind, key, frames ? frames->buf : (struct buf){0}});
    if (frames)
        *frames = (struct writer){0};
}

static void add_frames(struct writer *out, const struct writer *frames)
{
    if (holds(frames))
        buf_add(&out->buf, frames->buf.data, frames->buf.size);
}

void run_table_tell_server(struct run_table *table, const struct writer *frames)
{
    if (table->welcomed)
        add_frames(&table->effects->to_server, frames);
}

static struct known_run *add_run(struct run_table *table, struct run_key key)
{
    struct known_run *run = NEW(struct known_run);
    run->key = key;
    HASH_ADD(hh, table->runs, key, sizeof key, run);
    return run;
}

static void drop_run(struct run_table *table, struct known_run *run)
{
    HASH_DEL(table->runs, run);
    writer_free(&run->started);
    writer_free(&run->usage);
    writer_free(&run->outcome);
    writer_free(&run->update);
    writer_free(&run->kill);
    writer_free(&run->orders);
    writer_free(&run->for_process);
    vec_free(&run->asks);
    free(run);
}

struct run_table *run_table_create(int64_t epoch, struct effects *effects)
{
    struct run_table *table = NEW(struct run_table);
    *table = (struct run_table){.effects = effects, .epoch = epoch};
    return table;
}

void run_table_destroy(struct run_table *table)
{
    while (table->runs)
        drop_run(table, table->runs);
    free(table);
}

void run_table_put_latest_orders(const struct run_table *table, struct run_key key,
                                 struct writer *out)
{
    const struct known_run *run = table_find_key(table->runs, key);
    if (!run)
        return;
    add_frames(out, &run->update);
    add_frames(out, &run->kill);
}

void run_table_put_runs(const struct run_table *table, struct writer *out, const char *key)
{
    put_list(out, key);
    table_each(run, table->runs)
        PUT_PART(out, NULL, run_key, run->key);
    put_end(out);
}

static void repeat_reports(struct run_table *table, const struct known_run *run)
{
    if (holds(&run->outcome)) {
        run_table_tell_server(table, &run->outcome);
    } else {
        run_table_tell_server(table, &run->started);
        run_table_tell_server(table, &run->usage);
    }
}

static void pass_orders_on(struct run_table *table, struct known_run *run)
{
    if (!run->attended || holds(&run->outcome))
        return;
    if (holds(&run->orders))
        add_effect(table, EFFECT_ORDER, run->key, &run->orders);
    if (holds(&run->for_process) && holds(&run->started))
        add_effect(table, EFFECT_ORDER, run->key, &run->for_process);
}

static void on_welcome(struct run_table *table, const struct message *welcome)
{
    struct writer reason = {0};
    struct error err;
    int64_t epoch = READ(agent_welcome, welcome->body).epoch;
    if (get_error(welcome->body, &err))
        buf_printf(&reason.buf, "the server refuses this node: %s", err.text);
    else if (epoch < table->epoch)
        buf_printf(&reason.buf,
                   "refusing a server of epoch %" PRId64 ", after one of epoch %" PRId64, epoch,
                   table->epoch);
    table->welcomed = !holds(&reason);
    if (!table->welcomed) {
        add_effect(table, EFFECT_HANG_UP, (struct run_key){0}, &reason);
        return;
    }
    if (epoch > table->epoch)
        add_effect(table, EFFECT_SAVE_EPOCH, (struct run_key){0}, NULL);
    table->epoch = epoch;
    table_each(run, table->runs)
        repeat_reports(table, run);
}

static void keep_latest(struct writer *slot, const struct message *message)
{
    writer_clear(slot);
    put_frame_copy(slot, message);
}

/* For a run that the table does not know. */
static struct known_run *add_refused_run(struct run_table *table, struct run_key key,
                                         const char *why)
{
    struct known_run *run = add_run(table, key);
    PUT_MESSAGE(&run->outcome, failed_report, {key, .cause = "killed", .text = why});
    return run;
}

/* In the next three, `run` is NULL if the key is unknown. */

static void on_start(struct run_table *table, struct run_key key, struct known_run *run,
                     const struct message *order)
{
    if (!run && table->leaving)
        run = add_refused_run(table, key, NODE_IS_LEAVING);
    if (run) {
        repeat_reports(table, run);
        return;
    }
    struct writer frame = {0};
    add_run(table, key);
    put_frame_copy(&frame, order);
    add_effect(table, EFFECT_START, key, &frame);
}

static void on_kill(struct run_table *table, struct run_key key, struct known_run *run,
                    const struct message *order)
{
    if (!run)
        run = add_refused_run(table, key, "it was ended before it started");
    keep_latest(&run->kill, order);
    put_frame_copy(&run->orders, order);
    run_table_tell_server(table, &run->outcome);
}

static void on_peek(struct run_table *table, struct known_run *run, const struct message *order)
{
    struct call call = READ(call, order->body);
    struct writer *out = &table->effects->to_server;
    if (!run || !run->attended || holds(&run->outcome)) {
        PUT_MESSAGE(out, peek_answer, {.call = call});
    } else if (run->asks.count == MAX_ASKS) {
        put_error(
            BEGIN_MESSAGE(out, answer_message, {call}),
            &(struct error){E_NO_RESOURCES, "Too many are reading this job's output; try again"});
        frame_end(out);
    } else {
        vec_push(&run->asks, call.ask);
        put_frame_copy(&run->orders, order);
    }
}

static void on_forget(struct run_table *table, struct known_run *run)
{
    if (holds(&run->outcome)) {
        add_effect(table, EFFECT_FORGET, run->key, NULL);
        drop_run(table, run);
        return;
    }
    /* The server has given its resources away, so it may not go on. */
    writer_clear(&run->kill);
    PUT_MESSAGE(&run->kill, kill_order, {run->key, .force = true, .requeue = true});
    add_frames(&run->orders, &run->kill);
}

static void take_order(struct run_table *table, struct run_key key, const struct message *order)
{
    struct known_run *run = table_find_key(table->runs, key);
    if (run && IS_MESSAGE(order, update_order))
        keep_latest(&run->update, order);
    if (IS_MESSAGE(order, start_order))
        on_start(table, key, run, order);
    else if (IS_MESSAGE(order, kill_order))
        on_kill(table, key, run, order);
    else if (IS_MESSAGE(order, peek_order))
        on_peek(table, run, order);
    else if (run && IS_MESSAGE(order, forget_order))
        on_forget(table, run);
    else if (run && (IS_MESSAGE(order, update_order) || IS_MESSAGE(order, clear_order)))
        put_frame_copy(&run->orders, order);
    else if (run && (IS_MESSAGE(order, signal_order) || IS_MESSAGE(order, message_order)))
        put_frame_copy(&run->for_process, order);
}

void run_table_server_said(struct run_table *table, const struct message *message)
{
    struct run_key key;
    if (IS_MESSAGE(message, agent_welcome))
        on_welcome(table, message);
    if (!table->welcomed || !run_key_get(message->body, &key))
        return;
    take_order(table, key, message);
    struct known_run *run = table_find_key(table->runs, key);
    if (run)
        pass_orders_on(table, run);
}

void run_table_server_left(struct run_table *table)
{
    table->welcomed = false;
    /* The next server may use the same numbers for other people's questions. */
    table_each(run, table->runs)
        vec_free(&run->asks);
}

void run_table_leave(struct run_table *table)
{
    AUTO_WRITER struct writer frame = {0};
    PUT_MESSAGE(&frame, agent_leaving, {});
    run_table_tell_server(table, &frame);
    table->leaving = true;
}

void run_table_run_found(struct run_table *table, struct run_key key)
{
    if (!table_find_key(table->runs, key))
        add_run(table, key);
}

void run_table_shepherd_came(struct run_table *table, struct run_key key)
{
    struct known_run *run = table_find_key(table->runs, key);
    if (!run)
        return;
    run->attended = true;
    pass_orders_on(table, run);
}

static void give_up_asks(struct run_table *table, struct known_run *run)
{
    vec_each(ask, &run->asks)
        PUT_MESSAGE(&table->effects->to_server, peek_answer, {.call.ask = *ask});
    vec_free(&run->asks);
}

void run_table_shepherd_left(struct run_table *table, struct run_key key)
{
    struct known_run *run = table_find_key(table->runs, key);
    if (!run)
        return;
    run->attended = false;
    give_up_asks(table, run);
}

static void relay_answer(struct run_table *table, struct known_run *run,
                         const struct message *answer)
{
    int64_t ask = READ(call, answer->body).ask;
    for (size_t i = 0; i < run->asks.count; i++) {
        if (run->asks.items[i] == ask) {
            vec_remove(&run->asks, i);
            put_frame_copy(&table->effects->to_server, answer);
            return;
        }
    }
}

static struct writer *report_slot(struct known_run *run, const struct message *report)
{
    if (IS_MESSAGE(report, started_report))
        return &run->started;
    if (IS_MESSAGE(report, usage_report))
        return &run->usage;
    return is_outcome(report) ? &run->outcome : NULL;
}

/* Whether the server has something to do once it has this report of use. */
static bool is_awaited(const struct message *usage)
{
    struct usage_report report = READ(usage_report, usage->body);
    return report.clearing.over || report.suspension.value;
}

void run_table_run_said(struct run_table *table, struct run_key key, const struct message *message)
{
    struct known_run *run = table_find_key(table->runs, key);
    if (!run || holds(&run->outcome))
        return;
    if (IS_MESSAGE(message, peek_answer))
        relay_answer(table, run, message);
    if (IS_MESSAGE(message, reports_message) && table->welcomed)
        put_frame_copy(&table->effects->to_server, message);
    if (is_outcome(message))
        give_up_asks(table, run);
    struct writer *slot = report_slot(run, message);
    if (slot) {
        keep_latest(slot, message);
        run_table_tell_server(table, slot);
        if (table->welcomed && slot == &run->usage && !is_awaited(message))
            table->effects->unhurried_size += slot->buf.size;
        pass_orders_on(table, run);
    }
}
