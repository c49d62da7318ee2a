/* qstart, qstop, qenable and qdisable. Each is this file, built with its name as PROGRAM. */
#include <unistd.h>

#include "cmds/admin/config.h"
#include "cmds/cli/cli.h"

#define USAGE "usage: " PROGRAM " QUEUE[@SERVER]... | @SERVER\n"

enum {
    FAILED = 2
};

static const struct queue_switch {
    const char *program;
    struct change change;
    const char *purpose;
} switches[] = {
    {"qstart", {"started", "=", "True", 0}, "Lets the jobs in a queue start, or be routed."},
    {"qstop", {"started", "=", "False", 0}, "Keeps a queue's jobs waiting. Running ones go on."},
    {"qenable", {"enabled", "=", "True", 0}, "Lets a queue accept jobs."},
    {"qdisable", {"enabled", "=", "False", 0}, "Makes a queue refuse new jobs."},
};

static const struct queue_switch *own_switch(void)
{
    const struct queue_switch *found = switches;
    while (strcmp(found->program, PROGRAM) != 0)
        found++;
    return found;
}

static bool complain(const struct error *err, const char *destination)
{
    report("%s %s", err->text, destination);
    return false;
}

static bool switch_queue(struct client *client, const char *name)
{
    struct change change = own_switch()->change;
    change_list changes = {.items = &change, .count = 1};
    struct error err;
    return config_change(client, VERB_SET, KIND_QUEUE, name, &changes, &err) ||
           complain(&err, name);
}

static bool switch_destination(struct client *client, const char *destination)
{
    const char *at_sign = strchrnul(destination, '@');
    cli_require_server(client, *at_sign && at_sign[1] ? at_sign + 1 : NULL);
    if (*destination != '@') {
        AUTO_FREE char *name = xmemdup(destination, (size_t)(at_sign - destination));
        return switch_queue(client, name);
    }
    AUTO_OBJECTS object_list queues = {0};
    struct error err;
    bool done = config_list(client, KIND_QUEUE, "", SETTABLE_ATTRIBUTES, &queues, &err) ||
                complain(&err, destination);
    vec_each(queue, &queues)
        done &= switch_queue(client, queue->name);
    return done;
}

int main(int argc, char **argv)
{
    AUTO_FREE char *help = xasprintf(USAGE "%s\n", own_switch()->purpose);
    answer_standard_options(argc, argv, help);
    if (getopt(argc, argv, "") != -1)
        return point_to_help();
    if (optind == argc)
        return report_usage(USAGE "\n");
    AUTO_CLIENT struct client client = cli_open();
    bool done = true;
    for (int i = optind; i < argc; i++)
        done &= switch_destination(&client, argv[i]);
    return done ? 0 : FAILED;
}
