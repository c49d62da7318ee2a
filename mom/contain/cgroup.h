/* A job's cgroup: one folder in each hierarchy that has a controller which the job needs.
 * Functions that fail leave errno set. */
#pragma once

#include <sys/types.h>

#include "common/base/wire.h"

enum controller {
    CONTROL_CPUTIME,
    CONTROL_MEMORY,
    CONTROL_CPUSET,
    CONTROL_DEVICES,
    CONTROL_FREEZER, /* of version 1; every cgroup of version 2 can freeze */
    CONTROL_COUNT,
};

/* Zeroed is no cgroup. Controllers of one hierarchy have equal paths. */
struct cgroup {
    struct cgroup_folder {
        char *path; /* NULL if this controller is not used */
        bool v2;
    } folders[CONTROL_COUNT];
};

#define AUTO_CGROUP __attribute__((cleanup(cgroup_free)))

/* As version 1 names it. */
const char *controller_name(enum controller controller);

void put_cgroup(struct writer *out, const char *key, const struct cgroup *cgroup);
struct cgroup as_cgroup(const wire_value *map);
void cgroup_free(struct cgroup *cgroup);

/* Makes it stand for its child of that name. */
void cgroup_descend(struct cgroup *cgroup, const char *name);
void cgroup_drop(struct cgroup *cgroup, enum controller controller);
bool cgroup_has(const struct cgroup *cgroup, enum controller controller);

bool cgroup_create(const struct cgroup *cgroup);

/* As fork, for a process with one thread. The child is inside once it has called cgroup_join.
 * Neither takes the kernel's global lock on migration, which costs an RCU grace period. */
pid_t cgroup_fork(const struct cgroup *cgroup);
bool cgroup_join(const struct cgroup *cgroup);

/* No signal thaws it. False if it has no freezer. */
bool cgroup_freeze(const struct cgroup *cgroup, bool frozen);

void cgroup_kill(const struct cgroup *cgroup);

/* Kills what is left in it. False if it is still there after some seconds. */
bool cgroup_remove(const struct cgroup *cgroup);

bool cgroup_write(const char *folder, const char *file, const char *text);

/* The caller frees the text, which is empty if the file cannot be read. */
char *cgroup_read(const char *folder, const char *file);
