#include "mom/job/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/files/delivery.h"
#include "mom/job/receipt.h"
#include "mom/job/remote.h"

static enum stream_id other_stream(enum stream_id id)
{
    return id == STREAM_OUTPUT ? STREAM_ERROR : STREAM_OUTPUT;
}

static struct delivery plan_delivery(const struct job *job, enum stream_id id)
{
    const struct alterable *now = &job->current.alterable;
    return (struct delivery){.since_ms = job->order->since,
                             .folders =
                                 id == STREAM_OUTPUT ? now->output_folders : now->error_folders,
                             .offset = -1};
}

static bool is_plain_file(const char *path, struct stat *status)
{
    return lstat(path, status) == 0 && S_ISREG(status->st_mode);
}

/* The start */

/* For a run that could not do so itself, as on a dead node. Even an empty file goes, since that run
 * may still write to it, and knows it for its own. */
static void set_earlier_run_aside(const struct job *job, const char *path)
{
    AUTO_FREE char *aside = output_path(path, job->order->key.run - 1);
    struct stat status;
    bool is_taken = lstat(aside, &status) == 0 && is_changed_since(&status, job->order->since);
    if (!is_taken && is_plain_file(path, &status))
        (void)!rename(path, aside);
}

/* Appending, so that the job and qmsg do not overwrite each other. */
static bool open_stream(const struct job *job, enum stream_id id, struct error *err)
{
    const struct stream *stream = &job->streams[id];
    struct delivery how = plan_delivery(job, id);
    how.filled = job->order->rerun ? stream->path : NULL;
    AUTO_CLOSE int fd = stream->route == ROUTE_DIRECT ? delivery_open(stream->path, &how)
                                                      : open_for_appending(stream->path);
    return (fd >= 0 && fcntl(fd, F_SETFL, O_APPEND) == 0 &&
            dup2(fd, id == STREAM_OUTPUT ? STDOUT_FILENO : STDERR_FILENO) >= 0) ||
           fail_errno(err, "cannot write %s", stream->path);
}

void output_add_line(const struct job *job, enum stream_id id, const char *text)
{
    size_t size = strlen(text);
    AUTO_FREE char *line = xasprintf("%s%s", text, size && text[size - 1] == '\n' ? "" : "\n");
    AUTO_CLOSE int fd = open(job->streams[id].path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY);
    write_all(fd, line, strlen(line));
}

static void note_start(const struct job *job)
{
    struct receipt receipt = receipt_blank();
    receipt.began_ms = wall_clock_ms();
    for (enum stream_id id = 0; id < STREAM_COUNT; id++) {
        AUTO_FREE char *destination = job_first_destination(job, id);
        if (job->streams[id].route != ROUTE_JOINED)
            receipt.streams[id].before = file_state_of(destination);
    }
    receipt_write(job, &receipt);
}

bool output_open(const struct job *job, struct error *err)
{
    enum stream_id first =
        job->streams[STREAM_OUTPUT].route == ROUTE_JOINED ? STREAM_ERROR : STREAM_OUTPUT;
    for (enum stream_id id = 0; id < STREAM_COUNT; id++)
        if (job->streams[id].route == ROUTE_DIRECT && job->order->rerun)
            set_earlier_run_aside(job, job->streams[id].path);
    if (!open_stream(job, first, err) || !open_stream(job, other_stream(first), err))
        return false;
    if (job->receipt)
        note_start(job);
    return true;
}

/* The end */

struct settlement {
    const struct job *job;
    const struct ending *ending;
    int64_t aside; /* as for output_path */
    struct receipt receipt;
    enum stream_id id; /* the stream that is being delivered */
    char *filled;      /* the file that the other one went to, or NULL */
    struct buf *note;
    bool whole;
};

static bool is_moved(const struct job *job, enum stream_id id)
{
    AUTO_FREE char *first = job_first_destination(job, id);
    AUTO_FREE char *last = job_destination(job, id);
    return !text_equal(first, last);
}

bool output_needs_owner(const struct job *job)
{
    return job->receipt || is_moved(job, STREAM_OUTPUT) || is_moved(job, STREAM_ERROR);
}

/* Streams that share a file without -j go only if -R names both. */
static bool is_unwanted(const struct settlement *self, enum stream_id id)
{
    const struct job *job = self->job;
    const char *letters = job->current.alterable.remove;
    enum stream_id other = other_stream(id);
    bool is_shared = !stream_is_among(STREAM_OUTPUT, job->order->join) &&
                     is_same_file(job->streams[id].path, job->streams[other].path);
    return self->ending->exit_status == 0 && self->aside < 0 && stream_is_among(id, letters) &&
           (!is_shared || stream_is_among(other, letters));
}

static bool has_no_room(const char *path)
{
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && disk.f_blocks && !disk.f_bavail;
}

static void doubt(struct settlement *self, const char *what, const char *place, int cause)
{
    add_note(self->note, "%s may be incomplete: %s: %s", what, place, strerror(cause));
    self->whole = false;
}

/* The note is seen only if the retry does not come about. */
static void note_aside(struct settlement *self, enum stream_id id, const char *path)
{
    if (self->ending->retried && !is_special_file(path))
        add_note(self->note, "%s is in %s", stream_names[id].title, path);
}

/* A lost run may be finished long after the next has begun, whose file it must leave alone. */
static void settle_direct(struct settlement *self, enum stream_id id)
{
    const char *path = self->job->streams[id].path;
    const struct file_state *before = &self->receipt.streams[id].before;
    AUTO_FREE char *aside = output_path(path, self->aside);
    struct stat status;
    bool is_own = is_plain_file(path, &status) &&
                  (before->inode ? (int64_t)status.st_ino == before->inode : !self->ending->lost);
    if (is_own && !before->size && is_unwanted(self, id)) {
        unlink(path);
        return;
    }
    if (is_own && self->aside >= 0 && rename(path, aside) == 0)
        path = aside;
    else if (is_moved(self->job, id))
        add_note(self->note, "%s was already being written to %s", stream_names[id].title, path);
    if (path == aside)
        note_aside(self, id, path);
    free(self->filled);
    self->filled = xstrdup(path);
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    if (has_no_room(path))
        doubt(self, stream_names[id].title, path, ENOSPC);
    else if (status.st_size && !sync_path(path))
        doubt(self, stream_names[id].title, path, errno);
}

static bool note_offset(void *context, int64_t offset)
{
    struct settlement *self = context;
    self->receipt.streams[self->id].offset = offset;
    receipt_write(self->job, &self->receipt);
    return true;
}

/* The inode at `path`, if the script or its stage-out may have written there. Otherwise 0. */
static int64_t find_touched(const struct settlement *self, const char *path)
{
    struct file_state now = file_state_of(path);
    bool was_seen = self->aside < 0 && !is_moved(self->job, self->id);
    bool touched = was_seen ? memcmp(&now, &self->receipt.streams[self->id].before, sizeof now) != 0
                            : now.changed_ns / 1000000 >= self->receipt.began_ms;
    return touched && self->receipt.began_ms ? now.inode : 0;
}

/* `*path` is where it goes on this host, and is replaced if it goes to another. */
static bool deliver(struct settlement *self, char **path, struct error *err)
{
    const struct job *job = self->job;
    struct delivery how = plan_delivery(job, self->id);
    how.touched = find_touched(self, *path);
    how.filled = self->filled;
    how.offset = self->receipt.streams[self->id].offset;
    how.note_offset = note_offset;
    how.context = self;
    enum remote_outcome remote = remote_deliver(job, self->id, self->aside, &how, path, err);
    if (remote != REMOTE_IS_HERE)
        return remote == REMOTE_DONE;
    AUTO_FREE char *tag = receipt_draft_tag(job, &self->receipt);
    return deliver_file(job->streams[self->id].path, *path, tag, &how, err);
}

/* Once the spooled file has become the output, others may add to it. */
static void note_size(struct settlement *self)
{
    struct stat status;
    if (!self->receipt.sizes[self->id] && stat(self->job->streams[self->id].path, &status) == 0)
        self->receipt.sizes[self->id] = status.st_size;
}

static bool settle_spooled(struct settlement *self, enum stream_id id)
{
    AUTO_FREE char *destination = job_destination(self->job, id);
    struct error err;
    if (is_unwanted(self, id))
        return true;
    char *path = output_path(destination, self->aside);
    self->id = id;
    note_size(self);
    if (!self->receipt.streams[id].delivered && !deliver(self, &path, &err)) {
        add_note(self->note, "%s", err.text);
        free(path);
        return false;
    }
    self->receipt.streams[id].delivered = true;
    receipt_write(self->job, &self->receipt);
    if (self->ending->lost)
        add_note(self->note, "%s so far is in %s", stream_names[id].title, path);
    else
        note_aside(self, id, path);
    free(self->filled);
    self->filled = path;
    return true;
}

/* A stream that was empty or unwanted got no offset. */
static struct output_span find_span(const struct settlement *self, enum stream_id id)
{
    int64_t offset = self->receipt.streams[id].offset;
    if (offset < 0)
        return (struct output_span){0, GIVEN(0)};
    return (struct output_span){offset, GIVEN(self->receipt.sizes[id])};
}

bool output_settle(const struct job *job, const struct ending *ending, struct finished_reply *reply,
                   struct buf *note)
{
    const struct stream *streams = job->streams;
    struct settlement self = {.job = job,
                              .ending = ending,
                              .aside = may_run_again(ending) ? job->order->key.run : -1,
                              .receipt = receipt_read(job),
                              .note = note,
                              .whole = true};
    if ((streams[STREAM_OUTPUT].route == ROUTE_SPOOLED ||
         streams[STREAM_ERROR].route == ROUTE_SPOOLED) &&
        spool_is_full(job))
        doubt(&self, "its output", "the node's spool", errno);
    for (enum stream_id id = 0; id < STREAM_COUNT; id++)
        if (streams[id].route == ROUTE_DIRECT)
            settle_direct(&self, id);
    for (enum stream_id id = 0; id < STREAM_COUNT; id++) {
        bool is_spooled = streams[id].route == ROUTE_SPOOLED;
        struct settled_stream *stream = id == STREAM_OUTPUT ? &reply->output : &reply->error;
        stream->settled = !is_spooled || settle_spooled(&self, id);
        if (is_spooled && stream->settled && job->order->key.index >= 0)
            stream->span = find_span(&self, id);
    }
    free(self.filled);
    return self.whole;
}
