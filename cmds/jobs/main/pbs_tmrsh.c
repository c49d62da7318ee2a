#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include "cmds/cli/cli.h"
#include "cmds/jobs/task.h"

static const char help[] =
    "usage: pbs_tmrsh [-n] [-l username] host [-n] [-l username] command\n"
    "       pbs_tmrsh --version\n"
    "\n"
    "From inside a job, runs a shell command on one of the job's hosts, as rsh would, and exits\n"
    "with its status. MPI launchers use it in place of ssh.\n"
    "  -n           give the command no input\n"
    "  -l USERNAME  must be your own\n"
    "  -x, -q       as for ssh: no X11 and no warnings, which is always so\n";

struct rsh_call {
    const char *host;
    bool without_input;
    strings words; /* borrowed */
};

static bool is_me(const char *name)
{
    const struct passwd *account = getpwuid(getuid());
    return account && text_equal(account->pw_name, name);
}

static bool read_command_line(struct rsh_call *call, int argc, char **argv, struct error *err)
{
    int at = 1;
    for (; at < argc && (!call->host || *argv[at] == '-'); at++) {
        if (text_equal(argv[at], "-n"))
            call->without_input = true;
        else if (text_equal(argv[at], "-x") || text_equal(argv[at], "-q"))
            continue;
        else if (*argv[at] != '-')
            call->host = argv[at];
        else if (!text_equal(argv[at], "-l"))
            return fail_plain(err, E_BAD_VALUE, "invalid option %.80s", argv[at]);
        else if (++at == argc || !is_me(argv[at]))
            return fail_plain(err, E_BAD_VALUE, "bad user: a task runs as the job's owner");
    }
    call->words = (strings){.items = argv + at, .count = (size_t)(argc - at)};
    return at < argc || fail_plain(err, E_BAD_VALUE, "a host and a command are needed");
}

int main(int argc, char **argv)
{
    struct rsh_call call = {0};
    struct task_caller caller;
    struct remote task;
    struct error err;
    answer_standard_options(argc, argv, help);
    if (!read_command_line(&call, argc, argv, &err)) {
        report("%s", err.text);
        point_to_help();
        return EXIT_NO_TASK;
    }
    int input = call.without_input || fcntl(STDIN_FILENO, F_GETFD) < 0 ? open("/dev/null", O_RDONLY)
                                                                       : STDIN_FILENO;
    AUTO_FREE char *command = strings_join(&call.words, " ");
    /* MPICH's proxy moves its ranks to the caller's folder, but leaves them its own PWD. */
    AUTO_FREE char *folder = strstr(call.words.items[0], "/hydra_") ? get_current_dir_name() : NULL;
    struct task_spec spec = {.command = command, .folder = folder};
    task_caller_open(&caller);
    frame_end(task_open(&caller, &task, call.host, input, spec));
    while (!task.over)
        tasks_step(&caller, &task, 1);
    task_caller_close(&caller);
    return task_conclude(&task);
}
