/* What the controllers do for a job, in either version. Each function takes the folder of its own
 * controller, and does nothing, or gives 0, if that is not used. Failures leave errno set. */
#pragma once

#include "mom/contain/cgroup.h"

/* Swap counts too. */
bool control_limit_memory(const struct cgroup_folder *folder, int64_t bytes);

/* A descriptor that becomes readable when it or a cgroup above runs out of memory. -1 where there
 * is no need, since the kernel ends the whole job. */
int control_watch_memory(const struct cgroup_folder *folder);

/* Whether it has come up against its own limit, with nothing left to reclaim. */
bool control_hit_limit(const struct cgroup_folder *folder, int64_t limit, bool alarmed);

/* How many of its processes the kernel has killed for lack of memory, its own or the host's. */
int64_t control_memory_kills(const struct cgroup_folder *folder);

/* In bytes. */
struct memory_reading {
    int64_t held;  /* by its processes and the kernel for them, in swap, and in shared memory */
    int64_t cache; /* the rest, which would give way: files that are not mapped, and their names */
    int64_t peak;  /* the highest sum of the two so far, or 0 if the kernel does not say */
    int64_t faulted; /* by page faults so far */
};

int64_t control_memory_peak(const struct cgroup_folder *folder);
struct memory_reading control_read_memory(const struct cgroup_folder *folder);

/* The sum of `held` and `cache`, roughly but cheaply. */
int64_t control_memory_charged(const struct cgroup_folder *folder);

/* The second gives -1 if this controller is not used. */
int64_t control_cpu_us(const struct cgroup_folder *folder);
int64_t control_cpu_ms(const struct cgroup_folder *folder);

/* `cpus` is a list such as 0,1,4. */
bool control_bind(const struct cgroup_folder *folder, const char *cpus);

/* They are character devices. */
bool control_close_devices(const struct cgroup_folder *folder, const dev_t *devices, size_t count);
