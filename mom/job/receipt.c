#include "mom/job/receipt.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"

enum {
    /* In a block that the receipt does not have yet. */
    PROBE_OFFSET = 1 << 20
};

struct file_state file_state_of(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    struct statx status;
    /* The folder first, or an NFS client may go by its memory that there was no such file. */
    if (statx(AT_FDCWD, dirname(copy), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0 ||
        statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0)
        return (struct file_state){0};
    return (struct file_state){(int64_t)status.stx_ino, (int64_t)status.stx_size,
                               status.stx_ctime.tv_sec * 1000000000 + status.stx_ctime.tv_nsec};
}

struct receipt receipt_blank(void)
{
    return (struct receipt){.streams = {{.offset = -1}, {.offset = -1}}};
}

struct receipt receipt_read(const struct job *job)
{
    struct receipt receipt = {0};
    AUTO_CLOSE int fd = job->receipt ? open(job->receipt, O_RDONLY) : -1;
    ssize_t size = read(fd, &receipt, sizeof receipt);
    bool is_sound = size >= (ssize_t)offsetof(struct receipt, sizes) && receipt.began_ms;
    return is_sound ? receipt : receipt_blank();
}

void receipt_write(const struct job *job, const struct receipt *receipt)
{
    AUTO_CLOSE int fd = job->receipt ? open(job->receipt, O_WRONLY) : -1;
    write_all(fd, receipt, sizeof *receipt);
}

char *receipt_draft_tag(const struct job *job, const struct receipt *receipt)
{
    return xasprintf("%s-%" PRIx64, run_key_name(job->order->key).text, receipt->began_ms);
}

bool spool_is_full(const struct job *job)
{
    AUTO_CLOSE int fd = job->receipt ? open(job->receipt, O_WRONLY) : -1;
    return pwrite(fd, "", 1, PROBE_OFFSET) < 0 && (errno == ENOSPC || errno == EDQUOT);
}
