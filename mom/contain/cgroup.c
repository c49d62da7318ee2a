#include "mom/contain/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/messages.h"

enum {
    REMOVE_PATIENCE_MS = 5000,
    REMOVE_PAUSE_US = 2000,
    WALK_DESCRIPTORS = 8,
};

/* Declares `folder`, each of the cgroup's different folders in turn. */
#define each_folder(folder, cgroup)                                                                \
    for (const struct cgroup_folder *(folder) = (cgroup)->folders;                                 \
         (folder) < (cgroup)->folders + CONTROL_COUNT; (folder)++)                                 \
        if (is_first_of_its_path(cgroup, folder))

static bool is_first_of_its_path(const struct cgroup *cgroup, const struct cgroup_folder *folder)
{
    for (const struct cgroup_folder *earlier = cgroup->folders; earlier < folder; earlier++)
        if (text_equal(earlier->path, folder->path))
            return false;
    return folder->path != NULL;
}

const char *controller_name(enum controller controller)
{
    static const char *const names[CONTROL_COUNT] = {"cpuacct", "memory", "cpuset", "devices",
                                                     "freezer"};
    return names[controller];
}

void put_cgroup(struct writer *out, const char *key, const struct cgroup *cgroup)
{
    put_map(out, key);
    for (enum controller i = 0; i < CONTROL_COUNT; i++)
        if (cgroup_has(cgroup, i))
            PUT_PART(out, controller_name(i), cgroup_place,
                     {cgroup->folders[i].path, cgroup->folders[i].v2});
    put_end(out);
}

struct cgroup as_cgroup(const wire_value *map)
{
    struct cgroup cgroup;
    for (enum controller i = 0; i < CONTROL_COUNT; i++) {
        struct cgroup_place place = READ(cgroup_place, get(map, controller_name(i)));
        cgroup.folders[i] = (struct cgroup_folder){xstrdup(place.path), place.v2};
    }
    return cgroup;
}

void cgroup_free(struct cgroup *cgroup)
{
    for (enum controller i = 0; i < CONTROL_COUNT; i++)
        cgroup_drop(cgroup, i);
}

void cgroup_descend(struct cgroup *cgroup, const char *name)
{
    for (enum controller i = 0; i < CONTROL_COUNT; i++) {
        AUTO_FREE char *parent = cgroup->folders[i].path;
        cgroup->folders[i].path = parent ? xasprintf("%s/%s", parent, name) : NULL;
    }
}

void cgroup_drop(struct cgroup *cgroup, enum controller controller)
{
    free(cgroup->folders[controller].path);
    cgroup->folders[controller] = (struct cgroup_folder){0};
}

bool cgroup_has(const struct cgroup *cgroup, enum controller controller)
{
    return cgroup->folders[controller].path != NULL;
}

bool cgroup_write(const char *folder, const char *file, const char *text)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, file);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write_all(fd, text, strlen(text));
}

char *cgroup_read(const char *folder, const char *file)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, file);
    struct buf text = {0};
    read_file_at(AT_FDCWD, path, SIZE_MAX, &text);
    return buf_take(&text);
}

bool cgroup_create(const struct cgroup *cgroup)
{
    each_folder(folder, cgroup)
        if (mkdir(folder->path, 0755) != 0)
            return false;
    return true;
}

static const char *v2_path(const struct cgroup *cgroup)
{
    each_folder(folder, cgroup)
        if (folder->v2)
            return folder->path;
    return NULL;
}

pid_t cgroup_fork(const struct cgroup *cgroup)
{
    const char *path = v2_path(cgroup);
    if (!path)
        return fork();
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)fd};
    return fd < 0 ? -1 : (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

bool cgroup_join(const struct cgroup *cgroup)
{
    each_folder(folder, cgroup)
        if (!folder->v2 && !cgroup_write(folder->path, "tasks", "0"))
            return false;
    return true;
}

bool cgroup_freeze(const struct cgroup *cgroup, bool frozen)
{
    const char *v2 = v2_path(cgroup), *v1 = cgroup->folders[CONTROL_FREEZER].path;
    if (v1)
        return cgroup_write(v1, "freezer.state", frozen ? "FROZEN" : "THAWED");
    return v2 && cgroup_write(v2, "cgroup.freeze", frozen ? "1" : "0");
}

static void kill_members(const char *folder)
{
    if (cgroup_write(folder, "cgroup.kill", "1"))
        return;
    AUTO_FREE char *text = cgroup_read(folder, "cgroup.procs");
    int64_t pid = 0;
    for (const char *cursor = text; text_scan_digits(&cursor, &pid); cursor++)
        /* One in another pid namespace is listed as 0. */
        if (pid > 0)
            kill((pid_t)pid, SIGKILL);
    /* In version 1, a frozen process dies only once it is thawed. */
    cgroup_write(folder, "freezer.state", "THAWED");
}

void cgroup_kill(const struct cgroup *cgroup)
{
    each_folder(folder, cgroup)
        kill_members(folder->path);
}

static int clear_folder(const char *path, UNUSED const struct stat *status, int type,
                        UNUSED struct FTW *position)
{
    if (type == FTW_DP) {
        kill_members(path);
        rmdir(path);
    }
    return 0;
}

/* A job with the right to may have made cgroups of its own inside. */
static bool remove_folder(const char *path, int64_t deadline)
{
    while (rmdir(path) != 0 && errno != ENOENT) {
        if (errno != EBUSY || monotonic_ms() > deadline)
            return false;
        nftw(path, clear_folder, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
        usleep(REMOVE_PAUSE_US);
    }
    return true;
}

bool cgroup_remove(const struct cgroup *cgroup)
{
    int64_t deadline = monotonic_ms() + REMOVE_PATIENCE_MS;
    bool removed = true;
    if (cgroup_has(cgroup, CONTROL_FREEZER))
        kill_members(cgroup->folders[CONTROL_FREEZER].path);
    each_folder(folder, cgroup)
        removed = remove_folder(folder->path, deadline) && removed;
    return removed;
}
