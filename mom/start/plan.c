#include "mom/start/plan.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/start/interpreter.h"

enum {
    SCRIPT_HEAD_SIZE = 64 << 10,
    /* Not 0: ext4 would flush what is written to a file that was emptied. */
    BEGUN_SIZE = 1,
    ENDED_SIZE = 2,
};

bool plan_write(const struct plan *plan, const char *path)
{
    AUTO_WRITER struct writer out = {0};
    BEGIN_PART(&out, NULL, start_plan,
               {.shell = plan->shell,
                .own_shell = plan->own_shell,
                .script = plan->script,
                .folder = plan->folder,
                .umask = plan->umask,
                .tmpdir = plan->tmpdir});
    put_strings(&out, KEY(start_plan, arguments), &plan->arguments);
    put_strings(&out, KEY(start_plan, exact), &plan->exact);
    put_strings(&out, KEY(start_plan, inherited), &plan->inherited);
    put_end(&out);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write_all(fd, out.buf.data, out.buf.size);
}

/* A link may go by any name. */
static enum shell_kind find_kind(const char *shell)
{
    enum shell_kind kind = shell_kind_of(shell);
    AUTO_FREE char *target = kind == SHELL_UNKNOWN ? realpath(shell, NULL) : NULL;
    return target ? shell_kind_of(target) : kind;
}

static bool read_script_head(struct plan *plan)
{
    AUTO_FREE char *head = xcalloc(SCRIPT_HEAD_SIZE + 1, 1);
    /* It may have been closed to the shell until this step. */
    chmod(plan->script, 0500);
    AUTO_CLOSE int fd = open(plan->script, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, head, SCRIPT_HEAD_SIZE) < 0)
        return false;
    plan->interpreter = interpreter_of(head);
    plan->is_program = plan->interpreter.count || text_starts_with(head, ELFMAG);
    return true;
}

bool plan_read(struct plan *plan, const char *path)
{
    AUTO_BUF struct buf bytes = {0};
    struct error err;
    if (!read_file_at(AT_FDCWD, path, WIRE_MAX_SIZE, &bytes))
        return false;
    struct message *message = message_decode(bytes.data, bytes.size, &err);
    if (!message || !schema_check(SCHEMA(start_plan), message->body, &err)) {
        message_free(message);
        errno = bytes.size > ENDED_SIZE ? EBADMSG : EALREADY;
        return false;
    }
    struct start_plan given = READ(start_plan, message->body);
    *plan = (struct plan){
        .shell = given.shell,
        .own_shell = given.own_shell,
        .script = given.script,
        .arguments = as_strings(given.arguments),
        .exact = as_strings(given.exact),
        .inherited = as_strings(given.inherited),
        .folder = given.folder,
        .umask = given.umask,
        .tmpdir = given.tmpdir,
        .path = path,
        .message = message,
        .kind = find_kind(given.shell),
    };
    return !plan->script || read_script_head(plan);
}

bool plan_mark_begun(const struct plan *plan)
{
    return truncate(plan->path, BEGUN_SIZE) == 0;
}

bool plan_is_pending(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && status.st_size > ENDED_SIZE;
}

void plan_mark_ended(const struct plan *plan, uint8_t exit_status)
{
    AUTO_CLOSE int fd = open(plan->path, O_WRONLY | O_CLOEXEC);
    (void)!pwrite(fd, &exit_status, 1, BEGUN_SIZE);
}

int plan_exit_status(const char *path, int64_t *when)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    uint8_t exit_status = 0;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size != ENDED_SIZE ||
        pread(fd, &exit_status, 1, BEGUN_SIZE) != 1)
        return -1;
    *when = status.st_mtime;
    return exit_status;
}
