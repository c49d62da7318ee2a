/* quiver up: each step looks at what is there and adds what is missing. */
#include <unistd.h>

#include "cmds/quiver/database.h"
#include "cmds/quiver/joined.h"
#include "cmds/quiver/listen.h"
#include "cmds/quiver/location.h"
#include "cmds/quiver/nodes.h"
#include "cmds/quiver/programs.h"
#include "cmds/quiver/report.h"
#include "cmds/quiver/start.h"
#include "cmds/quiver/subcommand.h"

static void daemons_up(const struct home *home, const node_specs *given, const char *listen)
{
    AUTO_DAEMON struct daemon server = server_daemon(home);
    /* A standby may be unable to reach the active server. */
    bool asks = server_up(home, &server, listen) || given->count;
    AUTO_LINK struct link link = link_open(&server);
    AUTO_NODE_SPECS node_specs nodes = asks ? nodes_update(home, &link, given) : nodes_remembered();
    agents_up(home, asks ? &link : NULL, &nodes);
}

static void check_built_in_resources(const node_specs *nodes)
{
    resource_table built_in = resources_create();
    node_specs_check(nodes, &built_in);
    resources_free(&built_in);
}

/* An admin who forgot sudo would otherwise not learn why the site's jobs have vanished. */
static void warn_if_site_is_hidden(const struct home *home, const char *used_before)
{
    AUTO_FREE char *used = location_in_use();
    if (used_before && location_is_sites(used_before) && text_equal(used, home->path))
        note("this is a personal cluster, and your commands now use it in place of the site's, in "
             "%s. To go back, run `quiver down` and remove %s",
             used_before, home->path);
}

static int up(int argc, char **argv)
{
    char *folder = NULL, *conninfo = NULL, *listen = NULL;
    AUTO_STRINGS strings specs = {0};
    AUTO_NODE_SPECS node_specs nodes = {0};
    read_options(argc, argv, 0, {"dir", .value = &folder}, {"node", .values = &specs},
                 {"db", .value = &conninfo}, {"listen", .value = &listen});
    vec_each(spec, &specs)
        node_specs_add(&nodes, *spec);
    database_check_option(conninfo);
    check_built_in_resources(&nodes);
    listen_check(listen);

    AUTO_FREE char *used_before = location_in_use();
    AUTO_HOME struct home home = home_create(folder);
    if (home.joined && (conninfo || listen || nodes.count))
        die("this host has joined a cluster. --node, --db and --listen are for the server's host");
    if (home.joined) {
        joined_up(&home);
        return 0;
    }
    home_require_restored(&home);
    database_choose(&home, conninfo);
    AUTO_FREE char *exec = programs_place(&home);
    home_write_conf(&home, exec);
    unlink(CONF_STOPPED_FILE);
    daemons_up(&home, &nodes, listen);
    announce(&home, "The cluster is up");
    warn_if_site_is_hidden(&home, used_before);
    return 0;
}

const struct subcommand up_subcommand = {
    .name = "up",
    .arguments =
        "[--dir D] [--node NAME[:RES=VALUE...]]... [--db CONNINFO] [--listen ADDRESS:PORT]",
    .summary = "Creates a cluster on this host, or starts those of its daemons that are down.",
    .details = DIR_HELP
    "  --node N  A node with an agent of its own, such as big:ncpus=64:mem=512gb:model=epyc.\n"
    "            An undefined resource becomes a string. Nodes are remembered. A new cluster\n"
    "            without any gets one node with this host's hardware.\n"
    "  --db C    Uses the site's PostgreSQL instead of a private one. It is remembered.\n"
    "  --listen  Lets other hosts join, over TLS: see `quiver invite`. It is remembered, until\n"
    "            --listen none.\n",
    .run = up,
};
