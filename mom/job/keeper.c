#include "mom/job/keeper.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/contain/processes.h"
#include "mom/files/disk.h"
#include "mom/start/plan.h"

/* Its value is a signal to pass on, or 0. Other signals are the job's, and reach the child too. */
#define SIGNAL_ORDER SIGRTMAX

enum {
    /* Time for a shell to save its history, and less than a job's own leftovers get. */
    KILL_DELAY_MS = 300,
    PAUSE_US = 5000,
};

struct keeper {
    pid_t child; /* 0 once it has ended */
    int exit_status;
};

void keeper_pass_signal(pid_t keeper, int number)
{
    sigqueue(keeper, SIGNAL_ORDER, (union sigval){.sival_int = number});
}

void keeper_hang_up(pid_t keeper)
{
    keeper_pass_signal(keeper, 0);
}

/* True while any process is left. */
static bool reap(struct keeper *self)
{
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
        if (ended == self->child)
            *self = (struct keeper){.exit_status = WIFEXITED(status)
                                                       ? WEXITSTATUS(status)
                                                       : EXIT_SCRIPT_SIGNALLED + WTERMSIG(status)};
    return ended == 0;
}

/* Returns when the child has ended, or is to be. */
static void attend(struct keeper *self)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGNAL_ORDER);
    while (reap(self) && self->child) {
        siginfo_t order;
        if (sigwaitinfo(&awaited, &order) != SIGNAL_ORDER)
            continue;
        int number = order.si_code == SI_QUEUE ? order.si_value.sival_int : 0;
        if (!number)
            return;
        /* It has no group yet, just after its start. */
        if (killpg(self->child, number) != 0)
            kill(self->child, number);
    }
}

static void end_all(struct keeper *self)
{
    struct process_tree tree = process_tree_of_self();
    int64_t deadline = monotonic_ms() + KILL_DELAY_MS;
    process_tree_signal(&tree, SIGHUP, 0);
    process_tree_continue(&tree);
    /* One that has become another user is beyond its reach, and is left to the shepherd. */
    while (reap(self) && (monotonic_ms() < deadline || process_tree_signal(&tree, SIGKILL, 0)))
        usleep(PAUSE_US);
    reap(self);
    process_tree_free(&tree);
}

void keeper_start(char *folder)
{
    prctl(PR_SET_NAME, KEEPER_NAME);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGNAL_ORDER);
    struct keeper self = {.child = fork(), .exit_status = EXIT_CANNOT_EXECUTE};
    if (self.child == 0) {
        setsid();
        return;
    }
    if (self.child < 0)
        dprintf(STDERR_FILENO, "=>> PBS: cannot start a process: %s\n", strerror(errno));
    closefrom(STDIN_FILENO);
    attend(&self);
    end_all(&self);
    if (folder)
        remove_tree(folder);
    _exit(self.exit_status);
}
