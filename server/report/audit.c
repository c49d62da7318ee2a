#include "server/report/audit.h"

#include "common/base/log.h"
#include "server/model/shape.h"
#include "server/request/request.h"

enum {
    MAX_VALUE_SIZE = 8000
};

void audit(const struct server *server, const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *by = requests_actor(server);
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    log_line("%s, by %s", buf_text(&text), by);
}

static void add_value(struct buf *text, const char *opening, const char *value)
{
    buf_add_text(text, opening);
    buf_add_text(text, value ? "\"" : "unset");
    if (!value)
        return;
    buf_add(text, value, strnlen(value, MAX_VALUE_SIZE));
    buf_add_char(text, '"');
}

static void audit_change(const struct server *server, const char *subject, const char *name,
                         const char *before, const char *after)
{
    AUTO_BUF struct buf values = {0};
    AUTO_FREE char *by = requests_actor(server);
    add_value(&values, "from ", before);
    add_value(&values, " to ", after);
    log_line("%s: %s %s, by %s", subject, name, buf_text(&values), by);
}

void audit_changes(const struct server *server, const char *subject, const props *before,
                   const props *after)
{
    vec_each(prop, before)
        if (!props_get(after, prop->name))
            audit_change(server, subject, prop->name, prop->value, NULL);
    vec_each(prop, after)
        if (!text_equal(props_get(before, prop->name), prop->value))
            audit_change(server, subject, prop->name, props_get(before, prop->name), prop->value);
}

static struct shape *shape_in_play(const struct job *job, size_t at)
{
    const struct member *member = &job->members.items[at];
    return member->state == MEMBER_IN_PLAY ? member->shape : NULL;
}

struct job_snapshot audit_snapshot(const struct job *job)
{
    struct job_snapshot snapshot = {.attributes = props_copy(&job->attributes)};
    for (size_t at = 0; at < job->members.count; at++)
        vec_push(&snapshot.shapes,
                 shape_in_play(job, at) ? shape_hold(shape_in_play(job, at)) : NULL);
    return snapshot;
}

void job_snapshot_free(struct server *server, struct job_snapshot *snapshot)
{
    props_free(&snapshot->attributes);
    vec_each(shape, &snapshot->shapes)
        shape_release(server, *shape);
    vec_free(&snapshot->shapes);
}

/* Adds the queue and the resources of the member at that place among `count`. */
static void add_request(props *settings, const struct shape *shape, size_t at, size_t count)
{
    if (!shape)
        return;
    AUTO_FREE char *of = count > 1 ? xasprintf("member %zu ", at + 1) : xstrdup("");
    AUTO_FREE char *queue = xasprintf("%squeue", of);
    AUTO_FREE char *resources = xasprintf("%sResource_List", of);
    props_set(settings, queue, shape->queue);
    vec_each(prop, &shape->resources)
        props_set_in(settings, resources, prop->name, prop->value);
}

void audit_job(const struct server *server, const char *id, const struct job_snapshot *snapshot,
               const struct job *job)
{
    AUTO_PROPS props before = props_copy(&snapshot->attributes);
    AUTO_PROPS props after = props_copy(&job->attributes);
    AUTO_FREE char *subject = xasprintf("job %s", id);
    for (size_t at = 0; at < job->members.count; at++) {
        const struct shape *old = at < snapshot->shapes.count ? snapshot->shapes.items[at] : NULL;
        if (old == shape_in_play(job, at))
            continue;
        add_request(&before, old, at, snapshot->shapes.count);
        add_request(&after, shape_in_play(job, at), at, job->members.count);
    }
    audit_changes(server, subject, &before, &after);
}

void audit_on_event(struct server *server, const struct event *event)
{
    if (event->kind != EVENT_HOLDS_CHANGED)
        return;
    AUTO_FREE char *id = job_id(server, event->job, event->index);
    AUTO_FREE char *subject = xasprintf("%sjob %s", event->indices ? "some subjobs of " : "", id);
    audit_change(server, subject, "Hold_Types", holds_format(event->old_holds),
                 holds_format(event->holds));
}
