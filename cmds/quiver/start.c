#include "cmds/quiver/start.h"

#include "cmds/quiver/database.h"
#include "cmds/quiver/listen.h"
#include "cmds/quiver/nodes.h"
#include "cmds/quiver/programs.h"
#include "cmds/quiver/report.h"
#include "common/net/home_files.h"
#include "common/net/invitation.h"

/* Of the authority that a joined host trusts. */
static char *joined_fingerprint(void)
{
    char *fingerprint = home_read_file(HOST_FOLDER "/" FINGERPRINT_NAME);
    if (!fingerprint)
        die_errno("cannot read " HOST_FOLDER "/" FINGERPRINT_NAME);
    return fingerprint;
}

static void start_program(struct daemon *daemon, const char *program, const strings *arguments)
{
    AUTO_FREE char *folder = programs_folder(daemon->home);
    AUTO_FREE char *path = xasprintf("%s/%s", folder, program);
    VEC(const char *) argv = {0};
    vec_push(&argv, path);
    vec_each(argument, arguments)
        vec_push(&argv, *argument);
    vec_push(&argv, NULL);
    daemon_start(daemon, &(struct launch){.argv = argv.items,
                                          .account = daemon->account,
                                          .conf_file = daemon->home->conf_file});
    vec_free(&argv);
}

/* Takes over `value`. */
static void add_option(strings *arguments, const char *name, char *value)
{
    vec_push(arguments, xstrdup(name));
    vec_push(arguments, value);
}

void start_server(const struct home *home, struct daemon *server, const char *address)
{
    AUTO_STRINGS strings arguments = {0};
    add_option(&arguments, "--name", xstrdup(home->conf.server));
    add_option(&arguments, "--programs", programs_folder(home));
    if (address)
        add_option(&arguments, "--listen", xstrdup(address));
    if (home->personal)
        vec_push(&arguments, xstrdup("--personal"));
    if (!database_is_private())
        vec_push(&arguments, xstrdup("--lease"));
    AUTO_NODE_SPECS node_specs nodes = nodes_remembered();
    if (home->joined && nodes.count) {
        add_option(&arguments, "--host", xstrdup(nodes.items[0].name));
        add_option(&arguments, "--cluster", joined_fingerprint());
    }
    start_program(server, "pbs_server", &arguments);
}

void start_agent(const struct home *home, struct daemon *agent, const struct node_spec *node)
{
    AUTO_STRINGS strings arguments = {0};
    add_option(&arguments, "--home", xstrdup(home->path));
    add_option(&arguments, "--node", xstrdup(node->name));
    vec_each(offer, &node->offers)
        add_option(&arguments, "--offer", xasprintf("%s=%s", offer->resource, offer->value));
    start_program(agent, "pbs_mom", &arguments);
}

static struct message *ping(struct link *link)
{
    struct error err;
    BEGIN_QUERY(&link->client, ping_request, {});
    return link_call(link, SCHEMA(ping_reply), &err);
}

static bool server_is_ready(struct link *link)
{
    AUTO_MESSAGE struct message *reply = ping(link);
    struct ping_reply up = READ(ping_reply, reply ? reply->body : NULL);
    return up.scheduler && up.checker && child_pid(link->server, SCHEDULER_PID_FILE);
}

static bool agent_is_ready(struct link *link, const struct daemon *agent, const char *node)
{
    AUTO_MESSAGE struct message *reply = ping(link);
    AUTO_STRINGS strings connected =
        as_strings(reply ? READ(ping_reply, reply->body).agents : NULL);
    return strings_contain(&connected, node) && daemon_pid(agent);
}

void agents_up(const struct home *home, struct link *link, const node_specs *nodes)
{
    AUTO_FREE struct daemon *agents = xcalloc(nodes->count + 1, sizeof *agents);
    for (size_t i = 0; i < nodes->count; i++) {
        agents[i] = agent_daemon(home, nodes->items[i].name);
        if (daemon_needs_start(&agents[i]))
            start_agent(home, &agents[i], &nodes->items[i]);
    }
    for (size_t i = 0; i < nodes->count; i++) {
        while (link ? !agent_is_ready(link, &agents[i], nodes->items[i].name)
                    : !daemon_pid(&agents[i]))
            daemon_pause(&agents[i]);
        daemon_free(&agents[i]);
    }
}

char *standby_news(const struct daemon *server)
{
    AUTO_BUF struct buf text = {0};
    struct buf news = {0};
    daemon_read_pid_file(server, &text);
    AUTO_STRINGS strings lines = text_split(buf_text(&text), '\n');
    if (lines.count < 2 || !*lines.items[1] || !daemon_pid(server))
        return NULL;
    text_add_printable(&news, lines.items[1]);
    return buf_take(&news);
}

bool server_up(const struct home *home, struct daemon *server, const char *listen)
{
    AUTO_FREE char *address = listen_choose(home, listen);
    database_up(home);
    if (daemon_needs_start(server))
        start_server(home, server, address);
    AUTO_LINK struct link link = link_open(server);
    AUTO_FREE char *news = NULL;
    while (!(news = standby_news(server)) && !(link_connect(&link) && server_is_ready(&link)))
        daemon_pause(server);
    listen_remember(address);
    if (news)
        printf("This host's server is %s.\n", news);
    return !news;
}

void standby_up(const struct home *home, const char *listen)
{
    AUTO_DAEMON struct daemon server = server_daemon(home);
    if (server_up(home, &server, listen))
        puts("This host's server is the active one.");
}

void announce(const struct home *home, const char *headline)
{
    AUTO_BUF struct buf command = {0};
    AUTO_FREE char *program = xasprintf("%s/bin/quiver", home->conf.exec);
    text_add_shell_word(&command, program);
    buf_add_text(&command, " env --dir ");
    text_add_shell_word(&command, home->path);
    printf("%s. To use it: eval \"$(%s)\"\n", headline, buf_text(&command));
    if (!home->personal && !open_to_all(home->path))
        note("only root can use this cluster: a folder above %s is closed to other users",
             home->path);
}
