/* Reads one order a line, carries it out, and prints the seconds that it took and the starts so
 * far.
 *
 *   nodes COUNT        creates nodes and connects their agents
 *   KIND COUNT         submits jobs; see job_writer
 *   probe 1            submits a job that fits, and waits for its start
 *   starts COUNT       waits until there have been that many in all
 *   churn SECONDS      ends jobs, oldest first, as fast as the server takes them
 *   drain 0            ends every running job
 */
#include "tests/bench/load.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "common/log.h"

enum {
    USERS = 128,
    ENDS_IN_FLIGHT = 500,
    MAX_BACKLOG = 1000, /* of connections that the server has yet to accept */
};

struct channel *load_connect(struct load *load, const struct channel_handlers *handlers,
                             void *context)
{
    int fd = conf_connect(&load->conf);
    if (fd < 0)
        log_fatal("cannot connect: %s", strerror(errno));
    return channel_open(load->loop, fd, handlers, context);
}

struct writer *load_frame(struct load *load, const char *op)
{
    writer_clear(&load->out);
    frame_begin(&load->out, op);
    put_int(&load->out, "version", WIRE_VERSION);
    return &load->out;
}

void load_send(struct load *load, struct channel *channel)
{
    frame_end(&load->out);
    channel_send(channel, writer_bytes(&load->out));
}

static void run_until(struct load *load, const int64_t *counter, int64_t goal)
{
    while (*counter < goal)
        ev_run(load->loop, EVRUN_ONCE);
}

static void add_nodes(struct load *load, int64_t count)
{
    users_send(load, write_node, count, USERS);
    for (int64_t number = 0; number < count; number++) {
        agent_start(load, number);
        run_until(load, &load->welcomed, number - MAX_BACKLOG);
    }
    run_until(load, &load->welcomed, count);
}

/* An end is held back while the starts lag, so that the cluster stays nearly full. */
static void churn(struct load *load, ev_tstamp seconds)
{
    size_t least_running = (load->running.count - load->ended) * 9 / 10;
    for (ev_tstamp end = ev_time() + seconds; ev_time() < end; ev_run(load->loop, EVRUN_ONCE))
        while ((int64_t)load->ended - load->forgotten < ENDS_IN_FLIGHT &&
               (load->running.count - load->ended > least_running ||
                ((int64_t)load->ended == load->forgotten && load->ended < load->running.count)))
            agents_end_oldest(load);
}

static void carry_out(struct load *load, const char *verb, int64_t number)
{
    int64_t started = load->started;
    if (text_equal(verb, "nodes")) {
        add_nodes(load, number);
    } else if (text_equal(verb, "starts")) {
        run_until(load, &load->started, number);
    } else if (text_equal(verb, "churn")) {
        churn(load, (ev_tstamp)number);
    } else if (text_equal(verb, "drain")) {
        while (load->ended < load->running.count)
            agents_end_oldest(load);
        run_until(load, &load->forgotten, (int64_t)load->ended);
    } else if (job_writer(verb)) {
        users_send(load, job_writer(verb), number, number < USERS ? (int)number : USERS);
        run_until(load, &load->started, text_equal(verb, "probe") ? started + 1 : 0);
    } else {
        log_fatal("no such order: %s", verb);
    }
}

static void on_input(struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    ev_io_stop(loop, watcher);
}

/* The agents keep answering between orders. */
static bool read_order(struct load *load, char *line, int size)
{
    ev_io input;
    ev_io_init(&input, on_input, STDIN_FILENO, EV_READ);
    for (ev_io_start(load->loop, &input); ev_is_active(&input);)
        ev_run(load->loop, EVRUN_ONCE);
    return fgets(line, size, stdin);
}

int main(void)
{
    struct load load = {.loop = EV_DEFAULT};
    struct error err;
    char line[128];
    log_open("load");
    signal(SIGPIPE, SIG_IGN);
    if (!conf_load(&load.conf, &err))
        log_fatal("%s", err.text);
    while (read_order(&load, line, sizeof line)) {
        AUTO_STRINGS strings words = text_split(line, ' ');
        int64_t number = 0;
        if (words.count != 2 || !text_to_int(words.items[1], &number))
            log_fatal("an order is a word and a number");
        ev_tstamp began = ev_time();
        carry_out(&load, words.items[0], number);
        printf("%f %" PRId64 "\n", ev_time() - began, load.started);
        fflush(stdout);
    }
    return 0;
}
