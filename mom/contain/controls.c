#include "mom/contain/controls.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <sys/sysmacros.h>

#include "common/io.h"
#include "mom/contain/device_filter.h"

enum {
    /* The largest charge that makes the kernel kill, rather than fail, with room to spare. */
    CHARGE_SLACK = 1 << 20
};

/* The number on the line that opens with `key`. */
static int64_t number_in(const char *text, const char *key)
{
    int64_t number = 0;
    for (const char *line = text; *line; line += strspn(line, "\n")) {
        const char *cursor = text_starts_with(line, key) ? line + strlen(key) : "";
        if (text_scan_digits(&cursor, &number))
            break;
        line += strcspn(line, "\n");
    }
    return number;
}

static int64_t read_number(const struct cgroup_folder *folder, const char *file, const char *key)
{
    AUTO_FREE char *text = folder->path ? cgroup_read(folder->path, file) : NULL;
    return text ? number_in(text, key) : 0;
}

/* A kernel that does not count swap has no such file. */
static bool limit_swap(const char *path, const char *file, const char *limit)
{
    return cgroup_write(path, file, limit) || errno == ENOENT;
}

bool control_limit_memory(const struct cgroup_folder *folder, int64_t bytes)
{
    AUTO_FREE char *limit = xasprintf("%" PRId64, bytes);
    const char *path = folder->path;
    if (!path)
        return true;
    if (folder->v2)
        return cgroup_write(path, "memory.max", limit) &&
               limit_swap(path, "memory.swap.max", "0") &&
               cgroup_write(path, "memory.oom.group", "1");
    return cgroup_write(path, "memory.limit_in_bytes", limit) &&
           limit_swap(path, "memory.memsw.limit_in_bytes", limit);
}

int control_watch_memory(const struct cgroup_folder *folder)
{
    if (!folder->path || folder->v2)
        return -1;
    AUTO_FREE char *path = xasprintf("%s/memory.oom_control", folder->path);
    AUTO_CLOSE int control = open(path, O_RDONLY | O_CLOEXEC);
    int alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    AUTO_FREE char *request = xasprintf("%d %d", alarm, control);
    if (cgroup_write(folder->path, "cgroup.event_control", request))
        return alarm;
    close_indirect(&alarm);
    return -1;
}

int64_t control_memory_kills(const struct cgroup_folder *folder)
{
    return read_number(folder, folder->v2 ? "memory.events" : "memory.oom_control", "oom_kill ");
}

bool control_hit_limit(const struct cgroup_folder *folder, int64_t limit, bool alarmed)
{
    if (!alarmed && !control_memory_kills(folder))
        return false;
    if (folder->v2)
        return read_number(folder, "memory.events", "oom ") > 0;
    return read_number(folder, "memory.max_usage_in_bytes", "") > limit - CHARGE_SLACK ||
           read_number(folder, "memory.memsw.max_usage_in_bytes", "") > limit - CHARGE_SLACK;
}

int64_t control_memory_used(const struct cgroup_folder *folder)
{
    if (!folder->path)
        return 0;
    AUTO_FREE char *text = cgroup_read(folder->path, "memory.stat");
    return folder->v2 ? number_in(text, "anon ") + number_in(text, "file_mapped ")
                      : number_in(text, "total_rss ") + number_in(text, "total_mapped_file ");
}

int64_t control_cpu_ms(const struct cgroup_folder *folder)
{
    return folder->v2 ? read_number(folder, "cpu.stat", "usage_usec ") / 1000
                      : read_number(folder, "cpuacct.usage", "") / 1000000;
}

bool control_bind(const struct cgroup_folder *folder, const char *cpus)
{
    if (!folder->path)
        return true;
    /* Version 1 inherits no memory nodes. A job may use them all, and gets the nearest first. */
    AUTO_FREE char *nodes = folder->v2 ? NULL : cgroup_read(folder->path, "../cpuset.mems");
    return (!nodes || cgroup_write(folder->path, "cpuset.mems", nodes)) &&
           cgroup_write(folder->path, "cpuset.cpus", cpus);
}

bool control_close_devices(const struct cgroup_folder *folder, const dev_t *devices, size_t count)
{
    if (folder->v2)
        return device_filter_attach(folder->path, devices, count);
    for (size_t i = 0; folder->path && i < count; i++) {
        AUTO_FREE char *rule = xasprintf("c %u:%u rwm", major(devices[i]), minor(devices[i]));
        if (!cgroup_write(folder->path, "devices.deny", rule))
            return false;
    }
    return true;
}
