#include "mom/job/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/files/disk.h"
#include "mom/layout.h"

static bool create_file(const struct job *job, const char *path, mode_t mode, struct bytes contents,
                        struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return (fd >= 0 && write_all(fd, contents.data, contents.size) &&
            fchown(fd, job->owner.uid, job->owner.gid) == 0) ||
           fail_errno(err, "cannot write %s", path);
}

bool spool_create(const struct job *job, struct error *err)
{
    AUTO_FREE char *nodes = job_node_list(job);
    if (job->node_file &&
        !create_file(job, job->node_file, 0400, (struct bytes){nodes, strlen(nodes)}, err))
        return false;
    if (job->script && !create_file(job, job->script, 0500, job->order->script, err))
        return false;
    if (job->start_plan && !create_file(job, job->start_plan, 0600, (struct bytes){0}, err))
        return false;
    if (job->receipt && !create_file(job, job->receipt, 0600, (struct bytes){0}, err))
        return false;
    for (enum stream_id id = 0; id < STREAM_COUNT; id++) {
        const struct stream *stream = &job->streams[id];
        if (stream->route == ROUTE_SPOOLED &&
            !create_file(job, stream->path, 0600, (struct bytes){0}, err))
            return false;
    }
    return true;
}

char *spool_keep(const struct job *job, enum stream_id id)
{
    const char *spooled = job->streams[id].path;
    AUTO_FREE char *folder = xasprintf("%s/" NODES_FOLDER "/%s/" UNDELIVERED_FOLDER "/%s",
                                       job->pbs_home, job->node, job->owner.name);
    /* The owner rules only the last part of this path, and rename follows no link there. */
    AUTO_FREE char *kept = path_in(folder, basename(spooled));
    AUTO_CLOSE int file = open(spooled, O_RDONLY | O_CLOEXEC);
    /* A shepherd that died may have moved it. */
    if (file < 0 && errno == ENOENT)
        return access(kept, F_OK) == 0 ? xstrdup(kept) : NULL;
    sync_file(file);
    bool moved = (mkdir(folder, 0700) == 0 || errno == EEXIST) &&
                 lchown(folder, job->owner.uid, job->owner.gid) == 0 && rename(spooled, kept) == 0;
    AUTO_CLOSE int inside = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    sync_file(inside);
    sync_parent(moved ? folder : spooled);
    return xstrdup(moved ? kept : spooled);
}

void spool_clear(const struct job *job, const bool kept[STREAM_COUNT])
{
    const char *const paths[] = {job->node_file, job->script, job->start_plan, job->receipt};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i])
            unlink(paths[i]);
    for (enum stream_id id = 0; id < STREAM_COUNT; id++)
        if (job->streams[id].route == ROUTE_SPOOLED && !kept[id])
            unlink(job->streams[id].path);
}
