#include "mom/job/output_pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/contain/processes.h"

enum {
    BLOCK_SIZE = 1 << 16
};

static bool names_a_stream(const char *text, size_t size)
{
    static const char *const names[] = {"/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"};
    for (size_t i = 0; size && i < COUNT_OF(names); i++)
        if (memmem(text, size, names[i], strlen(names[i])))
            return true;
    return false;
}

static bool may_reopen(const struct job *job)
{
    struct bytes script = job->order->script;
    struct bytes variables = job->order->variables;
    wire_each(argument, as_list(job->order->arguments))
        if (names_a_stream(as_str(argument), strlen(as_str(argument))))
            return true;
    return names_a_stream(script.data, script.size) ||
           names_a_stream(variables.data, variables.size);
}

/* It outlives every signal that the job may handle. If a write fails, so does the job's next. */
static _Noreturn void copy_until_closed(int from, int to)
{
    char *block = xmalloc(BLOCK_SIZE);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    dup2(from, STDIN_FILENO);
    dup2(to, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    for (ssize_t count; (count = read(STDIN_FILENO, block, BLOCK_SIZE)) > 0;)
        if (!write_all(STDOUT_FILENO, block, (size_t)count))
            break;
    _exit(0);
}

/* The copier is orphaned, or a program that waits for all its children would wait for ever. */
static bool insert_pipe(int stream)
{
    struct stat file;
    int ends[2];
    if (fstat(stream, &file) == 0 && !S_ISREG(file.st_mode))
        return true;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    AUTO_CLOSE int reader = ends[0];
    AUTO_CLOSE int writer = ends[1];
    pid_t parent = fork();
    if (parent == 0) {
        pid_t copier = fork();
        if (copier == 0)
            copy_until_closed(reader, stream);
        _exit(copier < 0 ? errno : 0);
    }
    return child_succeeds(parent) && dup2(writer, stream) >= 0;
}

static bool are_joined(void)
{
    struct stat output, error;
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

bool output_pipes_insert(const struct job *job, struct error *err)
{
    if (!may_reopen(job))
        return true;
    bool joined = are_joined();
    return (insert_pipe(STDOUT_FILENO) &&
            (joined ? dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 : insert_pipe(STDERR_FILENO))) ||
           fail_errno(err, "cannot start a process to copy its output");
}
