#include "mom/agent/shepherds.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "common/net/channel.h"
#include "common/net/unix_socket.h"
#include "mom/agent/owners.h"
#include "mom/agent/pool.h"
#include "mom/agent/start_queue.h"
#include "mom/agent/watchdog.h"
#include "mom/descriptor.h"
#include "mom/layout.h"
#include "mom/record.h"

#define INSPECTION_SECONDS 0.2

enum {
    MAX_TAKEOVERS = 3,
    STARTS_PER_CPU = 2,
};

/* The place of one run's shepherd. */
struct slot {
    struct shepherds *all;
    struct run_key key;
    struct channel *channel; /* NULL while no shepherd is connected */
    int socket;              /* the channel's */
    ev_timer inspection;     /* runs while the run has neither a channel nor an outcome */
    pid_t pid;               /* of the shepherd, if this agent started it */
    struct silence silence;
    bool unheard; /* an earlier agent's run, on which the server has had no say yet */
    bool ended;
    int takeovers;
    UT_hash_handle hh;
};

struct shepherds {
    struct ev_loop *loop;
    struct run_table *table;
    struct node_identity node;
    struct pool *pool;
    struct start_queue *starts;
    ev_io listener;
    ev_timer watchdog;
    struct slot *slots;
    known_owners owners;
};

static void on_inspection(struct ev_loop *loop, ev_timer *timer, int events);
static const struct channel_handlers shepherd_handlers;

static struct slot *add_slot(struct shepherds *all, struct run_key key)
{
    struct slot *slot = NEW(struct slot);
    *slot = (struct slot){.all = all, .key = key};
    ev_timer_init(&slot->inspection, on_inspection, 0, INSPECTION_SECONDS);
    slot->inspection.data = slot;
    HASH_ADD(hh, all->slots, key, sizeof key, slot);
    return slot;
}

static void drop_slot(struct shepherds *all, struct slot *slot)
{
    HASH_DEL(all->slots, slot);
    ev_timer_stop(all->loop, &slot->inspection);
    channel_close(slot->channel);
    free(slot);
}

static void attend(struct slot *slot, int fd)
{
    slot->socket = fd;
    slot->silence = (struct silence){0};
    slot->unheard = false;
    slot->channel = channel_open(slot->all->loop, fd, &shepherd_handlers, slot);
    ev_timer_stop(slot->all->loop, &slot->inspection);
    run_table_shepherd_came(slot->all->table, slot->key);
}

static void report(struct slot *slot, const struct message *message)
{
    if (is_outcome(message)) {
        slot->ended = true;
        ev_timer_stop(slot->all->loop, &slot->inspection);
    }
    start_queue_note_start(slot->all->starts, slot->key);
    run_table_run_said(slot->all->table, slot->key, message);
}

/* For a run that no shepherd can speak for. */
static void report_own(struct slot *slot, const struct writer *frame)
{
    struct bytes bytes = writer_bytes(frame);
    struct error err;
    AUTO_MESSAGE struct message *message = frame_take(&bytes, &err);
    report(slot, message);
}

/* A status that is on record stands. */
static void give_up(struct slot *slot, const struct record *record)
{
    const struct run_progress *progress = &record->progress;
    bool lost = progress->stage == STAGE_RUNNING || progress->ending.lost || progress->ending.cause;
    AUTO_WRITER struct writer out = {0};
    log_line("run %s: giving it up%s", run_key_name(slot->key).text, lost ? " as lost" : "");
    struct ended_report end = {
        .key = slot->key,
        .exit_status = lost ? EXIT_STATUS_LOST : progress->ending.exit_status,
        .ended = wall_clock_ms() / 1000,
        .usage = progress->usage,
        .exceeded = progress->ending.exceeded,
        .delivered = progress->delivered,
        .note = "the node could not clear up after it",
        .lost = lost,
        .hooks = progress->hooks,
    };
    PUT_MESSAGE(&out, ended_report, end);
    report_own(slot, &out);
}

static bool assign_shepherd(struct slot *slot, enum duty duty, int record, const char *owner,
                            struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "cannot make a socket for a shepherd");
    AUTO_CLOSE int theirs = ends[1];
    struct assignment assignment = {duty, slot->key, record, theirs};
    slot->pid = pool_assign(slot->all->pool, &assignment, owner, err);
    if (!slot->pid) {
        close(ends[0]);
        return false;
    }
    attend(slot, ends[0]);
    return true;
}

static void take_over(struct slot *slot, int record)
{
    AUTO_WRITER struct writer orders = {0};
    struct error err;
    log_line("run %s: its shepherd is gone", run_key_name(slot->key).text);
    run_table_put_latest_orders(slot->all->table, slot->key, &orders);
    record_append(record, writer_bytes(&orders));
    if (!assign_shepherd(slot, DUTY_TAKE_OVER, record, NULL, &err))
        log_line("%s", err.text);
}

/* Finds out from its record what has become of a run whose shepherd is not connected. */
static void inspect(struct slot *slot)
{
    AUTO_RECORD struct record record = {0};
    AUTO_CLOSE int fd = record_claim(slot->key);
    if (fd < 0 && errno != ENOENT)
        return;
    if (fd >= 0 && record_read(fd, &record) && record.frames[FRAME_OUTCOME])
        report(slot, record.frames[FRAME_OUTCOME]);
    /* The job may have run elsewhere since, and that run's output must stand. */
    else if (slot->unheard && record.progress.stage > STAGE_RUNNING)
        slot->unheard = !slot->all->table->welcomed;
    else if (!record.frames[FRAME_ORDER] || slot->takeovers++ == MAX_TAKEOVERS)
        give_up(slot, &record);
    else
        take_over(slot, fd);
}

static void on_inspection(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    inspect(timer->data);
}

static void watch_unattended(struct slot *slot)
{
    ev_timer_again(slot->all->loop, &slot->inspection);
    inspect(slot);
}

static void on_shepherd_message(void *context, struct message *message)
{
    struct slot *slot = context;
    slot->silence = (struct silence){0};
    bool is_sound = message_is_sound(message);
    if (is_sound && IS_MESSAGE(message, run_owner)) {
        owners_remember(&slot->all->owners, message, monotonic_ms());
        return;
    }
    if (is_sound)
        report(slot, message);
    message_free(message);
}

static void on_shepherd_closed(void *context, UNUSED const struct error *err)
{
    struct slot *slot = context;
    channel_close(slot->channel);
    slot->channel = NULL;
    slot->pid = 0;
    run_table_shepherd_left(slot->all->table, slot->key);
    if (!slot->ended)
        watch_unattended(slot);
}

static const struct channel_handlers shepherd_handlers = {on_shepherd_message, on_shepherd_closed};

/* A shepherd of any release reads a frame that it does not know, so that serves as the answer. */
static void check_on(struct slot *slot)
{
    int unread = 0;
    if (!slot->channel || (ioctl(slot->socket, SIOCOUTQ, &unread) == 0 && unread > 0)) {
        if (watchdog_round(&slot->silence, slot->all->table, slot->key, slot->pid))
            on_shepherd_closed(slot, NULL);
        return;
    }
    slot->silence = (struct silence){0};
    CHANNEL_SAY(slot->channel, shepherd_ping, {});
}

static void on_watchdog(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct shepherds *all = timer->data;
    table_each(slot, all->slots)
        if (!slot->ended)
            check_on(slot);
}

/* The shepherd of an earlier agent names its run in a first frame, which is worth waiting for: it
 * is sent on connecting, and only this user can connect. */
static void on_caller(UNUSED struct ev_loop *loop, ev_io *listener, UNUSED int events)
{
    static const struct timeval patience = {.tv_sec = 1};
    struct shepherds *all = listener->data;
    struct error err;
    struct run_key key;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    AUTO_MESSAGE struct message *hello = wire_receive(fd, &err);
    struct slot *slot =
        hello && run_key_get(hello->body, &key) ? table_find_key(all->slots, key) : NULL;
    if (slot && !slot->channel)
        attend(slot, fd);
    else
        close(fd);
}

static bool find_records(struct shepherds *all, struct error *err)
{
    run_keys keys = {0};
    if (!records_list(&keys))
        return fail_errno(err, "cannot list the run records");
    vec_each(key, &keys) {
        run_table_run_found(all->table, *key);
        struct slot *slot = add_slot(all, *key);
        slot->unheard = true;
        watch_unattended(slot);
    }
    vec_free(&keys);
    return true;
}

static void refuse(struct slot *slot, const char *cause, const char *text)
{
    AUTO_WRITER struct writer out = {0};
    log_line("run %s: %s", run_key_name(slot->key).text, text);
    PUT_MESSAGE(&out, failed_report, {slot->key, .cause = cause, .text = text});
    report_own(slot, &out);
}

static void start_run(void *context, struct run_key key, struct bytes order)
{
    struct shepherds *all = context;
    struct error err;
    struct slot *slot = add_slot(all, key);
    if (all->table->leaving) {
        refuse(slot, "killed", NODE_IS_LEAVING);
        return;
    }
    AUTO_MESSAGE struct message *frame = frame_take(&(struct bytes){order.data, order.size}, &err);
    AUTO_WRITER struct writer out = {0};
    struct start_order start = READ(start_order, frame ? frame->body : NULL);
    const struct message *owner =
        owners_recall(&all->owners, start.owner, start.group, monotonic_ms());
    buf_add(&out.buf, order.data, order.size);
    if (owner)
        put_frame_copy(&out, owner);
    AUTO_CLOSE int record = record_create(key, all->node.boot_id, writer_bytes(&out));
    if (record < 0 && errno == EEXIST) {
        watch_unattended(slot);
        return;
    }
    if (record < 0)
        error_set_errno(&err, "cannot make the run's record");
    else if (assign_shepherd(slot, DUTY_START, record, start.owner, &err))
        return;
    refuse(slot, "node", err.text);
}

struct shepherds *shepherds_open(struct ev_loop *loop, struct run_table *table,
                                 struct node_identity node, struct error *err)
{
    struct pool *pool = pool_open(loop, node.home, node.name);
    int fd = pool ? unix_listen(RECORDS_FOLDER, AGENT_SOCKET) : -1;
    if (fd < 0) {
        error_set_errno(err, "cannot listen for shepherds");
        pool_close(pool);
        return NULL;
    }
    struct shepherds *all = NEW(struct shepherds);
    *all = (struct shepherds){.loop = loop, .table = table, .node = node, .pool = pool};
    all->starts = start_queue_open(loop, STARTS_PER_CPU * (size_t)get_nprocs(), start_run, all);
    ev_io_init(&all->listener, on_caller, fd, EV_READ);
    ev_timer_init(&all->watchdog, on_watchdog, 0, WATCHDOG_ROUND_SECONDS);
    all->listener.data = all->watchdog.data = all;
    ev_timer_again(loop, &all->watchdog);
    ev_io_start(loop, &all->listener);
    if (find_records(all, err))
        return all;
    shepherds_close(all);
    return NULL;
}

void shepherds_close(struct shepherds *all)
{
    ev_io_stop(all->loop, &all->listener);
    ev_timer_stop(all->loop, &all->watchdog);
    close(all->listener.fd);
    while (all->slots)
        drop_slot(all, all->slots);
    owners_free(&all->owners);
    start_queue_close(all->starts);
    pool_close(all->pool);
    free(all);
}

void shepherds_start(struct shepherds *all, struct run_key key, struct bytes order)
{
    start_queue_add(all->starts, key, order);
}

void shepherds_order(struct shepherds *all, struct run_key key, struct bytes frames)
{
    struct slot *slot = table_find_key(all->slots, key);
    if (!slot || !slot->channel)
        return;
    slot->silence.ordered = true;
    channel_send(slot->channel, frames);
}

/* A caller whose stream is closed tries again, so a shepherd that is busy is not waited for. */
void shepherds_pass_stream(struct shepherds *all, int stream, const wire_value *header)
{
    AUTO_WRITER struct writer out = {0};
    struct run_key key;
    struct slot *slot = run_key_get(header, &key) ? table_find_key(all->slots, key) : NULL;
    PUT_MESSAGE(&out, stream_order, {header});
    ssize_t sent = slot && slot->channel && !channel_unsent(slot->channel)
                       ? descriptor_send(slot->socket, writer_bytes(&out), &stream, 1)
                       : -1;
    if (sent > 0 && (size_t)sent < out.buf.size)
        channel_send(slot->channel,
                     (struct bytes){out.buf.data + sent, out.buf.size - (size_t)sent});
}

/* A shepherd that is still there sees its connection close and its record gone, and is done. */
void shepherds_forget(struct shepherds *all, struct run_key key)
{
    struct slot *slot = table_find_key(all->slots, key);
    record_remove(key);
    if (slot)
        drop_slot(all, slot);
}
