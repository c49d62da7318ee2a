#include "mom/contain/hardware.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <hwloc.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/io.h"

#define GPUS_FILE "gpus"

enum {
    NVIDIA_VENDOR = 0x10de,
    NVIDIA_MAJOR = 195,
};

static void find_cpus(struct hardware *hardware, hwloc_topology_t topology)
{
    hwloc_bitmap_t usable = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology));
    hwloc_get_cpubind(topology, usable, HWLOC_CPUBIND_THREAD);
    for (hwloc_obj_t numa = NULL;
         (numa = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, numa));) {
        number_list cpus = {0};
        hardware->memory += (int64_t)numa->attr->numanode.local_memory;
        for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_inside_cpuset_by_type(
                                          topology, numa->cpuset, HWLOC_OBJ_PU, cpu));)
            if (hwloc_bitmap_isset(usable, cpu->os_index))
                vec_push(&cpus, (int)cpu->os_index);
        /* Two kinds of memory may lie beside the same cpus. */
        hwloc_bitmap_andnot(usable, usable, numa->cpuset);
        hardware->cpus += (int64_t)cpus.count;
        if (cpus.count)
            vec_push(&hardware->domains, cpus);
    }
    hwloc_bitmap_free(usable);
}

/* The word after `label`, or NULL. The caller frees it. */
static char *word_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    if (!at)
        return NULL;
    at += strlen(label);
    at += strspn(at, " \t");
    return xmemdup(at, strcspn(at, " \t\n"));
}

static bool add_device(struct gpu *gpu, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISCHR(status.st_mode))
        return false;
    vec_push(&gpu->devices, status.st_rdev);
    return true;
}

/* A card that the driver does not know is of no use to a job. */
static void add_nvidia_gpu(struct hardware *hardware, const struct hwloc_pcidev_attr_s *card)
{
    AUTO_FREE char *address =
        xasprintf("%04x:%02x:%02x.%x", card->domain, card->bus, card->dev, card->func);
    AUTO_FREE char *path = xasprintf("/proc/driver/nvidia/gpus/%s/information", address);
    AUTO_BUF struct buf text = {0};
    read_file_at(AT_FDCWD, path, SIZE_MAX, &text);
    AUTO_FREE char *minor_text = word_after(buf_text(&text), "Device Minor:");
    int64_t minor = 0;
    if (!minor_text || !text_to_int(minor_text, &minor))
        return;
    struct gpu gpu = {.name = word_after(buf_text(&text), "GPU UUID:")};
    vec_push(&gpu.devices, makedev(NVIDIA_MAJOR, (unsigned)minor));

    AUTO_FREE char *pattern = xasprintf("/dev/dri/by-path/pci-%s-*", address);
    glob_t displays = {0};
    glob(pattern, 0, NULL, &displays);
    for (size_t i = 0; i < displays.gl_pathc; i++)
        add_device(&gpu, displays.gl_pathv[i]);
    globfree(&displays);
    vec_push(&hardware->gpus, gpu);
}

static void find_gpus(struct hardware *hardware, hwloc_topology_t topology)
{
    for (hwloc_obj_t card = NULL; (card = hwloc_get_next_pcidev(topology, card));)
        if (card->attr->pcidev.vendor_id == NVIDIA_VENDOR)
            add_nvidia_gpu(hardware, &card->attr->pcidev);
}

static bool parse_gpu(struct gpu *gpu, const char *line, const char *path, struct error *err)
{
    AUTO_STRINGS strings words = text_split(line, ' ');
    vec_each(word, &words) {
        if (word == words.items && **word != '/')
            gpu->name = xstrdup(*word);
        else if (!add_device(gpu, *word))
            return fail_plain(err, E_SYSTEM, "%s: %s is not a character device", path, *word);
    }
    return gpu->devices.count || fail_plain(err, E_SYSTEM, "%s: %s has no device", path, line);
}

static bool parse_gpus(struct hardware *hardware, const char *text, const char *path,
                       struct error *err)
{
    AUTO_STRINGS strings lines = text_split(text, '\n');
    vec_each(line, &lines) {
        if (**line == '#')
            continue;
        vec_push(&hardware->gpus, (struct gpu){0});
        if (!parse_gpu(&hardware->gpus.items[hardware->gpus.count - 1], *line, path, err))
            return false;
    }
    return true;
}

bool hardware_find(struct hardware *hardware, const char *home, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/" GPUS_FILE, home);
    AUTO_BUF struct buf listing = {0};
    bool listed = read_file_at(AT_FDCWD, path, SIZE_MAX, &listing);
    if (!listed && errno != ENOENT)
        return fail_errno(err, "cannot read %s", path);

    /* The plugins would load GPU libraries into the agent, and call on X displays. */
    setenv("HWLOC_PLUGINS_PATH", "", true);
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) != 0)
        return fail_errno(err, "cannot start hwloc");
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE,
                                   HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    bool loaded = hwloc_topology_load(topology) == 0 || fail_errno(err, "cannot find the hardware");
    if (loaded)
        find_cpus(hardware, topology);
    if (loaded && !listed)
        find_gpus(hardware, topology);
    hwloc_topology_destroy(topology);
    return loaded && parse_gpus(hardware, buf_text(&listing), path, err);
}

void hardware_free(struct hardware *hardware)
{
    vec_each(cpus, &hardware->domains)
        vec_free(cpus);
    vec_each(gpu, &hardware->gpus) {
        free(gpu->name);
        vec_free(&gpu->devices);
    }
    vec_free(&hardware->domains);
    vec_free(&hardware->gpus);
}
