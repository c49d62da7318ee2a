/* Finds where the cgroups of jobs can go. */
#pragma once

#include "mom/contain/cgroup.h"

/* The parent of jobs' cgroups, with the controllers that have passed a trial. It is the cgroup
 * named by `delegated`, as /proc/PID/cgroup would show it, in the hierarchies that have it, and
 * otherwise this process's own. `delegated` may be NULL. Logs why a controller is left out. */
struct cgroup hierarchy_find(const char *delegated);
