/* Counts what a job has used. No I/O: samples and the time on a monotonic clock go in. */
#pragma once

#include <sys/resource.h>

#include "common/proto/run.h"
#include "mom/contain/controls.h"
#include "mom/contain/processes.h"

/* Zeroed is a job that has not started. */
struct meter {
    bool running;                     /* walltime is being counted */
    int64_t counted_ms, since_ms;     /* walltime up to, and the time of, the last change in that */
    int64_t reaped_cpu_us, reaped_io; /* the second in bytes read from or written to files */
    struct memory_reading last;
    int64_t most_cache;
    int64_t cpu_ms, memory, virtual_memory; /* the highest seen */
};

void meter_set_running(struct meter *meter, bool running, int64_t now_ms);
int64_t meter_walltime_ms(const struct meter *meter, int64_t now_ms);

/* For each process that the shepherd has waited for. */
void meter_add_reaped(struct meter *meter, const struct rusage *used);

/* `living` holds the other processes. What the job's cgroup has counted takes the place of the
 * sums over both, unless it is -1. */
void meter_sample(struct meter *meter, const process_list *living, int64_t counted_cpu_ms,
                  int64_t counted_memory);

/* The most that the job is known to have held since the last reading. `is_last` says that all of
 * its processes have been given to meter_add_reaped. */
int64_t meter_judge_memory(struct meter *meter, struct memory_reading now, bool is_last);

/* Whether holding more than ever would raise the kernel's peak, which cached files may prevent. */
bool meter_can_rely_on_peak(const struct meter *meter);

struct usage meter_read(const struct meter *meter, int64_t now_ms);
