#include "cmds/status/queries.h"

void job_query_free(struct job_query *query)
{
    strings_free(&query->ids);
    strings_free(&query->users);
    strings_free(&query->attributes);
}

static void put_unless_empty(struct writer *out, const char *key, const strings *list)
{
    if (list->count)
        put_strings(out, key, list);
}

static struct message *ask_for_page(struct client *client, const struct job_query *query,
                                    const wire_value *cursor)
{
    struct writer *request = client_query(client, "job.status");
    put_unless_empty(request, "ids", &query->ids);
    put_unless_empty(request, "users", &query->users);
    put_unless_empty(request, "attributes", &query->attributes);
    put_str(request, "queue", query->queue);
    put_bool(request, "history", query->history);
    put_bool(request, "subjobs", query->subjobs);
    put_bool(request, "members", query->members);
    put_value(request, "cursor", cursor);
    return client_call(client);
}

bool query_jobs(struct client *client, const struct job_query *query,
                void (*visit)(void *context, wire_list jobs), void *context, struct error *err)
{
    AUTO_MESSAGE struct message *page = ask_for_page(client, query, NULL);
    while (!get_error(page->body, err)) {
        visit(context, get_list(page->body, "jobs"));
        const wire_value *cursor = get(page->body, "cursor");
        if (!cursor)
            return true;
        struct message *next = ask_for_page(client, query, cursor);
        message_free(page);
        page = next;
    }
    return false;
}

struct message *query_objects(struct client *client, enum object_kind kind, const strings *names)
{
    struct writer *request = client_query(client, "config.list");
    put_str(request, "kind", object_kind_name(kind));
    put_unless_empty(request, "names", names);
    return client_call(client);
}

struct message *query_object(struct client *client, enum object_kind kind, const char *name)
{
    AUTO_STRINGS strings names = {0};
    if (name)
        vec_push(&names, xstrdup(name));
    return query_objects(client, kind, &names);
}

char *destination_queue(const struct client *client, const char *destination)
{
    size_t size = strcspn(destination, "@");
    if (destination[size] && destination[size + 1])
        client_require_server(client, destination + size + 1);
    return size ? xmemdup(destination, size) : NULL;
}

void add_user_names(strings *users, const char *list)
{
    AUTO_STRINGS strings entries = text_split(list, ',');
    vec_each(entry, &entries)
        vec_push(users, xmemdup(*entry, strcspn(*entry, "@")));
}
