/* The run that a shepherd tends: its order, and the places that follow from it. No I/O. */
#pragma once

#include "common/proto/hooks.h"
#include "mom/messages.h"
#include "mom/owner/owner.h"

enum stream_id {
    STREAM_OUTPUT,
    STREAM_ERROR,
    STREAM_COUNT,
};

extern const struct stream_name {
    char letter;                /* as in qsub's options */
    const char *title, *suffix; /* in sentences; in the spool */
    const char *field;          /* in run.files */
} stream_names[STREAM_COUNT];

enum stream_route {
    ROUTE_SPOOLED, /* delivered once the job has ended */
    ROUTE_DIRECT,  /* written where it stays */
    ROUTE_JOINED,  /* written into the other stream */
};

struct stream {
    enum stream_route route;
    char *path; /* where the running job writes it */
};

struct job {
    const char *pbs_home, *node;
    const struct start_order *order;
    struct update_order current; /* the latest, or else as the order has it */
    struct run_verdict hooked;   /* what hooks changed in its launch */
    struct owner owner;
    struct containment *containment;

    /* The rest is set by job_plan. */
    char *cookie;
    char *script;     /* NULL for a command */
    char *node_file;  /* NULL on a sister */
    char *start_plan; /* for pbs_start; NULL unless it has a script or a terminal */
    char *receipt;    /* NULL if both streams are thrown away */
    char *tmpdir;
    char *sandbox; /* NULL unless the job has a private one */
    const char *jobdir;
    mode_t umask;
    struct stream streams[STREAM_COUNT];
};

/* The cookie and the tag of `begun` are random. The tag goes into the names of folders, so that no
 * other cluster uses them and no user can foresee them. */
void job_plan(struct job *job, const struct run_begun *begun);
void job_free_plan(struct job *job);

/* Whether the stream's letter is among `letters`, which may be NULL. */
bool stream_is_among(enum stream_id id, const char *letters);

/* HOST:PATH for the stream, as of the latest update. */
const char *job_place(const struct job *job, enum stream_id id);

/* Whether HOST:PATH is known to be on this host, or in a folder that all hosts share. */
bool job_place_is_here(const struct job *job, const char *place);

/* Where the stream belongs in the end, if its place is here. The caller frees it. */
char *job_destination(const struct job *job, enum stream_id id);

/* The same, as the order has it. */
char *job_first_destination(const struct job *job, enum stream_id id);

/* What the job's node file holds. The caller frees it. */
char *job_node_list(const struct job *job);

/* Whether the job may run again. Tools take a file at the final path as the end of the job, so such
 * a run must not put it there. */
bool may_run_again(const struct ending *ending);

/* Adds a remark to those that the job's comment gets. */
PRINTF_LIKE(2, 3) void add_note(struct buf *note, const char *format, ...);
