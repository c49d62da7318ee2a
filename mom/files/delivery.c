#include "mom/files/delivery.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/files/sharing.h"

char *output_path(const char *destination, int64_t aside)
{
    if (aside < 0 || is_special_file(destination))
        return xstrdup(destination);
    return xasprintf("%s.run%" PRId64, destination, aside);
}

void delivery_make_folders(const char *path, int64_t count)
{
    AUTO_FREE char *folder = xstrdup(path);
    int64_t left = 0;
    for (const char *c = path; *c; c++)
        left += *c == '/';
    for (char *slash = folder; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        if (left-- <= count && mkdir(folder, 0777) == 0)
            sync_parent(folder);
    }
}

/* Subjobs that share one path take turns. They wait for as long as the file grows. False where the
 * file system has no locks, or something else keeps this one. */
static bool take_turn(int fd)
{
    int64_t size = size_of(fd);
    for (int waited = 0; flock(fd, LOCK_EX | LOCK_NB) != 0; waited += DISK_PAUSE_MS) {
        if (errno != EWOULDBLOCK || waited >= DISK_PATIENCE_MS)
            return false;
        usleep(DISK_PAUSE_MS * 1000);
        if (size_of(fd) != size)
            waited = 0;
        size = size_of(fd);
    }
    return true;
}

/* Without the lock, another subjob might write between the look and the cut. */
static bool drop_earlier_jobs_output(int fd, const char *path, const struct delivery *how,
                                     bool locked)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    bool is_own = is_changed_since(&status, how->since_ms) || (how->since_ms && !locked) ||
                  (how->touched && (int64_t)status.st_ino == how->touched) ||
                  (how->filled && is_same_file(how->filled, path)) || how->offset >= 0;
    return is_own || ftruncate(fd, 0) == 0;
}

int delivery_open(const char *path, const struct delivery *how)
{
    delivery_make_folders(path, how->folders);
    int fd = open_for_appending(path);
    if (fd < 0 || is_special_file(path))
        return fd;
    if (!drop_earlier_jobs_output(fd, path, how, how->since_ms && take_turn(fd))) {
        close_indirect(&fd);
        return -1;
    }
    stamp_as_changed(fd, how->since_ms);
    flock(fd, LOCK_UN);
    return fd;
}

/* How much of the stream need not be added to a file of this size: what an earlier attempt wrote,
 * or all if the script has itself put a copy there, as `tee` does. */
static int64_t size_present(int from, const char *to, int64_t size, const struct delivery *how)
{
    bool may_be_copy =
        !how->since_ms && size == size_of(from) && !(how->filled && is_same_file(how->filled, to));
    if (how->offset < 0 && !may_be_copy)
        return 0;
    int64_t offset = how->offset < 0 ? 0 : how->offset;
    int64_t matched = matching_size(from, to, offset);
    return matched == size_of(from) || offset + matched == size ? matched : 0;
}

static bool append(int from, int fd, const char *to, const struct delivery *how, bool locked)
{
    int64_t size = size_of(fd), present = size_present(from, to, size, how);
    if (present == size_of(from))
        return true;
    if (!present && !how->note_offset(how->context, size))
        return false;
    if (copy_contents(from, present, fd))
        return true;
    /* The stream is kept whole elsewhere, and the next subjob's must not follow half of it. */
    int cause = errno;
    if (locked && ftruncate(fd, size - present) != 0)
        return false;
    errno = cause;
    return false;
}

static bool write_in_place(int from, const char *to, const struct delivery *how)
{
    AUTO_CLOSE int fd = open_for_appending(to);
    if (fd < 0 || is_special_file(to))
        return fd >= 0 && copy_contents(from, 0, fd);
    bool locked = take_turn(fd);
    int64_t size = size_of(fd);
    bool written =
        drop_earlier_jobs_output(fd, to, how, locked) && append(from, fd, to, how, locked);
    int cause = errno;
    stamp_as_changed(fd, how->since_ms);
    flock(fd, LOCK_UN);
    errno = cause;
    bool is_unchanged = size_of(from) == 0 && size_of(fd) >= size;
    return written && (is_unchanged || (sync_file(fd) && sync_parent(to)));
}

static bool is_missing(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0;
}

bool deliver_draft(struct draft *draft, const char *to, const struct delivery *how)
{
    if (!is_missing(to) || size_of(draft->fd) == 0)
        return write_in_place(draft->fd, to, how);
    stamp_as_changed(draft->fd, how->since_ms);
    if (!sync_file(draft->fd) || !how->note_offset(how->context, 0))
        return false;
    if (rename_to_new(draft->path, to))
        return sync_parent(to);
    /* Another subjob was quicker. */
    return errno == EEXIST && how->note_offset(how->context, -1) &&
           write_in_place(draft->fd, to, how);
}

static bool write_new(int from, const char *to, const char *tag, const struct delivery *how)
{
    AUTO_DRAFT struct draft draft = draft_create_from(from, to, tag);
    return draft.fd >= 0 && deliver_draft(&draft, to, how);
}

bool deliver_file(const char *from, const char *to, const char *tag, const struct delivery *how,
                  struct error *err)
{
    AUTO_CLOSE int source = open(from, O_RDONLY);
    if (source < 0)
        return fail_errno(err, "cannot read %s", from);
    AUTO_FREE char *abandoned = draft_path(to, tag);
    if (size_of(source))
        unlink(abandoned);
    /* An earlier attempt has given it that name. */
    if (is_same_file(from, to) && how->offset == 0)
        return sync_path(to) || fail_errno(err, "cannot write %s", to);
    if (is_same_file(from, to))
        return fail_plain(err, E_SYSTEM, "cannot write %s: it is the spooled file itself", to);
    delivery_make_folders(to, how->folders);
    bool written = size_of(source) && is_missing(to) ? write_new(source, to, tag, how)
                                                     : write_in_place(source, to, how);
    return written || fail_errno(err, "cannot write %s", to);
}
