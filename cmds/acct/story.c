#include "cmds/acct/story.h"

#include "cmds/acct/usage.h"

static const char run_end[] = "Exit_status resources_used.walltime resources_used.cput "
                              "resources_used.mem charge failed_starts preempted_for retry_cause";

static const struct column columns[] = {
    {"time", "time", -19},
    {"id", "job", -18},
    {"event", "event", -16},
    {"details", "details", -1},
};

static const struct event {
    char type;
    const char *words;
    const char *fields; /* those worth telling; NULL for the record's text as it is */
} events[] = {
    {'Q', "queued",
     "user jobname account queue array_indices depend job_set_size Resource_List.select "
     "Resource_List.walltime"},
    {'S', "started", "job_set_member queue exec_vnode"},
    {'E', "ended", run_end},
    {'R', "requeued", run_end},
    {'D', "deleted", "requestor array_indices"},
    {'A', "aborted", NULL},
    {'a', "altered", NULL},
    {'h', "held", "set released Hold_Types requestor"},
    {'z', "suspended", "requestor preempted_for"},
    {'r', "resumed", "requestor"},
    {'m', "member",
     "Member.name Member.on Member.queue Member.select Member.walltime Member.nfilter reason"},
};

void list_events_begin(struct sheet *sheet)
{
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    sheet_begin(sheet);
}

static const struct event *event_of(char type)
{
    static const struct event other = {.words = "record"};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i].type == type)
            return &events[i];
    return &other;
}

static void add_words(struct buf *out, const struct event *event, const struct log_record *record)
{
    const char *member = log_record_get(record, "job_set_member");
    const char *change = log_record_get(record, "event");
    bool releases = record->type == 'h' && !log_record_get(record, "set");
    buf_add_text(out, releases ? "released" : event->words);
    if (!event->type)
        buf_printf(out, " %c", record->type);
    if (record->type == 'm' && member && change)
        buf_printf(out, " %s %s", member, change);
}

static void add_details(struct buf *out, const struct event *event, const struct log_record *record)
{
    if (!event->fields) {
        size_t id_at = (size_t)(record->id - record->pieces.data);
        buf_add_text(out, record->line.data + id_at + strlen(record->id) + 1);
        return;
    }
    AUTO_STRINGS strings names = text_split(event->fields, ' ');
    vec_each(name, &names) {
        const char *value = log_record_get(record, *name), *dot = strchr(*name, '.');
        if (value)
            buf_printf(out, "%s%s=%s", out->size ? " " : "", dot ? dot + 1 : *name, value);
    }
}

static void add_row(struct sheet *sheet, const struct log_record *record, const char *event,
                    const char *details)
{
    struct tm stamp = record->stamp;
    sheet_time(sheet, mktime(&stamp));
    sheet_text(sheet, record->id);
    sheet_text(sheet, event);
    sheet_text(sheet, details);
}

void list_event(struct sheet *sheet, const struct log_record *record, const struct charge *charge)
{
    const struct event *event = event_of(record->type);
    bool explains = charge && sheet_is_for_people(sheet);
    AUTO_BUF struct buf words = {0}, details = {0}, usage = {0};
    add_words(&words, event, record);
    if (explains && charge->cause != END_OK && charge->cause != END_RERUN)
        buf_printf(&details, "%s:", run_end_words(charge).text);
    add_details(&details, event, record);
    add_row(sheet, record, buf_text(&words), buf_text(&details));
    if (explains) {
        usage_describe(&usage, charge);
        add_row(sheet, record, "used", buf_text(&usage));
    }
}
