#include "mom/files/sharing.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/io.h"

enum {
    /* Less is copied as quickly. */
    LEAST_SHARED_SIZE = 1 << 20
};

static int flags_of(int fd)
{
    int flags = 0;
    ioctl(fd, FS_IOC_GETFLAGS, &flags);
    return flags;
}

/* Such as an ACL, a security label or a layout. */
static bool has_attributes(int fd)
{
    ssize_t size = flistxattr(fd, NULL, 0);
    return size > 0 || (size < 0 && errno != ENOTSUP);
}

/* `model` shows what the folder gives a new file. The mode is never widened, since other users
 * could then read the file by its first name, however private the folder is. */
static bool make_alike(int from, int model)
{
    struct stat own, wanted;
    return fstat(from, &own) == 0 && fstat(model, &wanted) == 0 && own.st_dev == wanted.st_dev &&
           own.st_nlink == 1 && own.st_uid == wanted.st_uid && own.st_mode == wanted.st_mode &&
           flags_of(from) == flags_of(model) && !has_attributes(from) && !has_attributes(model) &&
           fchown(from, (uid_t)-1, wanted.st_gid) == 0 && futimens(from, NULL) == 0;
}

/* One file system may still refuse, between two of its mounts or projects. */
static struct draft link_draft(int from, const char *path, const char *tag)
{
    AUTO_FREE char *source = xasprintf("/proc/self/fd/%d", from);
    struct draft draft = {dup(from), draft_path(path, tag)};
    if (linkat(AT_FDCWD, source, AT_FDCWD, draft.path, AT_SYMLINK_FOLLOW) != 0)
        draft_discard(&draft);
    return draft;
}

struct draft draft_create_from(int from, const char *path, const char *tag)
{
    struct draft draft = draft_create(path, tag);
    bool is_large = draft.fd >= 0 && size_of(from) >= LEAST_SHARED_SIZE;
    if (is_large && ioctl(draft.fd, FICLONE, from) == 0)
        return draft;
    if (is_large && make_alike(from, draft.fd)) {
        draft_discard(&draft);
        draft = link_draft(from, path, tag);
        if (draft.fd >= 0)
            return draft;
        draft = draft_create(path, tag);
    }
    if (draft.fd >= 0 && !copy_contents(from, 0, draft.fd))
        draft_discard(&draft);
    return draft;
}
