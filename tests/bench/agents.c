#include <inttypes.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/proto/agent.h"
#include "tests/bench/load.h"

enum {
    MODELS = 10
};

struct agent {
    struct load *load;
    struct channel *channel;
};

static void report_end(struct agent *agent, struct run_key key)
{
    CHANNEL_SAY(agent->channel, ended_report,
                {.key = key, .top.session = key.job, .delivered = true});
    agent->load->parts_ended++;
}

void agents_end_oldest(struct load *load)
{
    struct running oldest = load->running.items[load->ended++];
    load->busy_cpus -= oldest.cpus;
    report_end(oldest.agent, oldest.key);
}

/* A sister's part lasts until the server kills it. */
static void on_start(struct agent *agent, struct start_order order)
{
    struct load *load = agent->load;
    struct running running = {agent, order.key, 0};
    CHANNEL_SAY(agent->channel, started_report, {.key = order.key, .top.session = order.key.job});
    load->parts_ordered++;
    if (order.sister)
        return;
    wire_each(chunk, as_list(order.chunks))
        running.cpus += READ(run_chunk, chunk).ncpus.value;
    vec_push(&load->running, running);
    load->busy_cpus += running.cpus;
    load->started++;
}

static void on_message(void *context, struct message *message)
{
    struct agent *agent = context;
    struct load *load = agent->load;
    if (IS_MESSAGE(message, start_order)) {
        on_start(agent, READ(start_order, message->body));
    } else if (IS_MESSAGE(message, kill_order)) {
        report_end(agent, READ(kill_order, message->body).key);
    } else if (text_equal(message->op, "beat")) {
        load_frame(load, "beat");
        load_send(load, agent->channel);
    }
    load->welcomed += IS_MESSAGE(message, agent_welcome);
    load->parts_forgotten += IS_MESSAGE(message, forget_order);
    message_free(message);
}

static void on_closed(UNUSED void *context, UNUSED const struct error *err)
{
    log_fatal("the server hung up on an agent");
}

void agent_start(struct load *load, int64_t number)
{
    static const struct channel_handlers handlers = {on_message, on_closed};
    struct agent *agent = NEW(struct agent);
    AUTO_FREE char *name = xasprintf("n%" PRId64, number);
    AUTO_FREE char *model = xasprintf("m%" PRId64, number % MODELS);
    *agent = (struct agent){load, load_connect(load, getuid(), &handlers, agent)};
    struct writer *out = &load->out;
    writer_clear(out);
    BEGIN_MESSAGE(out, agent_hello, {.version = WIRE_VERSION, .node = name, .boot_id = "boot"});
    put_list(out, KEY(agent_hello, runs));
    put_end(out);
    put_map(out, KEY(agent_hello, resources));
    put_str(out, "ncpus", number == 0 ? "0" : number % 2 ? "32" : "64");
    put_str(out, "mem", number % 4 ? "256gb" : "1tb");
    put_str(out, "model", number ? model : "spare");
    put_end(out);
    load_send(load, agent->channel);
}
