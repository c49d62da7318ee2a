#include "cmds/jobs/interactive.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "cmds/jobs/block.h"
#include "cmds/jobs/guard.h"
#include "cmds/jobs/remote.h"
#include "common/proto/services.h"

struct session {
    struct client *client;
    const char *id;
    struct remote remote;
    int signals;
    bool ready; /* the job has the terminal, which is raw */
    struct termios modes;
    int64_t sized_connection;
};

static struct winsize window_size(void)
{
    struct winsize size = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    return size;
}

bool interactive_prepare(struct buf *variables, struct error *err)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail_plain(err, E_BAD_VALUE,
                          "standard input and output must be a terminal for\n"
                          "\tinteractive job submission");
    struct winsize size = window_size();
    buf_printf(variables, "PBS_O_WINDOW=%ux%u%c", size.ws_row, size.ws_col, '\0');
    if (getenv("TERM"))
        buf_printf(variables, "TERM=%s%c", getenv("TERM"), '\0');
    return true;
}

static void send_size(struct session *session)
{
    struct winsize size = window_size();
    STDIO_RELAY_NOTE(&session->remote.relay, stdio_resize, {size.ws_row, size.ws_col});
    session->sized_connection = session->remote.connections;
}

/* From here on, Ctrl-C and the like are the job's to interpret. */
static void lend_terminal(struct session *session)
{
    dprintf(STDOUT_FILENO, "qsub: job %s ready\n\n", session->id);
    tcgetattr(STDIN_FILENO, &session->modes);
    struct termios raw = session->modes;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    session->remote.relay.files[STDIN_FILENO] = STDIN_FILENO;
    session->ready = true;
}

static bool confirms_deletion(void)
{
    char answer[64] = "";
    dprintf(STDOUT_FILENO, "Do you wish to terminate the job and exit (y|[n])? ");
    return read(STDIN_FILENO, answer, sizeof answer) <= 0 || *answer == 'y' || *answer == 'Y';
}

/* False if the user has left before the job's end. */
static bool converse(struct session *session)
{
    struct remote *remote = &session->remote;
    AUTO_FREE char *told = NULL;
    while (!remote->over) {
        int number = remotes_step(&session->client->conf, remote, 1, session->signals);
        if (remote->news && !text_equal(remote->news, told)) {
            report("%s", remote->news);
            free(told);
            told = xstrdup(remote->news);
        }
        if (remote->connections && !session->ready)
            lend_terminal(session);
        if (number == SIGWINCH || session->sized_connection != remote->connections)
            send_size(session);
        if (number == SIGINT && !session->ready && !confirms_deletion())
            continue;
        bool hung_up = session->ready && !remote->over && !isatty(STDIN_FILENO);
        if (hung_up || (number && number != SIGWINCH))
            return false;
    }
    return true;
}

static int conclude(struct session *session, bool blocking)
{
    const struct error *ending = &session->remote.ending;
    if (!session->ready && (ending->code == E_FINISHED || ending->code == E_UNKNOWN_JOB)) {
        report("job %s apparently deleted", session->id);
        return 1;
    }
    if (*ending->text && ending->code != E_FINISHED && ending->code != E_UNKNOWN_JOB) {
        AUTO_BUF struct buf text = {0};
        text_add_printable(&text, ending->text);
        dprintf(STDERR_FILENO, "\n%s%s\n", ending->code ? "qsub: " : "", buf_text(&text));
    }
    if (ending->code) {
        report("job %s has ended, or is out of reach", session->id);
        return 1;
    }
    session->client->patient = true;
    struct error err;
    BEGIN_QUERY(session->client, wait_request, {.job.id = session->id});
    AUTO_MESSAGE struct message *reply = cli_call(session->client, SCHEMA(wait_reply), &err);
    dprintf(STDOUT_FILENO, "\nqsub: job %s completed\n", session->id);
    int64_t status =
        reply ? READ(wait_reply, reply->body).exit_status : session->remote.exit_status;
    return blocking ? (uint8_t)status : 0;
}

int interactive_attend(struct client *client, const char *id, bool blocking)
{
    static const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGWINCH};
    struct session session = {.client = client, .id = id};
    guard_name_job(id);
    session.signals = remote_catch_signals(signals, COUNT_OF(signals));
    dprintf(STDOUT_FILENO, "qsub: waiting for job %s to start\n", id);
    frame_end(remote_open(&session.remote, SCHEMA(terminal_request)->op, id, -1));
    bool stayed = converse(&session);
    if (session.ready)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &session.modes);
    remote_close(&session.remote);
    close(session.signals);
    /* Should this fail or be cut short, the guard does it. */
    if (!stayed)
        block_delete_job(id);
    /* A job whose terminal has ended is left to finish. */
    if (!stayed || !session.remote.ending.code)
        guard_dismiss();
    if (!stayed)
        return 1;
    sigset_t caught = signals_not_ignored(signals, COUNT_OF(signals));
    sigprocmask(SIG_UNBLOCK, &caught, NULL);
    return conclude(&session, blocking);
}
