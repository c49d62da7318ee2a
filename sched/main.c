/* pbs_sched: carries frames between the server's socket and the core. It sleeps in recv. */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/huge_pages.h"
#include "common/base/internal_program.h"
#include "common/base/io.h"
#include "common/base/log.h"
#include "common/proto/scheduler.h"
#include "hooks/confine.h"
#include "hooks/expr/expr.h"
#include "sched/sched.h"

#define MEMORY_LIMIT ((size_t)16 << 30)

enum {
    READ_SIZE = 256 << 10,
    MAX_DRAINED = 4 << 20,
};

struct link {
    struct sched *sched;
    struct buf in;
    struct writer out;
    bool overdue; /* a chance for a pass was let go, and then the input ended within a batch */
};

_Noreturn static void leave(const char *cause)
{
    log_line("leaving, since the server has gone (%s)", cause);
    _exit(0);
}

/* Takes all that is pending. */
static void drain(struct buf *in, bool waits)
{
    int flags = waits ? 0 : MSG_DONTWAIT;
    do {
        ssize_t got = recv(SERVER_SOCKET, buf_reserve(in, READ_SIZE), READ_SIZE, flags);
        if (got < 0 && (errno == EINTR || (errno == EAGAIN && flags)))
            return;
        if (got <= 0)
            leave(got ? strerror(errno) : "end of input");
        buf_resize(in, in->size + (size_t)got);
        flags = MSG_DONTWAIT;
    } while (in->size < MAX_DRAINED);
}

static void step(struct link *link)
{
    if (!sched_is_ready(link->sched))
        return;
    double began = monotonic_seconds();
    int64_t wake = sched_step(link->sched, &link->out);
    PUT_MESSAGE(&link->out, pass_end,
                {wake, monotonic_seconds() - began, sched_synced(link->sched)});
}

/* One pass serves all the batches that were read, but a stream that never pauses between two
 * batches cannot put it off twice. */
static void deliver(struct link *link)
{
    bool was_ready = false;
    struct bytes rest = {link->in.data, link->in.size};
    struct error err;
    for (struct message *message = NULL; (message = frame_take(&rest, &err));) {
        sched_receive(link->sched, message);
        was_ready |= sched_is_ready(link->sched);
        if (was_ready && link->overdue) {
            step(link);
            was_ready = link->overdue = false;
        }
    }
    if (err.code != E_NONE)
        log_fatal("%s", err.text);
    buf_drop_front(&link->in, link->in.size - rest.size);
    link->overdue |= was_ready && !sched_is_ready(link->sched);
    step(link);
}

int main(int argc, char **argv)
{
    if (argc != 1 || fcntl(SERVER_SOCKET, F_GETFD) < 0)
        explain_internal_program(
            argv, "pbs_sched: pbs_server starts this program, to decide which jobs start");
    struct error err;
    log_open("pbs_sched");
    expr_start();
    confine(MEMORY_LIMIT);
    prefer_huge_pages(MEMORY_LIMIT / 4 * 3); /* Python maps its own memory */
    struct link link = {.sched = sched_create()};
    PUT_MESSAGE(&link.out, ready_message, {});
    while (wire_send(SERVER_SOCKET, &link.out, &err)) {
        drain(&link.in, !sched_is_busy(link.sched));
        deliver(&link);
    }
    leave(err.text);
}
