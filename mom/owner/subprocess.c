#include "mom/owner/subprocess.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/net/channel.h"

enum {
    REPLY_FD = 3
};

struct pending {
    struct subprocess subprocess;
    struct channel *channel;
    struct message *reply;
};

static size_t under_way;

void subprocess_reply(struct writer *out)
{
    frame_end(out);
    write_all(REPLY_FD, out->buf.data, out->buf.size);
    writer_clear(out);
}

void subprocess_fail(const char *cause, const struct error *err)
{
    struct writer out = {0};
    subprocess_reply(BEGIN_MESSAGE(&out, failure_reply, {cause, err->text}));
    _exit(1);
}

static bool keep_only(int reply_fd, const int files[3])
{
    int null = files ? -1 : open("/dev/null", O_RDWR);
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        if (dup2(files ? files[file] : null, file) < 0)
            return false;
    if (dup3(reply_fd, REPLY_FD, O_CLOEXEC) < 0)
        return false;
    closefrom(REPLY_FD + 1);
    return true;
}

static _Noreturn void run_child(const struct owner *owner, const struct subprocess *subprocess,
                                int reply_fd, pid_t shepherd)
{
    struct error err;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    if (!keep_only(reply_fd, subprocess->files))
        _exit(1);
    if (subprocess->hostname && unshare(CLONE_NEWUTS) == 0)
        (void)!sethostname(subprocess->hostname, strlen(subprocess->hostname));
    bool contained = !subprocess->containment || containment_enter(subprocess->containment, &err);
    if (!contained || !owner_become(owner, &err))
        subprocess_fail(contained ? "owner" : "node", &err);
    if (subprocess->containment)
        containment_give_way(subprocess->containment);
    /* In this order, since a change of user clears the request. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == shepherd && chdir("/") == 0)
        subprocess->work(subprocess->task);
    _exit(0);
}

static void on_reply(void *context, struct message *message)
{
    struct pending *pending = context;
    message_free(pending->reply);
    pending->reply = message_is_sound(message) ? message : NULL;
    if (!pending->reply)
        message_free(message);
}

static void on_closed(void *context, UNUSED const struct error *err)
{
    struct pending *pending = context;
    channel_close(pending->channel);
    if (pending->subprocess.done)
        pending->subprocess.done(pending->subprocess.context, pending->reply);
    message_free(pending->reply);
    free(pending);
    under_way--;
}

bool subprocesses_are_over(void)
{
    pid_t child;
    do
        child = waitpid(-1, NULL, WNOHANG);
    while (child > 0);
    return child < 0 && under_way == 0;
}

pid_t subprocess_start(struct ev_loop *loop, const struct owner *owner,
                       struct subprocess subprocess)
{
    static const struct channel_handlers handlers = {on_reply, on_closed};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    AUTO_CLOSE int theirs = ends[1];
    pid_t shepherd = getpid();
    pid_t child = subprocess.containment ? containment_fork(subprocess.containment) : fork();
    if (child == 0)
        run_child(owner, &subprocess, theirs, shepherd);
    if (child < 0) {
        close_indirect(&ends[0]);
        return -1;
    }
    struct pending *pending = NEW(struct pending);
    under_way++;
    pending->subprocess = subprocess;
    pending->channel = channel_open(loop, ends[0], &handlers, pending);
    return child;
}
