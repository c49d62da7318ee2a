#include "cmds/jobs/remote.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/proto/requests.h"
#include "common/proto/services.h"

enum {
    NAME_BYTES = 16,
    CALL_PAUSE_MS = 100,
    NEWS_PAUSE_MS = 1000,
    WATCHES = STDIO_RELAY_WATCHES + 1, /* the last is for the call */
};

static void hear(void *context, const struct message *message)
{
    struct remote *remote = context;
    if (IS_MESSAGE(message, stdio_exit)) {
        struct stdio_exit exit = READ(stdio_exit, message->body);
        remote->exit_status = exit.status;
        error_set(&remote->ending, E_NONE, "", "%s", exit.text ? exit.text : "");
        remote->over = true;
    } else if (get_error(message->body, &remote->ending)) {
        remote->over = true;
    }
}

struct writer *remote_open(struct remote *remote, const char *op, const char *id, int input)
{
    *remote = (struct remote){
        .name = text_random_hex(NAME_BYTES),
        .relay = {.side = STDIO_RELAY_CALLER,
                  .files = {input, STDOUT_FILENO, STDERR_FILENO},
                  .stream = -1,
                  .hear = hear,
                  .context = remote},
        .call = -1,
    };
    return remote_reword(remote, op, id);
}

struct writer *remote_reword(struct remote *remote, const char *op, const char *id)
{
    writer_clear(&remote->request);
    frame_begin(&remote->request, op);
    PUT_FIELDS(&remote->request, request_header, {.version = WIRE_VERSION});
    PUT_FIELDS(&remote->request, run_stream_request, {id, remote->name});
    return &remote->request;
}

static void hang_up(struct remote *remote)
{
    close_indirect(&remote->call);
    remote->call = -1;
}

void remote_close(struct remote *remote)
{
    hang_up(remote);
    stdio_relay_free(&remote->relay);
    writer_free(&remote->request);
    free(remote->news);
    free(remote->name);
    remote->news = remote->name = NULL;
}

int remote_catch_signals(const int *signals, size_t count)
{
    sigset_t caught = signals_not_ignored(signals, count);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    return signalfd(-1, &caught, SFD_CLOEXEC);
}

static bool needs_call(const struct remote *remote)
{
    return !remote->over && remote->call < 0 && remote->relay.stream < 0;
}

static void make_call(const struct conf *conf, struct remote *remote)
{
    struct bytes request = writer_bytes(&remote->request);
    remote->next_call_ms = monotonic_ms() + CALL_PAUSE_MS;
    remote->call = conf_connect(conf);
    if (remote->call >= 0 && !write_all(remote->call, request.data, request.size))
        hang_up(remote);
}

static void take_reply(struct remote *remote)
{
    struct error err;
    AUTO_MESSAGE struct message *reply = wire_receive(remote->call, &err);
    remote->over = reply && get_error(reply->body, &remote->ending);
    struct run_stream_reply said = READ(run_stream_reply, reply ? reply->body : NULL);
    if (!reply || remote->over || said.waiting) {
        if (said.news && !text_equal(said.news, remote->news))
            report("%s", said.news);
        if (said.news) {
            free(remote->news);
            remote->news = xstrdup(said.news);
        }
        remote->next_call_ms += said.news ? NEWS_PAUSE_MS : 0;
        hang_up(remote);
        return;
    }
    stdio_relay_attach(&remote->relay, remote->call);
    remote->call = -1;
    remote->connections++;
}

/* poll takes no more entries than a process may have descriptors, so unused ones are left out. */
static void wait_for(struct pollfd *watches, size_t count, int timeout_ms)
{
    AUTO_FREE struct pollfd *used = xcalloc(count, sizeof *used);
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (watches[i].fd >= 0)
            used[size++] = watches[i];
    poll(used, size, timeout_ms);
    for (size_t i = count; i-- > 0;)
        if (watches[i].fd >= 0)
            watches[i].revents = used[--size].revents;
}

int remotes_step(const struct conf *conf, struct remote *remotes, size_t count, int signals)
{
    AUTO_FREE struct pollfd *watches = xcalloc(count * WATCHES + 1, sizeof *watches);
    struct pollfd *for_signals = &watches[count * WATCHES];
    int timeout_ms = -1;
    for (size_t i = 0; i < count; i++) {
        if (needs_call(&remotes[i]) && remotes[i].next_call_ms <= monotonic_ms())
            make_call(conf, &remotes[i]);
        if (needs_call(&remotes[i]))
            timeout_ms = CALL_PAUSE_MS;
        stdio_relay_watch(&remotes[i].relay, &watches[i * WATCHES]);
        watches[i * WATCHES + STDIO_RELAY_WATCHES] = (struct pollfd){remotes[i].call, POLLIN, 0};
    }
    *for_signals = (struct pollfd){signals, POLLIN, 0};
    wait_for(watches, count * WATCHES + 1, timeout_ms);
    for (size_t i = 0; i < count; i++) {
        stdio_relay_step(&remotes[i].relay, &watches[i * WATCHES]);
        if (watches[i * WATCHES + STDIO_RELAY_WATCHES].revents)
            take_reply(&remotes[i]);
        if (remotes[i].over)
            remote_close(&remotes[i]);
    }
    struct signalfd_siginfo caught = {0};
    return for_signals->revents && read(signals, &caught, sizeof caught) > 0 ? (int)caught.ssi_signo
                                                                             : 0;
}
