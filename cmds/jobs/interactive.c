#include "cmds/jobs/interactive.h"

#include <unistd.h>

#include "cmds/jobs/block.h"
#include "cmds/jobs/guard.h"
#include "cmds/jobs/terminal.h"
#include "common/proto/services.h"

struct session {
    struct client *client;
    const char *id;
    struct remote remote;
    int signals;
    struct terminal terminal;
};

bool interactive_prepare(struct buf *variables, struct error *err)
{
    if (!terminal_is_present())
        return fail_plain(err, E_BAD_VALUE,
                          "standard input and output must be a terminal for\n"
                          "\tinteractive job submission");
    terminal_describe(variables);
    return true;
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
    while (!remote->over) {
        int number = remotes_step(&session->client->conf, remote, 1, session->signals);
        if (remote->connections && !session->terminal.lent)
            dprintf(STDOUT_FILENO, "qsub: job %s ready\n\n", session->id);
        bool hung_up = !terminal_follow(&session->terminal, number);
        if (number == SIGINT && !session->terminal.lent && !confirms_deletion())
            continue;
        if (hung_up || (number && number != SIGWINCH))
            return false;
    }
    return true;
}

/* Its shell goes without a word. */
static void tell_of_deletion(const struct session *session, struct wait_reply ending)
{
    if (ending.deleted_by && ending.outcome)
        dprintf(STDERR_FILENO, "\nqsub: job %s was %s by %s\n", session->id, ending.outcome,
                ending.deleted_by);
}

static int conclude(struct session *session, bool blocking)
{
    const struct error *ending = &session->remote.ending;
    if (!session->terminal.lent && (ending->code == E_FINISHED || ending->code == E_UNKNOWN_JOB)) {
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
    if (reply)
        tell_of_deletion(session, READ(wait_reply, reply->body));
    dprintf(STDOUT_FILENO, "\nqsub: job %s completed\n", session->id);
    int64_t status =
        reply ? READ(wait_reply, reply->body).exit_status : session->remote.exit_status;
    return blocking ? (uint8_t)status : 0;
}

int interactive_attend(struct client *client, const char *id, bool blocking)
{
    struct session session = {.client = client, .id = id, .terminal.remote = &session.remote};
    guard_name_job(id);
    session.signals = terminal_catch_signals();
    dprintf(STDOUT_FILENO, "qsub: waiting for job %s to start\n", id);
    frame_end(remote_open(&session.remote, SCHEMA(terminal_request)->op, id, -1));
    bool stayed = converse(&session);
    terminal_take_back(&session.terminal);
    remote_close(&session.remote);
    /* Should this fail or be cut short, the guard does it. */
    if (!stayed)
        block_delete_job(id);
    /* A job whose terminal has ended is left to finish. */
    if (!stayed || !session.remote.ending.code)
        guard_dismiss();
    if (!stayed)
        return 1;
    terminal_release_signals(session.signals);
    return conclude(&session, blocking);
}
