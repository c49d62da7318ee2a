#include "mom/contain/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"

static const char *const handle_paths[HANDLE_COUNT] = {"/proc/self/ns/mnt", "/proc/self/ns/ipc",
                                                       "/"};

void namespaces_close(const struct namespaces *namespaces)
{
    for (enum handle i = 0; i < HANDLE_COUNT; i++)
        close_indirect(&namespaces->handles[i]);
}

struct namespaces namespaces_own(void)
{
    struct namespaces namespaces;
    for (enum handle i = 0; i < HANDLE_COUNT; i++)
        namespaces.handles[i] = open(handle_paths[i], O_RDONLY | O_CLOEXEC);
    return namespaces;
}

bool namespaces_is_whole(const struct namespaces *namespaces)
{
    for (enum handle i = 0; i < HANDLE_COUNT; i++)
        if (namespaces->handles[i] < 0)
            return false;
    return true;
}

/* Entering a mount namespace changes the root and the working folder, so both are set again. */
bool namespaces_enter(const struct namespaces *namespaces, int folder)
{
    return setns(namespaces->handles[HANDLE_MOUNTS], CLONE_NEWNS) == 0 &&
           setns(namespaces->handles[HANDLE_IPC], CLONE_NEWIPC) == 0 &&
           fchdir(namespaces->handles[HANDLE_ROOT]) == 0 && chroot(".") == 0 && fchdir(folder) == 0;
}

void namespaces_return(const struct namespaces *namespaces, int folder)
{
    if (!namespaces_enter(namespaces, folder))
        log_fatal("cannot return to the host's namespaces: %s", strerror(errno));
}

struct namespaces namespaces_borrow(pid_t holder, const struct namespaces *namespaces)
{
    struct namespaces copy;
    for (enum handle i = 0; i < HANDLE_COUNT; i++) {
        AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", holder, namespaces->handles[i]);
        copy.handles[i] = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    }
    return copy;
}

ino_t namespaces_id(const struct namespaces *namespaces)
{
    struct stat status;
    return fstat(namespaces->handles[HANDLE_MOUNTS], &status) == 0 ? status.st_ino : 0;
}
