#include "mom/contain/ipc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/pbs/accounts.h"
#include "mom/contain/cgroup.h"
#include "mom/contain/mounts.h"
#include "mom/contain/namespaces.h"
#include "mom/contain/processes.h"

#define QUEUES_FOLDER "/dev/mqueue"
#define SETTINGS_FOLDER "/proc/sys"

/* In the cluster's folder. */
#define OPT_OUT_FILE "../../host-ipc"

enum {
    /* Any user can fill the host's folder, which must not slow every start. */
    MAX_ENTRIES_READ = 256
};

/* What shows whether a job has left anything, or the host has changed. */
struct traces {
    int64_t free_files, host_changed_ns, queues, segments, semaphores, messages;
};

struct ipc {
    struct namespaces namespaces;
    bool is_shared, is_outdated;

    /* Only in the shepherd that made it; otherwise -1 or NULL. */
    int host_mounts, own_mounts; /* these signal each change */
    int shm, queues;
    char *named;
    struct traces traces; /* as it was made */
};

/* What the first part of a run leaves for the others on its host. */
struct meeting {
    pid_t shepherd;
    struct namespaces namespaces;
    ino_t id;
};

/* Making one costs a quarter of a short job, so one that is as good as new serves the next run of
 * this shepherd, which is the same owner's. */
static struct ipc *spare;

static int open_folder(const char *path)
{
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool has_changed(int mounts)
{
    return poll(&(struct pollfd){.fd = mounts, .events = POLLPRI}, 1, 0) > 0;
}

static struct ipc *ipc_new(void)
{
    struct ipc *self = NEW(struct ipc);
    self->host_mounts = self->own_mounts = self->shm = self->queues = -1;
    return self;
}

static void ipc_free(struct ipc *self)
{
    if (!self)
        return;
    const int files[] = {self->host_mounts, self->own_mounts, self->shm, self->queues};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        close_indirect(&files[i]);
    namespaces_close(&self->namespaces);
    free(self->named);
    free(self);
}

static int64_t host_changed_ns(void)
{
    struct stat status = {0};
    stat(SHM_FOLDER, &status);
    return status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec;
}

/* Inside its IPC namespace. The size of the queues' folder grows with each queue. */
static bool read_traces(const struct ipc *self, struct traces *traces)
{
    struct statvfs shm;
    struct stat queues;
    struct shm_info segments;
    struct seminfo semaphores;
    struct msginfo messages;
    if (fstatvfs(self->shm, &shm) != 0 || fstat(self->queues, &queues) != 0 ||
        shmctl(0, SHM_INFO, (void *)&segments) < 0 || semctl(0, 0, SEM_INFO, &semaphores) < 0 ||
        msgctl(0, MSG_INFO, (void *)&messages) < 0)
        return false;
    traces->free_files = (int64_t)shm.f_ffree;
    traces->queues = queues.st_size;
    traces->segments = segments.used_ids;
    traces->semaphores = semaphores.semusz;
    traces->messages = messages.msgpool;
    return true;
}

static void return_to_ipc(int host)
{
    if (setns(host, CLONE_NEWIPC) != 0)
        log_fatal("cannot return to the host's IPC namespace: %s", strerror(errno));
}

static bool is_as_new(const struct ipc *self)
{
    struct traces now = self->traces;
    AUTO_CLOSE int host = open("/proc/self/ns/ipc", O_RDONLY | O_CLOEXEC);
    if (self->is_shared || self->is_outdated || host < 0 ||
        setns(self->namespaces.handles[HANDLE_IPC], CLONE_NEWIPC) != 0)
        return false;
    bool known = read_traces(self, &now);
    return_to_ipc(host);
    return known && memcmp(&now, &self->traces, sizeof now) == 0;
}

/* Making one */

char *ipc_entry_of(const char *path)
{
    const char *rest = text_starts_with(path, SHM_FOLDER) ? path + strlen(SHM_FOLDER) : NULL;
    if (!rest || (*rest && *rest != '/'))
        return NULL;
    rest += strspn(rest, "/");
    return xmemdup(rest, strcspn(rest, "/"));
}

/* The entry keeps its own permissions, and a link is not followed. */
static void show_entry(int host, const char *name, bool if_system)
{
    AUTO_CLOSE int entry = openat(host, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    AUTO_FREE char *from = xasprintf("/proc/self/fd/%d", entry);
    AUTO_FREE char *to = xasprintf(SHM_FOLDER "/%s", name);
    struct stat status;
    if (entry < 0 || fstat(entry, &status) != 0 || S_ISLNK(status.st_mode) ||
        (if_system && !(is_system_uid(status.st_uid) && status.st_mode & 0077)))
        return;
    if ((S_ISDIR(status.st_mode) ? mkdir(to, 0) : mknod(to, S_IFREG, 0)) == 0)
        mount(from, to, NULL, MS_BIND | MS_REC, NULL);
}

static void show_entries(DIR *host, const strings *paths)
{
    const struct dirent *entry = NULL;
    vec_each(path, paths) {
        AUTO_FREE char *name = ipc_entry_of(*path);
        if (name)
            show_entry(dirfd(host), name, false);
    }
    for (int count = 0; count < MAX_ENTRIES_READ && (entry = readdir(host)); count++)
        show_entry(dirfd(host), entry->d_name, true);
}

/* With the size and the restrictions of the host's. */
static bool mount_shm(const strings *paths)
{
    struct statvfs like;
    DIR *host = statvfs(SHM_FOLDER, &like) == 0 ? opendir(SHM_FOLDER) : NULL;
    if (!host)
        return false;
    AUTO_FREE char *options = xasprintf("mode=1777,size=%lu", like.f_blocks * like.f_frsize);
    unsigned long flags = MS_NOSUID | MS_NODEV | (like.f_flag & ST_NOEXEC ? MS_NOEXEC : 0);
    bool mounted = mount("tmpfs", SHM_FOLDER, "tmpfs", flags, options) == 0;
    if (mounted)
        show_entries(host, paths);
    closedir(host);
    return mounted;
}

/* Gives their folder, which is in the job's sight only if the host has one. */
static int mount_queues(void)
{
    AUTO_CLOSE int context = fsopen("mqueue", FSOPEN_CLOEXEC);
    int folder = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                     ? fsmount(context, FSMOUNT_CLOEXEC, 0)
                     : -1;
    move_mount(folder, "", AT_FDCWD, QUEUES_FOLDER, MOVE_MOUNT_F_EMPTY_PATH);
    return folder;
}

/* What the host mounts later still appears here, and nothing goes the other way. */
static bool enter_new_namespaces(struct ipc *self, const wire_value *settings, const strings *paths)
{
    self->host_mounts = open(MOUNTS_FILE, O_RDONLY | O_CLOEXEC);
    self->traces.host_changed_ns = host_changed_ns();
    if (unshare(CLONE_NEWNS | CLONE_NEWIPC) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0 || !mount_shm(paths))
        return false;
    wire_each(setting, as_map(settings))
        cgroup_write(SETTINGS_FOLDER, wire_key(setting), as_str(&setting->val));
    self->queues = mount_queues();
    self->shm = open_folder(SHM_FOLDER);
    self->own_mounts = open(MOUNTS_FILE, O_RDONLY | O_CLOEXEC);
    self->is_outdated = !read_traces(self, &self->traces);
    return true;
}

/* The caller frees it. */
static char *name_entries(const strings *paths)
{
    struct buf names = {0};
    vec_each(path, paths) {
        AUTO_FREE char *name = ipc_entry_of(*path);
        buf_printf(&names, "%s/", name ? name : "");
    }
    return buf_take(&names);
}

static struct ipc *create(const wire_value *settings, const strings *paths)
{
    AUTO_NAMESPACES struct namespaces host = namespaces_own();
    AUTO_CLOSE int folder = open_folder(".");
    if (!namespaces_is_whole(&host) || folder < 0)
        return NULL;
    struct ipc *self = ipc_new();
    bool made = enter_new_namespaces(self, settings, paths);
    int cause = errno;
    self->namespaces = namespaces_own();
    self->named = name_entries(paths);
    namespaces_return(&host, folder);
    if (made && namespaces_is_whole(&self->namespaces))
        return self;
    ipc_free(self);
    errno = cause;
    return NULL;
}

static struct ipc *reuse_or_create(const wire_value *settings, const strings *paths)
{
    AUTO_FREE char *named = name_entries(paths);
    struct ipc *self = spare;
    spare = NULL;
    if (self && text_equal(named, self->named) &&
        self->traces.host_changed_ns == host_changed_ns() && !has_changed(self->host_mounts) &&
        !has_changed(self->own_mounts))
        return self;
    ipc_free(self);
    return create(settings, paths);
}

/* Several nodes on one host */

/* Beside the nodes' folders. Agents that see different mounts do not meet. */
static char *meeting_path(const char *tag)
{
    AUTO_NAMESPACES struct namespaces host = namespaces_own();
    return xasprintf("../.ipc.%s.%ju", tag, (uintmax_t)namespaces_id(&host));
}

static struct ipc *join(const struct meeting *meeting)
{
    struct ipc *self = ipc_new();
    self->namespaces = namespaces_borrow(meeting->shepherd, &meeting->namespaces);
    if (namespaces_is_whole(&self->namespaces) && namespaces_id(&self->namespaces) == meeting->id)
        return self;
    ipc_free(self);
    return NULL;
}

static struct ipc *meet(const wire_value *settings, const strings *paths, const char *tag)
{
    AUTO_FREE char *path = meeting_path(tag);
    AUTO_CLOSE int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct meeting meeting = {0};
    if (file < 0 || flock(file, LOCK_EX) != 0)
        return NULL;
    if (read_all(file, &meeting, sizeof meeting))
        return join(&meeting);
    struct ipc *self = reuse_or_create(settings, paths);
    if (self) {
        meeting = (struct meeting){getpid(), self->namespaces, namespaces_id(&self->namespaces)};
        write_all(file, &meeting, sizeof meeting);
    }
    return self;
}

struct ipc *ipc_open(const wire_value *settings, const strings *paths, const char *tag)
{
    if (!settings)
        return NULL;
    struct ipc *self = tag ? meet(settings, paths, tag) : reuse_or_create(settings, paths);
    if (!self)
        log_line("cannot give a job its own shared memory: %s", strerror(errno));
    else if (tag)
        self->is_shared = true;
    return self;
}

void ipc_close(struct ipc *self, const char *tag)
{
    AUTO_FREE char *path = tag ? meeting_path(tag) : NULL;
    if (path)
        unlink(path);
    if (self && !spare && is_as_new(self))
        spare = self;
    else
        ipc_free(self);
}

bool ipc_enter(const struct ipc *self)
{
    AUTO_CLOSE int folder = self ? open_folder(".") : -1;
    return !self || namespaces_enter(&self->namespaces, folder);
}

/* For the mounts that the kernel does not pass on. */
void ipc_follow_host(struct ipc *self)
{
    if (!self || !has_changed(self->host_mounts))
        return;
    self->is_outdated = true;
    AUTO_NAMESPACES struct namespaces host = namespaces_own();
    AUTO_CLOSE int folder = open_folder(".");
    AUTO_MOUNTS mount_list mounts = mounts_list();
    if (!namespaces_is_whole(&host) || folder < 0 || !mounts_copy_private(&mounts, SHM_FOLDER))
        return;
    if (namespaces_enter(&self->namespaces, folder))
        mounts_attach_missing(&mounts);
    namespaces_return(&host, folder);
}

/* The host info */

static bool passes_trial(void)
{
    pid_t child = fork();
    if (child == 0) {
        AUTO_NAMESPACES struct namespaces host = namespaces_own();
        /* First, since `create` could not go on without the right to return. */
        bool passed = namespaces_enter(&host, open_folder(".")) && create(NULL, &(strings){0});
        _exit(passed ? 0 : errno);
    }
    return child_succeeds(child);
}

/* A new namespace has the kernel's defaults, so what the site has changed must be set again. */
static void put_settings(struct writer *out)
{
    static const char *const names[] = {"kernel/shmmax",
                                        "kernel/shmall",
                                        "kernel/shmmni",
                                        "kernel/sem",
                                        "kernel/shm_rmid_forced",
                                        "kernel/msgmax",
                                        "kernel/msgmnb",
                                        "kernel/msgmni",
                                        "fs/mqueue/queues_max",
                                        "fs/mqueue/msg_max",
                                        "fs/mqueue/msgsize_max",
                                        "fs/mqueue/msg_default",
                                        "fs/mqueue/msgsize_default"};
    AUTO_NAMESPACES struct namespaces host = namespaces_own();
    AUTO_STRINGS strings values = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        vec_push(&values, cgroup_read(SETTINGS_FOLDER, names[i]));
    if (unshare(CLONE_NEWIPC) != 0)
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *standard = cgroup_read(SETTINGS_FOLDER, names[i]);
        if (!text_equal(standard, values.items[i]))
            put_str(out, names[i], values.items[i]);
    }
    return_to_ipc(host.handles[HANDLE_IPC]);
}

static const char *find_obstacle(void)
{
    if (access(OPT_OUT_FILE, F_OK) == 0)
        return "the cluster's folder has the file host-ipc";
    if (geteuid() != 0)
        return "the agent does not run as root";
    if (mounts_have_private_autofs())
        return "autofs would not work in them; `mount --make-rshared /` cures that";
    return passes_trial() ? NULL : strerror(errno);
}

void ipc_probe(struct writer *out, const char *key)
{
    const char *obstacle = find_obstacle();
    if (obstacle) {
        log_line("jobs get no namespaces, and use the host's shared memory: %s", obstacle);
        return;
    }
    put_map(out, key);
    put_settings(out);
    put_end(out);
}
