#include "mom/contain/controls.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/contain/device_filter.h"

enum {
    /* The largest charge that makes the kernel kill, rather than fail, with room to spare. */
    CHARGE_SLACK = 1 << 20,
    HUGE_PAGE_SIZE = 2 << 20,
    /* A generous guess at a stack, tables and structures; and what page tables add. */
    KERNEL_SIZE_OF_THREAD = 256 << 10,
    BYTES_PER_TABLE_BYTE = 512,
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
    return control_memory_peak(folder) > limit - CHARGE_SLACK ||
           read_number(folder, "memory.memsw.max_usage_in_bytes", "") > limit - CHARGE_SLACK;
}

int64_t control_memory_peak(const struct cgroup_folder *folder)
{
    return read_number(folder, folder->v2 ? "memory.peak" : "memory.max_usage_in_bytes", "");
}

/* Shared memory counts among the files, and what is mapped of it among the mapped ones too. */
static struct memory_reading read_memory_v2(const struct cgroup_folder *folder, const char *stat)
{
    static const char *const held[] = {"anon ",   "kernel_stack ", "pagetables ",
                                       "percpu ", "sock ",         "slab_unreclaimable "};
    int64_t files = MAX(number_in(stat, "shmem "), number_in(stat, "file_mapped "));
    struct memory_reading reading = {
        .held = files + read_number(folder, "memory.swap.current", ""),
        .cache = number_in(stat, "file ") - files + number_in(stat, "slab_reclaimable "),
        .faulted = number_in(stat, "pgfault ") * getpagesize() +
                   number_in(stat, "thp_fault_alloc ") * HUGE_PAGE_SIZE,
    };
    for (size_t i = 0; i < COUNT_OF(held); i++)
        reading.held += number_in(stat, held[i]);
    return reading;
}

static int64_t count_threads(const struct cgroup_folder *folder)
{
    AUTO_FREE char *text = cgroup_read(folder->path, "tasks");
    int64_t count = 0;
    for (const char *c = text; *c; c++)
        count += *c == '\n';
    return count;
}

/* Version 1 does not say how much of the kernel's own memory could give way. */
static struct memory_reading read_memory_v1(const struct cgroup_folder *folder, const char *stat)
{
    int64_t files = MAX(number_in(stat, "total_shmem "), number_in(stat, "total_mapped_file "));
    int64_t own = number_in(stat, "total_rss ") + files;
    int64_t kernel = read_number(folder, "memory.kmem.usage_in_bytes", "");
    int64_t pinned =
        MIN(kernel, count_threads(folder) * KERNEL_SIZE_OF_THREAD + own / BYTES_PER_TABLE_BYTE);
    return (struct memory_reading){
        .held = own + pinned + number_in(stat, "total_swap "),
        .cache = number_in(stat, "total_cache ") - files + kernel - pinned,
        .faulted = number_in(stat, "total_pgfault ") * getpagesize(),
    };
}

/* The peak comes first, so that the rest is no older. */
struct memory_reading control_read_memory(const struct cgroup_folder *folder)
{
    int64_t peak = control_memory_peak(folder);
    AUTO_FREE char *stat = cgroup_read(folder->path, "memory.stat");
    struct memory_reading reading = (folder->v2 ? read_memory_v2 : read_memory_v1)(folder, stat);
    reading.peak = peak;
    return reading;
}

int64_t control_memory_charged(const struct cgroup_folder *folder)
{
    return read_number(folder, folder->v2 ? "memory.current" : "memory.usage_in_bytes", "");
}

int64_t control_cpu_us(const struct cgroup_folder *folder)
{
    return folder->v2 ? read_number(folder, "cpu.stat", "usage_usec ")
                      : read_number(folder, "cpuacct.usage", "") / 1000;
}

int64_t control_cpu_ms(const struct cgroup_folder *folder)
{
    return folder->path ? control_cpu_us(folder) / 1000 : -1;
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
