#include "mom/contain/gpus.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/layout.h"

#define CLAIMS_FOLDER "../.gpus"

static char *link_target(const char *node, struct run_key key)
{
    return xasprintf("../%s/" RECORDS_FOLDER "/%s", node, run_key_name(key).text);
}

/* Shepherds take turns for as long as it is open. */
static int open_claims(void)
{
    mkdir(CLAIMS_FOLDER, 0700);
    int folder = open(CLAIMS_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || flock(folder, LOCK_EX) == 0)
        return folder;
    close_indirect(&folder);
    return -1;
}

/* A card's own number stays when others come and go, and its place in the list does not. */
static char *claim_name(size_t index, int64_t minor, const char *node)
{
    return minor < 0 ? xasprintf("%zu@%s", index, node) : xasprintf("nvidia%d", (int)minor);
}

static char *claim_name_at(wire_list present, size_t index, const char *node)
{
    struct gpu_info gpu = READ(gpu_info, present.size ? &present.ptr[index] : NULL);
    return claim_name(index, given_or(gpu.minor, -1), present.size ? "" : node);
}

static bool points_to(int folder, const char *name, const char *target)
{
    char found[PATH_MAX] = "";
    return readlinkat(folder, name, found, sizeof found - 1) > 0 && text_equal(found, target);
}

bool gpus_claim(const char *node, struct run_key key, wire_list present, size_t wanted,
                number_list *indices, struct error *err)
{
    AUTO_FREE char *target = link_target(node, key);
    AUTO_CLOSE int folder = open_claims();
    if (folder < 0)
        return fail_errno(err, "cannot open the claims on GPUs");
    for (size_t index = 0; indices->count < wanted; index++) {
        if (present.size && index == present.size)
            return fail_plain(err, E_BUSY, "it needs %zu GPUs, and %zu of the host's %zu are free",
                              wanted, indices->count, (size_t)present.size);
        AUTO_FREE char *name = claim_name_at(present, index, node);
        if (faccessat(folder, name, F_OK, 0) == 0)
            continue;
        unlinkat(folder, name, 0);
        if (symlinkat(target, folder, name) != 0)
            return fail_errno(err, "cannot claim GPU %zu", index);
        vec_push(indices, (int)index);
    }
    return true;
}

bool gpus_claim_again(const char *node, struct run_key key, wire_list present,
                      const number_list *indices)
{
    AUTO_FREE char *target = link_target(node, key);
    AUTO_CLOSE int folder = open_claims();
    bool all = true;
    vec_each(index, indices) {
        AUTO_FREE char *name = claim_name_at(present, (size_t)*index, node);
        if (faccessat(folder, name, F_OK, 0) != 0)
            unlinkat(folder, name, 0);
        all = (symlinkat(target, folder, name) == 0 || points_to(folder, name, target)) && all;
    }
    return all;
}

static void rename_claim(size_t index, const struct gpu *gpu)
{
    AUTO_CLOSE int folder = open_claims();
    AUTO_FREE char *before = claim_name(index, -1, ""), *after = claim_name(0, gpu->minor, "");
    if (faccessat(folder, before, F_OK, 0) == 0)
        renameat(folder, before, folder, after);
}

void gpus_carry_over(wire_list earlier, const struct gpu_list *gpus)
{
    for (size_t index = 0; index < earlier.size; index++)
        wire_each(device, as_list(READ(gpu_info, &earlier.ptr[index]).devices))
            vec_each(gpu, &gpus->offered)
                if (gpu->minor >= 0 && gpu_has_device(gpu, (dev_t)as_int(device, 0)))
                    rename_claim(index, gpu);
}

void gpus_release(const char *node, struct run_key key)
{
    AUTO_FREE char *target = link_target(node, key);
    int fd = open_claims();
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (points_to(fd, entry->d_name, target))
            unlinkat(fd, entry->d_name, 0);
    closedir(folder);
}
