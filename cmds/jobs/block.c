#include "cmds/jobs/block.h"

#include <pthread.h>
#include <unistd.h>

#include "cmds/cli/shell_status.h"
#include "cmds/jobs/guard.h"
#include "common/pbs/end_cause.h"

static sigset_t interruptions;

/* Whichever comes first, the signal or the job's end, takes this for good and has the last word. */
static pthread_mutex_t outcome = PTHREAD_MUTEX_INITIALIZER;

void block_delete_job(const char *id)
{
    struct error err;
    AUTO_CLIENT struct client client = cli_open();
    if (!guard_delete_job(&client, id, &err))
        report("%s %s", err.text, id);
    else
        dprintf(STDOUT_FILENO, "Job %s is being deleted\n", id);
}

/* A thread, since a signal handler could not safely talk to the server. */
static void *delete_when_interrupted(void *id)
{
    int number = 0;
    sigwait(&interruptions, &number);
    pthread_mutex_lock(&outcome);
    /* A second signal ends the process at once. */
    pthread_sigmask(SIG_UNBLOCK, &interruptions, NULL);
    report("wait for job %s interrupted by signal %d", (char *)id, number);
    block_delete_job(id);
    _exit(EXIT_INTERRUPTED);
}

void block_begin(const char *id)
{
    interruptions = guard_signals();
    pthread_t thread;
    pthread_sigmask(SIG_BLOCK, &interruptions, NULL);
    if (pthread_create(&thread, NULL, delete_when_interrupted, (void *)id) == 0) {
        pthread_detach(thread);
        return;
    }
    pthread_sigmask(SIG_UNBLOCK, &interruptions, NULL);
    report("warning: out of threads, so an interruption will not delete the job");
}

int block_wait(struct client *client, const char *id)
{
    struct error err;
    client->patient = true;
    BEGIN_QUERY(client, wait_request, {.job.id = id});
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(wait_reply), &err);
    pthread_mutex_lock(&outcome);
    if (!reply) {
        report("%s %s", err.text, id);
        return error_exit_status(err.code);
    }
    struct wait_reply ending = READ(wait_reply, reply->body);
    if (ending.deleted_by)
        report("%s Job to be deleted at request of %s", id, ending.deleted_by);
    else if (ending.outcome && !end_status_is_plain(ending.exit_status))
        report("job %s was %s", id, ending.outcome);
    return end_shell_status(ending.exit_status, ending.deleted_by);
}
