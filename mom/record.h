/* A run's record on disk: frames that are only ever appended. The agent creates it, and hands it
 * to the shepherd with a lock on it, so a record that can be locked has no shepherd. */
#pragma once

#include "common/vec.h"
#include "mom/run_key.h"

enum {
    RECORD_VERSION = 1
};

/* The latest frame of each kind, or NULL. */
struct record {
    struct message *header;  /* `version`, `boot_id` */
    struct message *order;   /* run.start */
    struct message *owner;   /* run.owner, if the agent knew the account */
    struct message *begun;   /* from here on, the owner's process may have run */
    struct message *update;  /* run.update */
    struct message *started; /* run.started */
    struct message *outcome; /* run.ended or run.failed */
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

/* Adds all of the frames or nothing. */
bool record_append(int fd, struct bytes frames);

/* Waits for the disk. */
bool record_sync(int fd);

void record_remove(struct run_key key);
bool record_is_removed(int fd);

/* What tells this boot of the host from the others. The caller frees it. */
char *read_boot_id(void);
