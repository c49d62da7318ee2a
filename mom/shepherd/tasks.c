#include "mom/shepherd/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utlist.h>

#include "common/base/io.h"
#include "common/net/stdio_relay.h"
#include "mom/job/keeper.h"
#include "mom/job/mpi.h"

#define DRAIN_SECONDS 10.0
#define ATTACHED_DRAIN_SECONDS 1.0

enum {
    MAX_TASKS = 2048
};

/* Of a task whose process is yet to be started. */
struct start {
    struct message *request, *verdict;
    struct task_launch launch;
    int inside[STDIO_RELAY_FILES];
    struct hook_call *call;
};

struct task {
    struct tasks *all;
    struct start *start; /* NULL unless its process is yet to be started */
    char *name;          /* its caller's choice; NULL for a terminal that nobody has connected to */
    pid_t pid;           /* 0 before its start and once it has ended */
    int64_t exit_status;
    bool exit_sent, on_terminal;
    bool attached;     /* by qattach: its process is a keeper */
    bool cut_short;    /* by the job's end */
    ev_timer patience; /* runs while an attached task has no caller, or its job has ended */
    struct stdio_relay relay;
    ev_io watchers[STDIO_RELAY_WATCHES];
    struct task *prev, *next;
};

struct tasks {
    struct ev_loop *loop;
    const struct job *job;
    const struct job_hooks *hooks;
    bool paused;
    void (*drained)(void *context);
    void *context;
    struct task *list, *terminal;
    int terminal_inside; /* held open until the job has no process, so that its output ends then */
    size_t count;
    int64_t started;
    const char *final_message; /* NULL until it is draining */
    ev_timer deadline;
    bool timed_out;
};

static void task_forget_start(struct task *task)
{
    struct start *start = task->start;
    if (!start)
        return;
    for (int file = 0; file < STDIO_RELAY_FILES; file++)
        close_indirect(&start->inside[file]);
    hook_call_cancel(start->call);
    message_free(start->request);
    message_free(start->verdict);
    free(start);
    task->start = NULL;
}

static void stop_watchers(struct task *task)
{
    for (size_t i = 0; i < STDIO_RELAY_WATCHES; i++)
        ev_io_stop(task->all->loop, &task->watchers[i]);
}

static void task_free(struct task *task)
{
    struct tasks *all = task->all;
    task_forget_start(task);
    if (all->terminal == task)
        all->terminal = NULL;
    DL_DELETE(all->list, task);
    all->count--;
    stop_watchers(task);
    ev_timer_stop(all->loop, &task->patience);
    stdio_relay_free(&task->relay);
    free(task->name);
    free(task);
}

/* Starting, past the node's hooks */

/* To its caller, the task ends as one whose program cannot be executed. */
static void call_off(struct task *task, const char *why)
{
    dprintf(task->start->inside[STDERR_FILENO], "=>> PBS: the task was not started: %.1000s\n",
            why);
    task->exit_status = EXIT_CANNOT_EXECUTE;
    task_forget_start(task);
}

static void start_process(struct task *task)
{
    const struct job *job = task->all->job;
    struct start *start = task->start;
    struct subprocess subprocess = {.work = launch_task,
                                    .task = &start->launch,
                                    .containment = job->containment,
                                    .files = start->inside,
                                    .hostname =
                                        mpi_hostname(job, or_empty(start->launch.spec.command))};
    start->launch.hooked = READ(run_verdict, start->verdict ? start->verdict->body : NULL);
    pid_t pid = subprocess_start(task->all->loop, &job->owner, subprocess);
    if (pid < 0) {
        call_off(task, strerror(errno));
        return;
    }
    task->pid = pid;
    task_forget_start(task);
}

static void start_waiting(struct tasks *all);

static void on_verdict(void *context, struct message *answer)
{
    struct task *task = context;
    struct error err;
    task->start->call = NULL;
    task->start->verdict = answer;
    if (!job_hooks_let_task_start(task->all->hooks, answer->body, &err))
        call_off(task, err.text);
    start_waiting(task->all);
}

/* Hooks see one task at a time, since they run outside the job's limits. */
static void start_waiting(struct tasks *all)
{
    for (struct task *task = all->list; task && !all->paused; task = task->next) {
        struct start *start = task->start;
        bool unreadable = false;
        if (!start)
            continue;
        if (!start->verdict && !start->call)
            start->call =
                job_hooks_see_task(all->hooks, &start->launch, &unreadable, on_verdict, task);
        if (start->call)
            return;
        if (unreadable)
            call_off(task, "cannot read the node's hooks");
        else
            start_process(task);
    }
}

void tasks_pause(struct tasks *all, bool paused)
{
    all->paused = paused;
    start_waiting(all);
}

/* Its process would have had no time to catch it either. */
static void task_end_by_signal(struct task *task, int number)
{
    task->exit_status = EXIT_STATUS_SIGNALLED + number;
    task_forget_start(task);
    start_waiting(task->all);
}

static void tasks_call_off_waiting(struct tasks *all)
{
    for (struct task *task = all->list; task; task = task->next)
        if (task->start)
            call_off(task, "the job is ending");
}

/* Attached tasks */

static void task_abandon(struct task *task)
{
    struct tasks *all = task->all;
    if (task->pid > 0)
        keeper_hang_up(task->pid);
    task_free(task);
    start_waiting(all);
}

static void on_patience(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct task *task = timer->data;
    struct tasks *all = task->all;
    task_abandon(task);
    if (all->final_message)
        all->drained(all->context);
}

static void give_patience(struct task *task, double seconds)
{
    task->patience.repeat = seconds;
    ev_timer_again(task->all->loop, &task->patience);
}

static void watch_caller(struct task *task)
{
    if (task->all->final_message)
        return;
    if (task->relay.stream >= 0)
        ev_timer_stop(task->all->loop, &task->patience);
    else if (!ev_is_active(&task->patience))
        give_patience(task, ATTACH_PATIENCE_SECONDS);
}

void tasks_end_attached(struct tasks *all)
{
    for (struct task *task = all->list; task; task = task->next) {
        if (!task->attached || task->cut_short)
            continue;
        task->cut_short = task->pid > 0;
        if (task->cut_short)
            keeper_hang_up(task->pid);
        else if (task->start)
            call_off(task, "the job is ending");
    }
}

/* Relaying between a process and its caller */

static const char *last_words(const struct task *task)
{
    if (task->cut_short)
        return "the job has ended";
    return task == task->all->terminal ? task->all->final_message : NULL;
}

/* Call it after any change. It may free the task. */
static void task_refresh(struct task *task)
{
    struct tasks *all = task->all;
    struct pollfd watches[STDIO_RELAY_WATCHES];
    if (!task->pid && !task->exit_sent && stdio_relay_has_read_all(&task->relay)) {
        stdio_relay_send_exit(&task->relay, task->exit_status, last_words(task));
        task->exit_sent = true;
    }
    if (task->exit_sent && stdio_relay_is_confirmed(&task->relay)) {
        task_free(task);
        return;
    }
    if (task->attached)
        watch_caller(task);
    stop_watchers(task);
    stdio_relay_watch(&task->relay, watches);
    for (size_t i = 0; i < STDIO_RELAY_WATCHES; i++) {
        if (watches[i].fd < 0)
            continue;
        ev_io_set(&task->watchers[i], watches[i].fd,
                  (watches[i].events & POLLIN ? EV_READ : 0) |
                      (watches[i].events & POLLOUT ? EV_WRITE : 0));
        ev_io_start(all->loop, &task->watchers[i]);
    }
}

/* The files do not block, so all that are watched can be tried, whichever is ready. */
static void on_ready(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct task *task = watcher->data;
    struct tasks *all = task->all;
    struct pollfd watches[STDIO_RELAY_WATCHES];
    stdio_relay_watch(&task->relay, watches);
    for (size_t i = 0; i < STDIO_RELAY_WATCHES; i++)
        watches[i].revents = (short)(watches[i].fd >= 0 ? watches[i].events : 0);
    stop_watchers(task);
    stdio_relay_step(&task->relay, watches);
    task_refresh(task);
    if (all->final_message)
        all->drained(all->context);
}

static void on_note(void *context, const struct message *note)
{
    struct task *task = context;
    int number = (int)READ(stdio_signal, note->body).signal;
    struct stdio_resize size = READ(stdio_resize, note->body);
    if (IS_MESSAGE(note, stdio_resize) && task->on_terminal)
        ioctl(task->relay.files[STDOUT_FILENO], TIOCSWINSZ,
              &(struct winsize){.ws_row = (unsigned short)size.rows,
                                .ws_col = (unsigned short)size.columns});
    else if (IS_MESSAGE(note, stdio_signal) && task->start)
        task_end_by_signal(task, number);
    else if (IS_MESSAGE(note, stdio_signal) && task->pid > 0 && task->attached)
        keeper_pass_signal(task->pid, number);
    /* It has no group yet, just after its start. */
    else if (IS_MESSAGE(note, stdio_signal) && task->pid > 0 && killpg(task->pid, number) != 0)
        kill(task->pid, number);
}

static struct task *task_create(struct tasks *all)
{
    struct task *task = NEW(struct task);
    task->all = all;
    task->relay = (struct stdio_relay){.side = STDIO_RELAY_PROCESS,
                                       .files = {-1, -1, -1},
                                       .stream = -1,
                                       .hear = on_note,
                                       .context = task};
    for (size_t i = 0; i < STDIO_RELAY_WATCHES; i++) {
        ev_init(&task->watchers[i], on_ready);
        task->watchers[i].data = task;
    }
    ev_init(&task->patience, on_patience);
    task->patience.data = task;
    DL_APPEND(all->list, task);
    all->count++;
    return task;
}

static void task_attach(struct task *task, int stream)
{
    stop_watchers(task);
    stdio_relay_attach(&task->relay, stream);
    task_refresh(task);
}

/* Callers */

/* The owner's, since opening /dev/stdout or /dev/tty checks that. */
static bool hand_over(const struct tasks *all, int outside, int inside)
{
    return fchown(inside, all->job->owner.uid, (gid_t)-1) == 0 &&
           fcntl(outside, F_SETFL, O_NONBLOCK) == 0;
}

static bool make_terminal(struct task *task, int *inside)
{
    int *files = task->relay.files;
    task->on_terminal = true;
    return openpty(&files[STDOUT_FILENO], inside, NULL, NULL, NULL) == 0 &&
           hand_over(task->all, files[STDOUT_FILENO], *inside) &&
           (files[STDIN_FILENO] = dup(files[STDOUT_FILENO])) >= 0;
}

pid_t tasks_start_on_terminal(struct tasks *all, struct subprocess subprocess)
{
    struct task *task = task_create(all);
    task->pid = -1;
    if (make_terminal(task, &all->terminal_inside)) {
        int inside = all->terminal_inside;
        subprocess.files = (int[]){inside, inside, inside};
        task->pid = subprocess_start(all->loop, &all->job->owner, subprocess);
    }
    pid_t pid = task->pid;
    all->terminal = task;
    task_refresh(task);
    return pid;
}

static bool make_pipe(struct task *task, int file, int *inside)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *inside = ends[file != STDIN_FILENO];
    task->relay.files[file] = ends[file == STDIN_FILENO];
    return hand_over(task->all, task->relay.files[file], *inside);
}

static bool make_files(struct task *task, bool on_terminal)
{
    int *inside = task->start->inside;
    if (on_terminal)
        return make_terminal(task, inside) && (inside[STDOUT_FILENO] = dup(*inside)) >= 0 &&
               (inside[STDERR_FILENO] = dup(*inside)) >= 0;
    for (int file = 0; file < STDIO_RELAY_FILES; file++)
        if (!make_pipe(task, file, &inside[file]))
            return false;
    return true;
}

/* Its process follows once the hooks have seen it. NULL on failure. */
static struct task *task_start(struct tasks *all, const wire_value *header, struct error *err)
{
    AUTO_WRITER struct writer copy = {0};
    put_value(&copy, NULL, header);
    struct task *task = task_create(all);
    struct start *start = task->start = NEW(struct start);
    *start = (struct start){.request = message_decode(copy.buf.data, copy.buf.size, err),
                            .inside = {-1, -1, -1}};
    task->attached = READ(run_stream_header, header).attached;
    bool on_terminal = READ(attach_spec, header).terminal;
    if (!start->request ||
        !(make_files(task, on_terminal) || fail_errno(err, "cannot start a task"))) {
        task_free(task);
        return NULL;
    }
    start->launch = (struct task_launch){all->job, READ(task_spec, start->request->body),
                                         .number = all->started++, .attached = task->attached,
                                         .on_terminal = on_terminal};
    start_waiting(all);
    return task;
}

bool tasks_terminal_is_unattended(const struct tasks *all)
{
    return all->terminal && all->terminal->relay.stream < 0;
}

static bool knows_secret(const struct job *job, const char *cookie)
{
    const char *shared = job->order->secret;
    return text_starts_with(cookie, shared ? shared : job->cookie);
}

static struct task *find_or_start(struct tasks *all, const wire_value *header, const char *refusal,
                                  struct error *err)
{
    struct run_stream_header stream = READ(run_stream_header, header);
    struct task *task = NULL;
    DL_FOREACH(all->list, task)
        if (text_equal(task->name, stream.name))
            return task;
    if (text_equal(stream.caller.service, "terminal")) {
        if (all->terminal && !all->terminal->name)
            return all->terminal;
        refusal = "the job's terminal is taken";
    } else if (!schema_check(stream.attached ? SCHEMA(attach_spec) : SCHEMA(task_spec), header,
                             err)) {
        return NULL;
    } else if (READ(attach_spec, header).resumes) {
        refusal = "the connection was lost, and what ran in the job has been ended";
    } else if (!stream.attached && !knows_secret(all->job, READ(task_spec, header).cookie)) {
        refusal = "only the job's own processes may start its tasks (PBS_JOBCOOKIE is wrong)";
    } else if (all->count >= MAX_TASKS) {
        refusal = "the job has too many tasks on that node";
    }
    if (!refusal)
        return task_start(all, header, err);
    error_set(err, E_INVALID_REQUEST, "", "%s", refusal);
    return NULL;
}

void tasks_connect(struct tasks *all, int stream, const wire_value *header, const char *refusal)
{
    struct error err;
    struct task *task = find_or_start(all, header, refusal, &err);
    if (task && task->attached && READ(attach_spec, header).leaves) {
        task_abandon(task);
        error_set(&err, E_BAD_STATE, "", "its caller has left");
    } else if (task) {
        if (!task->name)
            task->name = xstrdup(READ(run_stream_header, header).name);
        task_attach(task, stream);
        return;
    }
    AUTO_WRITER struct writer out = {0};
    put_error(BEGIN_MESSAGE(&out, stdio_refused, {}), &err);
    frame_end(&out);
    wire_send(stream, &out, &err);
    close(stream);
}

void tasks_note_end(struct tasks *all, pid_t pid, int64_t exit_status)
{
    struct task *task = NULL;
    DL_SEARCH_SCALAR(all->list, task, pid, pid);
    if (!task)
        return;
    task->pid = 0;
    task->exit_status = exit_status;
    task_refresh(task);
}

static void on_deadline(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct tasks *all = timer->data;
    all->timed_out = true;
    all->drained(all->context);
}

bool tasks_drain(struct tasks *all, const char *final_message, bool patient)
{
    if (!all->list)
        return true;
    if (!all->final_message) {
        all->final_message = final_message;
        tasks_call_off_waiting(all);
        close_indirect(&all->terminal_inside);
        all->terminal_inside = -1;
        ev_timer_start(all->loop, &all->deadline);
        for (struct task *task = all->list; task; task = task->next)
            if (task->attached)
                give_patience(task, ATTACHED_DRAIN_SECONDS);
    }
    struct task *task = NULL;
    DL_FOREACH(all->list, task)
        if (!all->timed_out && (task->relay.stream >= 0 || (patient && task == all->terminal)))
            return false;
    return true;
}

struct tasks *tasks_create(struct ev_loop *loop, const struct job_hooks *hooks,
                           void (*drained)(void *context), void *context)
{
    struct tasks *all = NEW(struct tasks);
    *all = (struct tasks){.loop = loop,
                          .job = hooks->job,
                          .hooks = hooks,
                          .drained = drained,
                          .context = context,
                          .terminal_inside = -1};
    ev_timer_init(&all->deadline, on_deadline, DRAIN_SECONDS, 0);
    all->deadline.data = all;
    return all;
}

void tasks_destroy(struct tasks *all)
{
    struct task *task = NULL, *next = NULL;
    DL_FOREACH_SAFE(all->list, task, next)
        task_free(task);
    close_indirect(&all->terminal_inside);
    ev_timer_stop(all->loop, &all->deadline);
    free(all);
}
