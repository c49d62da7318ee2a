/* Plays the server to a real scheduler core, over the real messages. Job N's shapes are N*10+1,
 * N*10+2, ...; the queues `work`, `low` and `high` are started, with priorities 0, -1 and 1.
 * backfill_depth is 0 until the server's attributes are replaced. */
#pragma once

#include "common/pbs/attribute.h"
#include "common/proto/scheduler.h"
#include "sched/sched.h"
#include "tests/unit/common/check.h"

enum {
    MAX_MEMBERS = 4,
    MAX_JOBS = 100,
};

struct ask {
    const char *select, *place, *filter, *queue;
    int64_t walltime;  /* 0 for none */
    const char *other; /* the rest of the Resource_List, like "licences=2 ncpus=4" */
};

struct job {
    struct ask members[MAX_MEMBERS]; /* up to the first without a select */
    const char *owner, *group, *pick;
    bool front, slotless;
    int64_t priority, count; /* a count of 0 is a plain job */
    int64_t started, since;
    int64_t granted; /* the walltime of its latest start, if it shrinks to fit */
};

struct estimate {
    int64_t start, member; /* 0 if it has none */
    char nodes[32];
};

struct server {
    struct sched *sched;
    struct writer out;         /* frames for the scheduler, until the next sync */
    struct job jobs[MAX_JOBS]; /* by number, from 1; that is also the rank */
    int64_t job_count;
    int64_t now, wake;
    struct estimate estimates[MAX_JOBS]; /* the places on the calendar */
    int64_t projected[MAX_JOBS];         /* the latest answer to `estimate`; 0 for none */
    char *comments[MAX_JOBS * 10];
    size_t reasons_sent, passes;
    int64_t refused_job; /* its plans are refused in the next pass */
    VEC(int64_t) answers;
    struct buf answer; /* the latest: "MEMBER@NODE+NODE", "NODE+NODE", or the failure's text */
    struct buf
        why; /* the latest: for each member "MEMBER@START" or "MEMBER never", and its lines */
    struct buf trace;
};

#define AUTO_SERVER __attribute__((cleanup(server_stop)))

/* Each of the `nodes`, which are separated by `;`, is as for put_node. */
struct server *server_start(const char *nodes);

/* The same, with the default backfill_depth. */
struct server *server_start_backfilling(const char *nodes);
void server_stop(struct server **server);

/* Delivers what is in `out`. The second adds a `sync`. */
void deliver(struct server *server);
void send_sync(struct server *server);

/* The site has model, color, tags, fast, age, scratch (consumable), seats (first node alone) and
 * licences (not of hosts). `without` leaves one of them out, and may be NULL. */
void define_resources(struct server *server, const char *without);

/* "NAME ncpus=4 queue=high Priority=2 down" */
void put_node(struct server *server, const char *description);

/* `attributes` is like "started=True Priority=1". A `~` stands for a blank in a value. */
void put_server(struct server *server, const char *attributes);
void put_sched(struct server *server, const char *attributes);
void put_queue(struct server *server, const char *name, const char *attributes);

/* Adds such `attributes` to the open frame, and ends it. */
void end_with_attributes(struct writer *out, const char *attributes);

void put_shape(struct server *server, int64_t id, const struct ask *ask);

/* Writes a `why` or a `place` about a job, as `schema` says. */
void ask_about(struct server *server, const struct schema *schema, int64_t number);

int64_t submit(struct server *server, struct job job);

#define submit_plain(server, ...) submit(server, (struct job){.members = {{.select = __VA_ARGS__}}})

/* `nodes` is like "a+b", with "-" for one that the run has left. */
void put_run(struct server *server, int64_t job, int64_t index, int64_t member, const char *nodes,
             bool suspended);
void end_run(struct server *server, int64_t job, int64_t index);

/* Without an `ask` it is maintenance. `nodes` is like "a+b", or NULL. */
void reserve(struct server *server, const char *name, int64_t start, int64_t end,
             const struct ask *ask, const char *nodes);

/* Sets the clock, and ends a plain job. */
void end_at(struct server *server, int64_t now, int64_t job);

/* Syncs and accepts starts until none follow. Gives them as "JOB@NODE+NODE JOB.MEMBER@NODE ...",
 * where member 1 is not named. Subjobs get the indexes 0, 1, ... */
const char *settle(struct server *server);

/* The same for one pass. */
const char *make_pass(struct server *server);

#define assert_starts(server, expected) assert_string_equal(settle(server), expected)

/* Like "2@100:a+a 3.2@150:b", by job number. */
const char *estimates(struct server *server);

#define assert_estimates(server, expected) assert_string_equal(estimates(server), expected)

/* For a job's first member. */
const char *reason_of(const struct server *server, int64_t job);
