/* Holds a run to its share of this node: the sum of its chunks here. The shepherd stays outside.
 * docs/containment.md says what is enforced, and how. */
#pragma once

#include "mom/contain/controls.h"
#include "mom/contain/hardware.h"
#include "mom/contain/ipc.h"
#include "mom/contain/processes.h"
#include "mom/messages.h"

/* The shepherd kills, freezes and counts through its `cgroup`, and opens its `ipc`. */
struct containment {
    const char *node, *tag;
    struct run_key key;
    size_t ncpus, ngpus;
    int64_t memory_limit; /* 0 for none */
    bool memory_unbooked; /* a chunk asked for none, so the node may run out */
    struct message *host_file;
    struct host_info host; /* what that says */
    struct cgroup cgroup;
    struct ipc *ipc;
    number_list cpus, gpus;
    int cpu_claim;
    bool gpus_released;
    int alarm;         /* readable when it is time to ask containment_overran; or -1 */
    strings variables; /* NAME=VALUE, for the job's environment */
    int64_t last_cpu_us, last_charged; /* as containment_was_idle found them */
};

/* Touches nothing yet. The order and the node's name must outlive it. */
struct containment *containment_plan(const struct start_order *order, const char *node);

/* `recorded` is its `cgroup`, which must be in the run's record before containment_set_up. This
 * gives what another shepherd needs for containment_release. */
struct containment *containment_recall(const struct start_order *order, const char *node,
                                       const wire_value *recorded);

/* Claims cpus and GPUs, and makes the cgroup. Release it even after a failure. */
bool containment_set_up(struct containment *self, struct error *err);

/* For a job that has been stopped: lets other jobs have its cpus, and perhaps its GPUs. */
void containment_suspend(struct containment *self, bool frees_gpus);

/* Takes them back. If other jobs have its cpus, its `processes` move to others. They cannot move to
 * other GPUs, so this is false until their own are free. */
bool containment_resume(struct containment *self, const process_list *processes);

/* Kills whatever is left, removes the cgroup and gives up the claims. It may be repeated. */
void containment_release(struct containment *self);
void containment_free(struct containment *self);

/* As fork. The child must call containment_enter before it gives up its rights. */
pid_t containment_fork(const struct containment *self);
bool containment_enter(const struct containment *self, struct error *err);

/* For the child, once it is the owner. A job with no cpu here yields to those that have one. */
void containment_give_way(const struct containment *self);

/* Without a cgroup, it measures the `living`. What cannot come to more than `known` may be left
 * unmeasured. */
struct memory_reading containment_memory(const struct containment *self, const process_list *living,
                                         int64_t known);

/* Whether its cgroup shows that the job has done nothing since the last call. */
bool containment_was_idle(struct containment *self);

/* Whether the job needs more memory than its limit. Without a cgroup, this measures `tree`,
 * unless that is NULL. */
bool containment_overran(struct containment *self, struct process_tree *tree);

/* Whether the kernel has killed a process of the job for lack of memory. */
bool containment_was_starved(const struct containment *self);
