#include "common/client/requests.h"

#include <sys/param.h>

enum {
    MAX_BATCH_SIZE = 4 << 20,
    OBJECTS_ON_A_PAGE = 250,
};

/* Pages that have not been visited yet, and their jobs. */
struct batch {
    VEC(struct message *) pages;
    VEC(wire_value) jobs;
    size_t size;
};

void job_query_free(struct job_query *query)
{
    strings_free(&query->ids);
    strings_free(&query->users);
    strings_free(&query->attributes);
    writer_free(&query->where);
}

void put_text_condition(struct writer *out, const char *column, const strings *one_of)
{
    BEGIN_PART(out, NULL, search_condition, {.column = column});
    put_strings(out, KEY(search_condition, one_of), one_of);
    put_end(out);
}

static void put_unless_empty(struct writer *out, const char *key, const strings *list)
{
    if (list->count)
        put_strings(out, key, list);
}

static void begin_page_request(struct client *client, const struct job_query *query,
                               const wire_value *cursor)
{
    struct writer *request = BEGIN_QUERY(client, status_request,
                                         {.queue = query->queue,
                                          .history = query->history,
                                          .where_live = query->where.buf.size > 0,
                                          .states = query->ids.count ? NULL : query->states,
                                          .subjobs = query->subjobs,
                                          .members = query->members,
                                          .any_history = query->any_history,
                                          .outcomes = query->outcomes,
                                          .own = query->own,
                                          .cursor = cursor});
    put_unless_empty(request, KEY(status_request, ids), &query->ids);
    put_unless_empty(request, KEY(status_request, users), &query->users);
    put_unless_empty(request, KEY(status_request, attributes), &query->attributes);
    if (query->where.buf.size)
        put_encoded(request, KEY(status_request, where), writer_bytes(&query->where));
}

static void batch_add(struct batch *batch, struct message *page)
{
    vec_push(&batch->pages, page);
    batch->size += page->size;
    wire_each(job, as_list(READ(status_reply, page->body).jobs))
        vec_push(&batch->jobs, *job);
}

static void batch_clear(struct batch *batch)
{
    vec_each(page, &batch->pages)
        message_free(*page);
    vec_free(&batch->pages);
    vec_free(&batch->jobs);
    batch->size = 0;
}

bool job_query_run(struct client *client, const struct job_query *query,
                   void (*visit)(void *context, wire_list jobs), void *context, struct error *err)
{
    struct batch batch = {0};
    begin_page_request(client, query, NULL);
    for (;;) {
        struct message *page = client_call(client, SCHEMA(status_reply), err);
        const wire_value *cursor = page ? READ(status_reply, page->body).cursor : NULL;
        if (cursor) {
            begin_page_request(client, query, cursor);
            client_send_ahead(client);
        }
        if (page)
            batch_add(&batch, page);
        if (cursor && batch.jobs.count < query->batch_rows && batch.size < MAX_BATCH_SIZE)
            continue;
        if (page || client->refused)
            visit(context, (wire_list){(uint32_t)batch.jobs.count, batch.jobs.items});
        batch_clear(&batch);
        if (!cursor)
            return page != NULL;
    }
}

void begin_config_list(struct client *client, struct config_list_request asked,
                       const strings *names)
{
    put_unless_empty(BEGIN_QUERY(client, config_list_request, asked),
                     KEY(config_list_request, names), names);
}

bool config_list_run(struct client *client, struct config_list_request asked, const strings *names,
                     void (*visit)(void *context, const wire_value *object), void *context,
                     struct error *err)
{
    AUTO_STRINGS strings rest = {0};
    const strings *wanted = names;
    size_t next = 0;
    asked.most = OBJECTS_ON_A_PAGE;
    do {
        size_t count = MIN(wanted->count - next, OBJECTS_ON_A_PAGE);
        begin_config_list(client, asked,
                          &(strings){.items = count ? wanted->items + next : NULL, .count = count});
        AUTO_MESSAGE struct message *page = client_call(client, SCHEMA(config_list_reply), err);
        if (!page)
            return false;
        wire_each(object, listed_objects(page))
            if (names->count || !get_error(object, &(struct error){0}))
                visit(context, object);
        next += count;
        if (count == 0) {
            rest = as_strings(READ(config_list_reply, page->body).rest);
            wanted = &rest;
        }
    } while (next < wanted->count);
    return true;
}

void put_attribute_changes(struct writer *out, const change_list *changes)
{
    put_list(out, KEY(config_change_request, changes));
    vec_each(change, changes)
        PUT_PART(out, NULL, attribute_change, {change->name, change->how, change->value});
    put_end(out);
}

void begin_config_change(struct client *client, const char *verb, const char *kind,
                         const char *name, const change_list *changes)
{
    put_attribute_changes(
        BEGIN_CHANGE(client, config_change_request, {.verb = verb, .kind = kind, .name = name}),
        changes);
}

wire_list listed_objects(const struct message *reply)
{
    return as_list(reply ? READ(config_list_reply, reply->body).objects : NULL);
}

void define_listed_resources(const struct message *reply, resource_table *table)
{
    wire_each(item, listed_objects(reply)) {
        struct listed_object object = READ(listed_object, item);
        enum value_type type = TYPE_STRING;
        unsigned flags = 0;
        value_type_parse(get_text(object.attributes, "type"), &type);
        resource_flags_parse(get_text(object.attributes, "flag"), &flags);
        resource_define(table, object.name, type, flags);
    }
}
