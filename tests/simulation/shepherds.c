#include "tests/simulation/shepherds.h"

#include "common/proto/agent.h"
#include "mom/layout.h"
#include "tests/simulation/blame.h"
#include "tests/simulation/promises.h"

enum {
    EXIT_STATUS_TERMINATED = 271,
    LONGEST_JOB_MS = 4000,
};

shepherd_list shepherds;

struct shepherd *shepherd_find(int node, struct run_key key)
{
    vec_each(shepherd, &shepherds)
        if ((*shepherd)->node == node && memcmp(&(*shepherd)->key, &key, sizeof key) == 0)
            return *shepherd;
    return NULL;
}

struct shepherd *shepherd_create(int node, struct run_key key, struct bytes order)
{
    struct shepherd *self = NEW(struct shepherd);
    *self = (struct shepherd){.node = node, .key = key};
    snprintf(self->name, sizeof self->name, "shepherd %s@%s", run_key_name(key).text,
             node_name(node));
    mailbox_add(&self->orders, order);
    self->order = mailbox_take(&self->orders, node_name(node), self->name);
    vec_push(&shepherds, self);
    return self;
}

void shepherd_remove(struct shepherd *shepherd)
{
    size_t index = 0;
    require(!shepherd->running, "%s is forgotten while its job runs", shepherd->name);
    while (shepherds.items[index] != shepherd)
        index++;
    vec_remove(&shepherds, index);
    message_free(shepherd->order);
    writer_free(&shepherd->started);
    writer_free(&shepherd->outcome);
    mailbox_clear(&shepherd->orders);
    mailbox_clear(&shepherd->reports);
    free(shepherd);
}

static void report(struct shepherd *self, const struct writer *frame)
{
    if (self->attended)
        mailbox_add(&self->reports, writer_bytes(frame));
}

void shepherd_repeat_reports(struct shepherd *shepherd)
{
    if (!shepherd->taking_over)
        report(shepherd, &shepherd->started);
    report(shepherd, &shepherd->outcome);
}

static bool is_sister(const struct shepherd *self)
{
    return READ(start_order, self->order->body).sister;
}

static void begin_processes(struct shepherd *self)
{
    trace("%s: its processes begin", self->name);
    self->running = true;
    promises_processes_began(self->node, self->order->body);
}

static void end_processes(struct shepherd *self)
{
    if (!self->running)
        return;
    trace("%s: its processes end", self->name);
    self->running = false;
    promises_processes_ended(self->node, self->order->body);
}

static void refuse(struct shepherd *self, const char *cause, const char *why)
{
    blame_note_failure(self->node, self->key);
    job_with_id(self->key.job)->refusals_by_nodes += text_equal(cause, "hook");
    PUT_MESSAGE(&self->outcome, failed_report, {self->key, .cause = cause, .text = why ? why : ""});
    report(self, &self->outcome);
}

static void finish(struct shepherd *self, int64_t exit_status)
{
    end_processes(self);
    int64_t ended = (world.now_ms + (mishap(8) ? clock_error_ms() : 0)) / 1000;
    PUT_MESSAGE(&self->outcome, ended_report,
                {self->key, exit_status, ended, .delivered = true,
                 .exceeded = exit_status == EXIT_STATUS_MEMORY ? "mem" : NULL,
                 .undisturbed = !self->terminating, .lost = exit_status == EXIT_STATUS_LOST,
                 .clearing.over = self->over});
    report(self, &self->outcome);
}

static void follow_update(struct shepherd *self)
{
    AUTO_WRITER struct writer usage = {0};
    if (!self->running || self->terminating)
        return;
    promises_processes_stopped(self->node, self->order->body, self->suspended);
    if (!self->suspended)
        return;
    PUT_MESSAGE(&usage, usage_report, {self->key, .suspension = GIVEN(self->suspension)});
    report(self, &usage);
}

static void launch(struct shepherd *self)
{
    const char *why = NULL, *cause = blame_draw_failure(self->node, self->key, &why);
    self->begun = true;
    if (self->terminating || cause) {
        refuse(self, self->terminating ? "killed" : cause, why);
        return;
    }
    bool endless = is_sister(self) || job_with_id(self->key.job)->endless;
    self->ends_ms = endless ? INT64_MAX : world.now_ms + roll(LONGEST_JOB_MS);
    if (!is_sister(self))
        begin_processes(self);
    PUT_MESSAGE(&self->started, started_report, {.key = self->key});
    report(self, &self->started);
    follow_update(self);
}

static void clear_up(struct shepherd *self)
{
    AUTO_WRITER struct writer usage = {0};
    self->over = true;
    end_processes(self);
    PUT_MESSAGE(&usage, usage_report,
                {self->key, .suspension = GIVEN(0), .clearing = {true, GIVEN(0)}});
    report(self, &usage);
}

/* A sister's tasks come once the job has started, which its first update says. */
static void obey(struct shepherd *self)
{
    AUTO_MESSAGE struct message *order =
        mailbox_take(&self->orders, node_name(self->node), self->name);
    if (IS_MESSAGE(order, update_order)) {
        self->suspended = READ(update_order, order->body).suspended;
        self->suspension = READ(update_order, order->body).suspension;
    }
    if (IS_MESSAGE(order, kill_order)) {
        if (self->running)
            promises_killed(self->key);
        self->terminating = true;
    } else if (IS_MESSAGE(order, clear_order) && is_sister(self) && !self->terminating) {
        clear_up(self);
    } else if (IS_MESSAGE(order, update_order) && !self->over && is_sister(self) &&
               self->started.buf.size && !self->running && !self->terminating) {
        begin_processes(self);
    }
    if (IS_MESSAGE(order, update_order))
        follow_update(self);
}

static void end_by_itself(struct shepherd *self)
{
    struct run *run = run_with_key(self->key);
    run->completed = true;
    run->exit_status = one_in(4) ? 1 + roll(9) : 0;
    if (job_with_id(self->key.job)->recovers && one_in(2))
        run->exit_status = EXIT_STATUS_MEMORY;
    clear_up(self);
    finish(self, run->exit_status);
}

static bool work(struct shepherd *self)
{
    if (!self->alive)
        return false;
    if (self->outcome.buf.size) {
        self->synced = true;
        self->alive = false;
    } else if (self->taking_over && !self->begun && !self->of_earlier_boot) {
        refuse(self, "node", "its shepherd died");
    } else if (self->taking_over) {
        finish(self, EXIT_STATUS_LOST);
    } else if (self->orders.count && one_in(2)) {
        obey(self);
    } else if (!self->begun) {
        launch(self);
    } else if (self->terminating) {
        finish(self, self->lost_lease ? EXIT_STATUS_LOST : EXIT_STATUS_TERMINATED);
    } else if (world.now_ms >= self->ends_ms && !self->suspended) {
        end_by_itself(self);
    } else {
        return self->orders.count > 0;
    }
    return true;
}

bool shepherds_work(void)
{
    size_t first = (size_t)roll((int64_t)shepherds.count);
    for (size_t i = 0; i < shepherds.count; i++)
        if (work(shepherds.items[(first + i) % shepherds.count]))
            return true;
    return false;
}

bool shepherds_crash(void)
{
    struct shepherd *self =
        shepherds.count ? shepherds.items[roll((int64_t)shepherds.count)] : NULL;
    if (!self || !self->alive)
        return false;
    trace("FAULT: %s crashes", self->name);
    run_with_key(self->key)->lost_shepherd = true;
    self->alive = false;
    mailbox_cut(&self->reports);
    return true;
}

void shepherds_power_cut(int node)
{
    for (size_t i = shepherds.count; i-- > 0;) {
        struct shepherd *self = shepherds.items[i];
        if (self->node != node)
            continue;
        end_processes(self);
        self->alive = false;
        self->of_earlier_boot = true;
        if (!self->synced && one_in(2))
            writer_clear(&self->outcome);
        if (!self->synced && one_in(2))
            shepherd_remove(self);
    }
}

void shepherds_lose_lease(int node)
{
    vec_each(slot, &shepherds) {
        struct shepherd *self = *slot;
        if (self->node != node)
            continue;
        self->lost_lease = self->lost_lease || (!self->terminating && !self->over);
        self->terminating = true;
        end_processes(self);
    }
}
