/* After the login files: gives the job back what they have changed, and begins its script. */
#include "mom/start/resume.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/spawn.h"
#include "mom/start/invocation.h"
#include "mom/start/variables.h"

/* As shells report these. */
enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
};

static void mark_begun(const struct plan *plan)
{
    if (!plan_mark_begun(plan))
        give_up(EXIT_CANNOT_EXECUTE, "cannot write %s", plan->path);
}

/* Returns only on failure. */
static void execute_after(const struct plan *plan, char *const *words, size_t count)
{
    VEC(const char *) argv = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&argv, words[i]);
    vec_push(&argv, plan->script);
    vec_each(argument, &plan->arguments)
        vec_push(&argv, *argument);
    vec_push(&argv, NULL);
    (plan->is_program ? execv : execvp)(argv.items[0], (char *const *)argv.items);
    vec_free(&argv);
}

void execute_script(const struct plan *plan, UNUSED pid_t top)
{
    const strings *interpreter = &plan->interpreter;
    mark_begun(plan);
    if (!plan->is_program) {
        execute_after(plan, (char *const *)&plan->shell, 1);
        give_up(EXIT_CANNOT_EXECUTE, "cannot execute %s", plan->shell);
    }
    execute_after(plan, NULL, 0);
    /* The kernel takes `#!` only from a script's first two bytes. */
    if (interpreter->count)
        execute_after(plan, interpreter->items, interpreter->count);
    give_up(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE, "cannot execute %s",
            interpreter->count ? interpreter->items[0] : plan->script);
}

/* The top process still has the job's own. The caller frees it. */
static char *stream_path(const char *top, int stream)
{
    return xasprintf("/proc/%s/fd/%d", top, stream);
}

static void reopen(const char *path, int flags, int target)
{
    int fd = open(path, flags | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return;
    fcntl(fd, F_SETFL, flags);
    if (fd != target) {
        dup2(fd, target);
        close(fd);
    }
}

void step_script(const struct plan *plan, const char *top)
{
    reopen("/dev/null", O_RDONLY, STDIN_FILENO);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        AUTO_FREE char *path = stream_path(top, stream);
        reopen(path, O_WRONLY | O_APPEND, stream);
    }
    strings settings = variables_to_restore(&plan->exact, &plan->inherited, environ);
    vec_each(setting, &settings)
        putenv(*setting);
    if (plan->folder && (chdir(plan->folder) != 0 || setenv("PWD", plan->folder, true) != 0))
        give_up(EXIT_CANNOT_EXECUTE, "cannot enter the folder %s", plan->folder);
    if (plan->umask.given)
        umask((mode_t)plan->umask.value);
    reset_signals();
    execute_script(plan, 0);
}

static void add_surroundings(const struct plan *plan, struct buf *out)
{
    AUTO_STRINGS strings settings = variables_to_restore(&plan->exact, &plan->inherited, environ);
    if (plan->folder)
        shell_add_cd(out, plan->kind, plan->folder);
    if (plan->umask.given)
        buf_printf(out, "umask %04o\n", (unsigned)plan->umask.value);
    vec_each(setting, &settings)
        shell_add_setting(out, plan->kind, *setting);
}

/* Of the shells, only these let a login file redirect them for good. */
static void add_sh_script(const struct plan *plan, const char *top, struct buf *out)
{
    buf_add_text(out, "exec </dev/null");
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        AUTO_FREE char *path = stream_path(top, stream);
        if (access(path, W_OK) == 0)
            buf_printf(out, " %d>>%s", stream, path);
    }
    buf_add_text(out, "\nset --");
    shell_add_words(out, plan->kind, &plan->arguments);
    if (plan->kind != SHELL_BASH) {
        /* Quoted, since `.` may be an alias. */
        buf_add_text(out, "\n\\.");
        shell_add_word(out, plan->kind, plan->script);
    }
}

static void add_script(const struct plan *plan, const char *top, struct buf *out)
{
    if (plan->kind == SHELL_CSH) {
        AUTO_FREE char *file = commands_file(plan);
        buf_printf(out, "/bin/rm -f %s\nset argv = (", file);
        shell_add_words(out, plan->kind, &plan->arguments);
        buf_add_text(out, ")\nsource");
        shell_add_word(out, plan->kind, plan->script);
    } else if (plan->kind == SHELL_FISH) {
        buf_add_text(out, "source");
        shell_add_word(out, plan->kind, plan->script);
        shell_add_words(out, plan->kind, &plan->arguments);
        buf_add_text(out, " </dev/null");
    } else {
        add_sh_script(plan, top, out);
    }
    buf_add_char(out, '\n');
}

void step_commands(const struct plan *plan, const char *top)
{
    AUTO_FREE char *file = commands_file(plan);
    struct buf out = {0};
    if (plan->kind != SHELL_CSH)
        unlink(file);
    if (plan->script)
        shell_add_reset(&out, plan->kind);
    add_surroundings(plan, &out);
    if (plan->script)
        add_script(plan, top, &out);
    if (!write_all(STDOUT_FILENO, out.data, out.size))
        give_up(EXIT_CANNOT_EXECUTE, "cannot pass the script to its shell");
    mark_begun(plan);
    _exit(0);
}
