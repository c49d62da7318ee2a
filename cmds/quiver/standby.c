/* quiver standby */
#include <signal.h>
#include <unistd.h>

#include "cmds/quiver/database.h"
#include "cmds/quiver/joined.h"
#include "cmds/quiver/listen.h"
#include "cmds/quiver/nodes.h"
#include "cmds/quiver/programs.h"
#include "cmds/quiver/report.h"
#include "cmds/quiver/start.h"
#include "cmds/quiver/subcommand.h"
#include "common/net/address.h"
#include "common/net/home_files.h"
#include "common/net/invitation.h"

static void set_up(struct home *home, const char *conninfo, const char *listen)
{
    if (!home->conf.server)
        die("this host has not finished joining. Run `quiver join` again");
    home_add_server(home);
    database_choose(home, conninfo);
    AUTO_FREE char *exec = programs_place(home);
    home_write_conf(home, exec);
    standby_up(home, listen);
    home_write_file(STANDBY_FILE, "", 0600);
}

/* The accounting files stay. The agent is started anew, to take the socket for commands back. */
static void retire(struct home *home)
{
    AUTO_DAEMON struct daemon server = server_daemon(home);
    AUTO_NODE_SPECS node_specs nodes = nodes_remembered();
    if (!home->standby)
        die("this host has no standby");
    daemon_stop(&server, SIGTERM);
    unlink(STANDBY_FILE);
    home->standby = false;
    use_file_rights_of(&home->service);
    unlink(AUTHORITY_FILE);
    unlink(CONNINFO_FILE);
    use_file_rights_of(&home->owner);
    home_make_folder(CONF_SOCKET_FOLDER, &home->owner, 0755);
    vec_each(node, &nodes)
        nodes_stop_agent(home, node->name);
}

static int standby(int argc, char **argv)
{
    char *folder = NULL, *conninfo = NULL, *listen = NULL;
    bool off = false;
    struct error err;
    read_options(argc, argv, 0, {"dir", .value = &folder}, {"db", .value = &conninfo},
                 {"listen", .value = &listen}, {"off", .given = &off});
    if (off ? conninfo || listen : !conninfo || !*text_trim(conninfo) || !listen)
        refuse_usage(argv[0], "give both --db and --listen, or --off alone", "");
    if (listen && !address_check(listen, &err))
        die("--listen: %s", err.text);
    listen_check(listen);

    AUTO_HOME struct home home = home_open(folder);
    if (!home.joined)
        die("a standby is set up on another host than the server's, after `quiver join`");
    home_lock(&home);
    if (off)
        retire(&home);
    else
        set_up(&home, conninfo, listen);
    joined_up(&home);
    return 0;
}

const struct subcommand standby_subcommand = {
    .name = "standby",
    .arguments = "[--dir D] (--db CONNINFO --listen ADDRESS:PORT | --off)",
    .summary = "Adds a server to this joined host, which takes over when the active one fails.",
    .details = DIR_HELP
    "  --db C    The site's PostgreSQL, which the active server uses too.\n"
    "  --listen  Where other hosts reach this server. They are told by the active one.\n"
    "  --off     Makes this an ordinary joined host again.\n",
    .run = standby,
};
