/* What the owner's processes note in the spool about a run's output: how its paths stood at the
 * start, and how far the delivery has come. It lets a second delivery finish the first. */
#pragma once

#include "mom/job/job.h"

/* All 0 if there is no file. */
struct file_state {
    int64_t inode, size, changed_ns;
};

/* It is stored as it is, and a later release may read it: add to it only at the end. */
struct receipt {
    int64_t began_ms; /* 0 if nothing was noted at the start */
    struct stream_receipt {
        struct file_state before;
        int64_t offset; /* as in struct delivery */
        int64_t delivered;
    } streams[STREAM_COUNT];
    /* A bit for each of the first entries of stageout: it is done; its target was not there. */
    uint64_t stored, new_targets;
    int64_t sizes[STREAM_COUNT]; /* as their delivery began; 0 before that */
};

/* As of now, also on a network file system. */
struct file_state file_state_of(const char *path);

struct receipt receipt_blank(void);

/* A run goes on without its receipt, should that be out of reach. */
struct receipt receipt_read(const struct job *job);
void receipt_write(const struct job *job, const struct receipt *receipt);

/* Names the run's drafts, so that a second attempt finds the first one's. The caller frees it. */
char *receipt_draft_tag(const struct job *job, const struct receipt *receipt);

/* Whether the owner can write no more in the spool. */
bool spool_is_full(const struct job *job);
