#include "mom/shepherd/meter.h"

#include <sys/param.h>

enum {
    BLOCK_SIZE = 512, /* in struct rusage */
    /* The kernel charges memory in batches for each cpu, which its peak includes. */
    PEAK_SLACK = 4 << 20,
};

int64_t meter_walltime_ms(const struct meter *meter, int64_t now_ms)
{
    return meter->counted_ms + (meter->running ? now_ms - meter->since_ms : 0);
}

void meter_set_running(struct meter *meter, bool running, int64_t now_ms)
{
    meter->counted_ms = meter_walltime_ms(meter, now_ms);
    meter->since_ms = now_ms;
    meter->running = running;
}

static int64_t in_us(struct timeval time)
{
    return time.tv_sec * 1000000 + time.tv_usec;
}

void meter_add_reaped(struct meter *meter, const struct rusage *used)
{
    meter->reaped_cpu_us += in_us(used->ru_utime) + in_us(used->ru_stime);
    meter->reaped_io += (used->ru_inblock + used->ru_oublock) * BLOCK_SIZE;
    /* The largest single process: all that is known of one that lived between two samples. */
    meter->memory = MAX(meter->memory, used->ru_maxrss * 1024);
}

void meter_sample(struct meter *meter, const process_list *living, int64_t counted_cpu_ms,
                  int64_t counted_memory)
{
    int64_t cpu_ms = meter->reaped_cpu_us / 1000;
    int64_t memory = 0, virtual_memory = 0;
    vec_each(process, living) {
        cpu_ms += process->cpu_ms;
        memory += process->resident_bytes;
        virtual_memory += process->virtual_bytes;
    }
    cpu_ms = counted_cpu_ms < 0 ? cpu_ms : counted_cpu_ms;
    memory = counted_memory < 0 ? memory : counted_memory;
    meter->cpu_ms = MAX(meter->cpu_ms, cpu_ms);
    meter->memory = MAX(meter->memory, memory);
    meter->virtual_memory = MAX(meter->virtual_memory, MAX(virtual_memory, meter->memory));
}

/* The kernel's peak misses no spike, but includes the cache, of which a file that is written and
 * removed between two readings leaves no trace. So the peak is believed only as far as page faults
 * bear it out, or as far as all of the job's reading and writing cannot explain it. */
int64_t meter_judge_memory(struct meter *meter, struct memory_reading now, bool is_last)
{
    struct memory_reading last = meter->last;
    int64_t held = now.held;
    meter->last = now;
    meter->most_cache = MAX(meter->most_cache, now.cache);
    if (now.peak > last.peak)
        held = MAX(held, MIN(now.peak - MAX(last.cache, now.cache),
                             last.held + now.faulted - last.faulted));
    if (is_last)
        held = MAX(held, now.peak - meter->most_cache - meter->reaped_io);
    return held;
}

bool meter_can_rely_on_peak(const struct meter *meter)
{
    return meter->last.peak && meter->last.peak <= meter->memory + PEAK_SLACK;
}

struct usage meter_read(const struct meter *meter, int64_t now_ms)
{
    int64_t walltime_ms = meter_walltime_ms(meter, now_ms);
    /* Over less than a second, the cost of starting would swamp the percentage. */
    return (struct usage){.cput = meter->cpu_ms / 1000,
                          .walltime = walltime_ms / 1000,
                          .mem = meter->memory,
                          .vmem = meter->virtual_memory,
                          .cpupercent = meter->cpu_ms * 100 / MAX(walltime_ms, 1000)};
}
