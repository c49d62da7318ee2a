/* pbsnodes shows nodes, and takes them out of service and back. */
#include <getopt.h>

#include "cmds/status/flags.h"
#include "cmds/status/node_layouts.h"
#include "cmds/status/node_summary.h"
#include "cmds/status/queries.h"

#define USAGE                                                                                      \
    "usage:\tpbsnodes [-{o|r}][-C comment][-s server] host host ...\n"                             \
    "\tpbsnodes -l [-s server]\n"                                                                  \
    "\tpbsnodes [-s server] -v vnode vnode ...\n"                                                  \
    "\tpbsnodes -a[v][S[j][L]][-F format][-D delim][-s server]\n"                                  \
    "\tpbsnodes -[H][S[j][L]][-F format][-D delim] host host ...\n"                                \
    "\tpbsnodes --summary [-F json] [--filter expression | host ...]\n"                            \
    "\tpbsnodes --dead [-s server] host host ...\n"                                                \
    "\tpbsnodes --version\n\n"

static const char help[] =
    USAGE "Shows nodes, or changes their state.\n"
          "  -a             every node\n"
          "  -l             those that are down or offline\n"
          "  --filter EXPR  the nodes that pass a node filter\n"
          "  --summary      one line for each kind of node, with what is free and what it has\n"
          "  -S             one line for each node, with what it offers\n"
          "  -Sj            one line for each node, with its jobs and what is free\n"
          "  -L             do not cut long values in those lines\n"
          "  -F FORMAT      print json or dsv. -D sets the delimiter of dsv\n"
          "  -o             take nodes offline, so that no more jobs start there\n"
          "  -r, -c         put them back in service\n"
          "  -C COMMENT     set the comment, or with '' remove it\n"
          "  --dead         vouch that a node which is down runs nothing, so that its jobs are "
          "requeued\n";

/* --filter goes by the letter f, --summary by K, and --dead by X. */
struct pbsnodes {
    struct flags given;
    char *comment, *filter, *server;
    strings names;
    struct client client;
    struct output output;
};

static bool given(const struct pbsnodes *pbsnodes, const char *letters)
{
    return flags_any(&pbsnodes->given, letters);
}

/* NULL if the options have all that they need. */
static const char *mistake_in(const struct pbsnodes *pbsnodes)
{
    bool dsv = pbsnodes->output.format == FORMAT_DSV;
    if (given(pbsnodes, "alf") && pbsnodes->names.count)
        return "-a, -l and --filter choose the nodes, so they take no names";
    if (!given(pbsnodes, "alfK") && !pbsnodes->names.count)
        return given(pbsnodes, "orcCX") ? "name the nodes to change"
                                        : "name some nodes, or give -a";
    if (given(pbsnodes, "jL") && !given(pbsnodes, "S"))
        return "-j and -L need -S";
    if (given(pbsnodes, "K") && dsv)
        return "--summary takes -F json, but not dsv";
    if (given(pbsnodes, "D") && (!dsv || !*pbsnodes->output.delimiter))
        return "-D needs a delimiter, and -F dsv";
    return NULL;
}

/* False after saying what is wrong. */
static bool read_options(struct pbsnodes *pbsnodes, int argc, char **argv)
{
    static const struct option long_options[] = {{"filter", required_argument, NULL, 'f'},
                                                 {"summary", no_argument, NULL, 'K'},
                                                 {"dead", no_argument, NULL, 'X'},
                                                 {0}};
    static const struct flag_rule rules[] = {{"K", "lSjLDorcCX"},  {"X", "alfSjLFDorcC"},
                                             {"orcC", "alfSjLFD"}, {"o", "rc"},
                                             {"l", "SF"},          {0}};
    for (int letter;
         (letter = getopt_long(argc, argv, "acC:D:F:HjlLors:Sv", long_options, NULL)) != -1;) {
        if (letter == '?')
            return false;
        if (letter == 'F' && !format_parse(optarg, &pbsnodes->output.format)) {
            report("illegal -F value: use json or dsv");
            return false;
        }
        if (letter == 'f' && pbsnodes->filter) {
            report("give one --filter, and join its conditions with 'and'");
            return false;
        }
        if (letter == 'C')
            pbsnodes->comment = optarg;
        else if (letter == 'D')
            pbsnodes->output.delimiter = optarg;
        else if (letter == 'f')
            pbsnodes->filter = optarg;
        else if (letter == 's')
            pbsnodes->server = optarg;
        flags_add(&pbsnodes->given, letter);
    }
    for (int i = optind; i < argc; i++)
        if (!strings_contain(&pbsnodes->names, argv[i]))
            vec_push(&pbsnodes->names, xstrdup(argv[i]));
    if (!flags_agree(&pbsnodes->given, rules, long_options))
        return false;
    const char *mistake = mistake_in(pbsnodes);
    if (mistake)
        report("%s", mistake);
    return !mistake;
}

static bool change_node(struct client *client, const char *verb, const char *node,
                        change_list changes, struct error *err)
{
    begin_config_change(client, verb, object_kind_name(KIND_NODE), node, &changes);
    return cli_carry_out(client, err);
}

static bool mark_node(struct pbsnodes *pbsnodes, const char *node, struct error *err)
{
    struct change changes[2], removal = {.name = "comment"};
    change_list set = {.items = changes}, unset = {.items = &removal, .count = 1};
    char *comment = pbsnodes->comment;
    if (given(pbsnodes, "orc"))
        changes[set.count++] =
            (struct change){.name = "state", .value = given(pbsnodes, "o") ? "offline" : "free"};
    if (comment && *comment)
        changes[set.count++] = (struct change){.name = "comment", .value = comment};
    if (comment && !*comment && !change_node(&pbsnodes->client, "unset", node, unset, err))
        return false;
    return !set.count || change_node(&pbsnodes->client, "set", node, set, err);
}

static bool declare_dead(struct pbsnodes *pbsnodes, const char *node, struct error *err)
{
    BEGIN_CHANGE(&pbsnodes->client, node_dead_request, {node});
    return cli_carry_out(&pbsnodes->client, err);
}

static void mark_nodes(struct pbsnodes *pbsnodes)
{
    struct error err;
    vec_each(name, &pbsnodes->names)
        if (!(given(pbsnodes, "X") ? declare_dead : mark_node)(pbsnodes, *name, &err))
            output_failure(&pbsnodes->output, 1, "Error marking node %s - %s", *name, err.text);
}

/* A refused filter comes with further lines that point at a column. */
static void report_refusal(struct output *output, struct error *err)
{
    char *rest = err->text;
    output_failure(output, 1, "pbsnodes: %s", strsep(&rest, "\n"));
    while (rest)
        output_failure(output, 1, "%s", strsep(&rest, "\n"));
}

struct node_printer {
    struct output *output;
    struct node_listing *listing;
    kinded_nodes *gathered; /* NULL unless they are for a summary */
};

static void show_node(void *context, const wire_value *node)
{
    const struct node_printer *printer = context;
    struct error err;
    if (get_error(node, &err))
        output_failure(printer->output, 1, "Node: %s,  Error: %s", READ(listed_object, node).name,
                       err.text);
    else if (printer->gathered)
        node_summary_add(printer->gathered, &READ(listed_object, node));
    else
        print_node(printer->output, printer->listing, &READ(listed_object, node));
}

static void summarize(struct pbsnodes *pbsnodes, kinded_nodes *nodes)
{
    struct error err;
    AUTO_MESSAGE struct message *reply = query_object(&pbsnodes->client, KIND_RESOURCE, NULL, &err);
    if (!reply)
        cli_give_up(&pbsnodes->client, &err);
    resource_table resources = resources_create();
    define_listed_resources(reply, &resources);
    node_summary_print(&pbsnodes->output, nodes, &resources);
    resources_free(&resources);
}

static void list_nodes(struct pbsnodes *pbsnodes)
{
    struct output *output = &pbsnodes->output;
    struct node_listing listing = {
        .layout = given(pbsnodes, "l")   ? NODES_UNAVAILABLE
                  : given(pbsnodes, "j") ? NODES_JOBS
                  : given(pbsnodes, "S") ? NODES_SUMMARY
                                         : NODES_FULL,
        .uncut = given(pbsnodes, "L"),
    };
    struct error err;
    kinded_nodes nodes = {0};
    struct node_printer printer = {output, &listing, given(pbsnodes, "K") ? &nodes : NULL};
    output_begin(output, pbsnodes->client.conf.server, printer.gathered ? "kinds" : "nodes");
    if (pbsnodes->filter && !pbsnodes->names.count)
        return;
    struct config_list_request asked = {.kind = object_kind_name(KIND_NODE)};
    if (config_list_run(&pbsnodes->client, asked, &pbsnodes->names, show_node, &printer, &err)) {
        if (printer.gathered)
            summarize(pbsnodes, &nodes);
        return;
    }
    if (!pbsnodes->client.refused)
        cli_give_up(&pbsnodes->client, &err);
    report_refusal(output, &err);
}

static void filter_nodes(struct pbsnodes *pbsnodes)
{
    struct error err;
    BEGIN_QUERY(&pbsnodes->client, filter_request, {pbsnodes->filter});
    AUTO_MESSAGE struct message *reply = cli_call(&pbsnodes->client, SCHEMA(filter_reply), &err);
    if (!reply) {
        report_refusal(&pbsnodes->output, &err);
        return;
    }
    pbsnodes->names = as_strings(READ(filter_reply, reply->body).nodes);
    if (given(pbsnodes, "alvHSFK")) {
        list_nodes(pbsnodes);
        return;
    }
    vec_each(name, &pbsnodes->names)
        buf_printf(&pbsnodes->output.out, "%s\n", *name);
}

int main(int argc, char **argv)
{
    struct pbsnodes pbsnodes = {.output.delimiter = DEFAULT_DELIMITER};
    answer_standard_options(argc, argv, help);
    argv[0] = "pbsnodes"; /* for getopt's messages */
    if (argc == 1) {
        fputs(USAGE, stderr);
        return 1;
    }
    if (read_options(&pbsnodes, argc, argv)) {
        pbsnodes.client = cli_open();
        cli_unreachable_status = 1;
        cli_require_server(&pbsnodes.client, pbsnodes.server);
        if (given(&pbsnodes, "orcCX"))
            mark_nodes(&pbsnodes);
        else if (pbsnodes.filter)
            filter_nodes(&pbsnodes);
        else
            list_nodes(&pbsnodes);
        client_close(&pbsnodes.client);
    } else {
        point_to_help();
        pbsnodes.output.status = 1;
    }
    strings_free(&pbsnodes.names);
    return output_end(&pbsnodes.output);
}
