/* A run's record on disk: frames that are only ever appended. The agent creates it, and hands it
 * to the shepherd with a lock on it, so a record that can be locked has no shepherd. */
#pragma once

#include "common/base/vec.h"
#include "mom/messages.h"

enum {
    RECORD_VERSION = 1
};

enum frame_kind {
    FRAME_HEADER,
    FRAME_ORDER,
    FRAME_OWNER,
    FRAME_BEGUN,
    FRAME_UPDATE,
    FRAME_STARTED,
    FRAME_PROGRESS,
    FRAME_KILL,
    FRAME_EXITED,
    FRAME_OUTCOME,
    FRAME_KIND_COUNT,
};

/* The latest frame of each kind, or NULL; and what it says, or zeros. */
struct record {
    struct message *frames[FRAME_KIND_COUNT];
    struct record_header header;
    struct start_order order;
    struct run_owner owner;
    struct run_begun begun;
    struct update_order update; /* without one, as the order has it */
    struct started_report started;
    struct run_progress progress;
    struct kill_order kill;
    struct run_exited exited;
};

/* How far a run has come. Records store the numbers. */
enum stage {
    STAGE_RUNNING = 0,
    STAGE_ENDED = 1,      /* its status is known, though processes may be left */
    STAGE_DELIVERING = 2, /* its epilogue has run */
    STAGE_DELIVERED = 3,  /* only its folders are left */
};

#define AUTO_RECORD __attribute__((cleanup(record_free)))

typedef VEC(struct run_key) run_keys;

/* Adds the key of every record. False and errno on failure. */
bool records_list(run_keys *keys);

/* Both give a locked descriptor, or -1 and errno: EEXIST if there is such a record already,
 * EWOULDBLOCK if a shepherd has it. */
int record_create(struct run_key key, const char *boot_id, struct bytes frames);
int record_claim(struct run_key key);

/* Cuts off a last frame that was written only in part. False, with nothing read, for the record
 * of a later release. */
bool record_read(int fd, struct record *record);
void record_free(struct record *record);

/* For a record that a shepherd holds. Reads it as if `more` frames followed. */
bool record_peek(struct run_key key, struct bytes more, struct record *record);

/* Puts a copy with `more` frames in its place. A shepherd that was killed inside the kernel keeps
 * its lock, but on the old file. */
bool record_renew(struct run_key key, struct bytes more);

/* What a run of this boot has used by now, if it is still going. 0 if that is not known. */
int64_t record_walltime_ms(const struct record *record);

/* Adds all of the frames or nothing. */
bool record_append(int fd, struct bytes frames);

/* Waits for the disk. */
bool record_sync(int fd);

void record_remove(struct run_key key);
bool record_is_removed(int fd);

/* What tells this boot of the host from the others. The caller frees it. */
char *read_boot_id(void);
