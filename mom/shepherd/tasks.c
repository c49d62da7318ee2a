#include "mom/shepherd/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utlist.h>

#include "common/io.h"
#include "common/tether.h"

#define DRAIN_SECONDS 10.0

enum {
    MAX_TASKS = 2048
};

/* Of a task whose process is yet to be started. */
struct start {
    struct message *request, *verdict;
    struct task_launch launch;
    int inside[TETHER_FILES];
    struct hook_call *call;
};

struct task {
    struct tasks *all;
    struct start *start;
    char *name; /* its caller's choice; NULL for a terminal that nobody has connected to */
    pid_t pid;  /* 0 before its start and once it has ended */
    int64_t exit_status;
    bool exit_sent;
    struct tether tether;
    ev_io watchers[TETHER_WATCHES];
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
    struct rlimit file_limit; /* what the job's processes get */
    const char *last_words;   /* NULL until it is draining */
    ev_timer deadline;
    bool timed_out;
};

static void stop_watchers(struct task *task)
{
    for (size_t i = 0; i < TETHER_WATCHES; i++)
        ev_io_stop(task->all->loop, &task->watchers[i]);
}

static void forget_start(struct task *task)
{
    struct start *start = task->start;
    if (!start)
        return;
    for (int file = 0; file < TETHER_FILES; file++)
        close_indirect(&start->inside[file]);
    hook_call_cancel(start->call);
    message_free(start->request);
    message_free(start->verdict);
    free(start);
    task->start = NULL;
}

static void task_free(struct task *task)
{
    struct tasks *all = task->all;
    forget_start(task);
    if (all->terminal == task)
        all->terminal = NULL;
    DL_DELETE(all->list, task);
    all->count--;
    stop_watchers(task);
    tether_free(&task->tether);
    free(task->name);
    free(task);
}

/* After any change. May free the task. */
static void refresh(struct task *task)
{
    struct tasks *all = task->all;
    struct pollfd watches[TETHER_WATCHES];
    if (!task->pid && !task->exit_sent && tether_has_read_all(&task->tether)) {
        tether_send_exit(&task->tether, task->exit_status,
                         task == all->terminal ? all->last_words : NULL);
        task->exit_sent = true;
    }
    if (task->exit_sent && tether_is_confirmed(&task->tether)) {
        task_free(task);
        return;
    }
    stop_watchers(task);
    tether_watch(&task->tether, watches);
    for (size_t i = 0; i < TETHER_WATCHES; i++) {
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
    struct pollfd watches[TETHER_WATCHES];
    tether_watch(&task->tether, watches);
    for (size_t i = 0; i < TETHER_WATCHES; i++)
        watches[i].revents = (short)(watches[i].fd >= 0 ? watches[i].events : 0);
    stop_watchers(task);
    tether_step(&task->tether, watches);
    refresh(task);
    if (all->last_words)
        all->drained(all->context);
}

static void start_waiting(struct tasks *all);

/* Its process would have had no time to catch it either. */
static void end_by_signal(struct task *task, int number)
{
    task->exit_status = EXIT_STATUS_SIGNALLED + number;
    forget_start(task);
    start_waiting(task->all);
}

static void on_note(void *context, const struct message *note)
{
    struct task *task = context;
    int number = (int)get_int(note->body, "signal", 0);
    struct winsize size = {.ws_row = (unsigned short)get_int(note->body, "rows", 0),
                           .ws_col = (unsigned short)get_int(note->body, "columns", 0)};
    if (text_equal(note->op, "resize") && task == task->all->terminal)
        ioctl(task->tether.files[STDOUT_FILENO], TIOCSWINSZ, &size);
    else if (text_equal(note->op, "signal") && task->start)
        end_by_signal(task, number);
    /* It has no group yet, just after its start. */
    else if (text_equal(note->op, "signal") && task->pid > 0 && killpg(task->pid, number) != 0)
        kill(task->pid, number);
}

static struct task *task_create(struct tasks *all)
{
    struct task *task = NEW(struct task);
    task->all = all;
    task->tether = (struct tether){.side = TETHER_PROCESS,
                                   .files = {-1, -1, -1},
                                   .stream = -1,
                                   .hear = on_note,
                                   .context = task};
    for (size_t i = 0; i < TETHER_WATCHES; i++) {
        ev_init(&task->watchers[i], on_ready);
        task->watchers[i].data = task;
    }
    DL_APPEND(all->list, task);
    all->count++;
    return task;
}

/* The owner's, since opening /dev/stdout or /dev/tty checks that. */
static bool hand_over(const struct tasks *all, int outside, int inside)
{
    return fchown(inside, all->job->owner.uid, (gid_t)-1) == 0 &&
           fcntl(outside, F_SETFL, O_NONBLOCK) == 0;
}

pid_t tasks_start_on_terminal(struct tasks *all, struct errand errand)
{
    struct task *task = task_create(all);
    int *files = task->tether.files;
    task->pid = -1;
    if (openpty(&files[STDOUT_FILENO], &all->terminal_inside, NULL, NULL, NULL) == 0 &&
        hand_over(all, files[STDOUT_FILENO], all->terminal_inside)) {
        int inside = all->terminal_inside;
        files[STDIN_FILENO] = dup(files[STDOUT_FILENO]);
        task->pid =
            errand_start_on(all->loop, &all->job->owner, errand, (int[]){inside, inside, inside});
    }
    pid_t pid = task->pid;
    all->terminal = task;
    refresh(task);
    return pid;
}

bool tasks_terminal_is_unattended(const struct tasks *all)
{
    return all->terminal && all->terminal->tether.stream < 0;
}

static bool make_pipe(struct task *task, int file, int *inside)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *inside = ends[file != STDIN_FILENO];
    task->tether.files[file] = ends[file == STDIN_FILENO];
    return hand_over(task->all, task->tether.files[file], *inside);
}

/* To its caller, the task ends as one whose program cannot be executed. */
static void call_off(struct task *task, const char *why)
{
    dprintf(task->start->inside[STDERR_FILENO], "=>> PBS: the task was not started: %.1000s\n",
            why);
    task->exit_status = EXIT_CANNOT_EXECUTE;
    forget_start(task);
}

static void start_process(struct task *task)
{
    const struct job *job = task->all->job;
    struct start *start = task->start;
    struct errand errand = {
        .work = launch_task, .task = &start->launch, .containment = job->containment};
    start->launch.hooked = start->verdict ? start->verdict->body : NULL;
    pid_t pid = errand_start_on(task->all->loop, &job->owner, errand, start->inside);
    if (pid < 0) {
        call_off(task, strerror(errno));
        return;
    }
    task->pid = pid;
    forget_start(task);
}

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

static struct task *start_task(struct tasks *all, const wire_value *header, struct error *err)
{
    /* Each task costs four descriptors, and three more until it starts. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){all->file_limit.rlim_max, all->file_limit.rlim_max});
    AUTO_WRITER struct writer copy = {0};
    put_value(&copy, NULL, header);
    struct task *task = task_create(all);
    struct start *start = task->start = NEW(struct start);
    *start = (struct start){.request = message_decode(copy.buf.data, copy.buf.size, err),
                            .inside = {-1, -1, -1}};
    bool ready = start->request != NULL;
    for (int file = 0; ready && file < TETHER_FILES; file++)
        ready =
            make_pipe(task, file, &start->inside[file]) || fail_errno(err, "cannot start a task");
    if (!ready) {
        task_free(task);
        return NULL;
    }
    start->launch =
        (struct task_launch){all->job, start->request->body, all->started++, all->file_limit, NULL};
    start_waiting(all);
    return task;
}

static bool knows_secret(const struct job *job, const char *cookie)
{
    const char *shared = get_str(job->order, "secret");
    return text_starts_with(cookie, shared ? shared : job->cookie);
}

static struct task *find_or_start(struct tasks *all, const wire_value *header, const char *refusal,
                                  struct error *err)
{
    const char *name = get_text(header, "name");
    struct task *task = NULL;
    DL_FOREACH(all->list, task)
        if (text_equal(task->name, name))
            return task;
    if (text_equal(get_str(header, "service"), "terminal")) {
        if (all->terminal && !all->terminal->name)
            return all->terminal;
        refusal = "the job's terminal is taken";
    } else if (!knows_secret(all->job, get_text(header, "cookie"))) {
        refusal = "only the job's own processes may start its tasks (PBS_JOBCOOKIE is wrong)";
    } else if (all->count >= MAX_TASKS) {
        refusal = "the job has too many tasks on that node";
    }
    if (!refusal)
        return start_task(all, header, err);
    error_set(err, E_INVALID_REQUEST, "", "%s", refusal);
    return NULL;
}

void tasks_connect(struct tasks *all, int stream, const wire_value *header, const char *refusal)
{
    struct error err;
    struct task *task = find_or_start(all, header, refusal, &err);
    if (task) {
        if (!task->name)
            task->name = xstrdup(get_text(header, "name"));
        stop_watchers(task);
        tether_attach(&task->tether, stream);
        refresh(task);
        return;
    }
    AUTO_WRITER struct writer out = {0};
    frame_begin(&out, "refused");
    put_error(&out, &err);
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
    refresh(task);
}

static void on_deadline(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct tasks *all = timer->data;
    all->timed_out = true;
    all->drained(all->context);
}

static void call_off_waiting(struct tasks *all)
{
    for (struct task *task = all->list; task; task = task->next)
        if (task->start)
            call_off(task, "the job is ending");
}

bool tasks_drain(struct tasks *all, const char *last_words, bool patient)
{
    if (!all->list)
        return true;
    if (!all->last_words) {
        all->last_words = last_words;
        call_off_waiting(all);
        close_indirect(&all->terminal_inside);
        all->terminal_inside = -1;
        ev_timer_start(all->loop, &all->deadline);
    }
    struct task *task = NULL;
    DL_FOREACH(all->list, task)
        if (!all->timed_out && (task->tether.stream >= 0 || (patient && task == all->terminal)))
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
    getrlimit(RLIMIT_NOFILE, &all->file_limit);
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
    setrlimit(RLIMIT_NOFILE, &all->file_limit);
    free(all);
}
