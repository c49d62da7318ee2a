/* usage: load PORT SECRET
 *
 * Plays the nodes of a cluster whose server listens on that port of 127.0.0.1. Its standard input
 * is a socket, on which simulated.py gives orders. Each is answered at once, with the counters.
 *
 *   nodes    adds those of the map `nodes`, which has the resources of each. With the path of
 *            the `authority`'s key, they count as having joined
 *   end      ends `count` runs as fast as the server confirms that, in place of any earlier
 *            number. It pauses while no more than `least_cpus` are busy
 *   usage    turns the usage reports `on`, or off
 *   count    does nothing more
 */
#include "tests/bench/load.h"

#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/log.h"

enum {
    MOST_UNCONFIRMED_ENDS = 500
};

struct player {
    struct load load;
    struct channel *orders;
    int64_t ends_wanted, least_cpus;
    bool reporting;
    int64_t tick; /* the last one whose reports were sent */
};

static void answer(struct player *player, int64_t number)
{
    struct load *load = &player->load;
    struct writer *out = &load->out;
    writer_clear(out);
    frame_begin(out, "counters");
    put_int(out, "number", number);
    put_int(out, "connected", load->connected);
    put_int(out, "hang_ups", load->hang_ups);
    put_int(out, "started", load->started);
    put_int(out, "ended", load->ended);
    put_int(out, "unconfirmed_ends", load->unconfirmed_ends);
    put_int(out, "busy_cpus", load->busy_cpus);
    put_int(out, "busy_mem", load->busy_mem);
    put_int(out, "reports", load->reports);
    frame_end(out);
    channel_send(player->orders, writer_bytes(out));
}

static void end_runs(struct player *player)
{
    struct load *load = &player->load;
    for (; player->ends_wanted > 0 && load->running.count > 0 &&
           load->unconfirmed_ends < MOST_UNCONFIRMED_ENDS && load->busy_cpus > player->least_cpus;
         player->ends_wanted--)
        parts_end_next(load);
}

static void add_nodes(struct load *load, const wire_value *order)
{
    const char *path = get_str(order, "authority");
    AUTO_CREDENTIALS struct credentials authority = {0};
    struct error err;
    EVP_PKEY *key = path ? key_load(path, &err) : NULL;
    if (path && !key)
        log_fatal("%s", err.text);
    if (key)
        authority = authority_from_key(key, time(NULL));
    wire_each(node, get_map(order, "nodes"))
        agent_add(load, wire_key(node), &node->val, key ? &authority : NULL);
}

static void on_order(void *context, struct message *order)
{
    struct player *player = context;
    if (text_equal(order->op, "nodes")) {
        add_nodes(&player->load, order->body);
    } else if (text_equal(order->op, "end")) {
        player->ends_wanted = get_int(order->body, "count", 0);
        player->least_cpus = get_int(order->body, "least_cpus", 0);
        end_runs(player);
    } else if (text_equal(order->op, "usage")) {
        player->reporting = get_bool(order->body, "on");
    } else if (!text_equal(order->op, "count")) {
        log_fatal("no such order: %s", order->op);
    }
    answer(player, get_int(order->body, "number", 0));
    message_free(order);
}

static void on_closed(void *context, UNUSED const struct error *err)
{
    ev_break(((struct player *)context)->load.loop, EVBREAK_ALL);
}

static void before_waiting(UNUSED struct ev_loop *loop, ev_prepare *watcher, UNUSED int events)
{
    struct player *player = watcher->data;
    agents_dial(&player->load);
    end_runs(player);
}

/* Ticks that were missed are made up for, but for no more than one round of reports. */
static void on_tick(struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct player *player = timer->data;
    int64_t now = (int64_t)(ev_now(loop) * TICKS_PER_SECOND);
    player->tick = player->reporting ? MAX(player->tick, now - TICKS_PER_REPORT) : now;
    while (player->tick < now)
        parts_report_usage(&player->load, ++player->tick);
}

/* Checking the server's certificates would only take cpu time from the server. */
static int trust_the_server(UNUSED X509_STORE_CTX *check, UNUSED void *context)
{
    return 1;
}

int main(int argc, char **argv)
{
    static const struct channel_handlers handlers = {on_order, on_closed};
    static struct player player;
    struct load *load = &player.load;
    int64_t port = 0;
    log_open("load");
    signal(SIGPIPE, SIG_IGN);
    if (argc != 3 || !text_to_int(argv[1], &port))
        log_fatal("usage: load PORT SECRET");
    *load = (struct load){.loop = EV_DEFAULT,
                          .server = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}},
                          .secret = argv[2],
                          .key = key_create(),
                          .context = tls_host_context("", NULL)};
    SSL_CTX_set_cert_verify_callback(load->context, trust_the_server, NULL);
    /* OpenSSL's own first choice. A machine's settings may prefer a far slower one. */
    SSL_CTX_set1_groups_list(load->context, "X25519:P-256:P-384");
    player.orders = channel_open(load->loop, STDIN_FILENO, &handlers, &player);

    ev_prepare prepare = {.data = &player};
    ev_timer tick = {.data = &player};
    ev_prepare_init(&prepare, before_waiting);
    ev_timer_init(&tick, on_tick, 0, 1.0 / TICKS_PER_SECOND);
    ev_prepare_start(load->loop, &prepare);
    ev_timer_start(load->loop, &tick);
    ev_run(load->loop, 0);
    return 0;
}
