#include "mom/contain/containment.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "mom/contain/cpus.h"
#include "mom/contain/gpus.h"
#include "mom/contain/host_info.h"
#include "mom/contain/ipc.h"
#include "mom/layout.h"

#define FIRST_TO_GO "1000" /* as oom_score_adj */

enum {
    MAX_CPUS = 8192,
    /* With less, not even a shell starts. */
#ifdef __SANITIZE_ADDRESS__
    MIN_MEMORY_LIMIT = 16 << 20,
#else
    MIN_MEMORY_LIMIT = 8 << 20,
#endif
};

static struct containment *create(const struct start_order *order, const char *node)
{
    struct containment *self = NEW(struct containment);
    *self = (struct containment){
        .node = node, .tag = order->tag, .key = order->key, .cpu_claim = -1, .alarm = -1};
    bool capped = true;
    wire_each(item, as_list(order->chunks)) {
        struct run_chunk chunk = READ(run_chunk, item);
        if (!text_equal(chunk.node, node))
            continue;
        self->ncpus += (size_t)chunk.ncpus.value;
        self->ngpus += (size_t)chunk.ngpus;
        int64_t mem = chunk.mem ? chunk.mem : chunk.mem_bound, vmem = chunk.vmem;
        self->memory_unbooked |= !chunk.mem && !vmem;
        self->memory_limit += mem && vmem ? MIN(mem, vmem) : MAX(mem, vmem);
        capped = capped && (mem > 0 || vmem > 0);
    }
    self->memory_limit =
        capped && self->memory_limit ? MAX(self->memory_limit, MIN_MEMORY_LIMIT) : 0;
    return self;
}

struct containment *containment_plan(const struct start_order *order, const char *node)
{
    struct containment *self = create(order, node);
    AUTO_FREE char *name = xasprintf("quiver.%s.%08x", run_key_name(self->key).text, arc4random());
    self->host_file = host_info_read(&self->host);
    self->cgroup = as_cgroup(self->host.cgroup);
    cgroup_descend(&self->cgroup, name);
    return self;
}

struct containment *containment_recall(const struct start_order *order, const char *node,
                                       const wire_value *recorded)
{
    struct containment *self = create(order, node);
    self->cgroup = as_cgroup(recorded);
    return self;
}

/* Setting up */

static const struct cgroup_folder *folder_for(const struct containment *self,
                                              enum controller controller)
{
    return &self->cgroup.folders[controller];
}

static char *join_numbers(const number_list *numbers)
{
    struct buf text = {0};
    vec_each(number, numbers)
        buf_printf(&text, "%s%d", text.size ? "," : "", *number);
    return buf_take(&text);
}

/* CUDA counts only the GPUs that it can open. Some programs take nothing but numbers. */
static void name_gpus(struct containment *self, wire_list gpus)
{
    bool alone = gpus.size && cgroup_has(&self->cgroup, CONTROL_DEVICES) && !self->host.partitioned;
    AUTO_BUF struct buf numbers = {0}, names = {0};
    for (size_t i = 0; i < self->gpus.count; i++) {
        struct gpu_info gpu = READ(gpu_info, gpus.size ? &gpus.ptr[self->gpus.items[i]] : NULL);
        int number = (int)given_or(gpu.number, self->gpus.items[i]);
        buf_printf(&numbers, "%s%d", i ? "," : "", number);
        buf_separate(&names, ",");
        if (!alone && gpu.name)
            buf_add_text(&names, gpu.name);
        else
            buf_printf(&names, "%d", alone ? (int)i : number);
    }
    vec_push(&self->variables, xasprintf("CUDA_VISIBLE_DEVICES=%s", buf_text(&names)));
    vec_push(&self->variables, xasprintf("PBS_GPUS=%s", buf_text(&numbers)));
    if (self->gpus.count)
        vec_push(&self->variables, xstrdup("CUDA_DEVICE_ORDER=PCI_BUS_ID"));
}

static bool close_other_gpus(const struct containment *self, wire_list gpus)
{
    VEC(dev_t) devices = {0};
    size_t own = 0;
    for (size_t index = 0; index < gpus.size; index++) {
        if (own < self->gpus.count && (size_t)self->gpus.items[own] == index) {
            own++;
            continue;
        }
        wire_each(device, as_list(READ(gpu_info, &gpus.ptr[index]).devices))
            vec_push(&devices, (dev_t)as_int(device, 0));
    }
    wire_each(device, as_list(self->host.unlisted))
        vec_push(&devices, (dev_t)as_int(device, 0));
    bool closed =
        control_close_devices(folder_for(self, CONTROL_DEVICES), devices.items, devices.count);
    vec_free(&devices);
    return closed;
}

static bool make_cgroup(struct containment *self, wire_list gpus, struct error *err)
{
    AUTO_FREE char *cpus = join_numbers(&self->cpus);
    /* Each further hierarchy adds to the cost of a short job. */
    if (!self->cpus.count)
        cgroup_drop(&self->cgroup, CONTROL_CPUSET);
    if (self->gpus.count >= gpus.size && !as_list(self->host.unlisted).size)
        cgroup_drop(&self->cgroup, CONTROL_DEVICES);
    if (!cgroup_create(&self->cgroup))
        return fail_errno(err, "cannot make the job's cgroup");
    if (!control_bind(folder_for(self, CONTROL_CPUSET), cpus))
        return fail_errno(err, "cannot bind the job to cpus %s", cpus);
    if (!close_other_gpus(self, gpus))
        return fail_errno(err, "cannot close other GPUs to the job");
    if (!self->memory_limit)
        return true;
    self->alarm = control_watch_memory(folder_for(self, CONTROL_MEMORY));
    return control_limit_memory(folder_for(self, CONTROL_MEMORY), self->memory_limit) ||
           fail_errno(err, "cannot limit the job's memory");
}

bool containment_set_up(struct containment *self, struct error *err)
{
    if (!self->host_file)
        return fail_plain(err, E_SYSTEM, "cannot read the node's file " HOST_INFO_FILE);
    wire_list gpus = as_list(self->host.gpus);
    if (self->ngpus && !gpus_claim(self->node, self->key, gpus, self->ngpus, &self->gpus, err))
        return false;
    name_gpus(self, gpus);
    self->cpu_claim = cpus_claim(as_list(self->host.domains), self->ncpus, &self->cpus);
    return make_cgroup(self, gpus, err);
}

void containment_release(struct containment *self)
{
    ipc_close(self->ipc, self->tag);
    self->ipc = NULL;
    if (!cgroup_remove(&self->cgroup))
        log_line("run %s: cannot remove its cgroup: %s", run_key_name(self->key).text,
                 strerror(errno));
    cgroup_free(&self->cgroup);
    if (self->ngpus)
        gpus_release(self->node, self->key);
    close_indirect(&self->cpu_claim);
    self->ngpus = 0;
    self->cpu_claim = -1;
}

void containment_free(struct containment *self)
{
    if (!self)
        return;
    close_indirect(&self->alarm);
    message_free(self->host_file);
    cgroup_free(&self->cgroup);
    vec_free(&self->cpus);
    vec_free(&self->gpus);
    strings_free(&self->variables);
    free(self);
}

/* The job's processes */

pid_t containment_fork(const struct containment *self)
{
    pid_t child = cgroup_fork(&self->cgroup);
    /* At once, while the child still has this process's descriptors. */
    if (child == 0 && !ipc_enter(self->ipc))
        _exit(1);
    return child;
}

static bool set_affinity(pid_t thread, const number_list *cpus)
{
    cpu_set_t set[MAX_CPUS / CPU_SETSIZE] = {0};
    vec_each(cpu, cpus)
        CPU_SET_S((size_t)*cpu, sizeof set, set);
    return !cpus->count || sched_setaffinity(thread, sizeof set, set) == 0;
}

bool containment_enter(const struct containment *self, struct error *err)
{
    /* Not that of whoever started the agent, if this process may lower it. */
    if (!self->memory_unbooked)
        cgroup_write("/proc/self", "oom_score_adj", "0");
    return (cgroup_join(&self->cgroup) && set_affinity(0, &self->cpus) &&
            (!self->memory_unbooked || cgroup_write("/proc/self", "oom_score_adj", FIRST_TO_GO))) ||
           fail_errno(err, "cannot contain the job");
}

void containment_give_way(const struct containment *self)
{
    if (!self->ncpus)
        setpriority(PRIO_PROCESS, 0, PRIO_MAX);
}

/* Suspension */

void containment_suspend(struct containment *self, bool frees_gpus)
{
    if (self->cpu_claim >= 0)
        cpus_release(self->cpu_claim);
    if (frees_gpus && self->ngpus) {
        gpus_release(self->node, self->key);
        self->gpus_released = true;
    }
}

static void move_threads(pid_t process, const number_list *cpus)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task", process);
    DIR *threads = opendir(path);
    int64_t thread = 0;
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (text_to_int(entry->d_name, &thread))
            set_affinity((pid_t)thread, cpus);
    closedir(threads);
}

/* With no cpus of its own, it may use any. */
static void move_to_cpus(const struct containment *self, const process_list *processes)
{
    number_list all = {0};
    wire_each(domain, as_list(self->host.domains))
        wire_each(cpu, as_list(domain))
            vec_push(&all, (int)as_int(cpu, 0));
    const number_list *cpus = self->cpus.count ? &self->cpus : &all;
    AUTO_FREE char *list = join_numbers(cpus);
    if (!control_bind(folder_for(self, CONTROL_CPUSET), list))
        log_line("run %s: cannot bind it to cpus %s: %s", run_key_name(self->key).text, list,
                 strerror(errno));
    vec_each(process, processes)
        move_threads(process->pid, cpus);
    vec_free(&all);
}

bool containment_resume(struct containment *self, const process_list *processes)
{
    if (self->gpus_released &&
        !gpus_claim_again(self->node, self->key, as_list(self->host.gpus), &self->gpus))
        return false;
    self->gpus_released = false;
    if (self->cpu_claim >= 0 &&
        !cpus_claim_again(self->cpu_claim, as_list(self->host.domains), self->ncpus, &self->cpus))
        move_to_cpus(self, processes);
    return true;
}

/* Measuring */

/* With each shared page divided among those who share it. */
static int64_t proportional_size(const struct process *process)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d", process->pid);
    AUTO_FREE char *text = cgroup_read(folder, "smaps_rollup");
    const char *line = strstr(text, "\nPss:");
    return line ? strtoll(line + strlen("\nPss:"), NULL, 10) * 1024 : 0;
}

/* The resident sizes come first, being far cheaper to read. */
static int64_t poll_memory(const process_list *living, int64_t known)
{
    int64_t resident = 0, proportional = 0;
    vec_each(process, living)
        resident += process->resident_bytes;
    if (resident <= known)
        return resident;
    vec_each(process, living)
        proportional += proportional_size(process);
    return proportional;
}

struct memory_reading containment_memory(const struct containment *self, const process_list *living,
                                         int64_t known)
{
    const struct cgroup_folder *folder = folder_for(self, CONTROL_MEMORY);
    if (!folder->path)
        return (struct memory_reading){.held = poll_memory(living, known)};
    /* One small file settles it for most short jobs. */
    int64_t peak = living->count ? 0 : control_memory_peak(folder);
    return peak && peak <= known ? (struct memory_reading){0} : control_read_memory(folder);
}

/* Cpu time alone would not do: the kernel adds it up late on a cpu that has no ticks. */
bool containment_was_idle(struct containment *self)
{
    int64_t cpu_us = self->last_cpu_us, charged = self->last_charged;
    self->last_cpu_us = control_cpu_us(folder_for(self, CONTROL_CPUTIME));
    self->last_charged = control_memory_charged(folder_for(self, CONTROL_MEMORY));
    return cpu_us && cpu_us == self->last_cpu_us && charged == self->last_charged;
}

bool containment_overran(struct containment *self, struct process_tree *tree)
{
    const struct cgroup_folder *folder = folder_for(self, CONTROL_MEMORY);
    eventfd_t alarms = 0;
    if (!self->memory_limit)
        return false;
    if (!folder->path && tree)
        process_tree_refresh(tree);
    if (!folder->path)
        return tree && poll_memory(&tree->members, self->memory_limit) > self->memory_limit;
    bool alarmed = self->alarm >= 0 && eventfd_read(self->alarm, &alarms) == 0;
    return control_hit_limit(folder, self->memory_limit, alarmed);
}

bool containment_was_starved(const struct containment *self)
{
    return control_memory_kills(folder_for(self, CONTROL_MEMORY)) > 0;
}
