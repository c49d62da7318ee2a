#include "mom/agent/node_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/text.h"
#include "mom/layout.h"

#define PID_FILE "pid"
#define EPOCH_FILE "epoch"

enum {
    /* Owners reach their own files by name, and list nothing. */
    MODE_PASSAGE = 0711,
    MODE_PRIVATE = 0700,
    MODE_PUBLIC = 0755,
    LOCK_TRIES = 20,
    LOCK_PAUSE_US = 10000,
};

static bool make_folder(const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    if ((mkdir(path, mode) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        return fail_errno(err, "cannot make the folder %s", path);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return fail_plain(err, E_SYSTEM, "%s is not a folder of this user's own", path);
    return chmod(path, mode) == 0 || fail_errno(err, "cannot set the mode of %s", path);
}

static bool lock_pid_file(const char *node, struct error *err)
{
    int fd = open(PID_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd < 0)
        return fail_errno(err, "cannot open the pid file of node %s", node);
    /* Whoever asks whether the agent runs holds the lock for a moment. */
    for (int tries = 1; flock(fd, LOCK_EX | LOCK_NB) != 0; usleep(LOCK_PAUSE_US))
        if (tries++ == LOCK_TRIES)
            return fail_plain(err, E_BUSY, "an agent for node %s is already running", node);
    /* Written over the old one, which needs no room on a full disk. */
    int size = dprintf(fd, "%d\n", getpid());
    return (size > 0 && ftruncate(fd, size) == 0) ||
           fail_errno(err, "cannot write the pid file of node %s", node);
}

bool node_folder_enter(const char *home, const char *node, struct error *err)
{
    AUTO_FREE char *nodes = xasprintf("%s/" NODES_FOLDER, home);
    AUTO_FREE char *folder = xasprintf("%s/%s", nodes, node);
    return make_folder(nodes, MODE_PUBLIC, err) && make_folder(folder, MODE_PUBLIC, err) &&
           (chdir(folder) == 0 || fail_errno(err, "cannot enter %s", folder)) &&
           lock_pid_file(node, err) && make_folder(RECORDS_FOLDER, MODE_PRIVATE, err) &&
           make_folder(SPOOL_FOLDER, MODE_PASSAGE, err) &&
           make_folder(UNDELIVERED_FOLDER, MODE_PASSAGE, err);
}

bool epoch_load(int64_t *epoch, struct error *err)
{
    AUTO_BUF struct buf text = {0};
    *epoch = 0;
    if (!read_file_at(AT_FDCWD, EPOCH_FILE, SIZE_MAX, &text))
        return errno == ENOENT || fail_errno(err, "cannot read the node's file " EPOCH_FILE);
    const char *cursor = buf_text(&text);
    return text_scan_digits(&cursor, epoch) ||
           fail_plain(err, E_SYSTEM, "the node's file " EPOCH_FILE " holds no number");
}

bool epoch_save(int64_t epoch, struct error *err)
{
    AUTO_FREE char *text = xasprintf("%" PRId64 "\n", epoch);
    return replace_file_at(AT_FDCWD, EPOCH_FILE, text, strlen(text), 0644, true) ||
           fail_errno(err, "cannot save the server's epoch");
}
