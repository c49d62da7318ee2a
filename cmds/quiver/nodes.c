#include "cmds/quiver/nodes.h"

#include <ctype.h>
#include <signal.h>
#include <unistd.h>

#include "cmds/quiver/report.h"
#include "common/client/requests.h"

#define NODES_FILE "nodes"

node_specs nodes_remembered(void)
{
    AUTO_FREE char *text = home_read_file(NODES_FILE);
    AUTO_STRINGS strings lines = text_split(text, '\n');
    node_specs nodes = {0};
    vec_each(line, &lines)
        node_specs_add(&nodes, *line);
    return nodes;
}

static char *format_nodes(const node_specs *nodes)
{
    struct buf text = {0};
    vec_each(node, nodes)
        buf_printf(&text, "%s\n", node->text);
    return buf_take(&text);
}

static struct message *list_objects(struct link *link, const char *kind)
{
    struct error err;
    begin_config_list(&link->client, (struct config_list_request){.kind = kind, .settable = true},
                      &(strings){0});
    struct message *reply = link_call(link, SCHEMA(config_list_reply), &err);
    if (!reply && err.code != E_UNKNOWN_NODE)
        die("cannot list each %s: %s", kind, err.text);
    return reply;
}

static strings list_nodes(struct link *link)
{
    AUTO_MESSAGE struct message *reply = list_objects(link, "node");
    strings names = {0};
    wire_each(object, listed_objects(reply))
        vec_push(&names, xstrdup(READ(listed_object, object).name));
    return names;
}

static resource_table list_resources(struct link *link)
{
    AUTO_MESSAGE struct message *reply = list_objects(link, "resource");
    resource_table table = resources_create();
    define_listed_resources(reply, &table);
    return table;
}

static void create(struct link *link, const char *kind, const char *name, change_list changes)
{
    struct error err;
    begin_config_change(&link->client, "create", kind, name, &changes);
    AUTO_MESSAGE struct message *reply = link_call(link, SCHEMA(reply_message), &err);
    if (!reply)
        die("cannot create %s %s: %s", kind, name, err.text);
}

static void define_string(struct link *link, resource_table *table, const struct offer *offer)
{
    struct error slip = {0};
    if (isdigit((unsigned char)*offer->value))
        resource_suggest(table, offer->resource, RESOURCE_HOST, &slip);
    struct change changes[] = {{.name = "type", .value = "string"}, {.name = "flag", .value = "h"}};
    create(link, "resource", offer->resource, (change_list){.items = changes, .count = 2});
    printf("Defined %s as a string resource of nodes%s.\n", offer->resource, slip.text);
    resource_define(table, offer->resource, TYPE_STRING, RESOURCE_HOST);
}

static void define_resources(struct link *link, const node_specs *nodes)
{
    resource_table table = list_resources(link);
    node_specs_check(nodes, &table);
    vec_each(node, nodes) {
        vec_each(offer, &node->offers) {
            if (!resource_find_offered(&table, offer->resource))
                define_string(link, &table, offer);
        }
    }
    resources_free(&table);
}

void nodes_stop_agent(const struct home *home, const char *node)
{
    AUTO_DAEMON struct daemon agent = agent_daemon(home, node);
    daemon_stop(&agent, SIGTERM);
}

void nodes_replace(const struct home *home, const node_specs *nodes)
{
    AUTO_NODE_SPECS node_specs before = nodes_remembered();
    AUTO_FREE char *text = format_nodes(nodes);
    vec_each(node, &before)
        nodes_stop_agent(home, node->name);
    home_write_file(NODES_FILE, text, 0644);
}

static node_specs merge(const node_specs *before, const node_specs *given, const strings *known)
{
    node_specs nodes = {0};
    vec_each(node, before) {
        const struct node_spec *newer = node_specs_find(given, node->name);
        if (newer || strings_contain(known, node->name))
            node_specs_add(&nodes, newer ? newer->text : node->text);
    }
    vec_each(node, given)
        if (!node_specs_find(before, node->name))
            node_specs_add(&nodes, node->text);
    return nodes;
}

node_specs nodes_update(const struct home *home, struct link *link, const node_specs *given)
{
    AUTO_NODE_SPECS node_specs before = nodes_remembered();
    AUTO_STRINGS strings known = list_nodes(link);
    node_specs nodes = merge(&before, given, &known);
    if (!nodes.count && access(NODES_FILE, F_OK) != 0)
        node_specs_add(&nodes, home->conf.server);

    define_resources(link, given);
    vec_each(node, &nodes)
        if (!strings_contain(&known, node->name))
            create(link, "node", node->name, (change_list){0});
    vec_each(node, &before) {
        const struct node_spec *now = node_specs_find(&nodes, node->name);
        if (!now || !text_equal(now->text, node->text))
            nodes_stop_agent(home, node->name);
    }

    AUTO_FREE char *old_text = format_nodes(&before);
    AUTO_FREE char *new_text = format_nodes(&nodes);
    if (!text_equal(old_text, new_text))
        home_write_file(NODES_FILE, new_text, 0644);
    return nodes;
}
