/* quiver metrics */
#include "cmds/quiver/home.h"
#include "cmds/quiver/report.h"
#include "cmds/quiver/subcommand.h"
#include "common/client/client.h"

static int metrics(int argc, char **argv)
{
    const char *folder = read_dir_option(argc, argv, 0);
    struct conf conf;
    struct error err;
    if (folder)
        home_read_conf(folder, &conf);
    else if (!conf_load(&conf, &err))
        die("%s", err.text);
    AUTO_MESSAGE struct message *reply =
        client_probe(&conf, SCHEMA(metrics_request), SCHEMA(metrics_reply), &err);
    conf_free(&conf);
    printf("# HELP quiver_up Whether the server answers.\n# TYPE quiver_up gauge\nquiver_up %d\n",
           reply != NULL);
    if (!reply)
        die("%s", err.text);
    fputs(READ(metrics_reply, reply->body).metrics, stdout);
    return 0;
}

const struct subcommand metrics_subcommand = {
    .name = "metrics",
    .arguments = "[--dir D]",
    .summary = "Prints the cluster's metrics for Prometheus.",
    .details = CLIENT_DIR_HELP,
    .run = metrics,
};
