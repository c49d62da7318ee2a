/* pbs_mom, a node's agent: keeps a connection to the server, and carries out the run table's
 * effects. Jobs belong to their shepherds, so it may stop at any moment. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/log_rotation.h"
#include "common/net/conf.h"
#include "common/proto/hooks.h"
#include "mom/agent/host_hooks.h"
#include "mom/agent/node_folder.h"
#include "mom/agent/offer.h"
#include "mom/agent/renewer.h"
#include "mom/agent/services.h"
#include "mom/agent/shepherds.h"
#include "mom/agent/uplink.h"
#include "mom/contain/host_info.h"
#include "mom/record.h"

#define USAGE "usage: pbs_mom --home FOLDER --node NAME [--offer RESOURCE=VALUE]...\n"

struct agent {
    struct ev_loop *loop;
    struct conf conf;
    struct node_identity node;
    props offer;
    int64_t cpus;
    char *containment;
    struct run_table *table;
    struct effects effects;
    struct shepherds *shepherds;
    struct uplink *uplink;
    struct renewer renewer;
    struct host_hooks *hooks;
    ev_prepare performer;
    ev_timer rotation;
    ev_signal terminate, interrupt, leave;
};

static void perform(struct agent *agent, const struct effect *effect)
{
    struct bytes data = {effect->data.data, effect->data.size};
    struct error err;
    switch (effect->kind) {
    case EFFECT_SAVE_EPOCH:
        /* A full disk must not keep the ends of jobs from the server. */
        if (!epoch_save(agent->table->epoch, &err))
            log_line("%s", err.text);
        break;
    case EFFECT_HANG_UP:
        uplink_refused(agent->uplink, buf_text(&effect->data));
        break;
    case EFFECT_START:
        shepherds_start(agent->shepherds, effect->key, data);
        break;
    case EFFECT_ORDER:
        shepherds_order(agent->shepherds, effect->key, data);
        break;
    case EFFECT_FORGET:
        shepherds_forget(agent->shepherds, effect->key);
        break;
    }
}

/* An effect may cause events, and so further effects. */
static void perform_all(struct agent *agent)
{
    while (agent->effects.list.count || agent->effects.to_server.buf.size) {
        struct effects batch = agent->effects;
        agent->effects = (struct effects){0};
        bool pressing = batch.unhurried_size < batch.to_server.buf.size;
        (pressing ? uplink_send : uplink_send_unhurried)(agent->uplink,
                                                         writer_bytes(&batch.to_server));
        vec_each(effect, &batch.list)
            perform(agent, effect);
        effects_free(&batch);
    }
}

static void before_waiting(struct ev_loop *loop, ev_prepare *watcher, UNUSED int events)
{
    struct agent *agent = watcher->data;
    perform_all(agent);
    if (agent->table->leaving && !agent->table->runs)
        ev_break(loop, EVBREAK_ALL);
}

static void on_server_message(void *context, struct message *message)
{
    struct agent *agent = context;
    if (IS_MESSAGE(message, hooks_message)) {
        host_hooks_take(agent->hooks, message);
        return;
    }
    if (message_is_sound(message)) {
        renewer_server_said(&agent->renewer, message);
        run_table_server_said(agent->table, message);
    } else {
        uplink_refused(agent->uplink, "the server has sent a bad message");
    }
    if (IS_MESSAGE(message, agent_welcome)) {
        perform_all(agent);
        uplink_welcomed(agent->uplink);
    }
    message_free(message);
}

static void on_server_left(void *context)
{
    struct agent *agent = context;
    run_table_server_left(agent->table);
    host_hooks_server_left(agent->hooks);
}

static void on_stream(void *context, int fd, const wire_value *header)
{
    struct agent *agent = context;
    /* A stream may be meant for a run whose order has only just arrived. */
    perform_all(agent);
    services_serve(agent->shepherds, fd, header);
}

static void say_hello(void *context)
{
    struct agent *agent = context;
    AUTO_WRITER struct writer out = {0};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    struct agent_hello hello = {
        .version = WIRE_VERSION,
        .node = agent->node.name,
        .boot_id = agent->node.boot_id,
        .uptime_ms = monotonic_ms(),
        .host = host,
        .pbs_version = PBS_VERSION,
        .pcpus = agent->cpus,
        .containment = agent->containment,
        .starting = host_hooks_starting(agent->hooks),
        .leaving = agent->table->leaving,
        .warns = true,
        .lease = renewer_question(&agent->renewer),
    };
    BEGIN_MESSAGE(&out, agent_hello, hello);
    put_props(&out, KEY(agent_hello, resources), &agent->offer);
    run_table_put_runs(agent->table, &out, KEY(agent_hello, runs));
    frame_end(&out);
    uplink_send(agent->uplink, writer_bytes(&out));
}

static void on_rotation(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    const struct node_identity *node = timer->data;
    AUTO_FREE char *path = xasprintf("%s/" LOG_OF_AGENT, node->home, node->name);
    log_rotate(path);
}

static void on_stop(struct ev_loop *loop, UNUSED ev_signal *watcher, UNUSED int events)
{
    log_line("stopping; running jobs go on");
    ev_break(loop, EVBREAK_ALL);
}

static void on_leave(UNUSED struct ev_loop *loop, ev_signal *watcher, UNUSED int events)
{
    struct agent *agent = watcher->data;
    log_line("the host is shutting down; taking no more jobs");
    run_table_leave(agent->table);
}

static _Noreturn void refuse_usage(const char *problem, const char *word)
{
    if (problem)
        fprintf(stderr, "pbs_mom: %s%s\n", problem, word);
    fputs(USAGE, stderr);
    exit(2);
}

static void read_options(struct agent *agent, int argc, char **argv)
{
    static const struct option options[] = {
        {"home", required_argument, NULL, 'd'},  {"node", required_argument, NULL, 'n'},
        {"offer", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},     {0},
    };
    const char *home = NULL, *node = NULL;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'h' || option == 'v') {
            fputs(option == 'h' ? USAGE : "pbs_version = " PBS_VERSION "\n", stdout);
            exit(0);
        }
        if (option == 'd')
            home = optarg;
        else if (option == 'n')
            node = optarg;
        else if (option != 'o')
            refuse_usage(NULL, NULL);
        else if (!offer_add(&agent->offer, optarg))
            refuse_usage("--offer takes RESOURCE=VALUE, not ", optarg);
    }
    if (!home || !node || optind < argc)
        refuse_usage(NULL, NULL);
    if (!*node || *node == '.' || strchr(node, '/'))
        refuse_usage("not a node's name: ", node);
    agent->conf.home = realpath(home, NULL);
    if (!agent->conf.home)
        log_fatal("cannot use %s: %s", home, strerror(errno));
    agent->node = (struct node_identity){.home = agent->conf.home, .name = node};
}

static void probe_host(struct agent *agent)
{
    struct hardware hardware = {0};
    struct error err;
    if (!hardware_find(&hardware, agent->node.home, &err))
        log_fatal("%s", err.text);
    offer_complete(&agent->offer, agent->node.name, &hardware);
    agent->cpus = hardware.cpus;
    agent->containment = host_info_gather(&hardware, &agent->offer);
    hardware_free(&hardware);
}

static void start_watchers(struct agent *agent)
{
    static const struct uplink_handlers handlers = {say_hello, on_server_message, on_server_left,
                                                    on_stream};
    agent->uplink = uplink_open(agent->loop, &agent->conf, &handlers, agent);
    renewer_init(&agent->renewer, agent->loop, agent->uplink);
    ev_prepare_init(&agent->performer, before_waiting);
    ev_signal_init(&agent->terminate, on_stop, SIGTERM);
    ev_signal_init(&agent->interrupt, on_stop, SIGINT);
    ev_signal_init(&agent->leave, on_leave, SIGUSR1);
    /* The server must hear of it before any task's end. */
    ev_set_priority(&agent->leave, EV_MAXPRI);
    agent->performer.data = agent->leave.data = agent;
    ev_timer_init(&agent->rotation, on_rotation, LOG_FIRST_CHECK_SECONDS, LOG_CHECK_SECONDS);
    agent->rotation.data = &agent->node;
    ev_timer_start(agent->loop, &agent->rotation);
    ev_prepare_start(agent->loop, &agent->performer);
    ev_signal_start(agent->loop, &agent->terminate);
    ev_signal_start(agent->loop, &agent->interrupt);
    ev_signal_start(agent->loop, &agent->leave);
}

static void agent_free(struct agent *agent)
{
    host_hooks_close(agent->hooks);
    uplink_close(agent->uplink);
    shepherds_close(agent->shepherds);
    run_table_destroy(agent->table);
    effects_free(&agent->effects);
    props_free(&agent->offer);
    free(agent->containment);
    conf_free(&agent->conf);
}

int main(int argc, char **argv)
{
    struct agent agent = {0};
    struct error err;
    int64_t epoch = 0;
    log_open("pbs_mom");
    signal(SIGPIPE, SIG_IGN);
    umask(022);
    read_options(&agent, argc, argv);
    if (!node_folder_enter(agent.node.home, agent.node.name, &err) || !epoch_load(&epoch, &err))
        log_fatal("%s", err.text);
    probe_host(&agent);

    AUTO_FREE char *boot_id = read_boot_id();
    agent.node.boot_id = boot_id;
    /* The default loop reaps the shepherds. */
    agent.loop = ev_default_loop(EVFLAG_NOENV);
    start_watchers(&agent);
    agent.table = run_table_create(epoch, &agent.effects);
    agent.hooks = host_hooks_open(agent.loop, agent.node, agent.table, agent.uplink);
    agent.shepherds = shepherds_open(agent.loop, agent.table, agent.node, &err);
    if (!agent.shepherds)
        log_fatal("%s", err.text);
    ev_run(agent.loop, 0);
    agent_free(&agent);
    return 0;
}
