/* How a simulated agent joins the cluster, and stays connected. */
#include <errno.h>
#include <utlist.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/proto/hosts.h"
#include "common/proto/streams.h"
#include "tests/bench/load.h"

enum {
    MOST_DIALING = 24
};

#define REDIAL_SECONDS 0.2

static void wait_to_dial(struct agent *agent)
{
    struct load *load = agent->load;
    channel_close(agent->channel);
    tls_abandon(agent->session);
    agent->channel = NULL;
    agent->session = NULL;
    load->dialing -= !agent->welcome;
    load->connected -= agent->welcome;
    load->hang_ups += agent->welcome;
    agent->welcome = false;
    DL_PREPEND(load->waiting, agent);
}

static void dial_later(struct agent *agent)
{
    agent->load->dial_after = ev_now(agent->load->loop) + REDIAL_SECONDS;
    wait_to_dial(agent);
}

static void on_message(void *context, struct message *message)
{
    struct agent *agent = context;
    struct error err;
    if (get_error(message->body, &err) && !agent->welcome) {
        log_fatal("the server refused %s: %s", agent->name, err.text);
    } else if (!agent->certificate) {
        agent->certificate = certificate_from_pem(READ(host_join_reply, message->body).certificate);
        wait_to_dial(agent);
    } else if (IS_MESSAGE(message, beat_message)) {
        CHANNEL_SAY(agent->channel, beat_message, {});
    } else if (IS_MESSAGE(message, agent_welcome)) {
        agent->welcome = true;
        agent->load->dialing--;
        agent->load->connected++;
        parts_report_again(agent);
    } else {
        parts_obey(agent, message);
    }
    message_free(message);
}

static void on_closed(void *context, UNUSED const struct error *err)
{
    dial_later(context);
}

static void introduce(struct agent *agent)
{
    struct load *load = agent->load;
    struct writer *out = &load->out;
    if (!agent->certificate) {
        AUTO_FREE char *key = key_public_text(load->key);
        CHANNEL_SAY(agent->channel, host_join, {WIRE_VERSION, agent->name, load->secret, key});
        return;
    }
    writer_clear(out);
    BEGIN_MESSAGE(out, agent_hello,
                  {WIRE_VERSION, agent->name, "boot", monotonic_ms(), .host = agent->name});
    put_encoded(out, KEY(agent_hello, resources), writer_bytes(&agent->resources));
    put_list(out, KEY(agent_hello, runs));
    parts_put_keys(agent, out);
    put_end(out);
    frame_end(out);
    channel_send(agent->channel, writer_bytes(out));
}

static void on_handshake(struct ev_loop *loop, ev_io *io, UNUSED int events)
{
    static const struct channel_handlers handlers = {on_message, on_closed};
    struct agent *agent = io->data;
    struct error err;
    enum handshake step = tls_shake_hands(agent->session, &err);
    ev_io_stop(loop, io);
    if (step == HANDSHAKE_FAILED) {
        dial_later(agent);
    } else if (step == HANDSHAKE_DONE) {
        agent->channel = channel_open(loop, io->fd, &handlers, agent);
        channel_use_transport(agent->channel, &tls_transport, agent->session);
        agent->session = NULL;
        introduce(agent);
    } else {
        ev_io_set(io, io->fd, step == HANDSHAKE_READS ? EV_READ : EV_WRITE);
        ev_io_start(loop, io);
    }
}

/* A connection that fails shows in the handshake. */
static void dial(struct agent *agent)
{
    struct load *load = agent->load;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        log_fatal("cannot make a socket: %s", strerror(errno));
    (void)connect(fd, (struct sockaddr *)&load->server, sizeof load->server);
    agent->session = tls_begin(load->context, fd);
    if (agent->certificate)
        SSL_use_cert_and_key(agent->session, agent->certificate, load->key, NULL, 1);
    ev_io_init(&agent->handshake, on_handshake, fd, EV_WRITE);
    agent->handshake.data = agent;
    ev_io_start(load->loop, &agent->handshake);
    load->dialing++;
}

void agents_dial(struct load *load)
{
    while (load->waiting && load->dialing < MOST_DIALING &&
           ev_now(load->loop) >= load->dial_after) {
        struct agent *agent = load->waiting;
        DL_DELETE(load->waiting, agent);
        dial(agent);
    }
}

void agent_add(struct load *load, const char *name, const wire_value *resources,
               const struct credentials *authority)
{
    struct agent *agent = NEW(struct agent);
    *agent = (struct agent){.load = load, .name = xstrdup(name)};
    if (authority)
        agent->certificate =
            certificate_issue(authority, load->key, name, PURPOSE_HOST, time(NULL));
    put_value(&agent->resources, NULL, resources);
    DL_APPEND(load->waiting, agent);
}
