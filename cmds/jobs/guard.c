#include "cmds/jobs/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"

#define DISMISSAL "\n"

enum {
    /* A plain qsub that is answered sooner saves itself the process. */
    PROMPT_REPLY_MS = 20,
    /* A larger request may not fit the socket, and then waits for the server. */
    PROMPT_REQUEST_SIZE = 64 << 10,
    VERDICT_PATIENCE_MS = 2000,
    GUARD_TIMEOUT_S = 600,
    MAX_LINE = 1024,
};

static const int interruptions[] = {SIGINT, SIGTERM, SIGHUP};

/* Global for the sake of the signal handler. */
static struct {
    enum guard_kind kind;
    pid_t pid;
    int link;
} guard = {.link = -1};

sigset_t guard_signals(void)
{
    return signals_not_ignored(interruptions, COUNT_OF(interruptions));
}

bool guard_delete_job(struct client *client, const char *id, struct error *err)
{
    put_strings(BEGIN_CHANGE(client, delete_request, {}), KEY(named_jobs, ids),
                &(strings){.items = (char **)&id, .count = 1});
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(control_reply), err);
    return reply && !get_error(as_list(READ(control_reply, reply->body).failures).ptr, err);
}

static void withdraw(struct client *client)
{
    struct error err;
    client_withdraw(client);
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(withdraw_reply), &err);
    const char *id = reply ? READ(withdraw_reply, reply->body).id : NULL;
    if (!reply)
        dprintf(STDIN_FILENO, "qsub: interrupted. The job may have been submitted: see qstat\n");
    else if (!id)
        dprintf(STDIN_FILENO, "qsub: interrupted. No job was submitted\n");
    else if (guard.kind == GUARD_JOINING)
        dprintf(STDIN_FILENO, "qsub: interrupted, but the member has joined job %s\n", id);
    else if (guard_delete_job(client, id, &err))
        dprintf(STDIN_FILENO, "qsub: interrupted. Job %s is being deleted\n", id);
    else
        dprintf(STDIN_FILENO, "qsub: interrupted, but job %s was submitted: %s\n", id, err.text);
}

/* Acts when qsub closes the link, and stays deaf to a signal that is sent to every qsub. It holds
 * no other descriptor, or the server would not see qsub hang up, nor a pipe's reader see it end. */
static _Noreturn void keep_watch(struct client *client, int link)
{
    AUTO_BUF struct buf told = {0};
    struct error err;
    setsid();
    int null = open("/dev/null", O_RDWR);
    dup2(link, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    client->fd = -1;
    read_to_end(STDIN_FILENO, MAX_LINE, &told);
    if (strstr(buf_text(&told), DISMISSAL))
        _exit(0);
    client->timeout_s = GUARD_TIMEOUT_S;
    if (told.size)
        guard_delete_job(client, told.data, &err);
    else
        withdraw(client);
    _exit(0);
}

static void start_guard(struct client *client)
{
    int ends[2];
    if (guard.link >= 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    guard.pid = fork();
    if (guard.pid == 0)
        keep_watch(client, ends[1]);
    close(ends[1]);
    if (guard.pid > 0)
        guard.link = ends[0];
    else
        close(ends[0]);
}

static void on_interrupted(int number)
{
    static const char *const unanswered[] = {
        "qsub: interrupted. If the server takes the job after all, it is deleted\n",
        "qsub: interrupted. The server may have taken the request: see qstat\n",
    };
    char line[MAX_LINE];
    struct pollfd link = {.fd = guard.link, .events = POLLIN};
    ssize_t size = shutdown(guard.link, SHUT_WR) == 0 && poll(&link, 1, VERDICT_PATIENCE_MS) > 0
                       ? read(guard.link, line, sizeof line)
                       : 0;
    const char *text = size > 0 ? line : unanswered[guard.link < 0 || guard.kind == GUARD_JOINING];
    write_all(STDERR_FILENO, text, size > 0 ? (size_t)size : strlen(text));
    if (guard.kind == GUARD_WAITING)
        _exit(EXIT_INTERRUPTED);
    raise(number);
}

static void handle_with(const sigset_t *signals, sighandler_t handler)
{
    struct sigaction action = {
        .sa_handler = handler, .sa_mask = *signals, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(interruptions); i++)
        if (sigismember(signals, interruptions[i]))
            sigaction(interruptions[i], &action, NULL);
}

static bool is_answered_promptly(int fd)
{
    char byte = 0;
    return fd >= 0 && poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PROMPT_REPLY_MS) > 0 &&
           recv(fd, &byte, 1, MSG_PEEK) > 0;
}

struct message *guard_submit(struct client *client, enum guard_kind kind, struct error *err)
{
    sigset_t signals = guard_signals();
    guard.kind = kind;
    if (!client_connect(client, err))
        cli_give_up(client, err);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if (kind == GUARD_PLAIN && client->request.buf.size <= PROMPT_REQUEST_SIZE) {
        client_send_ahead(client);
        if (is_answered_promptly(client->fd))
            return cli_call(client, SCHEMA(submit_reply), err);
    }
    start_guard(client);
    handle_with(&signals, on_interrupted);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    struct message *reply = cli_call(client, SCHEMA(submit_reply), err);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    handle_with(&signals, SIG_DFL);
    return reply;
}

void guard_name_job(const char *id)
{
    send(guard.link, id, strlen(id), MSG_NOSIGNAL);
}

void guard_dismiss(void)
{
    if (guard.link < 0)
        return;
    send(guard.link, DISMISSAL, strlen(DISMISSAL), MSG_NOSIGNAL);
    close(guard.link);
    guard.link = -1;
    waitpid(guard.pid, NULL, 0);
}
