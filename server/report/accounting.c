#include "server/report/accounting.h"

#include <time.h>

#include "common/base/decimal.h"
#include "common/base/time_text.h"
#include "common/base/utf8.h"
#include "common/pbs/duration.h"
#include "server/jobs/accrual.h"
#include "server/jobs/depend.h"
#include "server/model/bill.h"
#include "server/model/preemption.h"
#include "server/model/recovery.h"
#include "server/report/comment.h"
#include "server/report/usage.h"
#include "server/request/request.h"
#include "server/store/journal.h"

enum {
    FULL_ROW = 3072 /* bytes, after which a row takes no more lines */
};

struct record {
    struct server *server;
    const struct job *job; /* NULL for a reservation */
    int64_t number;
    struct buf line;
};

static const char *stamp_of(time_t time)
{
    static struct time_text stamp;
    static time_t stamped = -1;
    if (time != stamped)
        stamp = time_format("%m/%d/%Y %H:%M:%S", time);
    stamped = time;
    return stamp.text;
}

static struct record begin_line(struct server *server, int64_t number, const char *id, char type)
{
    struct record record = {.server = server, .number = number};
    buf_reserve(&record.line, 512);
    buf_add_text(&record.line, stamp_of(server_now(server)));
    buf_add(&record.line, (char[]){';', type, ';'}, 3);
    buf_add_text(&record.line, id);
    buf_add_char(&record.line, ';');
    return record;
}

static struct record begin(struct server *server, const struct job *job, int64_t index, char type)
{
    AUTO_FREE char *id = job_id(server, job, index);
    struct record record = begin_line(server, job->id, id, type);
    record.job = job;
    return record;
}

/* A job's records of one moment share a row, so that a set costs the database no more rows than a
 * plain job. */
static struct blob *row_to_continue(struct server *server, int64_t number)
{
    row_list *rows =
        server->journal->next ? &server->journal->next->tables[TABLE_ACCOUNTING] : NULL;
    struct row *last = rows && rows->count ? &rows->items[rows->count - 1] : NULL;
    bool continues = last && last->numbers[1] == number && last->numbers[2] == server_now(server) &&
                     last->blobs[0].size < FULL_ROW;
    return continues ? &last->blobs[0] : NULL;
}

static void commit(struct record *record)
{
    struct server *server = record->server;
    buf_add_char(&record->line, '\n');
    struct blob line = {record->line.data, record->line.size};
    struct blob *lines = row_to_continue(server, record->number);
    if (lines) {
        lines->data = xrealloc(lines->data, lines->size + line.size + 1);
        memcpy(lines->data + lines->size, line.data, line.size + 1);
        lines->size += line.size;
        buf_free(&record->line);
        return;
    }
    char *owner = record->job ? identity_owner_key(&record->job->owner) : xstrdup("");
    journal_row(server, TABLE_ACCOUNTING,
                (struct row){{server->journal->counters.next_accounting++, record->number,
                              server_now(server)},
                             {line, {owner, strlen(owner)}}});
}

static inline void add_key(struct record *record, const char *group, const char *key)
{
    struct buf *line = &record->line;
    if (line->data[line->size - 1] != ';')
        buf_add_char(line, ' ');
    buf_add_text(line, group);
    buf_add_text(line, key);
    buf_add_char(line, '=');
}

/* Python's split() takes these for blanks too. */
static bool is_other_blank(const char *character)
{
    static const char *const blanks[] = {"\u00a0", "\u1680", "\u202f", "\u205f", "\u3000"};
    for (size_t i = 0; *character & 0x80 && i < COUNT_OF(blanks); i++)
        if (text_starts_with(character, blanks[i]))
            return true;
    return text_starts_with(character, "\xe2\x80") && (unsigned char)character[2] <= 0x8a;
}

/* Common readers split on blanks even inside quotes, and decode each line as UTF-8. */
static void add_encoded(struct record *record, const char *value)
{
    while (*value) {
        size_t size = 0;
        while (value[size] > '\'' && value[size] <= '~' && value[size] != ';')
            size++;
        buf_add(&record->line, value, size);
        value += size;
        if (!*value)
            return;
        size = character_size(value);
        if (size && control_code(value) < 0 && !is_other_blank(value) &&
            !strchr(" ;\"'%", *value)) {
            buf_add(&record->line, value, size);
            value += size;
        } else {
            buf_printf(&record->line, "%%%02X", (unsigned char)*value++);
        }
    }
}

static inline void add(struct record *record, const char *key, const char *value)
{
    if (!value)
        return;
    add_key(record, "", key);
    add_encoded(record, value);
}

static void add_number(struct record *record, const char *key, int64_t number)
{
    add_key(record, "", key);
    decimal_add(&record->line, number);
}

static void add_group(struct record *record, const char *group, const props *values)
{
    vec_each(prop, values) {
        add_key(record, group, prop->name);
        add_encoded(record, prop->value);
    }
}

/* The copies that retries add to a plain array do not make sets of the subjobs that have none. */
static bool counts_as_set(const struct job *job, const struct run *run)
{
    if (!job->array || !run || run->member > 1)
        return job_is_set(job);
    vec_each(member, &job->members)
        if (member->number > 1 && !member->copy_of)
            return true;
    return false;
}

static void add_set(struct record *record, const struct run *run)
{
    if (!counts_as_set(record->job, run))
        return;
    AUTO_FREE char *id = job_id(record->server, record->job, INDEX_NONE);
    int member = run && run->ever_ran ? run->member : record->job->winner;
    add(record, "job_set", id);
    add_number(record, "job_set_size", (int64_t)job_set_size(record->job));
    if (member)
        add_number(record, "job_set_member", member);
}

static const struct shape *shape_of(const struct job *job, const struct run *run)
{
    return run ? run->shape : job_shown_member(job, NULL)->shape;
}

/* The project whose budget pays for the run, or NULL. An array may have another by now. */
static const char *payer_of(const struct run *run)
{
    return run && run->bill ? run->bill->project : NULL;
}

static void add_identity(struct record *record, const struct run *run)
{
    const struct job *job = record->job;
    add(record, "user", job->owner.user);
    add(record, "group", job->owner.group);
    if (job_attribute(job, JOB_ACCOUNT)) {
        add_key(record, "", "account");
        buf_add_char(&record->line, '"');
        add_encoded(record, job_attribute(job, JOB_ACCOUNT));
        buf_add_char(&record->line, '"');
    }
    add(record, "project", payer_of(run) ? payer_of(run) : job_attribute(job, JOB_PROJECT));
    add(record, "jobname", job_attribute(job, JOB_NAME));
    add(record, "queue", shape_of(job, run)->queue);
    add_number(record, "ctime", job->created);
    add_number(record, "qtime", job->queued);
    add_number(record, "etime", job->eligible_ms / 1000);
}

/* What S, E and R begin with. */
static struct record begin_run(struct server *server, const struct job *job, const struct run *run,
                               char type)
{
    struct record record = begin(server, job, run ? run->index : INDEX_NONE, type);
    add_identity(&record, run);
    add_number(&record, "start", run ? run->started : job->array->begun);
    if (run) {
        AUTO_FREE char *hosts = run_exec_host(server, run);
        AUTO_FREE char *vnodes = run_exec_vnode(server, run);
        add(&record, "exec_host", hosts);
        add(&record, "exec_vnode", vnodes);
    } else if (type == 'S') {
        add(&record, "array_indices", job_attribute(job, JOB_ARRAY_SUBMITTED));
    }
    add_group(&record, "Resource_List.", &shape_of(job, run)->resources);
    return record;
}

/* PBS ends Q and S records with a blank. */
static void commit_with_blank(struct record *record, const struct run *run)
{
    add_set(record, run);
    if (!counts_as_set(record->job, run))
        buf_add_char(&record->line, ' ');
    commit(record);
}

/* Q. */
static void account_queued(struct server *server, const struct job *job)
{
    struct record record = begin(server, job, INDEX_NONE, 'Q');
    AUTO_FREE char *depends = depends_format(server, job, false);
    add_identity(&record, NULL);
    add(&record, "array_indices", job_attribute(job, JOB_ARRAY_SUBMITTED));
    add(&record, "depend", depends);
    add_group(&record, "Resource_List.", &shape_of(job, NULL)->resources);
    commit_with_blank(&record, NULL);
}

static void add_assigned(struct record *record, const struct shape *shape)
{
    vec_each(prop, &shape->resources) {
        const struct resource *resource =
            resource_find(&record->server->config.resources, prop->name);
        if (!resource || !resource_is_consumable(resource))
            continue;
        AUTO_FREE char *amount = format_booked(resource, value_amount(resource->type, prop->value));
        add_key(record, "resource_assigned.", prop->name);
        add_encoded(record, amount);
    }
}

static void add_eligible_time(struct record *record, const struct run *run)
{
    if (record->server->accruals->enabled)
        add(record, "eligible_time",
            duration_format(job_eligible_time(record->server, record->job, run)).text);
}

/* S. Without a run, this and E are about an array as a whole. */
static void account_start(struct server *server, const struct job *job, const struct run *run)
{
    struct record record = begin_run(server, job, run, 'S');
    if (run)
        add_assigned(&record, run->shape);
    add_eligible_time(&record, run);
    commit_with_blank(&record, run);
}

static void add_usage(struct record *record, const struct run *run)
{
    struct usage_list used = usage_list(run);
    vec_each(item, &used) {
        add_key(record, "resources_used.", item->name);
        add_encoded(record, item->text);
    }
}

/* If the run has given way by this method. */
static void add_preemption(struct record *record, const struct run *run, enum preempt_method method)
{
    const struct preemption *fate = run_preemption(run);
    if (fate->method == method)
        add(record, "preempted_for", fate->for_id ? fate->for_id : "none");
}

/* z. */
static void account_suspension(struct server *server, const struct run *run)
{
    struct record record = begin(server, run->job, run->index, 'z');
    AUTO_FREE char *released = run_resources_released(server, run);
    add_usage(&record, run);
    add(&record, "resources_released", released);
    add_preemption(&record, run, PREEMPT_SUSPEND);
    add_set(&record, run);
    commit(&record);
}

static void account_end(struct server *server, const struct job *job, const struct run *run,
                        char type)
{
    struct record record = begin_run(server, job, run, type);
    add_number(&record, "session", run ? run->session : 0);
    add_number(&record, "end", run && run->ended ? run->ended : server_now(server));
    add_number(&record, "Exit_status", run ? run->exit_status : job->exit_status);
    if (run)
        add_usage(&record, run);
    if (payer_of(run))
        add(&record, "charge", credit_format(bill_charge(run->bill, run->usage.walltime)).text);
    add_eligible_time(&record, run);
    add_number(&record, "run_count", run ? run->number : 0);
    if (run && run->failed_starts)
        add_number(&record, "failed_starts", run->failed_starts);
    if (type == 'R' && run_fresh_failure(run))
        add(&record, "retry_cause", retry_cause_name(run_fresh_failure(run)->cause));
    if (run && run->lost)
        add(&record, "node_lost", "True");
    add_preemption(&record, run, type == 'R' ? PREEMPT_REQUEUE : PREEMPT_DELETE);
    add_set(&record, run);
    commit(&record);
}

/* h. It is for tracejob and qacct, and left out of the log's files, as PBS has no such record. */
static void account_holds(struct server *server, const struct event *event)
{
    unsigned before = event->old_holds, after = event->holds;
    AUTO_FREE char *by = requests_actor(server);
    struct record record = begin(server, event->job, event->index, 'h');
    add(&record, "set", after & ~before ? holds_format(after & ~before) : NULL);
    add(&record, "released", before & ~after ? holds_format(before & ~after) : NULL);
    AUTO_FREE char *indices = event->indices ? rangeset_format(event->indices) : NULL;
    add(&record, "Hold_Types", indices ? NULL : holds_format(after));
    add(&record, "array_indices", indices);
    add(&record, "requestor", by);
    commit(&record);
}

/* D. */
static void account_deletion(struct server *server, const struct event *event)
{
    int64_t index = event->indices ? INDEX_NONE : event->index;
    struct record record = begin(server, event->job, index, 'D');
    AUTO_FREE char *indices = event->indices ? rangeset_format(event->indices) : NULL;
    add(&record, "requestor", event->by);
    add(&record, "array_indices", indices);
    add_set(&record, event->indices ? NULL : job_run(event->job, index));
    commit(&record);
}

/* What all of a job's m records begin with. */
static struct record begin_member(struct server *server, const struct job *job)
{
    AUTO_FREE char *id = job_id(server, job, INDEX_NONE);
    struct record record = begin_line(server, job->id, id, 'm');
    record.job = job;
    add(&record, "job_set", id);
    add_key(&record, "", "job_set_member");
    return record;
}

static void add_member_request(struct record *record, const struct shape *shape)
{
    add(record, "event", "added");
    add(record, "Member.queue", shape->queue);
    add(record, "Member.select", props_get(&shape->resources, "select"));
    add(record, "Member.walltime", props_get(&shape->resources, "walltime"));
    add(record, "Member.nfilter", props_get(&shape->resources, "nfilter"));
}

static void add_member(struct record *record, const struct member *member)
{
    static const char *const reasons[] = {
        [MEMBER_LOST] = "other_member_started",
        [MEMBER_WITHDRAWN] = "member_deleted",
        [MEMBER_REPLACED] = "replaced",
        [MEMBER_UNUSED] = "job_deleted",
    };
    decimal_add(&record->line, member->number);
    if (member->state == MEMBER_IN_PLAY) {
        add_member_request(record, member->shape);
        add(record, "Member.on", member->on);
        if (member->copy_of)
            add_number(record, "copy_of", member->copy_of);
    } else {
        bool ran_its_course =
            member->state == MEMBER_UNUSED && record->job->ending == ENDING_NATURAL;
        buf_add_text(&record->line, " event=deleted reason=");
        buf_add_text(&record->line, ran_its_course ? "job_ended" : reasons[member->state]);
    }
    add(record, "Member.name", member->name);
}

/* m: the member was added, if it is in play, or else deleted. */
static void account_member(struct server *server, const struct job *job,
                           const struct member *member)
{
    struct record record = begin_member(server, job);
    add_member(&record, member);
    commit(&record);
}

/* Commits the lines of as many members from `next` on as fill a row, and gives the one after. */
static size_t account_row_of_members(struct server *server, const struct job *job, size_t next)
{
    struct record record = begin_member(server, job);
    AUTO_FREE char *head = xmemdup(record.line.data, record.line.size);
    buf_reserve(&record.line, FULL_ROW);
    add_member(&record, &job->members.items[next++]);
    while (next < job->members.count && record.line.size < FULL_ROW) {
        buf_add_char(&record.line, '\n');
        buf_add_text(&record.line, head);
        add_member(&record, &job->members.items[next++]);
    }
    commit(&record);
    return next;
}

/* m for the members after the first `known`, and for a plain job's own when it becomes a set. */
static void account_members_added(struct server *server, const struct job *job, size_t known)
{
    for (size_t next = known > 1 ? known : 0; job_is_set(job) && next < job->members.count;)
        next = account_row_of_members(server, job, next);
}

/* a. */
static void account_alteration(struct server *server, const struct job *job, const props *changes)
{
    struct record record = begin(server, job, INDEX_NONE, 'a');
    add_group(&record, "", changes);
    add_set(&record, NULL);
    commit(&record);
}

/* A record of the server's own words. */
static void account_text(struct server *server, const struct job *job, int64_t index, char type,
                         const char *text)
{
    struct record record = begin(server, job, index, type);
    buf_add_text(&record.line, text);
    add_set(&record, job_run(job, index));
    commit(&record);
}

/* U, Y, B, F, k or K. `by` is the requestor, and may be NULL. */
static void account_reservation(struct server *server, const struct reservation *reservation,
                                char type, const char *by)
{
    AUTO_FREE char *id = reservation_id(server, reservation);
    AUTO_FREE char *owner = xasprintf("%s@%s", reservation->user, reservation->host);
    AUTO_FREE char *nodes = reservation_nodes(server, reservation);
    struct record record = begin_line(server, reservation->number, id, type);
    add(&record, "requestor", by);
    if (type == 'B') {
        add(&record, "owner", owner);
        add(&record, "name", reservation->title ? reservation->title : "NULL");
        add(&record, "queue", reservation->shape ? reservation->name : NULL);
        add_number(&record, "ctime", reservation->created);
    }
    if (type == 'B' || type == 'Y') {
        add_number(&record, "start", reservation->start);
        add_number(&record, "end", reservation->end);
        if (type == 'B')
            add_number(&record, "duration", reservation->end - reservation->start);
        add(&record, "nodes", nodes);
    }
    if (type == 'B' && reservation->shape) {
        add(&record, "Authorized_Users",
            object_value(object_find(server, KIND_QUEUE, reservation->name), "acl_users"));
        add_group(&record, "Resource_List.", &reservation->shape->resources);
    }
    commit(&record);
}

static void account_reservation_event(struct server *server, const struct event *event)
{
    const struct reservation *reservation = event->reservation;
    AUTO_FREE char *owner = xasprintf("%s@%s", reservation->user, reservation->host);
    AUTO_FREE char *scheduler = xasprintf("Scheduler@%s", server->host);
    AUTO_FREE char *itself = xasprintf("Server@%s", server->host);
    if (event->kind == EVENT_RESERVATION_REQUESTED)
        account_reservation(server, reservation, 'U', owner);
    else if (event->kind == EVENT_RESERVATION_CONFIRMED)
        account_reservation(server, reservation, 'Y', scheduler);
    else if (event->kind == EVENT_RESERVATION_BEGUN)
        account_reservation(server, reservation, 'B', NULL);
    else if (event->by)
        account_reservation(server, reservation, 'k', event->by);
    else
        account_reservation(server, reservation,
                            reservation->state == RESERVATION_RUNNING ? 'F' : 'K', itself);
}

void accounting_on_event(struct server *server, const struct event *event)
{
    const struct job *job = event->job;
    const struct run *run = event->run;
    switch (event->kind) {
    case EVENT_JOB_QUEUED:
        account_queued(server, job);
        break;
    case EVENT_JOB_ALTERED:
        account_alteration(server, job, event->changes);
        break;
    case EVENT_JOB_DELETED:
        account_deletion(server, event);
        break;
    case EVENT_JOB_ABORTED:
        account_text(server, job, INDEX_NONE, 'A', event->text);
        break;
    case EVENT_JOB_FINISHED:
        if (job_ever_ran(job) && (job->array || job->runs->state == RUN_ENDED))
            account_end(server, job, job->array ? NULL : job->runs, 'E');
        break;
    case EVENT_HOLDS_CHANGED:
        account_holds(server, event);
        break;
    case EVENT_MEMBERS_ADDED:
        account_members_added(server, job, (size_t)event->number);
        break;
    case EVENT_MEMBER_DELETED:
        if (!event->member->ran)
            account_member(server, job, event->member);
        break;
    case EVENT_ARRAY_BEGUN:
    case EVENT_RUN_STARTED:
        account_start(server, job, run);
        break;
    case EVENT_RUN_SUSPENDED:
        account_suspension(server, run);
        break;
    case EVENT_RUN_RESUMED:
        account_text(server, job, run->index, 'r', "");
        break;
    case EVENT_RUN_RERUN:
    case EVENT_SUBJOB_FINISHED:
        /* A subjob that was deleted while it waited has no nodes, and no record of an end. */
        if (run->sites.count)
            account_end(server, job, run, event->kind == EVENT_RUN_RERUN ? 'R' : 'E');
        break;
    case EVENT_RESERVATION_REQUESTED:
    case EVENT_RESERVATION_CONFIRMED:
    case EVENT_RESERVATION_BEGUN:
    case EVENT_RESERVATION_ENDING:
        account_reservation_event(server, event);
        break;
    default:
        break;
    }
}
