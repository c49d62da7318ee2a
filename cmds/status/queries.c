#include "cmds/status/queries.h"

#include <pwd.h>

#include "common/pbs/accounts.h"

bool query_jobs(struct client *client, const struct job_query *query,
                void (*visit)(void *context, wire_list jobs), void *context, struct error *err)
{
    bool listed = job_query_run(client, query, visit, context, err);
    if (client->unreachable)
        cli_give_up(client, err);
    return listed;
}

struct message *query_object(struct client *client, enum object_kind kind, const char *name,
                             struct error *err)
{
    strings names = {.items = (char *[]){(char *)name}, .count = name ? 1 : 0};
    begin_config_list(client, (struct config_list_request){.kind = object_kind_name(kind)}, &names);
    return cli_call(client, SCHEMA(config_list_reply), err);
}

char *destination_queue(struct client *client, const char *destination)
{
    size_t size = strcspn(destination, "@");
    if (destination[size] && destination[size + 1])
        cli_require_server(client, destination + size + 1);
    return size ? xmemdup(destination, size) : NULL;
}

void add_user_names(strings *users, const char *list)
{
    AUTO_STRINGS strings entries = text_split(list, ',');
    vec_each(entry, &entries) {
        vec_push(users, xstrdup(*entry));
        if (strchr(*entry, '@') && !getpwnam(*entry))
            vec_push(users, name_without_host(*entry));
    }
}
