#include "mom/record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "mom/layout.h"

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"

static char *record_path(struct run_key key)
{
    return xasprintf(RECORDS_FOLDER "/%s", run_key_name(key).text);
}

bool records_list(run_keys *keys)
{
    DIR *folder = opendir(RECORDS_FOLDER);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct run_key key;
        if (run_key_parse(entry->d_name, &key))
            vec_push(keys, key);
    }
    closedir(folder);
    return true;
}

static int open_locked(struct run_key key, int flags)
{
    AUTO_FREE char *path = record_path(key);
    int fd = open(path, O_RDWR | O_APPEND | O_CLOEXEC | flags, 0600);
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    close_indirect(&fd);
    return -1;
}

int record_create(struct run_key key, const char *boot_id, struct bytes frames)
{
    AUTO_WRITER struct writer out = {0};
    PUT_MESSAGE(&out, record_header, {RECORD_VERSION, boot_id});
    buf_add(&out.buf, frames.data, frames.size);

    int fd = open_locked(key, O_CREAT | O_EXCL);
    if (fd < 0 || write_all(fd, out.buf.data, out.buf.size))
        return fd;
    int cause = errno;
    record_remove(key);
    close(fd);
    errno = cause;
    return -1;
}

int record_claim(struct run_key key)
{
    return open_locked(key, 0);
}

#define KIND(tag, member)                                                                          \
    {                                                                                              \
        SCHEMA(tag), offsetof(struct record, member)                                               \
    }

static const struct {
    const struct schema *schema;
    size_t offset;
} kinds[FRAME_OUTCOME] = {
    [FRAME_HEADER] = KIND(record_header, header),
    [FRAME_ORDER] = KIND(start_order, order),
    [FRAME_OWNER] = KIND(run_owner, owner),
    [FRAME_BEGUN] = KIND(run_begun, begun),
    [FRAME_UPDATE] = KIND(update_order, update),
    [FRAME_STARTED] = KIND(started_report, started),
    [FRAME_PROGRESS] = KIND(run_progress, progress),
    [FRAME_KILL] = KIND(kill_order, kill),
    [FRAME_EXITED] = KIND(run_exited, exited),
};

static struct message **slot_for(struct record *record, const struct message *frame)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(frame->op, kinds[i].schema->op))
            return &record->frames[i];
    return is_outcome(frame) ? &record->frames[FRAME_OUTCOME] : NULL;
}

/* How many bytes were whole frames. */
static size_t take_frames(struct record *record, const struct buf *contents)
{
    struct bytes rest = {contents->data, contents->size};
    struct error err;
    for (struct message *frame; (frame = frame_take(&rest, &err));) {
        struct message **slot = message_is_sound(frame) ? slot_for(record, frame) : NULL;
        message_free(slot ? *slot : frame);
        if (slot)
            *slot = frame;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (record->frames[i])
            schema_read(kinds[i].schema, record->frames[i]->body, (char *)record + kinds[i].offset);
    if (!record->frames[FRAME_UPDATE])
        record->update.alterable = record->order.alterable;
    return contents->size - rest.size;
}

bool record_read(int fd, struct record *record)
{
    AUTO_BUF struct buf contents = {0};
    *record = (struct record){0};
    if (lseek(fd, 0, SEEK_SET) != 0 || !read_to_end(fd, SIZE_MAX, &contents))
        return false;
    size_t whole = take_frames(record, &contents);
    if (record->header.version > RECORD_VERSION) {
        record_free(record);
        return false;
    }
    return whole == contents.size || ftruncate(fd, (off_t)whole) == 0;
}

static bool read_with(struct run_key key, struct bytes more, struct buf *contents)
{
    AUTO_FREE char *path = record_path(key);
    bool found = read_file_at(AT_FDCWD, path, SIZE_MAX, contents);
    if (more.size)
        buf_add(contents, more.data, more.size);
    return found;
}

bool record_peek(struct run_key key, struct bytes more, struct record *record)
{
    AUTO_BUF struct buf contents = {0};
    *record = (struct record){0};
    return read_with(key, more, &contents) && take_frames(record, &contents) > 0;
}

bool record_renew(struct run_key key, struct bytes more)
{
    AUTO_FREE char *path = record_path(key);
    AUTO_BUF struct buf contents = {0};
    return read_with(key, more, &contents) &&
           replace_file_at(AT_FDCWD, path, contents.data, contents.size, 0600, false);
}

void record_free(struct record *record)
{
    for (size_t i = 0; i < FRAME_KIND_COUNT; i++)
        message_free(record->frames[i]);
    *record = (struct record){0};
}

/* A shepherd of 0.1.0 records no progress. Only an update can have stopped or started its clock. */
int64_t record_walltime_ms(const struct record *record)
{
    const struct run_progress *progress = &record->progress;
    if (record->frames[FRAME_PROGRESS])
        return progress->counted_ms +
               (progress->since_ms ? monotonic_ms() - progress->since_ms : 0);
    if (!record->frames[FRAME_STARTED] || record->frames[FRAME_UPDATE] || record->order.sister)
        return 0;
    return since_boot_ms() - record->started.born;
}

bool record_append(int fd, struct bytes frames)
{
    off_t end = lseek(fd, 0, SEEK_END);
    if (write_all(fd, frames.data, frames.size))
        return true;
    int cause = errno;
    if (ftruncate(fd, end) == 0)
        errno = cause;
    return false;
}

bool record_sync(int fd)
{
    AUTO_CLOSE int folder = open(RECORDS_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fdatasync(fd) == 0 && folder >= 0 && fsync(folder) == 0;
}

void record_remove(struct run_key key)
{
    AUTO_FREE char *path = record_path(key);
    unlink(path);
}

bool record_is_removed(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_nlink == 0;
}

char *read_boot_id(void)
{
    struct buf text = {0};
    if (!read_file_at(AT_FDCWD, BOOT_ID_FILE, SIZE_MAX, &text))
        log_fatal("cannot read " BOOT_ID_FILE ": %s", strerror(errno));
    text.data[strcspn(text.data, "\n")] = '\0';
    return buf_take(&text);
}
