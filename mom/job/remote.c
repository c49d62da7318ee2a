#include "mom/job/remote.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/net/conf.h"
#include "common/proto/requests.h"
#include "common/proto/services.h"
#include "mom/files/transfer.h"

enum {
    FIRST_PAUSE_MS = 20,
    LONGEST_PAUSE_MS = 1000,
    PATIENCE_MS = 60000,
};

struct remote_copy {
    const struct job *job;
    const char *what, *place;
    size_t entry;
    bool (*work)(struct remote_copy *copy, int stream, struct error *err);

    const char *local;
    int64_t aside;
    struct delivery *how;
    struct tree_backups backups;
    char **path; /* for the one that the courier names */
};

/* For all of a subprocess's copies together, since the job holds its nodes meanwhile. */
static int64_t waited_ms;

static void take_path(struct remote_copy *copy, const char *path)
{
    if (path) {
        free(*copy->path);
        *copy->path = xstrdup(path);
    }
}

static bool send_output(struct remote_copy *copy, int stream, struct error *err)
{
    struct delivery *how = copy->how;
    struct output_opening opening = {.umask = copy->job->umask,
                                     .aside = copy->aside,
                                     .since = how->since_ms,
                                     .touched = how->touched,
                                     .filled = how->filled,
                                     .folders = how->folders,
                                     .offset = GIVEN(how->offset)};
    bool sent = TRANSFER_SAY(stream, err, output_opening, opening) &&
                transfer_send(stream, copy->local, err);
    for (;;) {
        AUTO_MESSAGE struct message *answer = transfer_hear_answer(stream, sent, err);
        if (!answer)
            return false;
        if (!IS_MESSAGE(answer, output_offset)) {
            take_path(copy, READ(transfer_done, answer->body).path);
            return true;
        }
        how->offset = READ(output_offset, answer->body).offset;
        how->note_offset(how->context, how->offset);
        sent = TRANSFER_SAY(stream, err, output_noted, {});
    }
}

static bool send_trees(struct remote_copy *copy, int stream, struct error *err)
{
    AUTO_MESSAGE struct message *done =
        tree_send_results(stream, copy->job->jobdir, copy->local, copy->backups, err);
    if (done)
        take_path(copy, READ(transfer_done, done->body).backup);
    return done != NULL;
}

static bool fetch_trees(struct remote_copy *copy, int stream, struct error *err)
{
    AUTO_FREE char *to = path_in(copy->job->jobdir, copy->local);
    return tree_receive(stream, to, NULL, err);
}

/* NULL if the server is away. */
static struct message *ask_server(const struct remote_copy *copy, int stream)
{
    AUTO_WRITER struct writer out = {0};
    struct error err;
    BEGIN_MESSAGE(&out, files_request, {copy->job->order->key, copy->what, (int64_t)copy->entry});
    PUT_FIELDS(&out, request_header, {.version = WIRE_VERSION});
    frame_end(&out);
    return stream >= 0 && wire_send(stream, &out, &err) ? wire_receive(stream, &err) : NULL;
}

static bool host_is_being_emptied(const struct job *job)
{
    AUTO_FREE char *marker = xasprintf("%s/" CONF_STOPPED_FILE, job->pbs_home);
    AUTO_BUF struct buf text = {0};
    return read_file_at(AT_FDCWD, marker, sizeof CONF_STOPPED_FOR_GOOD, &text) &&
           text_equal(buf_text(&text), CONF_STOPPED_FOR_GOOD);
}

static enum remote_outcome keep_trying(struct remote_copy *copy, struct error *err)
{
    AUTO_FREE char *home = xstrdup(copy->job->pbs_home);
    for (int pause_ms = FIRST_PAUSE_MS;; pause_ms += pause_ms < LONGEST_PAUSE_MS ? pause_ms : 0) {
        AUTO_CLOSE int stream = conf_connect(&(struct conf){.home = home});
        AUTO_MESSAGE struct message *reply = ask_server(copy, stream);
        if (!reply)
            error_set(err, E_NO_AGENT, "", "the server cannot be reached");
        else if (READ(files_reply, reply->body).here)
            return REMOTE_IS_HERE;
        else if (!get_error(reply->body, err) && copy->work(copy, stream, err))
            return REMOTE_DONE;
        waited_ms += reply ? pause_ms : 0;
        if (err->code != E_NO_AGENT || waited_ms >= PATIENCE_MS || host_is_being_emptied(copy->job))
            return REMOTE_FAILED;
        usleep((useconds_t)pause_ms * 1000);
    }
}

static enum remote_outcome copy_remotely(struct remote_copy copy, struct error *err)
{
    struct error why;
    if (job_place_is_here(copy.job, copy.place))
        return REMOTE_IS_HERE;
    enum remote_outcome outcome = keep_trying(&copy, &why);
    if (outcome == REMOTE_FAILED)
        error_set(err, why.code, "", "cannot copy %s %.*s (%s)",
                  copy.work == fetch_trees ? "from" : "to", (int)strcspn(copy.place, ":"),
                  copy.place, why.text);
    return outcome;
}

enum remote_outcome remote_deliver(const struct job *job, enum stream_id id, int64_t aside,
                                   struct delivery *how, char **path, struct error *err)
{
    return copy_remotely((struct remote_copy){.job = job,
                                              .what = stream_names[id].field,
                                              .place = job_place(job, id),
                                              .work = send_output,
                                              .local = job->streams[id].path,
                                              .aside = aside,
                                              .how = how,
                                              .path = path},
                         err);
}

enum remote_outcome remote_stage_in(const struct job *job, size_t entry, const char *local,
                                    const char *place, struct error *err)
{
    return copy_remotely((struct remote_copy){.job = job,
                                              .what = "stagein",
                                              .place = place,
                                              .entry = entry,
                                              .work = fetch_trees,
                                              .local = local},
                         err);
}

enum remote_outcome remote_stage_out(const struct job *job, size_t entry, const char *local,
                                     const char *place, struct tree_backups backups, char **backup,
                                     struct error *err)
{
    return copy_remotely((struct remote_copy){.job = job,
                                              .what = "stageout",
                                              .place = place,
                                              .entry = entry,
                                              .work = send_trees,
                                              .local = local,
                                              .backups = backups,
                                              .path = backup},
                         err);
}
