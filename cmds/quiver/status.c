/* quiver status: works whichever daemons are down. */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cmds/quiver/daemon.h"
#include "cmds/quiver/database.h"
#include "cmds/quiver/joined.h"
#include "cmds/quiver/location.h"
#include "cmds/quiver/nodes.h"
#include "cmds/quiver/start.h"
#include "cmds/quiver/subcommand.h"
#include "common/base/io.h"
#include "common/client/client.h"
#include "common/net/home_files.h"
#include "common/net/invitation.h"

enum {
    TAIL_SIZE = 4096,
    LOW_DISK_MB = 256,
};

struct listing {
    bool json, check;
    size_t rows;
};

static void add_last_line(struct buf *text, const char *path)
{
    AUTO_BUF struct buf tail = {0};
    AUTO_CLOSE int log = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = lseek(log, 0, SEEK_END);
    if (lseek(log, MAX(size - TAIL_SIZE, 0), SEEK_SET) >= 0)
        read_to_end(log, SIZE_MAX, &tail);
    AUTO_STRINGS strings lines = text_split(buf_text(&tail), '\n');
    if (lines.count)
        buf_printf(text, ", ends with: %s", lines.items[lines.count - 1]);
}

static void check_not_stopped(strings *problems, const char *name, pid_t pid)
{
    struct process process;
    if (pid && process_find(pid, &process) && process.stopped)
        vec_push(problems,
                 xasprintf("%s is stopped, and `kill -CONT %d` lets it go on", name, pid));
}

static void check_daemon(strings *problems, const struct daemon *daemon)
{
    struct buf text = {0};
    pid_t pid = daemon_pid(daemon);
    check_not_stopped(problems, daemon->name, pid);
    if (pid)
        return;
    buf_printf(&text, "%s is down, and `quiver up` starts it. Its log, %s/%s", daemon->name,
               daemon->home->path, daemon->log_file);
    add_last_line(&text, daemon->log_file);
    vec_push(problems, buf_take(&text));
}

static void check_server(strings *problems, const struct home *home)
{
    AUTO_DAEMON struct daemon server = server_daemon(home);
    AUTO_FREE char *news = standby_news(&server);
    check_daemon(problems, &server);
    check_not_stopped(problems, "The scheduler (sched)", child_pid(&server, SCHEDULER_PID_FILE));
    check_not_stopped(problems, "The expression checker", child_pid(&server, CHECKER_PID_FILE));
    if (news && strstr(news, STANDBY_TROUBLE))
        vec_push(problems, xasprintf("This host's server is %s", news));
}

static void check_agent(strings *problems, const struct home *home, const char *node)
{
    AUTO_DAEMON struct daemon agent = agent_daemon(home, node);
    AUTO_FREE char *news = joined_news(node);
    check_daemon(problems, &agent);
    if (home->joined && *news && !text_equal(news, LINK_IS_UP) && daemon_pid(&agent))
        vec_push(problems, xasprintf("%s cannot reach the server: %s", agent.name, news));
}

static void check_daemons(strings *problems, const struct home *home, const node_specs *nodes)
{
    AUTO_DAEMON struct daemon database = database_daemon(home);
    if (!home->joined && database_is_private())
        check_daemon(problems, &database);
    if (home_has_server(home))
        check_server(problems, home);
    vec_each(node, nodes)
        check_agent(problems, home, node->name);
}

static void check_disk(strings *problems, const struct home *home)
{
    struct statvfs disk;
    if (statvfs(".", &disk) != 0)
        return;
    unsigned long free_mb = disk.f_bavail * disk.f_frsize >> 20;
    if (free_mb < LOW_DISK_MB)
        vec_push(problems, xasprintf("The disk of %s has only %lu MB free", home->path, free_mb));
}

/* False if it gives no answer. */
static bool ask_server(strings *problems, const struct conf *conf)
{
    struct error err;
    AUTO_MESSAGE struct message *reply =
        client_probe(conf, SCHEMA(health_request), SCHEMA(health_reply), &err);
    if (!reply)
        vec_push(problems, xasprintf("Commands fail: %s", err.text));
    wire_each(problem, as_list(reply ? READ(health_reply, reply->body).problems : NULL))
        vec_push(problems, xstrdup(as_str(problem)));
    return reply != NULL;
}

/* A server that cannot renew its lease there closes its socket. */
static void suspect_database(strings *problems, const struct home *home)
{
    AUTO_DAEMON struct daemon server = server_daemon(home);
    if (home_has_server(home) && !database_is_private() && daemon_pid(&server))
        vec_push(problems,
                 xasprintf("The server runs, so the site's database may be down. See %s/%s",
                           home->path, server.log_file));
}

static bool check_shut_down(strings *problems, const char *folder)
{
    AUTO_FREE char *marker = xasprintf("%s/" CONF_STOPPED_FILE, folder);
    bool stopped = access(marker, F_OK) == 0;
    if (stopped)
        vec_push(problems,
                 xstrdup("The cluster was stopped with `quiver down`. `quiver up` starts it"));
    return stopped;
}

/* What can be seen on this host, and what the server knows of. */
static strings problems_find(const struct home *home, const node_specs *nodes)
{
    strings problems = {0};
    if (check_shut_down(&problems, "."))
        return problems;
    check_daemons(&problems, home, nodes);
    check_disk(&problems, home);
    if (home->conf.home && !ask_server(&problems, &home->conf))
        suspect_database(&problems, home);
    return problems;
}

/* Only what the server knows of, which anyone may ask. */
static strings problems_ask(const struct conf *conf)
{
    strings problems = {0};
    if (!check_shut_down(&problems, conf->home))
        ask_server(&problems, conf);
    return problems;
}

static void problems_print(const strings *problems)
{
    puts(problems->count ? "\nWhat is wrong:" : "\nNothing is wrong.");
    vec_each(problem, problems) {
        AUTO_BUF struct buf line = {0};
        text_add_printable(&line, *problem);
        printf("- %s\n", buf_text(&line));
    }
}

/* A daemon's name holds nothing that JSON would escape. */
static void print_row(struct listing *listing, const char *name, pid_t pid, const char *otherwise)
{
    if (listing->json) {
        AUTO_FREE char *value = pid ? xasprintf("%d", pid) : xstrdup("null");
        printf("%s\"%s\": {\"pid\": %s}", listing->rows++ ? ", " : "{", name, value);
    } else if (pid) {
        printf("%-15s up, pid %d\n", name, pid);
    } else {
        printf("%-15s %s\n", name, otherwise);
    }
}

/* Both give what is wrong. */

static strings show_to_owner(const char *folder, struct listing listing)
{
    AUTO_HOME struct home home = home_open(folder);
    AUTO_DAEMON struct daemon database = database_daemon(&home);
    AUTO_DAEMON struct daemon server = server_daemon(&home);
    AUTO_NODE_SPECS node_specs nodes = nodes_remembered();
    if (home_has_server(&home)) {
        AUTO_FREE char *news = standby_news(&server);
        print_row(&listing, database.name, daemon_pid(&database),
                  database_is_private() ? "down" : "the site's own");
        print_row(&listing, server.name, daemon_pid(&server), "down");
        if (news && !listing.json)
            print_row(&listing, "role", 0, news);
        print_row(&listing, "sched", child_pid(&server, SCHEDULER_PID_FILE),
                  news ? "not needed" : "down");
    }
    vec_each(node, &nodes) {
        AUTO_DAEMON struct daemon agent = agent_daemon(&home, node->name);
        print_row(&listing, agent.name, daemon_pid(&agent), "down");
        AUTO_FREE char *news = joined_news(node->name);
        if (home.joined && !listing.json && daemon_pid(&agent))
            print_row(&listing, "link", 0, news);
    }
    if (listing.json)
        puts(listing.rows ? "}" : "{}");
    return listing.json && !listing.check ? (strings){0} : problems_find(&home, &nodes);
}

static strings show_to_user(const char *folder)
{
    struct conf conf;
    home_read_conf(folder, &conf);
    printf("This is root's cluster, in %s. Only root can list, start or stop its daemons.\n",
           folder);
    strings problems = problems_ask(&conf);
    conf_free(&conf);
    return problems;
}

static int status(int argc, char **argv)
{
    char *folder = NULL;
    struct listing listing = {0};
    read_options(argc, argv, 0, {"dir", .value = &folder}, {"json", .given = &listing.json},
                 {"check", .given = &listing.check});
    AUTO_FREE char *path = location_of_any(folder);
    AUTO_STRINGS strings problems = location_is_sites(path) && !listing.json
                                        ? show_to_user(path)
                                        : show_to_owner(path, listing);
    if (!listing.json)
        problems_print(&problems);
    return listing.check && problems.count ? 1 : 0;
}

const struct subcommand status_subcommand = {
    .name = "status",
    .arguments = "[--dir D] [--check] [--json]",
    .summary = "Shows which daemons are up, and what is wrong.",
    .details =
        DIR_HELP "  --check   Exits 1 if anything is wrong.\n"
                 "  --json    Prints an object from each daemon's name to {\"pid\": N or null}.\n",
    .run = status,
};
