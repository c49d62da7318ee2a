#include "mom/job/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/spawn.h"
#include "mom/files/disk.h"
#include "mom/job/environment.h"
#include "mom/job/keeper.h"
#include "mom/job/node_variables.h"
#include "mom/job/output.h"
#include "mom/job/output_pipes.h"
#include "mom/job/staging.h"
#include "mom/owner/subprocess.h"
#include "mom/start/interpreter.h"

struct launch {
    const struct job *job;
    const char *folder; /* where the job starts */
    char *shell;
    strings arguments;
    char *starter; /* the path of pbs_start, if the job goes through that */
};

static bool make_private_folder(const char *path, struct error *err)
{
    return !path || mkdir(path, 0700) == 0 || fail_errno(err, "cannot make the folder %s", path);
}

/* Another of the job's nodes may be on this host, and have made it. */
static bool make_tmpdir(struct launch *launch, struct error *err)
{
    struct stat status;
    return make_private_folder(launch->job->tmpdir, err) ||
           (lstat(launch->job->tmpdir, &status) == 0 && status.st_uid == getuid() &&
            status.st_mode == (S_IFDIR | 0700));
}

/* A folder can still be made on a full disk. */
static bool check_room(struct launch *launch, struct error *err)
{
    struct statvfs disk;
    return statvfs(launch->job->tmpdir, &disk) != 0 || !disk.f_blocks || disk.f_bavail ||
           fail_plain(err, E_SYSTEM, "the disk of %s is full", launch->job->tmpdir);
}

static bool make_sandbox(struct launch *launch, struct error *err)
{
    return make_private_folder(launch->job->sandbox, err);
}

static bool copy_files_in(struct launch *launch, struct error *err)
{
    umask(launch->job->umask);
    return stage_in(launch->job, err);
}

static bool enter_folder(struct launch *launch, struct error *err)
{
    return launch->job->order->sister || chdir(launch->folder) == 0 ||
           fail_errno(err, "cannot enter the folder %s", launch->folder);
}

static bool open_streams(struct launch *launch, struct error *err)
{
    if (launch->job->order->interactive)
        return ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0 ||
               fail_errno(err, "cannot take its terminal");
    return output_open(launch->job, err) && output_pipes_insert(launch->job, err);
}

/* A hook's program stands in for the shell, and finds the script's command on its input. That is a
 * file in memory, since the line may be longer than a pipe holds. */
static bool feed_hooked_program(struct launch *launch, struct error *err)
{
    if (!launch->job->script || !launch->job->hooked.progname)
        return true;
    AUTO_FREE char *line = login_shell_line(launch->shell, launch->job->script, &launch->arguments);
    AUTO_CLOSE int fd = memfd_create("pbs", 0);
    return (fd >= 0 && write_all(fd, line, strlen(line)) && lseek(fd, 0, SEEK_SET) == 0 &&
            dup2(fd, STDIN_FILENO) >= 0) ||
           fail_errno(err, "cannot pass the script to its shell");
}

static bool is_command(const struct launch *launch)
{
    return !launch->job->script && launch->arguments.count;
}

/* While other nodes are left to try, a missing program is no reason to end the job. */
static bool check_program(const struct job *job, const char *title, const char *path,
                          struct error *err)
{
    return !job->order->other_nodes || job->order->sister || job->hooked.progname || !path ||
           *path != '/' || access(path, X_OK) == 0 ||
           fail_errno(err, "cannot execute the %s %s", title, path);
}

static bool check_shell(struct launch *launch, struct error *err)
{
    return is_command(launch) || check_program(launch->job, "shell", launch->shell, err);
}

/* After the stage-in, which may bring it. */
static bool check_command(struct launch *launch, struct error *err)
{
    if (is_command(launch))
        return check_program(launch->job, "command", launch->arguments.items[0], err);
    struct bytes script = launch->job->order->script;
    AUTO_FREE char *head = xmemdup(script.size ? script.data : "", MIN(script.size, PATH_MAX));
    AUTO_STRINGS strings words = interpreter_of(head);
    return check_program(launch->job, "interpreter", words.count ? words.items[0] : NULL, err);
}

static bool check_script(struct launch *launch, struct error *err)
{
    return !launch->job->script || access(launch->job->script, X_OK) == 0 ||
           fail_errno(err, "cannot execute %s (is the spool mounted noexec?)", launch->job->script);
}

/* Without a script. */
static struct plan plan_for_shell(const struct launch *launch)
{
    const struct job *job = launch->job;
    struct plan plan = {
        .shell = launch->shell,
        .own_shell = text_equal(launch->shell, job->owner.shell),
        .folder = job->sandbox || job->order->directory ? launch->folder : NULL,
        .umask = {job->order->umask.given, job->umask},
        .tmpdir = job->tmpdir,
    };
    job_chosen_variables(job, launch->shell, launch->folder, &plan.exact, &plan.inherited);
    return plan;
}

static bool leave_plan(struct launch *launch, const struct plan *plan, const char *path,
                       struct error *err)
{
    AUTO_FREE char *programs = program_folder();
    launch->starter = xasprintf("%s/" START_PROGRAM, programs ? programs : "");
    if (access(launch->starter, X_OK) != 0)
        return fail_errno(err, "cannot execute %s", launch->starter);
    return plan_write(plan, path) || fail_errno(err, "cannot write %s", path);
}

static bool prepare_starter(struct launch *launch, struct error *err)
{
    const struct job *job = launch->job;
    if (!job->start_plan || is_command(launch) || job->hooked.progname)
        return true;
    struct plan plan = plan_for_shell(launch);
    plan.script = job->script;
    plan.arguments = launch->arguments;
    return leave_plan(launch, &plan, job->start_plan, err);
}

static bool set_environment(struct launch *launch, UNUSED struct error *err)
{
    environ = job_environment(launch->job, launch->shell, launch->folder).items;
    return true;
}

/* It was there at the submission. A node that lacks it would lose the output, if not fail the job.
 */
static bool check_submit_folder(struct launch *launch, struct error *err)
{
    const struct job *job = launch->job;
    const char *folder = getenv("PBS_O_WORKDIR");
    if (!folder || !job->order->other_nodes || job->order->sister || job->order->interactive ||
        !job_place_is_here(job, job_place(job, STREAM_OUTPUT)))
        return true;
    AUTO_FREE char *output = job_destination(job, STREAM_OUTPUT);
    AUTO_FREE char *prefix = xasprintf("%s/", folder);
    return !text_starts_with(output, prefix) || access(folder, X_OK) == 0 ||
           fail_errno(err, "cannot enter the submission folder %s", folder);
}

static const struct {
    bool (*take)(struct launch *launch, struct error *err);
    const char *cause; /* of its failure, as run.failed has it */
} steps[] = {
    {check_script, "node"},          {check_shell, "launch"},
    {make_tmpdir, "node"},           {check_room, "node"},
    {make_sandbox, "owner"},         {copy_files_in, "stagein"},
    {check_command, "launch"},       {enter_folder, "owner"},
    {open_streams, "owner"},         {feed_hooked_program, "node"},
    {prepare_starter, "node"},       {set_environment, "node"},
    {check_submit_folder, "launch"},
};

/* The job may ask for the size before qsub has connected. */
static void set_up_terminal(void)
{
    const char *window = getenv("PBS_O_WINDOW");
    struct termios modes;
    int64_t rows = 0, columns = 0;
    if (window && text_scan_digits(&window, &rows) && *window == 'x' &&
        text_to_int(window + 1, &columns))
        ioctl(STDIN_FILENO, TIOCSWINSZ,
              &(struct winsize){.ws_row = (unsigned short)rows, .ws_col = (unsigned short)columns});
    if (tcgetattr(STDIN_FILENO, &modes) == 0) {
        modes.c_iflag |= IUTF8;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
}

/* `program` is NULL for the first of the words. */
static _Noreturn void execute(const struct job *job, const char *program, strings words)
{
    if (words.count == 0)
        vec_push(&words, xstrdup(program ? program : ""));
    program = program ? program : words.items[0];
    vec_push(&words, NULL);
    /* A job whose shepherd dies is ended whole by the next one, which follows its process tree. */
    prctl(PR_SET_PDEATHSIG, 0);
    process_limits_apply(&job->owner.limits, &job->order->process_limits);
    execvp(program, words.items);
    dprintf(STDERR_FILENO, "=>> PBS: cannot execute %s: %s\n", program, strerror(errno));
    _exit(EXIT_CANNOT_EXECUTE);
}

static _Noreturn void execute_starter(const struct launch *launch, char *plan_path)
{
    strings words = {0};
    vec_push(&words, launch->starter);
    vec_push(&words, xstrdup(STEP_LOGIN));
    vec_push(&words, plan_path);
    execute(launch->job, NULL, words);
}

static _Noreturn void execute_job(const struct launch *launch)
{
    const struct job *job = launch->job;
    if (job->hooked.progname)
        execute(job, job->hooked.progname, as_strings(job->hooked.argv));
    if (!launch->starter)
        execute(job, NULL, launch->arguments);
    execute_starter(launch, job->start_plan);
}

static struct launch plan(const struct job *job, const wire_value *arguments)
{
    return (struct launch){
        .job = job,
        .folder = job->order->directory ? job->order->directory : job->jobdir,
        .shell = login_shell_choose(job->order->shell, job->node, job->owner.shell),
        .arguments = as_strings(arguments),
    };
}

/* Frees what `launch` and `environment` hold. */
static void put_launch(struct writer *out, struct launch *launch, const char *program,
                       strings environment)
{
    put_strings(out, KEY(launch_event, environment), &environment);
    put_str(out, KEY(launch_event, progname), program);
    put_strings(out, KEY(launch_event, argv), &launch->arguments);
    strings_free(&environment);
    strings_free(&launch->arguments);
    free(launch->shell);
}

void launch_describe(const struct job *job, struct writer *out)
{
    struct launch launch = plan(job, job->script ? NULL : job->order->arguments);
    const char *program = is_command(&launch) ? launch.arguments.items[0] : launch.shell;
    put_launch(out, &launch, job->order->sister ? NULL : program,
               job_environment(job, launch.shell, launch.folder));
}

void launch_job(const void *task)
{
    const struct job *job = task;
    struct launch launch = plan(job, job->order->arguments);
    struct writer out = {0};
    struct error err;
    reset_signals();
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (!steps[i].take(&launch, &err))
            subprocess_fail(steps[i].cause, &err);
    if (job->order->interactive)
        set_up_terminal();
    subprocess_reply(BEGIN_MESSAGE(&out, executing_reply, {}));
    if (job->order->sister)
        _exit(0);
    execute_job(&launch);
}

static bool is_attached_shell(const struct task_launch *order)
{
    return order->attached && !as_list(order->spec.arguments).size;
}

static struct launch plan_task(const struct task_launch *order)
{
    const char *command = order->spec.command;
    struct launch launch = plan(order->job, order->spec.arguments);
    if (command) {
        vec_push(&launch.arguments, xstrdup(order->job->owner.shell));
        vec_push(&launch.arguments, xstrdup("-c"));
        vec_push(&launch.arguments, xstrdup(command));
    } else if (is_attached_shell(order)) {
        /* The job's may be an interpreter. */
        bool is_shell = shell_kind_of(launch.shell) != SHELL_UNKNOWN;
        vec_push(&launch.arguments, xstrdup(is_shell ? launch.shell : order->job->owner.shell));
    }
    return launch;
}

static strings task_environment(const struct task_launch *order, const struct launch *launch)
{
    AUTO_STRINGS strings own = job_environment(order->job, launch->shell, launch->folder);
    return node_variables_merge(order->spec.variables, &own);
}

/* With the stack that `ulimit -s` left the caller, as far as this node allows. */
static struct job job_for_task(const struct task_launch *order)
{
    struct job job = *order->job;
    int64_t *stack = &job.owner.limits.soft[RLIMIT_STACK].value;
    *stack = given_or(order->spec.stack, *stack);
    if (*stack < 0)
        *stack = UNLIMITED;
    return job;
}

/* Adds the settings that take the place of the job's. */
static void add_task_settings(const struct task_launch *order, strings *settings)
{
    if (order->spec.path)
        vec_push(settings, xasprintf("PATH=%s", order->spec.path));
    if (order->spec.line.given)
        vec_push(settings, xasprintf("PBS_VNODENUM=%" PRId64, order->spec.line.value));
    /* The job itself is task 1. */
    vec_push(settings, xasprintf("PBS_TASKNUM=%" PRId64, order->number + 2));
}

void launch_describe_task(const struct task_launch *order, struct writer *out)
{
    struct launch launch = plan_task(order);
    strings environment = task_environment(order, &launch);
    add_task_settings(order, &environment);
    put_launch(out, &launch, launch.arguments.count ? launch.arguments.items[0] : "", environment);
}

/* The job's own may describe the terminal that it was submitted from. */
static void drop_terminal_settings(strings *settings)
{
    for (size_t i = settings->count; i-- > 0;)
        if (text_starts_with(settings->items[i], "TERM="))
            vec_remove(settings, i);
}

/* As an interactive job's shell, with `folder` for the files of pbs_start. Returns if they cannot
 * be written, since a job whose disk is full is one to look into. */
static void execute_login(struct launch *launch, const char *folder)
{
    struct error err;
    launch->shell = launch->arguments.items[0];
    struct plan plan = plan_for_shell(launch);
    plan.tmpdir = folder;
    drop_terminal_settings(&plan.exact);
    drop_terminal_settings(&plan.inherited);
    char *path = path_in(folder, "plan");
    mknod(path, S_IFREG | 0600, 0);
    if (leave_plan(launch, &plan, path, &err))
        execute_starter(launch, path);
    dprintf(STDERR_FILENO, "=>> PBS: the login files are not read: %s\n", err.text);
}

/* Returns in the process that is to execute the task, unless that is a login shell. */
static void enter_attached(const struct task_launch *order, struct launch *launch)
{
    bool logs_in = order->on_terminal && is_attached_shell(order) && !order->hooked.progname;
    AUTO_FREE char *folder = path_in(launch->job->tmpdir, ".attach.XXXXXX");
    keeper_start(logs_in ? mkdtemp(folder) : NULL);
    reset_signals();
    if (order->on_terminal) {
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
        set_up_terminal();
    }
    if (logs_in)
        execute_login(launch, folder);
}

void launch_task(const void *task)
{
    const struct task_launch *order = task;
    const struct job own = job_for_task(order), *job = &own;
    struct launch launch = plan_task(order);
    const char *wanted = order->spec.folder;
    strings settings = {0};
    /* The job's folder need not exist on its other nodes. */
    if (wanted && chdir(wanted) == 0)
        launch.folder = wanted;
    else if (chdir(launch.folder) != 0)
        launch.folder = chdir(job->owner.home) == 0 ? job->owner.home : "/";
    umask((mode_t)given_or(order->spec.umask, job->umask));
    environ = task_environment(order, &launch).items;
    add_task_settings(order, &settings);
    vec_each(setting, &settings)
        putenv(*setting);
    wire_each(pair, as_map(order->hooked.variables)) {
        if (as_str(&pair->val))
            setenv(wire_key(pair), as_str(&pair->val), true);
        else
            unsetenv(wire_key(pair));
    }
    if (order->attached)
        enter_attached(order, &launch);
    else
        reset_signals();
    if (order->hooked.progname)
        execute(job, order->hooked.progname, as_strings(order->hooked.argv));
    execute(job, NULL, launch.arguments);
}
