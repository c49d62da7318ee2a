#include "common/client/client.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/pbs/jobid.h"

enum {
    DEFAULT_TIMEOUT_S = 30,
    MAX_TIMEOUT_S = 1 << 30,
    PROBE_TIMEOUT_S = 5,
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 500,
    AFTER_EVERY_ATTEMPT = 1 << 30,
};

static bool fail_unreachable(struct client *client, const char *server, int cause, const char *why,
                             struct error *err)
{
    client->unreachable = true;
    return fail_plain(err, E_SYSTEM, "cannot connect to server %s (errno=%d): %s", server, cause,
                      why);
}

struct client client_new(void)
{
    const char *text = getenv("PBS_CONNECT_TIMEOUT");
    int64_t seconds = 0;
    bool valid = text && text_to_int(text, &seconds) && seconds >= 0 && seconds <= MAX_TIMEOUT_S;
    return (struct client){.fd = -1, .timeout_s = valid ? seconds : DEFAULT_TIMEOUT_S};
}

bool client_open(struct client *client, struct error *err)
{
    *client = client_new();
    return conf_load(&client->conf, err) ||
           fail_unreachable(client, "default", ENOENT, err->text, err);
}

static void disconnect(struct client *client)
{
    close_indirect(&client->fd);
    client->fd = -1;
}

void client_close(struct client *client)
{
    disconnect(client);
    conf_free(&client->conf);
    writer_free(&client->request);
}

bool client_check_server(struct client *client, const char *name, struct error *err)
{
    if (server_name_matches(name, client->conf.server) || strcmp(name, "default") == 0 ||
        strcmp(name, "localhost") == 0)
        return true;
    AUTO_FREE char *why = xasprintf("this cluster's server is %s", client->conf.server);
    return fail_unreachable(client, name, E_BAD_HOST, why, err);
}

struct writer *client_query(struct client *client, const struct schema *request, const void *fields)
{
    writer_clear(&client->request);
    PUT_FIELDS(schema_begin(&client->request, request, fields), request_header,
               {.version = WIRE_VERSION});
    client->changing = client->sent_ahead = client->unreachable = client->refused = false;
    client->first_attempt = 0;
    return &client->request;
}

struct writer *client_change(struct client *client, const struct schema *request,
                             const void *fields)
{
    struct request_header header = {.token = {client->token, TOKEN_SIZE}};
    /* Set for the commands that a hook runs, whose own hooks must not wait for its worker. */
    const char *hook_depth = getenv("PBS_HOOK_DEPTH");
    if (hook_depth && !text_to_int(hook_depth, &header.hook_depth))
        header.hook_depth = 0;
    arc4random_buf(client->token, TOKEN_SIZE);
    PUT_FIELDS(client_query(client, request, fields), request_header, header);
    client->changing = true;
    return &client->request;
}

void client_withdraw(struct client *client)
{
    PUT_FIELDS(BEGIN_QUERY(client, withdraw_request, {}), request_header,
               {.token = {client->token, TOKEN_SIZE}});
    client->first_attempt = AFTER_EVERY_ATTEMPT;
}

static bool send_all(int fd, struct bytes rest)
{
    while (rest.size) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(fd, rest.data, rest.size, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        rest = (struct bytes){rest.data + sent, rest.size - (size_t)sent};
    }
    return true;
}

/* Leaves the request open, so that another attempt can end it differently. */
static bool send_attempt(struct client *client, int attempt)
{
    struct writer *request = &client->request;
    size_t open_size = request->buf.size;
    uint32_t fields = request->open[0].count;
    PUT_FIELDS(request, request_header, {.attempt = attempt});
    frame_end(request);
    bool sent = send_all(client->fd, writer_bytes(request));
    buf_resize(&request->buf, open_size);
    request->depth = 1;
    request->open[0].count = fields;
    return sent;
}

void client_send_ahead(struct client *client)
{
    client->sent_ahead = send_attempt(client, 0);
    if (!client->sent_ahead)
        disconnect(client);
}

static void limit_waits(int fd, int64_t seconds)
{
    struct timeval limit = {.tv_sec = seconds};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

static bool is_readable(int fd, int64_t within_ms)
{
    int limit = within_ms < 0 ? 0 : within_ms < INT_MAX ? (int)within_ms : INT_MAX;
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, limit) != 0;
}

static bool send_probe(struct client *client, struct error *err)
{
    if (client->fd < 0)
        return fail_errno(err, "cannot reach the server");
    limit_waits(client->fd, PROBE_TIMEOUT_S);
    if (!send_attempt(client, 0))
        return fail_errno(err, "cannot send");
    return is_readable(client->fd, 1000L * PROBE_TIMEOUT_S) ||
           fail_plain(err, E_SYSTEM,
                      "no reply within %d s: the server is stuck, or waits for its database",
                      PROBE_TIMEOUT_S);
}

struct message *client_accept(struct client *client, struct message *reply,
                              const struct schema *expected, struct error *err)
{
    client->refused = get_error(reply->body, err);
    if (!client->refused && schema_check(SCHEMA(reply_message), reply->body, err) &&
        schema_check(expected, reply->body, err))
        return reply;
    if (!client->refused)
        error_append(err, ", in the server's reply");
    message_free(reply);
    return NULL;
}

struct message *client_probe(const struct conf *conf, const struct schema *request,
                             const struct schema *expected, struct error *err)
{
    AUTO_CLIENT struct client client = {.fd = -1};
    client_query(&client, request, NULL);
    client.fd = conf_connect(conf);
    struct message *reply = send_probe(&client, err) ? wire_receive(client.fd, err) : NULL;
    return reply ? client_accept(&client, reply, expected, err) : NULL;
}

static bool hooks_are_busy(const struct client *client)
{
    struct error err;
    AUTO_MESSAGE struct message *reply =
        client_probe(&client->conf, SCHEMA(ping_request), SCHEMA(ping_reply), &err);
    return reply && READ(ping_reply, reply->body).hooks_busy;
}

/* A site's hooks may take longer than a silent server is given. Their alarms bound that wait. */
static bool await_reply(const struct client *client, int64_t wait_s)
{
    int64_t deadline = 0;
    do {
        deadline = monotonic_ms() + 1000 * wait_s;
        if (is_readable(client->fd, 1000 * (wait_s - PROBE_TIMEOUT_S)))
            return true;
    } while (hooks_are_busy(client));
    bool answered = is_readable(client->fd, deadline - monotonic_ms());
    errno = EAGAIN;
    return answered;
}

static struct message *exchange(struct client *client, int attempt)
{
    struct error err;
    /* A server that is up but silent, say without its database, gets at least the default. */
    int64_t wait_s = client->timeout_s > DEFAULT_TIMEOUT_S ? client->timeout_s : DEFAULT_TIMEOUT_S;
    limit_waits(client->fd, client->patient ? 0 : wait_s);
    bool sent = client->sent_ahead || send_attempt(client, attempt);
    client->sent_ahead = false;
    bool answered = sent && (client->patient || await_reply(client, wait_s));
    return answered ? wire_receive(client->fd, &err) : NULL;
}

static bool stopped_on_purpose(const struct client *client)
{
    AUTO_FREE char *marker = xasprintf("%s/" CONF_STOPPED_FILE, client->conf.home);
    return access(marker, F_OK) == 0;
}

static bool give_up(struct client *client, int cause, bool sent, struct error *err)
{
    AUTO_FREE char *why = xasprintf(
        "%s (its folder is %s)%s",
        stopped_on_purpose(client) ? "the cluster is stopped until `quiver up`"
        : cause == EAGAIN          ? "it does not answer"
                                   : strerror(cause),
        client->conf.home,
        sent && client->changing ? ". The request may or may not have been carried out" : "");
    return fail_unreachable(client, client->conf.server, cause, why, err);
}

/* Waits before the next attempt, after a failure that is in errno. False if none is to be made. */
static bool back_off(struct client *client, int64_t deadline, bool sent, int *pause_ms,
                     struct error *err)
{
    int cause = errno;
    disconnect(client);
    bool hopeless = cause == EACCES || monotonic_ms() >= deadline || stopped_on_purpose(client);
    if (hopeless && !(client->patient && sent))
        return give_up(client, cause, sent, err);
    usleep((useconds_t)*pause_ms * 1000);
    *pause_ms += *pause_ms < LONGEST_PAUSE_MS ? *pause_ms : 0;
    return true;
}

bool client_connect(struct client *client, struct error *err)
{
    int64_t deadline = monotonic_ms() + 1000 * client->timeout_s;
    int pause_ms = FIRST_PAUSE_MS;
    while (client->fd < 0 && (client->fd = conf_connect(&client->conf)) < 0)
        if (!back_off(client, deadline, false, &pause_ms, err))
            return false;
    return true;
}

struct message *client_call(struct client *client, const struct schema *expected, struct error *err)
{
    if (client->request.buf.size > WIRE_MAX_SIZE) {
        error_set(err, E_BAD_VALUE, "", "the request is larger than %d MiB", WIRE_MAX_SIZE >> 20);
        return NULL;
    }
    int64_t deadline = monotonic_ms() + 1000 * client->timeout_s;
    for (int attempts = client->first_attempt, pause_ms = FIRST_PAUSE_MS;;) {
        if (client->fd < 0)
            client->fd = conf_connect(&client->conf);
        struct message *reply = client->fd < 0 ? NULL : exchange(client, attempts++);
        if (reply)
            return client_accept(client, reply, expected, err);
        if (!back_off(client, deadline, attempts > 0, &pause_ms, err))
            return NULL;
    }
}
