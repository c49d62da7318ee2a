#include "cmds/status/trace.h"

#include <time.h>

#include "common/base/text.h"
#include "common/pbs/end_cause.h"
#include "common/pbs/exit_status.h"
#include "common/render/printable.h"

enum {
    STAMP_SIZE = 19,
    TYPE_AT = STAMP_SIZE + 1,
    ID_AT = TYPE_AT + 2,
    TEXT_COLUMN = 26,
};

bool record_time(const char *record, int64_t *seconds)
{
    struct tm parts = {.tm_isdst = -1};
    if (strptime(record, "%m/%d/%Y %H:%M:%S;", &parts) != record + TYPE_AT ||
        strlen(record) < ID_AT || !strchr(record + ID_AT, ';'))
        return false;
    *seconds = mktime(&parts);
    return true;
}

/* Breaks at blanks, and goes on under the start of the text. */
static void add_line(struct buf *out, const char *stamp, char source, const char *message,
                     int64_t width)
{
    AUTO_FREE char *text = printable(message);
    size_t column = TEXT_COLUMN;
    buf_printf(out, "%.*s  %c    ", STAMP_SIZE, stamp, source);
    for (const char *word = text; *word;) {
        size_t size = 1 + strcspn(word + 1, " ");
        if (width && word != text && size > 1 && column + size > (size_t)width) {
            buf_printf(out, "\n%*s", TEXT_COLUMN, "");
            column = TEXT_COLUMN;
            word++;
            size--;
        }
        buf_add(out, word, size);
        column += size;
        word += size;
    }
    buf_add_char(out, '\n');
}

/* `keys` are the beginnings of the fields that follow the words. */
static const struct event {
    char type;
    const char *words, *keys;
} events[] = {
    {'Q', "Job Queued", "user= jobname= queue="},
    {'S', "Job Run", "exec_vnode= job_set_member="},
    {'R', "Job requeued", "Exit_status= run_count= preempted_for="},
    {'D', "Job to be deleted", "requestor="},
    {'A', "Job aborted", ""},
    {'a', "Job Modified", ""},
    {'h', "Holds", "set= released= requestor="},
    {'z', "Job suspended", "requestor= preempted_for="},
    {'r', "Job resumed", "requestor="},
    {'m', "Member", "job_set_member= event= reason="},
    {'E', "", "Exit_status= resources_used. preempted_for="},
};

/* The value of the field whose name is `prefix` and then `name`, or NULL. */
static const char *field_value(const strings *fields, const char *prefix, const char *name)
{
    AUTO_FREE char *key = xasprintf("%s%s=", prefix, name);
    vec_each(field, fields)
        if (text_starts_with(*field, key))
            return *field + strlen(key);
    return NULL;
}

/* A record does not say whether its job was deleted, so one that never ran gets no words. */
static void add_outcome(struct buf *sentence, const strings *fields)
{
    const char *status = field_value(fields, "", "Exit_status");
    struct end_facts end = {0};
    if (!status || !text_to_int(status, &end.status) || end_status_is_plain(end.status) ||
        end.status == EXIT_STATUS_RERUN || !field_value(fields, "", "exec_vnode"))
        return;
    const char *resource = end_limited_resource(end.status);
    /* Nor does it say whether mem or pmem was reached. */
    bool is_unsure =
        end.status == EXIT_STATUS_MEMORY && field_value(fields, "Resource_List.", "pmem");
    end.limit = resource && !is_unsure ? field_value(fields, "Resource_List.", resource) : NULL;
    buf_printf(sentence, " - %s", end_words_of(end).text);
}

/* The caller frees it. */
static char *describe(const struct event *event, const char *text)
{
    AUTO_STRINGS strings fields = text_split(text, ' '), keys = text_split(event->keys, ' ');
    struct buf sentence = {0};
    buf_add_text(&sentence, event->words);
    vec_each(field, &fields) {
        vec_each(key, &keys) {
            if (text_starts_with(*field, *key)) {
                buf_separate(&sentence, " ");
                buf_add_text(&sentence, *field);
            }
        }
    }
    if (event->type == 'E' || event->type == 'R')
        add_outcome(&sentence, &fields);
    return buf_take(&sentence);
}

void trace_record(struct buf *out, const struct trace_style *style, const char *record)
{
    const char *text = strchr(record + ID_AT, ';') + 1;
    for (size_t i = 0; style->events && i < COUNT_OF(events); i++) {
        if (events[i].type == record[TYPE_AT]) {
            AUTO_FREE char *sentence = describe(&events[i], text);
            add_line(out, record, 'S', sentence, style->width);
        }
    }
    if (style->records)
        add_line(out, record, 'A', text, style->width);
}
