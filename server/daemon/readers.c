#include "server/daemon/readers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "common/base/io.h"
#include "common/base/spawn.h"
#include "common/pbs/dyn_res.h"
#include "server/limits/readings.h"

#define UNSAFE_MARK "unsafe "

enum {
    UNSAFE_STATUS = 126,
    MOST_KEPT = 1024,
    MOST_OUTPUT = 1 << 20,
};

/* $1 is the command, and the rest are the paths in it. Those are checked here, since a file system
 * may hang. Standard input is a pipe that closes when the server dies. */
static const char WRAPPER[] =
    "exec 3<&0 </dev/null\n"
    "({ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 &)\n"
    "command=$1; shift\n"
    "unsafe=$(find -H \"$@\" -prune -type f -perm /022 \\( -perm /111 -o -name '*.sh' \\\n"
    "    -o -name '*.py' -o -name '*.pl' \\) 2>/dev/null)\n"
    "[ -z \"$unsafe\" ] || { echo \"" UNSAFE_MARK "$unsafe\"; exit 126; }\n"
    "exec /bin/sh -c \"$command\" 3<&-\n";

struct reader {
    struct daemon *daemon;
    struct read_order order;
    int lifeline;
    ev_io output;
    ev_child exit;
    ev_timer alarm;
    char kept[MOST_KEPT];
    size_t size; /* of all that it has printed */
    bool killed; /* its failure is reported, and it has yet to die */
    struct reader *prev, *next;
};

static void read_order_free(struct read_order *order)
{
    free(order->resource);
    free(order->command);
}

static void kill_group(struct reader *reader)
{
    ev_io_stop(reader->daemon->loop, &reader->output);
    ev_timer_stop(reader->daemon->loop, &reader->alarm);
    if (!reader->killed)
        kill(-reader->exit.pid, SIGKILL);
    reader->killed = true;
}

static void reader_free(struct reader *reader)
{
    kill_group(reader);
    ev_child_stop(reader->daemon->loop, &reader->exit);
    close(reader->output.fd);
    close(reader->lifeline);
    DL_DELETE(reader->daemon->readers, reader);
    read_order_free(&reader->order);
    free(reader);
}

static void give_up(struct reader *reader, const char *failure)
{
    kill_group(reader);
    server_has_read(reader->daemon->server, &reader->order, "", failure);
}

/* False if there is nothing more for now. */
static bool read_some(struct reader *reader)
{
    char discarded[1 << 16];
    bool keeps = reader->size < MOST_KEPT - 1;
    ssize_t size = read(reader->output.fd, keeps ? reader->kept + reader->size : discarded,
                        keeps ? MOST_KEPT - 1 - reader->size : sizeof discarded);
    if (size == 0)
        ev_io_stop(reader->daemon->loop, &reader->output);
    reader->size += size > 0 ? (size_t)size : 0;
    return size > 0;
}

static void on_output(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct reader *reader = watcher->data;
    if (read_some(reader) && reader->size > MOST_OUTPUT)
        give_up(reader, "printed more than 1 MiB");
}

static void on_alarm(UNUSED struct ev_loop *loop, ev_timer *watcher, UNUSED int events)
{
    struct reader *reader = watcher->data;
    AUTO_FREE char *failure =
        xasprintf("timed out after %" PRId64 " s (" DYN_RES "_alarm)", reader->order.alarm);
    give_up(reader, failure);
}

/* NULL if it succeeded. The caller frees the text. */
static char *failure_of(int status, const char *line)
{
    if (WIFSIGNALED(status))
        return xasprintf("was killed by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status) == UNSAFE_STATUS && text_starts_with(line, UNSAFE_MARK))
        return xasprintf("was not run: %.200s is writable by its group or by others",
                         line + strlen(UNSAFE_MARK));
    return status ? xasprintf("exited with %d", WEXITSTATUS(status)) : NULL;
}

static void on_exited(UNUSED struct ev_loop *loop, ev_child *watcher, UNUSED int events)
{
    struct reader *reader = watcher->data;
    while (reader->size < MOST_KEPT - 1 && read_some(reader)) {
    }
    reader->kept[strcspn(reader->kept, "\r\n")] = '\0';
    const char *line = text_trim(reader->kept);
    AUTO_FREE char *failure = failure_of(watcher->rstatus, line);
    if (!reader->killed)
        server_has_read(reader->daemon->server, &reader->order, line, failure);
    reader_free(reader);
}

static pid_t spawn_command(const char *command, int input, int output)
{
    static const char *const opening[] = {"/bin/sh", "-c", WRAPPER, DYN_RES};
    AUTO_STRINGS strings paths = dyn_res_paths(command);
    VEC(const char *) argv = {0};
    for (size_t i = 0; i < COUNT_OF(opening); i++)
        vec_push(&argv, opening[i]);
    vec_push(&argv, command);
    vec_each(path, &paths)
        vec_push(&argv, *path);
    vec_push(&argv, NULL);
    pid_t pid = spawn_group((char *const *)argv.items, input, output);
    vec_free(&argv);
    return pid;
}

static void watch(struct daemon *daemon, struct read_order order, pid_t pid, int lifeline,
                  int output)
{
    struct reader *reader = NEW(struct reader);
    *reader = (struct reader){.daemon = daemon, .order = order, .lifeline = lifeline};
    DL_APPEND(daemon->readers, reader);
    fcntl(output, F_SETFL, O_NONBLOCK);
    ev_io_init(&reader->output, on_output, output, EV_READ);
    ev_child_init(&reader->exit, on_exited, pid, false);
    ev_timer_init(&reader->alarm, on_alarm, (double)order.alarm, 0);
    reader->output.data = reader->exit.data = reader->alarm.data = reader;
    ev_io_start(daemon->loop, &reader->output);
    ev_child_start(daemon->loop, &reader->exit);
    if (order.alarm)
        ev_timer_start(daemon->loop, &reader->alarm);
}

/* Takes the order, unless it gives false and errno. */
static bool launch(struct daemon *daemon, struct read_order order)
{
    int input[2] = {-1, -1}, output[2] = {-1, -1};
    bool piped = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0;
    pid_t pid = piped ? spawn_command(order.command, input[0], output[1]) : -1;
    int cause = errno;
    close(input[0]);
    close(output[1]);
    if (pid > 0) {
        watch(daemon, order, pid, input[1], output[0]);
    } else {
        close(input[1]);
        close(output[0]);
    }
    errno = cause;
    return pid > 0;
}

/* A process that waits for a file system can outlast its KILL. More would only pile up behind it.
 */
void reader_start(struct daemon *daemon, struct read_order order)
{
    struct reader *last = daemon->readers;
    while (last && !text_equal(last->order.resource, order.resource))
        last = last->next;
    bool lingers = last && last->killed && order.command;
    if (last && !lingers)
        reader_free(last);
    if (order.command && !lingers && launch(daemon, order))
        return;
    AUTO_FREE char *failure = lingers ? xstrdup("timed out, and has yet to die")
                                      : xasprintf("could not be started: %s", strerror(errno));
    if (order.command)
        server_has_read(daemon->server, &order, "", failure);
    read_order_free(&order);
}

void readers_stop(struct daemon *daemon)
{
    while (daemon->readers)
        reader_free(daemon->readers);
}
