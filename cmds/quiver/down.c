/* quiver down */
#include <signal.h>
#include <unistd.h>

#include "cmds/quiver/database.h"
#include "cmds/quiver/nodes.h"
#include "cmds/quiver/report.h"
#include "cmds/quiver/subcommand.h"
#include "common/base/shutdown.h"

enum {
    HELPER_PATIENCE_S = 10,
    REPORT_PATIENCE_S = 5,
    JOB_PATIENCE_S = 300, /* for kill_delay, and for delivering the output */
};

/* The scheduler and the checker end by themselves when their server has. */
static void stop_server(const struct home *home)
{
    AUTO_DAEMON struct daemon server = server_daemon(home);
    pid_t pid = daemon_pid(&server);
    processes all = processes_of(home->service.uid), helpers = {0};
    vec_each(process, &all)
        if (pid && process->parent == pid && text_starts_with(process->name, "pbs_"))
            vec_push(&helpers, *process);
    daemon_stop(&server, SIGTERM);
    processes_end(&helpers, 0, HELPER_PATIENCE_S);
    vec_free(&helpers);
    vec_free(&all);
}

/* This needs no daemon. Each shepherd records its job's end, and the next `up` reports it. SIGINT
 * ends a job for good, and SIGTERM makes it a lost run. */
static bool end_jobs(const struct home *home, int signal)
{
    AUTO_FREE char *folder = xasprintf("%s/mom_priv", home->path);
    processes all = processes_of(home->owner.uid), shepherds = {0};
    vec_each(process, &all)
        if (text_equal(process->name, "pbs_shepherd") &&
            process_works_beneath(process->pid, folder))
            vec_push(&shepherds, *process);
    bool ended = processes_end(&shepherds, signal, JOB_PATIENCE_S);
    vec_free(&shepherds);
    vec_free(&all);
    if (!ended)
        note("some jobs did not end within %d s, and may have left processes", JOB_PATIENCE_S);
    return ended;
}

/* The agents stay meanwhile, so that output travels and the jobs can start elsewhere at once. Each
 * takes no more jobs, and leaves when the server has heard of its last. */
static void hand_back_jobs(const struct home *home, const node_specs *nodes)
{
    processes agents = {0};
    vec_each(node, nodes) {
        AUTO_DAEMON struct daemon agent = agent_daemon(home, node->name);
        pid_t pid = daemon_pid(&agent);
        if (pid && kill(pid, SIGUSR1) == 0)
            vec_push(&agents, (struct process){.pid = pid, .uid = home->owner.uid});
    }
    end_jobs(home, SIGTERM);
    processes_end(&agents, 0, REPORT_PATIENCE_S);
    vec_free(&agents);
}

/* What a killed shepherd has left in its job's cgroup. */
static void sweep_node(const struct home *home, const char *node)
{
    AUTO_FREE char *program = xasprintf("%s/bin/pbs_shepherd", home->conf.exec);
    AUTO_FREE char *folder = xasprintf("mom_priv/%s", node);
    AUTO_BUF struct buf output = {0};
    const char *argv[] = {program, "sweep", node, NULL};
    if (access(folder, F_OK) == 0)
        run_to_end(&(struct launch){.argv = argv, .account = &home->owner, .folder = folder},
                   &output);
    if (output.size)
        note("on node %s: %s", node, text_trim(output.data));
}

static int down(int argc, char **argv)
{
    char *folder = NULL;
    bool kill_jobs = false;
    read_options(argc, argv, 0, {"dir", .value = &folder}, {"kill", .given = &kill_jobs});
    AUTO_HOME struct home home = home_open(folder);
    home_lock(&home);
    bool shutdown = !kill_jobs && host_is_shutting_down();
    home_write_file(CONF_STOPPED_FILE, kill_jobs || shutdown ? CONF_STOPPED_FOR_GOOD : "", 0644);
    AUTO_NODE_SPECS node_specs nodes = nodes_remembered();
    if (shutdown)
        hand_back_jobs(&home, &nodes);
    /* First, so that no job starts in the place of one that is ended. */
    stop_server(&home);
    vec_each(node, &nodes)
        nodes_stop_agent(&home, node->name);
    database_down(&home);
    if (!kill_jobs && !shutdown)
        return 0;
    bool ended = end_jobs(&home, shutdown ? SIGTERM : SIGINT);
    vec_each(node, &nodes)
        sweep_node(&home, node->name);
    return ended ? 0 : 1;
}

const struct subcommand down_subcommand = {
    .name = "down",
    .arguments = "[--dir D] [--kill]",
    .summary = "Stops the daemons. Running jobs go on, and the next `up` picks them up.",
    .details = DIR_HELP "  --kill    Ends the running jobs too. Waiting jobs are kept.\n",
    .run = down,
};
