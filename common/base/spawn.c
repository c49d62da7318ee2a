#include "common/base/spawn.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/mem.h"

char *program_folder(void)
{
    char path[PATH_MAX] = "";
    return readlink("/proc/self/exe", path, sizeof path - 1) < 0 ? NULL : xstrdup(dirname(path));
}

/* Takes `actions`. Every descriptor above `last_fd` is closed. */
static pid_t spawn(char *const argv[], posix_spawn_file_actions_t *actions, int last_fd,
                   short flags)
{
    posix_spawnattr_t attributes;
    sigset_t all, none;
    pid_t pid = -1;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             (short)(POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | flags));
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawn_file_actions_addclosefrom_np(actions, last_fd + 1);
    int cause = posix_spawn(&pid, argv[0], actions, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(actions);
    posix_spawnattr_destroy(&attributes);
    errno = cause;
    return cause ? -1 : pid;
}

pid_t spawn_with(char *const argv[], int fd, int as_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, as_fd);
    return spawn(argv, &actions, as_fd > STDERR_FILENO ? as_fd : STDERR_FILENO, 0);
}

pid_t spawn_group(char *const argv[], int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    return spawn(argv, &actions, STDERR_FILENO, POSIX_SPAWN_SETSID);
}

/* By system call, because libc will not touch its own two signals, which posix_spawn leaves
 * ignored. All zeroes is the default action on every architecture. */
void reset_signals(void)
{
    static const struct sigaction default_action;
    sigset_t none;
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &default_action, NULL, NSIG / 8);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void raise_descriptor_limit(void)
{
    struct rlimit old;
    if (getrlimit(RLIMIT_NOFILE, &old) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){old.rlim_max, old.rlim_max});
}
