#include "mom/contain/sweep.h"

#include <dirent.h>

#include "common/io.h"
#include "mom/contain/containment.h"
#include "mom/layout.h"
#include "mom/record.h"

static void sweep_run(const char *node, struct run_key key)
{
    AUTO_RECORD struct record record = {0};
    AUTO_CLOSE int fd = record_claim(key);
    if (fd < 0 || !record_read(fd, &record) || !record.order || !record.begun)
        return;
    struct containment *left = containment_recall(record.order->body, node, record.begun->body);
    containment_release(left);
    containment_free(left);
}

void sweep_abandoned_runs(const char *node)
{
    DIR *folder = opendir(RECORDS_FOLDER);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct run_key key;
        if (run_key_parse(entry->d_name, &key))
            sweep_run(node, key);
    }
    closedir(folder);
}
