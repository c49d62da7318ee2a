#include "mom/job/finish.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/files/disk.h"
#include "mom/job/output.h"
#include "mom/job/spool.h"
#include "mom/job/staging.h"
#include "mom/owner/subprocess.h"

const char *finish_keep(struct finish *finish, char *text)
{
    vec_push(&finish->texts, text);
    return text;
}

void finish_fail(struct finish *finish, const char *cause, const char *text)
{
    finish->ending.cause = finish_keep(finish, xstrdup(cause));
    finish->ending.text = finish_keep(finish, xstrdup(text));
}

bool finish_at_once(struct finish *finish)
{
    const struct job *job = finish->job;
    finish->delivered = !output_needs_owner(job) && !may_run_again(&finish->ending) &&
                        !finish->ending.final_message && !job->order->stageout;
    finish->staged = finish->delivered;
    return finish->delivered;
}

static bool has_final_message(const struct finish *finish)
{
    const char *path = finish->job->streams[STREAM_ERROR].path,
               *words = finish->ending.final_message;
    size_t size = strlen(words);
    AUTO_FREE char *tail = xcalloc(size + 1, 1);
    AUTO_CLOSE int fd = is_special_file(path) ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return lseek(fd, -(off_t)size - 1, SEEK_END) >= 0 && read_all(fd, tail, size) &&
           text_equal(tail, words);
}

void finish_as_owner(const void *task)
{
    const struct finish *finish = task;
    const struct job *job = finish->job;
    AUTO_WRITER struct writer out = {0};
    AUTO_BUF struct buf note = {0};
    AUTO_FREE char *backup = NULL;
    struct error err;
    bool ran = !finish->ending.cause;
    struct finished_reply reply = {.staged = true};
    umask(job->umask);
    if (finish->ending.final_message && !(finish->resumed && has_final_message(finish)))
        output_add_line(job, STREAM_ERROR, finish->ending.final_message);
    /* First, since tools look for a job's results as soon as they see its output. */
    if (ran && !may_run_again(&finish->ending) && !stage_out(job, &backup, &err)) {
        add_note(&note, "stageout failed: %s", err.text);
        reply.staged = false;
    }
    if (backup)
        add_note(&note, "stageout met another file of this job, which is kept as %s", backup);
    reply.whole = !ran || output_settle(job, &finish->ending, &reply, &note);
    reply.note = buf_text(&note);
    subprocess_reply(BEGIN_MESSAGE(&out, finished_reply, reply));
}

static bool sandbox_holds_results(const struct finish *finish)
{
    return finish->job->order->stageout && (!finish->staged || finish->ending.lost);
}

void finish_conclude(struct finish *finish, const struct message *reply)
{
    struct finished_reply said = READ(finished_reply, reply ? reply->body : NULL);
    const char *note = said.note;
    finish->staged = finish->ending.cause || said.staged;
    if (finish->ending.cause)
        return;
    if (!note || *note)
        add_note(&finish->note, "%s", note ? note : "the delivery of its files was cut short");
    if (finish->job->sandbox && sandbox_holds_results(finish))
        add_note(&finish->note, "its files are kept in %s", finish->job->sandbox);
    finish->delivered = finish->staged && said.whole;
    for (enum stream_id id = 0; id < STREAM_COUNT; id++) {
        struct settled_stream stream = id == STREAM_OUTPUT ? said.output : said.error;
        finish->spans[id] = stream.span;
        if (finish->job->streams[id].route != ROUTE_SPOOLED || stream.settled)
            continue;
        AUTO_FREE char *path = spool_keep(finish->job, id);
        const char *host = or_empty(finish->job->order->hostname);
        if (path)
            add_note(&finish->note, "%s is kept in %s%s%s", stream_names[id].title, host,
                     *host ? ":" : "", path);
        finish->kept[id] = true;
        finish->delivered = false;
    }
}

/* rmdir follows no link, and takes only an empty folder. */
bool finish_clear_at_once(const struct finish *finish)
{
    /* Or the kernel would free its blocks while it holds the lock on the parent, which every start
     * needs. */
    UNUSED AUTO_CLOSE int held = open(finish->job->tmpdir, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return (rmdir(finish->job->tmpdir) == 0 || errno == ENOENT) && !finish->job->sandbox;
}

void finish_clear_as_owner(const void *task)
{
    const struct finish *finish = task;
    remove_tree(finish->job->tmpdir);
    if (finish->job->sandbox && !sandbox_holds_results(finish))
        remove_tree(finish->job->sandbox);
}

/* The record */

static int64_t spooled_size(const struct job *job, enum stream_id id)
{
    struct stat status;
    const struct stream *stream = &job->streams[id];
    return stream->route == ROUTE_SPOOLED && stat(stream->path, &status) == 0 ? status.st_size : 0;
}

static struct stream_progress describe_stream(const struct finish *finish, enum stream_id id,
                                              int64_t stage)
{
    return (struct stream_progress){finish->kept[id],
                                    stage < STAGE_DELIVERED ? spooled_size(finish->job, id) : 0};
}

void finish_describe(const struct finish *finish, struct run_progress *progress)
{
    progress->ending = finish->ending;
    if (!progress->ending.time)
        progress->ending.time = wall_clock_ms() / 1000;
    progress->delivered = finish->delivered;
    progress->staged = finish->staged;
    progress->note = finish->note.size ? finish->note.data : NULL;
    progress->output = describe_stream(finish, STREAM_OUTPUT, progress->stage);
    progress->error = describe_stream(finish, STREAM_ERROR, progress->stage);
}

void finish_recall(struct finish *finish, const struct run_progress *progress)
{
    finish->ending = progress->ending;
    finish->delivered = progress->delivered;
    finish->staged = progress->staged;
    buf_add_text(&finish->note, or_empty(progress->note));
    finish->kept[STREAM_OUTPUT] = progress->output.kept;
    finish->kept[STREAM_ERROR] = progress->error.kept;
}

bool finish_lacks_output(const struct finish *finish, const struct run_progress *progress)
{
    return spooled_size(finish->job, STREAM_OUTPUT) < progress->output.size ||
           spooled_size(finish->job, STREAM_ERROR) < progress->error.size;
}
