#include <fcntl.h>
#include <getopt.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmds/jobs/control.h"
#include "cmds/jobs/task.h"
#include "cmds/jobs/terminal.h"
#include "common/base/io.h"
#include "common/proto/requests.h"

static const char help[] =
    "usage: qattach job_identifier [--host NODE] [-- COMMAND [ARG]...]\n"
    "       qattach --version\n"
    "\n"
    "Gives you a shell, or runs a command, inside a running job of yours. It has the job's\n"
    "variables and shares its limits. qattach exits with its status, or with 255 if it was "
    "refused\n"
    "or cut short.\n"
    "  --host NODE  on that node of the job, instead of its first\n";

struct attachment {
    struct task_caller caller;
    const char *node;
    strings arguments; /* borrowed */
    struct buf variables;
    bool on_terminal;
    bool started;
    int64_t lost_ms; /* since when it has had no stream, or 0 */
    struct remote task;
    struct terminal terminal;
};

/* False after saying what is wrong. */
static bool read_command_line(struct attachment *self, int argc, char **argv)
{
    static const struct option options[] = {{"host", required_argument, NULL, 'H'}, {0}};
    for (int letter; (letter = getopt_long(argc, argv, "-", options, NULL)) != -1;) {
        if (letter == '?')
            return false;
        const char **given = letter == 'H' ? &self->node : &self->caller.id;
        if (*given) {
            report(letter == 'H' ? "--host %.80s: give only one node"
                                 : "%.80s: name one job, and put -- before a command",
                   optarg);
            return false;
        }
        *given = optarg;
    }
    self->arguments = (strings){.items = argv + optind, .count = (size_t)(argc - optind)};
    return true;
}

static void put_request(const struct attachment *self, struct writer *request, bool leaves)
{
    struct attach_spec spec = {.variables = {buf_text(&self->variables), self->variables.size},
                               .terminal = self->on_terminal,
                               .resumes = self->started || leaves,
                               .leaves = leaves};
    PUT_FIELDS(request, attach_request, {.node = self->node, .spec = spec});
    put_strings(request, KEY(attach_spec, arguments), &self->arguments);
    frame_end(request);
}

static void reword(struct attachment *self, bool leaves)
{
    put_request(self, remote_reword(&self->task, SCHEMA(attach_request)->op, self->caller.id),
                leaves);
}

/* The node cannot tell a lost caller from a server that restarts, and would wait for it. So a
 * process apart says that this one has gone, even by a KILL. Gives its pid. */
static pid_t start_guard(struct attachment *self)
{
    int ends[2];
    pid_t guard = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (guard != 0)
        return guard;
    setsid();
    int null = open("/dev/null", O_RDWR);
    dup2(ends[0], STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    int signals = terminal_catch_signals();
    (void)!read(STDIN_FILENO, &(char){0}, 1);
    alarm(ATTACH_PATIENCE_SECONDS);
    reword(self, true);
    self->task.relay.files[STDIN_FILENO] = -1;
    while (!self->task.over)
        remotes_step(&self->caller.client.conf, &self->task, 1, signals);
    _exit(0);
}

/* Whether the node would still wait for this caller. */
static bool keep_in_touch(struct attachment *self)
{
    if (self->task.relay.greeted && !self->started) {
        self->started = true;
        reword(self, false);
    }
    if (self->task.relay.stream >= 0)
        self->lost_ms = 0;
    else if (!self->lost_ms)
        self->lost_ms = monotonic_ms();
    return !self->lost_ms || (monotonic_ms() - self->lost_ms) / 1000 < ATTACH_PATIENCE_SECONDS;
}

/* Gives a signal that ends the session, or 0. */
static int step(struct attachment *self)
{
    struct task_caller *caller = &self->caller;
    if (!self->on_terminal) {
        tasks_step(caller, &self->task, 1);
        return 0;
    }
    if (caller->signals < 0)
        caller->signals = terminal_catch_signals();
    int number = remotes_step(&caller->client.conf, &self->task, 1, caller->signals);
    if (!terminal_follow(&self->terminal, number))
        return SIGHUP;
    return number == SIGWINCH ? 0 : number;
}

/* Gives the exit status. */
static int attend(struct attachment *self)
{
    int number = 0;
    while (!number && !self->task.over && keep_in_touch(self))
        number = step(self);
    terminal_take_back(&self->terminal);
    if (number)
        return EXIT_SIGNALLED + number;
    struct error *ending = &self->task.ending;
    if (!self->task.over)
        error_set(ending, E_NO_AGENT, "", "the job has been out of reach for %d seconds",
                  ATTACH_PATIENCE_SECONDS);
    /* A shepherd that does not know qattach takes it for a task of the job. */
    else if (ending->code == E_INVALID_REQUEST && strstr(ending->text, "PBS_JOBCOOKIE"))
        error_set(ending, E_NOT_SUPPORTED, error_phrase(E_NOT_SUPPORTED),
                  ": this job was started by an older release. qattach works for jobs that start "
                  "after their node's upgrade");
    return task_conclude(&self->task);
}

/* A task's caller would wait for a server that is away. */
static void require_server(struct client *client)
{
    struct error err;
    BEGIN_QUERY(client, ping_request, {});
    if (cli_carry_out(client, &err))
        return;
    report("%s", err.text);
    _exit(EXIT_NO_TASK);
}

int main(int argc, char **argv)
{
    struct attachment self = {.caller.signals = -1, .terminal.remote = &self.task};
    answer_standard_options(argc, argv, help);
    if (!read_command_line(&self, argc, argv))
        return point_to_help();
    if (!self.caller.id)
        return report_usage(help);
    if (!check_job_id(self.caller.id))
        return EXIT_NO_TASK;
    /* No socket may take the place of one that is closed. */
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        if (fcntl(file, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    self.caller.client = cli_open();
    require_server(&self.caller.client);
    self.on_terminal = terminal_is_present() && (isatty(STDERR_FILENO) || !self.arguments.count);
    if (self.on_terminal)
        terminal_describe(&self.variables);
    put_request(&self,
                remote_open(&self.task, SCHEMA(attach_request)->op, self.caller.id,
                            self.on_terminal ? -1 : STDIN_FILENO),
                false);
    pid_t guard = start_guard(&self);
    int status = attend(&self);
    if (self.task.over && guard > 0 && kill(guard, SIGKILL) == 0)
        waitpid(guard, NULL, 0);
    remote_close(&self.task);
    task_caller_close(&self.caller);
    buf_free(&self.variables);
    return status;
}
