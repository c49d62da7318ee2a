#include "cmds/jobs/task.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/spawn.h"
#include "common/pbs/exit_status.h"

void task_caller_open(struct task_caller *caller)
{
    *caller = (struct task_caller){
        .id = getenv("PBS_JOBID"), .cookie = getenv("PBS_JOBCOOKIE"), .signals = -1};
    if (!caller->id || !caller->cookie) {
        report("not executing under PBS: it starts tasks from inside a job");
        _exit(EXIT_NO_TASK);
    }
    caller->client = cli_open();
    /* Each task costs a descriptor. */
    raise_descriptor_limit();
}

void task_caller_close(struct task_caller *caller)
{
    client_close(&caller->client);
    close_indirect(&caller->signals);
}

struct writer *task_open(const struct task_caller *caller, struct remote *task, const char *node,
                         int input, struct task_spec spec)
{
    AUTO_BUF struct buf variables = {0};
    struct rlimit stack;
    mode_t mask = umask(0);
    umask(mask);
    for (char **setting = environ; *setting; setting++)
        buf_add(&variables, *setting, strlen(*setting) + 1);
    spec.cookie = caller->cookie;
    spec.variables = (struct bytes){buf_text(&variables), variables.size};
    spec.path = getenv("PATH");
    spec.umask = GIVEN(mask);
    if (getrlimit(RLIMIT_STACK, &stack) == 0)
        spec.stack = GIVEN((int64_t)stack.rlim_cur);
    struct writer *request = remote_open(task, SCHEMA(task_request)->op, caller->id, input);
    PUT_FIELDS(request, task_request, {.node = node, .spec = spec});
    return request;
}

void tasks_step(struct task_caller *caller, struct remote *tasks, size_t count)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    if (caller->signals < 0)
        caller->signals = remote_catch_signals(signals, COUNT_OF(signals));
    int number = remotes_step(&caller->client.conf, tasks, count, caller->signals);
    if (!number && !caller->interruption)
        return;
    bool reachable = false, all_over = true;
    for (size_t i = 0; i < count; i++) {
        if (number)
            STDIO_RELAY_NOTE(&tasks[i].relay, stdio_signal, {number});
        reachable = reachable || tasks[i].relay.stream >= 0;
        all_over = all_over && tasks[i].over;
    }
    if ((number && caller->interruption) || (!reachable && !all_over))
        _exit(EXIT_SIGNALLED + (number ? number : caller->interruption));
    if (number)
        caller->interruption = number;
}

int task_conclude(const struct remote *task)
{
    int64_t status = task->exit_status;
    if (*task->ending.text)
        report("%s", task->ending.text);
    if (task->ending.code || *task->ending.text)
        return EXIT_NO_TASK;
    return (int)(status > EXIT_STATUS_SIGNALLED ? status - EXIT_STATUS_SIGNALLED + EXIT_SIGNALLED
                                                : status);
}
