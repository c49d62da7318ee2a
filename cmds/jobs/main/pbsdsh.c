#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmds/cli/cli.h"
#include "cmds/jobs/task.h"

static const char help[] =
    "usage: pbsdsh [-c copies | -n node_index | -h host] [-s] [-v] [-o] [--] program [args...]\n"
    "       pbsdsh --version\n"
    "\n"
    "From inside a job, runs a program once for each line of its node file, on that line's host.\n"
    "  -c COPIES  that many times, going round the file\n"
    "  -n INDEX   once, for that line, counting from 0\n"
    "  -h HOST    once, on that host\n"
    "  -s         one after the other\n"
    "  -v         say when each task starts and ends\n"
    "  -o         return once the tasks have started\n";

enum {
    MAX_COPIES = 1 << 20
};

struct plan {
    int64_t copies, index; /* -1 unless given */
    const char *host;
    bool in_turn, verbose, detached;
    strings arguments; /* borrowed */
};

struct launcher {
    struct plan plan;
    struct task_caller caller;
    strings lines; /* the node of each line of the node file */
    int no_input;
    bool failed; /* to start a task */
};

static bool read_number(int letter, int64_t least, int64_t *number, struct error *err)
{
    return (text_to_int(optarg, number) && *number >= least && *number <= MAX_COPIES) ||
           fail_plain(err, E_BAD_VALUE, "illegal -%c value: '%.80s'", letter, optarg);
}

static bool read_command_line(struct plan *plan, int argc, char **argv, struct error *err)
{
    *plan = (struct plan){.copies = -1, .index = -1};
    for (int letter; (letter = getopt(argc, argv, "+:c:n:h:svo")) != -1;) {
        if (letter == '?' || letter == ':')
            return fail_plain(err, E_BAD_VALUE, "%s -- '%c'",
                              letter == '?' ? "invalid option" : "option requires an argument",
                              optopt);
        if ((letter == 'c' && !read_number(letter, 1, &plan->copies, err)) ||
            (letter == 'n' && !read_number(letter, 0, &plan->index, err)))
            return false;
        plan->host = letter == 'h' ? optarg : plan->host;
        plan->in_turn |= letter == 's';
        plan->verbose |= letter == 'v';
        plan->detached |= letter == 'o';
    }
    plan->arguments = (strings){.items = argv + optind, .count = (size_t)(argc - optind)};
    if ((plan->copies >= 0) + (plan->index >= 0) + (plan->host != NULL) > 1)
        return fail_plain(err, E_BAD_VALUE, "give only one of -c, -n and -h");
    if (plan->in_turn && plan->detached)
        return fail_plain(err, E_BAD_VALUE, "-s waits for each task, and -o for none");
    return optind < argc || fail_plain(err, E_BAD_VALUE, "a program is needed");
}

/* From the server, since only the job's first node has the file. */
static bool list_lines(struct launcher *self, struct error *err)
{
    self->caller.client.patient = true;
    BEGIN_QUERY(&self->caller.client, task_nodes_request, {self->caller.id});
    AUTO_MESSAGE struct message *reply =
        cli_call(&self->caller.client, SCHEMA(task_nodes_reply), err);
    if (!reply)
        return false;
    wire_each(chunk, as_list(READ(task_nodes_reply, reply->body).chunks))
        for (int64_t i = chunk_node_lines(chunk); i > 0; i--)
            vec_push(&self->lines, xstrdup(READ(run_chunk, chunk).node));
    return self->lines.count || self->plan.host ||
           fail_plain(err, E_BAD_VALUE, "the job's node file is empty");
}

static size_t line_of(const struct launcher *self, size_t task)
{
    if (!self->plan.host)
        return (self->plan.index >= 0 ? (size_t)self->plan.index : task) % self->lines.count;
    for (size_t line = 0; line < self->lines.count; line++)
        if (text_equal(self->lines.items[line], self->plan.host))
            return line;
    return 0;
}

static const char *node_of(const struct launcher *self, size_t task)
{
    return self->plan.host ? self->plan.host : self->lines.items[line_of(self, task)];
}

static void open_task(const struct launcher *self, struct remote *task, size_t number)
{
    struct task_spec spec = {.line = GIVEN((int64_t)line_of(self, number))};
    struct writer *request =
        task_open(&self->caller, task, node_of(self, number), self->no_input, spec);
    put_strings(request, KEY(task_spec, arguments), &self->plan.arguments);
    frame_end(request);
    if (self->plan.verbose)
        report("spawned task %zu on %s", number, node_of(self, number));
}

static void report_end(struct launcher *self, const struct remote *task, size_t number)
{
    self->failed = self->failed || task->ending.code;
    if (task->ending.code)
        report("task %zu did not run on %s: %s", number, node_of(self, number), task->ending.text);
    else if (task->exit_status || self->plan.verbose)
        report("task %zu exit status %" PRId64, number, task->exit_status);
}

/* A child stays, to pass the tasks' output on. */
static void detach(struct launcher *self)
{
    self->plan.detached = false;
    if (fork() > 0)
        _exit(self->failed);
}

static void run_together(struct launcher *self, size_t first, size_t count)
{
    AUTO_FREE struct remote *tasks = xcalloc(count, sizeof *tasks);
    AUTO_FREE bool *reported = xcalloc(count, sizeof *reported);
    for (size_t i = 0; i < count; i++)
        open_task(self, &tasks[i], first + i);
    for (size_t left = count; left > 0;) {
        bool all_started = true;
        tasks_step(&self->caller, tasks, count);
        for (size_t i = 0; i < count; i++) {
            all_started = all_started && (tasks[i].over || tasks[i].relay.greeted);
            if (!tasks[i].over || reported[i])
                continue;
            report_end(self, &tasks[i], first + i);
            reported[i] = true;
            left--;
        }
        if (self->plan.detached && all_started && left > 0)
            detach(self);
    }
}

static void run_all(struct launcher *self)
{
    const struct plan *plan = &self->plan;
    size_t count = plan->host || plan->index >= 0 ? 1
                   : plan->copies > 0             ? (size_t)plan->copies
                                                  : self->lines.count;
    size_t together = plan->in_turn ? 1 : count;
    for (size_t first = 0; first < count && !self->caller.interruption; first += together)
        run_together(self, first, together);
}

/* As in PBS, a task's own failure is only reported. */
int main(int argc, char **argv)
{
    struct launcher self = {0};
    struct error err;
    answer_standard_options(argc, argv, help);
    if (!read_command_line(&self.plan, argc, argv, &err))
        return report_misuse("%s", err.text);
    self.no_input = open("/dev/null", O_RDONLY);
    task_caller_open(&self.caller);
    self.failed = !list_lines(&self, &err);
    if (self.failed)
        report("%s", err.text);
    else
        run_all(&self);
    task_caller_close(&self.caller);
    strings_free(&self.lines);
    return self.failed || self.caller.interruption;
}
