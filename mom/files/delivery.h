/* Putting a stream of output at the path that its owner asked for. Call it as the owner.
 *
 * A new file appears whole. What is there already, be it a link, a device or a pipe, is written to
 * and never replaced. A file is emptied first, unless it holds other output of the same job. */
#pragma once

#include "common/base/error.h"
#include "mom/files/disk.h"

struct delivery {
    /* Each of these shows that the file holds output of this job, unless it is 0 or NULL. */
    int64_t since_ms;   /* it has changed since then */
    int64_t touched;    /* it has this inode, which has changed during the run */
    const char *filled; /* it is this file, to which the other stream went */

    int64_t folders; /* how many of the path's last folders are made if they are missing */

    /* A second attempt adds only what the first did not. For that, `note_offset` is told where in
     * the file the stream is about to go, and `offset` is what it was told last, or -1. */
    int64_t offset;
    bool (*note_offset)(void *context, int64_t offset);
    void *context;
};

/* True once it is on the disk. `tag` names the draft, and is the same for each attempt.
 * `to` may become a second name of `from`, which grows with it from then on. */
bool deliver_file(const char *from, const char *to, const char *tag, const struct delivery *how,
                  struct error *err);

/* The same for a draft, which becomes the file if there is none. False and errno on failure. */
bool deliver_draft(struct draft *draft, const char *to, const struct delivery *how);

/* For a stream that is written while the job runs. -1 and errno on failure. */
int delivery_open(const char *path, const struct delivery *how);

void delivery_make_folders(const char *path, int64_t count);

/* Where the output of a run goes: to its destination if `aside` is negative, or else next to that,
 * under this run number. The caller frees it. */
char *output_path(const char *destination, int64_t aside);
