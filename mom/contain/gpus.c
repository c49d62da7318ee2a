#include "mom/contain/gpus.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/io.h"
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

bool gpus_claim(const char *node, struct run_key key, size_t present, size_t wanted,
                number_list *indices, struct error *err)
{
    AUTO_FREE char *target = link_target(node, key);
    AUTO_CLOSE int folder = open_claims();
    if (folder < 0)
        return fail_errno(err, "cannot open the claims on GPUs");
    for (size_t index = 0; indices->count < wanted; index++) {
        if (present && index == present)
            return fail_plain(err, E_BUSY, "it needs %zu GPUs, and %zu of the host's %zu are free",
                              wanted, indices->count, present);
        AUTO_FREE char *name = xasprintf("%zu@%s", index, present ? "" : node);
        if (faccessat(folder, name, F_OK, 0) == 0)
            continue;
        unlinkat(folder, name, 0);
        if (symlinkat(target, folder, name) != 0)
            return fail_errno(err, "cannot claim GPU %zu", index);
        vec_push(indices, (int)index);
    }
    return true;
}

void gpus_release(const char *node, struct run_key key)
{
    AUTO_FREE char *target = link_target(node, key);
    int fd = open_claims();
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char found[PATH_MAX] = "";
        if (readlinkat(fd, entry->d_name, found, sizeof found - 1) > 0 && text_equal(found, target))
            unlinkat(fd, entry->d_name, 0);
    }
    closedir(folder);
}
