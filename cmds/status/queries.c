#include "cmds/status/queries.h"

#include <fcntl.h>
#include <search.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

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

/* Through getent, since a static program cannot load the host's name services. */
static bool is_account(const char *name)
{
    enum {
        NOT_FOUND = 2
    };
    char *const words[] = {"/usr/bin/getent", "passwd", "--", (char *)name, NULL};
    posix_spawn_file_actions_t actions;
    pid_t pid = 0;
    int status = 0;
    signal(SIGCHLD, SIG_DFL);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    bool ran = posix_spawn(&pid, words[0], &actions, NULL, words, environ) == 0 &&
               waitpid(pid, &status, 0) == pid && WIFEXITED(status);
    posix_spawn_file_actions_destroy(&actions);
    if (!ran || (WEXITSTATUS(status) != 0 && WEXITSTATUS(status) != NOT_FOUND)) {
        report("cannot tell whether %s is an account: %s failed", name, words[0]);
        _exit(EXIT_BAD_INPUT);
    }
    return WEXITSTATUS(status) == 0;
}

void add_user_names(strings *users, const char *list)
{
    AUTO_STRINGS strings entries = text_split(list, ',');
    vec_each(entry, &entries) {
        vec_push(users, xstrdup(*entry));
        if (strchr(*entry, '@') && !is_account(*entry))
            vec_push(users, name_without_host(*entry));
    }
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

bool id_is_repeat(void **seen, const char *id)
{
    if (tfind(id, seen, compare_texts))
        return true;
    tsearch(xstrdup(id), seen, compare_texts);
    return false;
}

void ids_forget(void *seen)
{
    tdestroy(seen, free);
}
