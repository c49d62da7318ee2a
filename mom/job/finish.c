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

bool finish_at_once(struct finish *finish)
{
    const struct job *job = finish->job;
    finish->delivered = !output_needs_owner(job) && !may_run_again(&finish->ending) &&
                        !*finish->ending.final_message && !get_str(job->order, "stageout");
    finish->staged = finish->delivered;
    return finish->delivered;
}

static bool has_final_message(const struct finish *finish)
{
    const char *path = finish->job->streams[STREAM_ERROR].path,
               *words = finish->ending.final_message;
    char tail[sizeof finish->ending.final_message] = "";
    size_t size = strlen(words);
    AUTO_CLOSE int fd = is_special_file(path) ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return lseek(fd, -(off_t)size - 1, SEEK_END) >= 0 && read_all(fd, tail, size) &&
           text_equal(tail, words);
}

void finish_as_owner(const void *task)
{
    const struct finish *finish = task;
    const struct job *job = finish->job;
    AUTO_WRITER struct writer reply = {0};
    AUTO_BUF struct buf note = {0};
    AUTO_FREE char *backup = NULL;
    struct error err;
    bool ran = !*finish->ending.failure_cause, staged = true;
    umask(job->umask);
    if (*finish->ending.final_message && !(finish->resumed && has_final_message(finish)))
        output_add_line(job, STREAM_ERROR, finish->ending.final_message);
    /* First, since tools look for a job's results as soon as they see its output. */
    if (ran && !may_run_again(&finish->ending) && !stage_out(job, &backup, &err)) {
        add_note(&note, "stageout failed: %s", err.text);
        staged = false;
    }
    if (backup)
        add_note(&note, "stageout met another file of this job, which is kept as %s", backup);
    frame_begin(&reply, "finished");
    put_bool(&reply, "whole", !ran || output_settle(job, &finish->ending, &reply, &note));
    put_bool(&reply, "staged", staged);
    put_str(&reply, "note", buf_text(&note));
    subprocess_reply(&reply);
}

static bool sandbox_holds_results(const struct finish *finish)
{
    return get_str(finish->job->order, "stageout") && (!finish->staged || finish->ending.lost);
}

void finish_conclude(struct finish *finish, const wire_value *reply)
{
    const char *note = get_str(reply, "note");
    finish->staged = *finish->ending.failure_cause || get_bool(reply, "staged");
    if (*finish->ending.failure_cause)
        return;
    if (!note || *note)
        add_note(&finish->note, "%s", note ? note : "the delivery of its files was cut short");
    if (finish->job->sandbox && sandbox_holds_results(finish))
        add_note(&finish->note, "its files are kept in %s", finish->job->sandbox);
    finish->delivered = finish->staged && get_bool(reply, "whole");
    for (enum stream_id id = 0; id < STREAM_COUNT; id++) {
        finish->spans[id] = READ(output_span, get(reply, stream_names[id].span_field));
        if (finish->job->streams[id].route != ROUTE_SPOOLED ||
            get_bool(reply, stream_names[id].title))
            continue;
        AUTO_FREE char *path = spool_keep(finish->job, id);
        const char *host = get_text(finish->job->order, "hostname");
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

void finish_put_progress(const struct finish *finish, enum stage stage, struct writer *out)
{
    put_bool(out, "delivered", finish->delivered);
    put_bool(out, "staged", finish->staged);
    put_str(out, "note", finish->note.size ? finish->note.data : NULL);
    for (enum stream_id id = 0; id < STREAM_COUNT; id++) {
        put_map(out, stream_names[id].field);
        put_bool(out, "kept", finish->kept[id]);
        put_int(out, "size", stage < STAGE_DELIVERED ? spooled_size(finish->job, id) : 0);
        put_end(out);
    }
}

void finish_recall(struct finish *finish, const wire_value *progress)
{
    finish->delivered = get_bool(progress, "delivered");
    finish->staged = get_bool(progress, "staged");
    buf_add_text(&finish->note, get_text(progress, "note"));
    for (enum stream_id id = 0; id < STREAM_COUNT; id++)
        finish->kept[id] = get_bool(get(progress, stream_names[id].field), "kept");
}

bool finish_lacks_output(const struct finish *finish, const wire_value *progress)
{
    for (enum stream_id id = 0; id < STREAM_COUNT; id++)
        if (spooled_size(finish->job, id) <
            get_int(get(progress, stream_names[id].field), "size", 0))
            return true;
    return false;
}
