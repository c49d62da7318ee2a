#include "mom/shepherd/delivery.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/io.h"

enum {
    BLOCK_SIZE = 128 << 10,
    /* For the reader of a pipe, or the holder of a lock, who must not keep the node for ever. */
    PATIENCE_MS = 10000,
    LOCK_PAUSE_MS = 10,
};

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool is_special_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

char *output_path(const char *destination, int64_t aside)
{
    if (aside < 0 || is_special_file(destination))
        return xstrdup(destination);
    return xasprintf("%s.run%" PRId64, destination, aside);
}

static bool write_patiently(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, bytes + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EAGAIN || poll(&(struct pollfd){fd, POLLOUT, 0}, 1, PATIENCE_MS) <= 0)
            return false;
    }
    return true;
}

/* Closes `to`: a network file system may report a failure only then. */
static bool pour(struct source from, int to)
{
    AUTO_FREE char *block = xmalloc(BLOCK_SIZE);
    ssize_t count = 0;
    do
        count = from.read(from.state, block, BLOCK_SIZE);
    while (count > 0 && write_patiently(to, block, (size_t)count));
    if (count == 0)
        return close(to) == 0;
    close_indirect(&to);
    return false;
}

/* Subjobs that share one path take turns, where the file system has locks. */
static void wait_for_turn(int fd)
{
    for (int waited = 0; waited < PATIENCE_MS; waited += LOCK_PAUSE_MS) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        usleep(LOCK_PAUSE_MS * 1000);
    }
}

static bool write_in_place(struct source from, const char *to, bool append)
{
    /* O_CREAT is for a link that leads to nothing yet. */
    int fd = open(to, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY, 0666);
    if (fd < 0)
        return false;
    if (!is_special_file(to)) {
        wait_for_turn(fd);
        if (!append && ftruncate(fd, 0) != 0) {
            close_indirect(&fd);
            return false;
        }
    }
    return pour(from, fd);
}

static bool write_new(struct source from, const char *to)
{
    AUTO_FREE char *draft =
        xasprintf("%.*s.pbs-%08x%08x", (int)(basename(to) - to), to, arc4random(), arc4random());
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0)
        return false;
    if (pour(from, fd) && rename(draft, to) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

bool deliver_anew(struct source source, const char *to, struct error *err)
{
    return write_new(source, to) || fail_errno(err, "cannot write %s", to);
}

bool deliver_from(struct source source, const char *to, bool append, struct error *err)
{
    struct stat status;
    if (lstat(to, &status) != 0)
        return deliver_anew(source, to, err);
    return write_in_place(source, to, append) || fail_errno(err, "cannot write %s", to);
}

static ssize_t read_descriptor(void *fd, char *bytes, size_t size)
{
    return read(*(int *)fd, bytes, size);
}

bool deliver_file(const char *from, const char *to, bool append, struct error *err)
{
    AUTO_CLOSE int source = open(from, O_RDONLY);
    if (source < 0)
        return fail_errno(err, "cannot read %s", from);
    if (is_same_file(from, to))
        return fail_plain(err, E_SYSTEM, "cannot write %s: it is the spooled file itself", to);
    return deliver_from((struct source){read_descriptor, &source}, to, append, err);
}
