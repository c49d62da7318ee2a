#include "mom/agent/host_hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "mom/agent/hook_template.h"
#include "mom/hook_call.h"

#define STARTUP "exechost_startup"
#define PERIODIC "exechost_periodic"

/* A periodic hook. Its next turn is counted from the end of its last. */
struct round {
    struct host_hooks *all;
    ev_timer timer;
    struct hook_call *call;
    UT_hash_handle hh;
    char name[];
};

struct host_hooks {
    struct ev_loop *loop;
    struct node_identity node;
    const struct run_table *table;
    struct uplink *uplink;
    struct message *hooks;
    bool connected, started;
    struct hook_template *template; /* NULL while the node has no hooks */
    struct hook_call *startup;
    struct round *rounds;
};

struct host_hooks *host_hooks_open(struct ev_loop *loop, struct node_identity node,
                                   const struct run_table *table, struct uplink *uplink)
{
    struct host_hooks *self = NEW(struct host_hooks);
    *self = (struct host_hooks){.loop = loop, .node = node, .table = table, .uplink = uplink};
    return self;
}

/* `hook` is NULL for all that wait for the event. */
static struct hook_call *fire(struct host_hooks *self, const char *event, const char *hook,
                              void (*done)(void *context, struct message *answer), void *context)
{
    AUTO_WRITER struct writer task = {0};
    hook_task_begin(&task, self->hooks,
                    (struct event_message){.event = event, .node = self->node.name, .hook = hook});
    run_table_put_runs(self->table, &task, KEY(host_event, runs));
    return hook_call_start(self->loop, self->node.home, &task, done, context);
}

/* Takes the answer. */
static void report(struct host_hooks *self, struct message *answer, bool started_up)
{
    AUTO_WRITER struct writer out = {0};
    struct error err;
    if (get_error(answer->body, &err))
        log_line("%s: %s", started_up ? STARTUP : PERIODIC, err.text);
    put_hook_report(&out, answer->body, started_up);
    if (self->connected)
        uplink_send(self->uplink, writer_bytes(&out));
    message_free(answer);
}

static wire_list all_hooks(const struct host_hooks *self)
{
    return as_list(READ(hooks_message, self->hooks->body).hooks);
}

/* It has no name if there is none. */
static struct hook_definition find_periodic(const struct host_hooks *self, const char *name)
{
    wire_each(item, all_hooks(self)) {
        struct hook_definition hook = READ(hook_definition, item);
        if (text_equal(hook.name, name) && hook_awaits(hook, PERIODIC))
            return hook;
    }
    return (struct hook_definition){0};
}

static void set_turn(struct round *round, int64_t seconds)
{
    ev_timer_stop(round->all->loop, &round->timer);
    ev_timer_set(&round->timer, (double)seconds, 0);
    ev_timer_start(round->all->loop, &round->timer);
}

static void on_turn_over(void *context, struct message *answer)
{
    struct round *round = context;
    round->call = NULL;
    set_turn(round, find_periodic(round->all, round->name).freq.value);
    report(round->all, answer, false);
}

static void on_turn(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct round *round = timer->data;
    round->call = fire(round->all, PERIODIC, round->name, on_turn_over, round);
}

static void drop_round(struct host_hooks *self, struct round *round)
{
    HASH_DEL(self->rounds, round);
    ev_timer_stop(self->loop, &round->timer);
    hook_call_cancel(round->call);
    free(round);
}

static struct round *round_of(struct host_hooks *self, const char *name)
{
    struct round *round = table_open(self->rounds, name);
    round->all = self;
    ev_set_cb(&round->timer, on_turn);
    round->timer.data = round;
    return round;
}

/* Each has a turn at once, since it or the server may be new. */
static void follow_periodic(struct host_hooks *self)
{
    struct round *round = NULL, *next = NULL;
    HASH_ITER(hh, self->rounds, round, next)
        if (!find_periodic(self, round->name).name)
            drop_round(self, round);
    wire_each(item, all_hooks(self)) {
        struct hook_definition hook = READ(hook_definition, item);
        round = hook_awaits(hook, PERIODIC) ? round_of(self, hook.name) : NULL;
        if (round && !round->call)
            set_turn(round, 0);
    }
}

static void on_started_up(void *context, struct message *answer)
{
    struct host_hooks *self = context;
    self->startup = NULL;
    self->started = self->connected;
    report(self, answer, true);
    follow_periodic(self);
}

static void save(const struct message *hooks)
{
    AUTO_WRITER struct writer out = {0};
    AUTO_BUF struct buf old = {0};
    put_frame_copy(&out, hooks);
    bool saved = read_file_at(AT_FDCWD, HOOKS_FILE, out.buf.size, &old) &&
                 old.size == out.buf.size && memcmp(old.data, out.buf.data, old.size) == 0;
    if (!as_list(READ(hooks_message, hooks->body).hooks).size)
        unlink(HOOKS_FILE);
    else if (!saved &&
             !replace_file_at(AT_FDCWD, HOOKS_FILE, out.buf.data, out.buf.size, 0600, false))
        log_fatal("cannot write " HOOKS_FILE ", and no job may run without its hooks: %s",
                  strerror(errno));
}

static void follow_template(struct host_hooks *self)
{
    if (!all_hooks(self).size) {
        hook_template_close(self->template);
        self->template = NULL;
    } else if (!self->template) {
        self->template = hook_template_open(self->loop, self->node.home);
    }
}

void host_hooks_take(struct host_hooks *self, struct message *hooks)
{
    struct error err;
    if (get(hooks->body, KEY(hooks_message, hooks)) &&
        !schema_check(SCHEMA(hooks_message), hooks->body, &err))
        log_fatal("cannot use the server's hooks, and no job may run without them: %s", err.text);
    message_free(self->hooks);
    self->hooks = hooks;
    self->connected = true;
    follow_template(self);
    save(hooks);
    if (!self->started && !self->startup && hooks_await(hooks, STARTUP))
        self->startup = fire(self, STARTUP, NULL, on_started_up, self);
    if (!self->startup) {
        self->started = true;
        follow_periodic(self);
    }
}

void host_hooks_server_left(struct host_hooks *self)
{
    self->connected = false;
}

bool host_hooks_starting(const struct host_hooks *self)
{
    return !self->started;
}

void host_hooks_close(struct host_hooks *self)
{
    while (self->rounds)
        drop_round(self, self->rounds);
    hook_call_cancel(self->startup);
    hook_template_close(self->template);
    message_free(self->hooks);
    free(self);
}
