/* What one run of a job cost. An E or R record holds all of it, so reading needs no memory of the
 * records before it. */
#pragma once

#include "common/base/wire.h"
#include "common/pbs/end_cause.h"
#include "common/pbs/log_record.h"

enum label {
    LABEL_USER,
    LABEL_GROUP,
    LABEL_ACCOUNT,
    LABEL_PROJECT,
    LABEL_QUEUE,
    LABEL_COUNT,
};

/* As a record, an option and a column name them. */
extern const char *const label_names[LABEL_COUNT];

enum {
    UNKNOWN = -1
};

/* That of a requeued run whose record gives none. -1 is a status. */
#define NO_EXIT_STATUS INT64_MIN

/* Its texts are the record's, and "" where that has none. Amounts are seconds and bytes, and any
 * but `elapsed`, `ncpus` and `ngpus` may be UNKNOWN. */
struct charge {
    const char *id, *name, *set;
    const char *labels[LABEL_COUNT];
    const struct log_record *record; /* NULL if it was unpacked */
    bool ends_job;                   /* or else the job was requeued */
    enum end_cause cause;            /* never END_DELETED, which only the D record tells */
    int64_t start, end, elapsed;
    int64_t wait;   /* of a job's first run, from when it became eligible */
    int64_t member; /* 0 for a plain job */
    int64_t exit_status;
    int64_t ncpus, ngpus, cput, asked_walltime, asked_memory, used_memory;
    int64_t paid; /* by a budget, as in credit.h */
};

enum charge_result {
    CHARGE_MADE,
    CHARGE_NONE,
    CHARGE_DAMAGED,
};

enum charge_result charge_read(const struct log_record *record, struct charge *charge,
                               struct error *err);

/* Of one term of `exec_host`: four for `a/0*4`, and one for `a/0`. */
int64_t host_slot_cpus(const char *slot);

/* The packed form, which docs/protocol/job_queries.md describes. It is a fifth of the record, and
 * is stored. A record that is no run's adds nothing, and one that is damaged adds what is wrong. */
void charge_pack(struct buf *out, const struct log_record *record);

/* Takes the first from `packed`, into which its texts point. CHARGE_NONE at the end. */
enum charge_result charge_unpack(struct bytes *packed, struct charge *charge, struct error *err);
