#include "mom/shepherd/remote.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/conf.h"
#include "common/io.h"
#include "mom/files/transfer.h"
#include "mom/files/tree.h"

enum {
    FIRST_PAUSE_MS = 20,
    LONGEST_PAUSE_MS = 1000,
    PATIENCE_MS = 60000,
};

struct trip {
    const struct job *job;
    const char *what, *place;
    size_t entry;
    bool (*work)(struct trip *trip, int stream, struct error *err);

    const char *local;
    int64_t aside;
    char **filled;
};

/* For all of an errand's trips together, since the job holds its nodes meanwhile. */
static int64_t waited_ms;

/* Follows an attempt to send, and gives the courier's verdict, or NULL. One that has refused has
 * also hung up, and its reason is the better one. */
static struct message *verdict(int stream, bool sent, struct error *err)
{
    return sent || err->code == E_NO_AGENT ? transfer_hear(stream, err) : NULL;
}

static bool send_output(struct trip *trip, int stream, struct error *err)
{
    AUTO_WRITER struct writer out = {0};
    frame_begin(&out, "output");
    put_int(&out, "umask", trip->job->umask);
    put_int(&out, "aside", trip->aside);
    put_str(&out, "filled", *trip->filled);
    bool sent = transfer_say(stream, &out, err) && transfer_send(stream, trip->local, err);
    AUTO_MESSAGE struct message *done = verdict(stream, sent, err);
    if (!done)
        return false;
    free(*trip->filled);
    *trip->filled = xstrdup(get_text(done->body, "path"));
    return true;
}

static bool send_trees(struct trip *trip, int stream, struct error *err)
{
    AUTO_WRITER struct writer out = {0};
    frame_begin(&out, "done");
    bool sent =
        tree_send(stream, trip->job->jobdir, trip->local, err) && transfer_say(stream, &out, err);
    AUTO_MESSAGE struct message *done = verdict(stream, sent, err);
    return done != NULL;
}

static bool fetch_trees(struct trip *trip, int stream, struct error *err)
{
    AUTO_FREE char *to = path_in(trip->job->jobdir, trip->local);
    return tree_receive(stream, to, err);
}

/* NULL if the server is away. */
static struct message *ask_server(const struct trip *trip, int stream)
{
    AUTO_WRITER struct writer out = {0};
    struct error err;
    run_frame_begin(&out, "run.files", trip->job->key);
    put_int(&out, "version", WIRE_VERSION);
    put_str(&out, "what", trip->what);
    put_int(&out, "entry", (int64_t)trip->entry);
    return stream >= 0 && transfer_say(stream, &out, &err) ? wire_receive(stream, &err) : NULL;
}

static bool host_is_being_emptied(const struct job *job)
{
    AUTO_FREE char *marker = xasprintf("%s/" CONF_STOPPED_FILE, job->pbs_home);
    AUTO_BUF struct buf text = {0};
    return read_file_at(AT_FDCWD, marker, sizeof CONF_STOPPED_FOR_GOOD, &text) &&
           text_equal(buf_text(&text), CONF_STOPPED_FOR_GOOD);
}

static enum remote_outcome keep_trying(struct trip *trip, struct error *err)
{
    AUTO_FREE char *home = xstrdup(trip->job->pbs_home);
    for (int pause_ms = FIRST_PAUSE_MS;; pause_ms += pause_ms < LONGEST_PAUSE_MS ? pause_ms : 0) {
        AUTO_CLOSE int stream = conf_connect(&(struct conf){.home = home});
        AUTO_MESSAGE struct message *reply = ask_server(trip, stream);
        if (!reply)
            error_set(err, E_NO_AGENT, "", "the server cannot be reached");
        else if (get_bool(reply->body, "here"))
            return REMOTE_IS_HERE;
        else if (!get_error(reply->body, err) && trip->work(trip, stream, err))
            return REMOTE_DONE;
        waited_ms += reply ? pause_ms : 0;
        if (err->code != E_NO_AGENT || waited_ms >= PATIENCE_MS || host_is_being_emptied(trip->job))
            return REMOTE_FAILED;
        usleep((useconds_t)pause_ms * 1000);
    }
}

static enum remote_outcome travel(struct trip trip, struct error *err)
{
    struct error why;
    if (job_place_is_here(trip.job, trip.place))
        return REMOTE_IS_HERE;
    enum remote_outcome outcome = keep_trying(&trip, &why);
    if (outcome == REMOTE_FAILED)
        error_set(err, why.code, "", "cannot copy %s %.*s (%s)",
                  trip.work == fetch_trees ? "from" : "to", (int)strcspn(trip.place, ":"),
                  trip.place, why.text);
    return outcome;
}

enum remote_outcome remote_deliver(const struct job *job, enum stream_id id, int64_t aside,
                                   char **filled, struct error *err)
{
    return travel((struct trip){.job = job,
                                .what = id == STREAM_OUTPUT ? "output" : "error",
                                .place = job_place(job, id),
                                .work = send_output,
                                .local = job->streams[id].path,
                                .aside = aside,
                                .filled = filled},
                  err);
}

enum remote_outcome remote_stage(const struct job *job, bool inward, size_t entry,
                                 const char *local, const char *place, struct error *err)
{
    return travel((struct trip){.job = job,
                                .what = inward ? "stagein" : "stageout",
                                .place = place,
                                .entry = entry,
                                .work = inward ? fetch_trees : send_trees,
                                .local = local},
                  err);
}
