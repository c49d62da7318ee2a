#include "server/limits/readings.h"

#include <sys/param.h>

#include "common/base/log.h"
#include "common/base/table.h"
#include "common/pbs/dyn_res.h"
#include "common/pbs/fit.h"
#include "common/proto/scheduler.h"
#include "server/model/config.h"
#include "server/model/object.h"
#include "server/model/preemption.h"
#include "server/model/problems.h"
#include "server/model/run.h"

#define NO_ANSWER_YET "has not answered yet"

enum {
    LEAST_GAP_MS = 1000 /* from one start of a command to the next */
};

/* A run that is within its grace. That stands still while it is suspended. */
struct newcomer {
    const struct run *run;
    int64_t amount;
    bool maybe_seen; /* a reading has fallen since it started */
    UT_hash_handle hh;
};

struct reading {
    char *command;
    char *fault;      /* why it counts as 0, or NULL */
    int64_t reported; /* by the last command that succeeded */

    struct newcomer *newcomers;
    int64_t asked, seen; /* by those; of that, how much the readings show as taken */
    int64_t returned;    /* what was not seen of those that have ended since the command began */

    int64_t serial; /* of the command that is under way, or 0 */
    int64_t began_ms;
    bool hurried; /* the next is not to wait for the period */
    UT_hash_handle hh;
    char name[];
};

static const char *setting(const struct server *server, const char *name)
{
    return object_value(object_find(server, KIND_SCHED, SINGLE_NAME), name);
}

static int64_t seconds_of(const struct server *server, const char *name)
{
    return value_amount(TYPE_DURATION, setting(server, name));
}

static enum value_type type_of(const struct server *server, const struct reading *reading)
{
    return resource_find(&server->config.resources, reading->name)->type;
}

static int64_t asked_of(const struct server *server, const struct reading *reading,
                        const struct shape *shape)
{
    return value_amount(type_of(server, reading), props_get(&shape->resources, reading->name));
}

/* What runs may have yet to check out. */

static bool is_past_grace(const struct server *server, const struct run *run, int64_t time_ms)
{
    int64_t time = time_ms / 1000;
    return (run->state == RUN_RUNNING || run->state == RUN_SUSPENDED) &&
           time - run->started - run_paused(run, time) >= seconds_of(server, DYN_RES "_grace");
}

static int64_t pending(const struct reading *reading)
{
    return reading->asked - reading->seen;
}

/* A reading does not say whose checkout it shows. It is safe to take it for that of the run which
 * goes, since the others then stay pending. Gives how much of the run's was not seen. */
static int64_t let_go(struct reading *reading, struct newcomer *newcomer)
{
    int64_t amount = newcomer->amount;
    int64_t seen = newcomer->maybe_seen ? MIN(reading->seen, amount) : 0;
    amount_book(&reading->asked, amount, -1);
    reading->seen -= seen;
    /* NOLINTNEXTLINE(clang-analyzer-*): it is in the table */
    HASH_DEL(reading->newcomers, newcomer);
    free(newcomer);
    return amount - seen;
}

static void count_start(struct server *server, struct reading *reading, const struct run *run)
{
    int64_t amount = asked_of(server, reading, run->shape);
    if (amount <= 0 || is_past_grace(server, run, server->now_ms) ||
        table_find_key(reading->newcomers, run))
        return;
    struct newcomer *newcomer = NEW(struct newcomer);
    *newcomer = (struct newcomer){.run = run, .amount = amount};
    HASH_ADD_PTR(reading->newcomers, run, newcomer);
    amount_book(&reading->asked, amount, 1);
    server->readings->changed = true;
}

/* What it has checked out is free only once a reading says so: it may have given that back early,
 * and it would then count twice. */
static void count_end(struct server *server, struct reading *reading, const struct run *run)
{
    struct newcomer *newcomer = table_find_key(reading->newcomers, run);
    reading->hurried |= asked_of(server, reading, run->shape) > 0;
    if (!newcomer)
        return;
    amount_add_capped(&reading->returned, let_go(reading, newcomer), 1);
    server->readings->changed = true;
}

static void take_figure(struct server *server, struct reading *reading, int64_t reported)
{
    int64_t fall = amount_left(MAX(0, reading->reported - reported), reading->returned);
    reading->seen += MIN(fall, MAX(0, pending(reading)));
    reading->reported = reported;
    for (struct newcomer *each = reading->newcomers, *next = NULL; each; each = next) {
        next = each->hh.next;
        each->maybe_seen |= fall > 0;
        if (is_past_grace(server, each->run, reading->began_ms))
            let_go(reading, each);
    }
}

bool readings_allow_run(const struct server *server, const struct shape *shape)
{
    table_each(reading, server->readings->by_name)
        if (asked_of(server, reading, shape) >
            amount_left(reading->fault ? 0 : reading->reported, pending(reading)))
            return false;
    return true;
}

void readings_put(struct server *server, struct writer *out)
{
    put_list(BEGIN_MESSAGE(out, readings_change, {}), KEY(readings_change, resources));
    table_each(reading, server->readings->by_name)
        PUT_PART(out, NULL, resource_reading,
                 {reading->name, reading->fault ? 0 : reading->reported, pending(reading),
                  reading->fault});
    put_end(out);
    frame_end(out);
    server->readings->changed = false;
}

/* Commands. */

/* `fault` may be NULL. Only a change is logged. */
static void set_fault(struct server *server, struct reading *reading, const char *fault)
{
    if (text_equal(fault, reading->fault))
        return;
    if (fault) {
        log_line(DYN_RES ": %s counts as 0, since its command %s", reading->name, fault);
        problem_report(server, DYN_RES, reading->name, PROBLEM_UNTIL_CLEARED,
                       "No job that needs %s starts, since its " DYN_RES " command %s",
                       reading->name, fault);
    } else {
        log_line(DYN_RES ": the command for %s answers", reading->name);
        problem_clear(server, DYN_RES, reading->name);
    }
    free(reading->fault);
    reading->fault = xstrdup(fault);
    server->readings->changed = true;
}

/* NULL if the line is an amount. The caller frees the text. */
static char *read_line(enum value_type type, const char *line, int64_t *amount)
{
    if (!*line)
        return xstrdup("printed nothing");
    if (value_parse(type, line, amount) && *amount >= 0)
        return NULL;
    struct buf fault = {0};
    AUTO_FREE char *opening = xasprintf("printed '%.40s'", line);
    text_add_printable(&fault, opening);
    buf_add_text(&fault, ", which is not an amount");
    return buf_take(&fault);
}

void server_has_read(struct server *server, const struct read_order *order, const char *line,
                     const char *failure)
{
    struct reading *reading = table_find(server->readings->by_name, order->resource);
    if (!reading || reading->serial != order->serial)
        return;
    int64_t amount = 0, reported = reading->reported, before = pending(reading);
    AUTO_FREE char *fault =
        failure ? xstrdup(failure) : read_line(type_of(server, reading), line, &amount);
    reading->serial = 0;
    if (fault)
        reading->began_ms = server->now_ms; /* one that was killed needs time to die */
    else
        take_figure(server, reading, amount);
    set_fault(server, reading, fault);
    server->readings->changed |= reported != reading->reported || before != pending(reading);
}

/* The clock may have been set back. */
static int64_t due_ms(const struct server *server, const struct reading *reading)
{
    int64_t gap_ms = reading->hurried ? LEAST_GAP_MS : 1000 * seconds_of(server, DYN_RES "_period");
    return reading->began_ms > server->now_ms ? server->now_ms : reading->began_ms + gap_ms;
}

int64_t readings_collect(struct server *server, struct effects *effects)
{
    struct readings *readings = server->readings;
    int64_t wake_ms = 0;
    vec_each(name, &readings->dropped)
        vec_push(&effects->read_orders, (struct read_order){.resource = *name});
    vec_free(&readings->dropped);
    table_each(reading, readings->by_name) {
        int64_t due = reading->serial ? 0 : due_ms(server, reading);
        if (due > server->now_ms)
            wake_ms = wake_ms ? MIN(wake_ms, due) : due;
        if (reading->serial || due > server->now_ms)
            continue;
        reading->serial = ++readings->serial;
        reading->began_ms = server->now_ms;
        reading->hurried = false;
        reading->returned = 0;
        vec_push(&effects->read_orders,
                 (struct read_order){xstrdup(reading->name), xstrdup(reading->command),
                                     readings->alarm, reading->serial});
    }
    return wake_ms;
}

/* Settings. */

static void reading_free(struct reading *reading)
{
    table_clear(reading->newcomers, free);
    free(reading->command);
    free(reading->fault);
    free(reading);
}

static void drop(struct server *server, struct reading *reading)
{
    problem_clear(server, DYN_RES, reading->name);
    vec_push(&server->readings->dropped, xstrdup(reading->name));
    /* NOLINTNEXTLINE(clang-analyzer-*): it is in the table */
    HASH_DEL(server->readings->by_name, reading);
    reading_free(reading);
    server->readings->changed = true;
}

static void add(struct server *server, const char *name, const char *command)
{
    struct reading *reading = table_open(server->readings->by_name, name);
    reading->command = xstrdup(command);
    reading->fault = xstrdup(NO_ANSWER_YET);
    for (const struct run *run = server->active_runs; run; run = run->next)
        count_start(server, reading, run);
    server->readings->changed = true;
}

/* Another alarm begins the commands anew, so that it also frees one that hangs. */
void readings_open(struct server *server)
{
    struct readings *readings = server->readings;
    int64_t alarm = seconds_of(server, DYN_RES "_alarm");
    AUTO_PROPS props commands = {0};
    struct error err;
    dyn_res_parse(setting(server, DYN_RES), &commands, &err);
    for (struct reading *reading = readings->by_name, *next = NULL; reading; reading = next) {
        next = reading->hh.next;
        reading->hurried = true;
        reading->serial = alarm == readings->alarm ? reading->serial : 0;
        if (!text_equal(props_get(&commands, reading->name), reading->command))
            drop(server, reading);
    }
    readings->alarm = alarm;
    vec_each(command, &commands)
        if (!table_find(readings->by_name, command->name) &&
            resource_find(&server->config.resources, command->name))
            add(server, command->name, command->value);
}

void readings_free(struct readings *readings)
{
    table_clear(readings->by_name, reading_free);
    vec_each(name, &readings->dropped)
        free(*name);
    vec_free(&readings->dropped);
}

void readings_on_event(struct server *server, const struct event *event)
{
    if (event->kind == EVENT_OBJECT_CHANGED && event->object->kind <= KIND_SCHED)
        readings_open(server);
    /* A suspended run keeps its licences, though it is off the books. */
    bool booked = event->kind == EVENT_RUN_BOOKED;
    if (booked ? event->run->state == RUN_SUSPENDED
               : event->kind != EVENT_RUN_CHANGED || run_is_active(event->run))
        return;
    table_each(reading, server->readings->by_name) {
        if (booked && event->number > 0)
            count_start(server, reading, event->run);
        else
            count_end(server, reading, event->run);
    }
}
