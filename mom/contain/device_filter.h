/* Version 2 of cgroups has no files for devices: a BPF program decides. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Closes these character devices to the cgroup at `folder`, while it exists. Sets errno. */
bool device_filter_attach(const char *folder, const dev_t *devices, size_t count);
