#include "tests/simulation/agents.h"

#include "mom/agent/run_table.h"
#include "tests/simulation/head.h"
#include "tests/simulation/leases.h"
#include "tests/simulation/shepherds.h"

enum {
    LONGEST_ABSENCE_MS = 15000,
    EFFECTS_PER_CRASH = 150,
};

static struct agent {
    struct run_table *table; /* NULL while it is down */
    struct effects effects;
    struct connection *connection;
    int64_t away_until_ms, saved_epoch;
    int boot;
} agents[NODE_COUNT];

static void stay_away(int node)
{
    agents[node].away_until_ms = world.now_ms + roll(one_in(4) ? LONGEST_ABSENCE_MS : 200);
}

static void crash(int node)
{
    struct agent *agent = &agents[node];
    trace("FAULT: the agent of %s crashes", node_name(node));
    if (agent->connection)
        connection_break(agent->connection);
    connection_caller_leaves(&agent->connection);
    lease_connection_lost(node);
    effects_free(&agent->effects);
    run_table_destroy(agent->table);
    agent->table = NULL;
    stay_away(node);
    vec_each(shepherd, &shepherds) {
        if ((*shepherd)->node != node)
            continue;
        (*shepherd)->attended = (*shepherd)->heard_outcome = false;
        mailbox_clear(&(*shepherd)->reports);
        mailbox_cut(&(*shepherd)->orders);
    }
}

static void start(int node)
{
    struct agent *agent = &agents[node];
    trace("%s: its agent starts", node_name(node));
    agent->table = run_table_create(agent->saved_epoch, &agent->effects);
    vec_each(shepherd, &shepherds)
        if ((*shepherd)->node == node)
            run_table_run_found(agent->table, (*shepherd)->key);
}

static void say_hello(int node)
{
    struct agent *agent = &agents[node];
    AUTO_WRITER struct writer out = {0};
    AUTO_FREE char *boot_id = xasprintf("boot%d", agent->boot);
    AUTO_FREE char *ncpus = xasprintf("%d", NODE_CPUS);
    AUTO_FREE char *mem = xasprintf("%dkb", (int)(NODE_MEMORY >> 10));
    agent->connection = connection_open(CALLER_AGENT, node_name(node));
    BEGIN_MESSAGE(&out, agent_hello,
                  {.version = WIRE_VERSION,
                   .node = node_name(node),
                   .boot_id = boot_id,
                   .uptime_ms = world.step,
                   .host = node_name(node),
                   .lease = lease_question(node)});
    put_map(&out, KEY(agent_hello, resources));
    put_str(&out, "ncpus", ncpus);
    put_str(&out, "mem", mem);
    put_end(&out);
    run_table_put_runs(agent->table, &out, KEY(agent_hello, runs));
    frame_end(&out);
    connection_send(agent->connection, &out);
}

static void hang_up(int node)
{
    connection_caller_leaves(&agents[node].connection);
    lease_connection_lost(node);
    run_table_server_left(agents[node].table);
}

static void attend(struct shepherd *shepherd)
{
    shepherd->alive = shepherd->attended = true;
    run_table_shepherd_came(agents[shepherd->node].table, shepherd->key);
}

/* False if the agent dies between making the record and starting the shepherd. */
static bool start_run(int node, struct run_key key, struct bytes order)
{
    struct shepherd *shepherd = shepherd_create(node, key, order);
    if (mishap(EFFECTS_PER_CRASH))
        return false;
    attend(shepherd);
    return true;
}

/* False if the agent dies of it. */
static bool perform(int node, const struct effect *effect)
{
    struct shepherd *shepherd = shepherd_find(node, effect->key);
    struct bytes data = {effect->data.data, effect->data.size};
    switch (effect->kind) {
    case EFFECT_SAVE_EPOCH:
        agents[node].saved_epoch = agents[node].table->epoch;
        break;
    case EFFECT_HANG_UP:
        hang_up(node);
        break;
    case EFFECT_START:
        return shepherd || start_run(node, effect->key, data);
    case EFFECT_ORDER:
        if (shepherd && shepherd->attended)
            mailbox_add(&shepherd->orders, data);
        break;
    case EFFECT_FORGET:
        if (shepherd)
            shepherd_remove(shepherd);
        break;
    }
    return true;
}

static void perform_all(int node)
{
    struct agent *agent = &agents[node];
    while (agent->effects.list.count || agent->effects.to_server.buf.size) {
        struct effects batch = agent->effects;
        bool lives = true;
        agent->effects = (struct effects){0};
        connection_send(agent->connection, &batch.to_server);
        vec_each(effect, &batch.list)
            lives = lives && !mishap(EFFECTS_PER_CRASH) && perform(node, effect);
        effects_free(&batch);
        if (!lives)
            crash(node);
    }
}

static bool hear_server(int node)
{
    struct agent *agent = &agents[node];
    if (!agent->connection)
        return false;
    AUTO_MESSAGE struct message *message =
        mailbox_take(&agent->connection->to_caller, "server", agent->connection->name);
    require(!message || message_is_sound(message), "the server sends %s a bad order",
            node_name(node));
    if (message && IS_MESSAGE(message, agent_welcome) && READ(agent_welcome, message->body).epoch)
        truth_node_welcomed(node);
    if (message && (IS_MESSAGE(message, lease_grant) || IS_MESSAGE(message, lease_changed)))
        lease_server_said(node, message);
    else if (message)
        run_table_server_said(agent->table, message);
    else if (connection_is_over(agent->connection))
        hang_up(node);
    else
        return false;
    return true;
}

/* For a run without a shepherd: its record tells how it ended, or else it is taken over. */
static void inspect(struct shepherd *shepherd)
{
    mailbox_clear(&shepherd->orders);
    if (shepherd->outcome.buf.size) {
        mailbox_add(&shepherd->reports, writer_bytes(&shepherd->outcome));
    } else {
        shepherd->taking_over = true;
        attend(shepherd);
    }
}

static bool tend(struct shepherd *shepherd)
{
    struct run_table *table = agents[shepherd->node].table;
    AUTO_MESSAGE struct message *report =
        mailbox_take(&shepherd->reports, shepherd->name, node_name(shepherd->node));
    if (report) {
        shepherd->heard_outcome = shepherd->heard_outcome || is_outcome(report);
        run_table_run_said(table, shepherd->key, report);
    } else if (shepherd->alive && !shepherd->attended) {
        attend(shepherd);
        shepherd_repeat_reports(shepherd);
    } else if (!shepherd->alive && shepherd->attended) {
        shepherd->attended = false;
        run_table_shepherd_left(table, shepherd->key);
    } else if (!shepherd->alive && !shepherd->heard_outcome) {
        inspect(shepherd);
    } else {
        return false;
    }
    return true;
}

static bool hear_shepherd(int node)
{
    size_t first = (size_t)roll((int64_t)shepherds.count);
    for (size_t i = 0; i < shepherds.count; i++) {
        struct shepherd *shepherd = shepherds.items[(first + i) % shepherds.count];
        if (shepherd->node == node && tend(shepherd))
            return true;
    }
    return false;
}

static bool take_event(int node)
{
    return (one_in(2) && hear_server(node)) || hear_shepherd(node) || hear_server(node);
}

/* One turn of its loop. */
static bool work(int node)
{
    struct agent *agent = &agents[node];
    if (world.now_ms < agent->away_until_ms)
        return false;
    if (!agent->table)
        start(node);
    else if (!agent->connection && head_is_up())
        say_hello(node);
    else if (!lease_renew(node, agent->connection) && !take_event(node))
        return false;
    while (one_in(2) && take_event(node))
        continue;
    perform_all(node);
    return true;
}

bool agents_work(void)
{
    int first = (int)roll(NODE_COUNT);
    for (int i = 0; i < NODE_COUNT; i++)
        if (work((first + i) % NODE_COUNT))
            return true;
    return false;
}

bool agents_crash(void)
{
    int node = (int)roll(NODE_COUNT);
    if (!agents[node].table)
        return false;
    crash(node);
    return true;
}

bool agents_reboot(void)
{
    int node = (int)roll(NODE_COUNT);
    trace("FAULT: %s reboots", node_name(node));
    if (agents[node].table)
        crash(node);
    network_silence(node_name(node));
    shepherds_power_cut(node);
    lease_node_rebooted(node);
    truth_node_lost_runs(node);
    agents[node].boot++;
    return true;
}
