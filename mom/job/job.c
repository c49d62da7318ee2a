#include "mom/job/job.h"

#include <strings.h>

#include "common/net/address.h"
#include "mom/files/disk.h"
#include "mom/layout.h"

#define TMPDIR_PARENT "/var/tmp"

enum {
    DEFAULT_UMASK = 077
};

const struct stream_name stream_names[STREAM_COUNT] = {
    [STREAM_OUTPUT] = {'o', "standard output", "OU", "output"},
    [STREAM_ERROR] = {'e', "standard error", "ER", "error"},
};

static char *spool_path(const struct job *job, const char *suffix)
{
    return xasprintf("%s/" NODES_FOLDER "/%s/" SPOOL_FOLDER "/%s.%s", job->pbs_home, job->node,
                     run_key_name(job->order->key).text, suffix);
}

bool stream_is_among(enum stream_id id, const char *letters)
{
    return letters && strchr(letters, stream_names[id].letter);
}

static bool keeps_at_its_path(const struct job *job)
{
    return job->order->keep && strchr(job->order->keep, 'd');
}

static const char *without_host(const char *place)
{
    const char *end = place + strcspn(place, ":/");
    return *end == ':' ? end + 1 : place;
}

static bool is_beneath(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return size && text_starts_with(path, folder) &&
           (folder[size - 1] == '/' || path[size] == '/' || !path[size]);
}

/* The order has no `hostname` while the cluster is one host. */
bool job_place_is_here(const struct job *job, const char *place)
{
    const char *own = job->order->hostname, *path = without_host(place);
    if (!own || path == place)
        return true;
    AUTO_FREE char *host = xmemdup(place, (size_t)(path - place - 1));
    AUTO_FREE char *absolute = path_in(job->owner.home, path);
    wire_each(folder, as_list(job->order->shared))
        if (is_beneath(absolute, as_str(folder)))
            return true;
    return !*host || text_equal(host, "localhost") || text_equal(host, job->node) ||
           host_names_match(host, own);
}

static const char *place_in(const struct alterable *orders, enum stream_id id)
{
    return id == STREAM_OUTPUT ? orders->output : orders->error;
}

const char *job_place(const struct job *job, enum stream_id id)
{
    return place_in(&job->current.alterable, id);
}

static char *destination_in(const struct job *job, const struct alterable *orders,
                            enum stream_id id)
{
    const char *kept = id == STREAM_OUTPUT ? job->order->kept_output : job->order->kept_error;
    if (stream_is_among(id, job->order->keep) && !keeps_at_its_path(job))
        return path_in(job->owner.home, or_empty(kept));
    return path_in(job->owner.home, without_host(place_in(orders, id)));
}

char *job_destination(const struct job *job, enum stream_id id)
{
    return destination_in(job, &job->current.alterable, id);
}

char *job_first_destination(const struct job *job, enum stream_id id)
{
    return destination_in(job, &job->order->alterable, id);
}

static struct stream plan_stream(const struct job *job, enum stream_id id, const char *destination)
{
    bool reachable =
        !keeps_at_its_path(job) || job_place_is_here(job, place_in(&job->order->alterable, id));
    if ((stream_is_among(id, job->order->keep) && reachable) ||
        text_equal(destination, "/dev/null"))
        return (struct stream){ROUTE_DIRECT, xstrdup(destination)};
    return (struct stream){ROUTE_SPOOLED, spool_path(job, stream_names[id].suffix)};
}

static void plan_streams(struct job *job)
{
    AUTO_FREE char *output = job_first_destination(job, STREAM_OUTPUT);
    AUTO_FREE char *error = job_first_destination(job, STREAM_ERROR);
    bool into_error = text_equal(job->order->join, "eo");
    enum stream_id first = into_error ? STREAM_ERROR : STREAM_OUTPUT;
    enum stream_id second = into_error ? STREAM_OUTPUT : STREAM_ERROR;
    job->streams[first] = plan_stream(job, first, into_error ? error : output);
    if (into_error || text_equal(job->order->join, "oe") || text_equal(output, error))
        job->streams[second] = (struct stream){ROUTE_JOINED, xstrdup(job->streams[first].path)};
    else
        job->streams[second] = plan_stream(job, second, error);
    if (!text_equal(job->streams[first].path, "/dev/null") ||
        !text_equal(job->streams[second].path, "/dev/null") || job->order->stageout)
        job->receipt = spool_path(job, "receipt");
}

void job_plan(struct job *job, const struct run_begun *begun)
{
    /* After a power cut, the record may lack that frame. */
    const char *tag = or_empty(begun->tag);
    job->cookie = xstrdup(or_empty(begun->cookie));
    job->script = job->order->script.data ? spool_path(job, "SC") : NULL;
    job->node_file = job->order->sister ? NULL : spool_path(job, "nodes");
    job->start_plan = job->script || job->order->interactive ? spool_path(job, "start") : NULL;
    /* Short, since launchers make sockets beneath it, whose paths have 107 bytes at most. */
    job->tmpdir = begun->short_tmpdir ? xasprintf(TMPDIR_PARENT "/pbs.%s", tag)
                                      : xasprintf(TMPDIR_PARENT "/pbs.%s.%s", job->order->id, tag);
    if (strcasecmp(or_empty(job->order->sandbox), "PRIVATE") == 0)
        job->sandbox = xasprintf("%s/pbs.%s.%s", job->owner.home, job->order->id, tag);
    job->jobdir = job->order->directory ? job->order->directory : job->owner.home;
    if (job->sandbox)
        job->jobdir = job->sandbox;
    job->umask = (mode_t)given_or(job->order->umask, DEFAULT_UMASK) & 0777;
    plan_streams(job);
}

void job_free_plan(struct job *job)
{
    owner_free(&job->owner);
    free(job->cookie);
    free(job->script);
    free(job->node_file);
    free(job->start_plan);
    free(job->receipt);
    free(job->tmpdir);
    free(job->sandbox);
    for (enum stream_id id = 0; id < STREAM_COUNT; id++)
        free(job->streams[id].path);
}

char *job_node_list(const struct job *job)
{
    struct buf list = {0};
    wire_each(chunk, as_list(job->order->chunks))
        for (int64_t i = chunk_node_lines(chunk); i > 0; i--)
            buf_printf(&list, "%s\n", or_empty(READ(run_chunk, chunk).host));
    return buf_take(&list);
}

bool may_run_again(const struct ending *ending)
{
    return ending->requeued || ending->retried || ending->lost;
}

void add_note(struct buf *note, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_separate(note, "; ");
    buf_vprintf(note, format, args);
    va_end(args);
}
