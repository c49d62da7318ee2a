/* The scheduler's records of work that waits and runs. scheduler.def defines their terms. */
#pragma once

#include "common/pbs/wait_clocks.h"
#include "common/proto/preempt_method.h"
#include "common/proto/scheduler.h"
#include "sched/cluster/fit_cache.h"
#include "sched/state/families.h"
#include "sched/state/levels.h"
#include "sched/time/pools.h"
#include "sched/time/turn.h"

/* What is worked out from a shape. Where each job asks for its own amounts there are millions, so
 * only a few keep one from step to step. See shape_request in bookings.h. */
struct shape_cache {
    struct shape *shape;
    uint64_t arrangement; /* of the cluster, for which it holds */
    struct request *request;
    struct fit_cache *fit; /* made on first use */
    draw_list draws;
    int64_t found_start; /* these two are of offer_any_later */
    node_list found_nodes;

    uint64_t refused_in;     /* the last pass in which it could not start */
    uint64_t overcharged_in; /* the last in which whole nodes were too much for one's limits */
    struct limit_breach overcharge;  /* valid in that pass */
    struct shape_cache *prev, *next; /* NULL unless it may be dropped */
};

struct queue {
    char *name;
    props attributes;
    int64_t priority;
    bool started, preemptible;
    int64_t kill_delay;
    bool has_depth; /* these three are for depths.h */
    size_t depth, slots_taken;
    int64_t rota;       /* see rotation.h; 0 until it needs one */
    int64_t best_rank;  /* the highest that its jobs can have for preemption */
    struct queue *home; /* NULL, but for a user's reservation: whose nodes and limits it has */
    struct limiters limiters; /* these two are made by bookings.c */
    pool_list pools;
    struct shape *shapes;
    int64_t runs; /* that are booked in it, or in a queue whose home it is */
    size_t holders;
    UT_hash_handle hh;
};

struct shape {
    int64_t id;
    const char *avoid; /* interned; NULL but in a copy for jobs that keep off these nodes */
    struct queue *queue;
    struct shape *prev_in_queue, *next_in_queue;
    const char *select; /* interned */
    props resources;
    int64_t shortest, longest; /* the walltimes that it may be planned with */
    uint32_t holders;
    bool shrinks;
    bool soft;           /* those are its soft_walltime; see shape_walltime */
    bool assumed;        /* the turns of members written after its own rest on its feasibility */
    uint8_t feasibility; /* as priority.c last found it */
    uint64_t judged_in;  /* the mirror's capacity_stamp then */

    struct shape_cache *cache;
    struct reservation *reservation; /* that it runs within, once it has had a cache */
    struct outline outline;

    uint64_t hopeless_in;  /* the mirror's capacity_stamp when it last had no start at any time */
    uint64_t explained_in; /* the last pass after which its reason was worked out */
    const char *reason;    /* interned; as last sent */
    UT_hash_handle hh;
};

struct member {
    struct turn_item item;
    struct lane *lane; /* NULL outside the order */
    struct candidate *candidate;
    struct shape *shape;
    int64_t number, since;
    int64_t from;       /* when it comes into play, or 0 */
    int64_t least_rank; /* of its turn, if it or one before it was added or changed later */
    int64_t delay;      /* see delays.h */
};

enum pick {
    PICK_DEFAULT,
    PICK_ORDER,
    PICK_EARLIEST_FINISH,
    PICK_LEAST_DELAY,
};

struct candidate {
    struct job_key key;
    struct job_owner identity; /* interned */
    int64_t revision, rank, priority;
    int64_t place;    /* its rank, or the later one that it took in exchange; see order.h */
    int64_t standing; /* that, or the earlier one that it has borrowed */
    int64_t count, proposed;
    int64_t most; /* subjobs at a time, or -1 */
    int64_t preempted, preempted_by;
    enum pick pick;
    bool front;
    bool slotless;                 /* topjob_ineligible */
    bool keeps_slot, standby;      /* see waiting_job in common/proto/scheduler.def */
    bool by_finish;                /* earliest_finish or least_delay is in force */
    bool by_delay;                 /* the latter is */
    bool accrues;                  /* see candidate_accrual */
    bool put_off;                  /* until it is prepared, or after refusals */
    bool upcoming;                 /* it is in the mirror's table of that name */
    bool in_line;                  /* see line.h */
    bool hopeless;                 /* it could never run, when priority_lead last looked */
    bool stays_ordinary;           /* see tentative.h */
    bool listed;                   /* scratch for wait_list.c */
    uint8_t refusals;              /* of its plans, by the server */
    int loans;                     /* each puts off its end by one call of candidate_free */
    uint32_t deferred_in;          /* the pass in which it left preemption to a later one */
    struct candidate *prev, *next; /* among those that have yet to enter the order */
    UT_hash_handle hh;
    size_t member_count;
    struct member members[];
};

/* When, where and for how long one member could run. Zeroed is none. */
struct offer {
    const struct member *member;
    int64_t start, duration;
    node_list nodes;
};

/* A job that runs, or a start that was proposed. */
struct run {
    struct job_key key;
    struct job_owner identity; /* interned */
    struct shape *shape;
    int64_t started;
    int64_t duration;      /* 0 for that of its shape */
    int64_t expected_end;  /* 0 unless it is planned by a soft_walltime */
    struct soft_run *soft; /* see soft_runs.h */
    props charge;          /* of a proposal for whole nodes, in place of its shape's resources */
    /* These are as in `run` (common/proto/scheduler.def). */
    int64_t paused, cput, preempted;
    const char *released; /* interned */
    enum preempt_method stopping;
    bool suspended, resuming, preempting, rerunnable, fixed;
    int loans;                 /* each puts off its end by one call of catalog_free_run */
    int64_t paused_until;      /* 0, or the time up to which `paused` counts; see paused_runs.h */
    struct ranked_run *ranked; /* see ranked_runs.h */
    UT_hash_handle hh;
    size_t chunk_count;
    const char *nodes[]; /* interned names */
};

typedef VEC(const struct run *) run_list;

/* Shapes, and what they share. A record lives while something holds it. */
struct catalog {
    struct shape *shapes;       /* those that the server has not withdrawn; each is held once */
    struct shape *copies;       /* by `id` and `avoid` */
    struct shape_cache *caches; /* those that may be dropped, the oldest first */
    size_t cache_count;
    struct queue *queues;
    struct families families;
    struct levels levels;
};

static inline struct queue *queue_home(struct queue *queue)
{
    return queue->home ? queue->home : queue;
}

/* Creates it if it is unknown, stopped and without attributes. */
struct queue *queue_hold(struct catalog *catalog, const char *name);
void queue_release(struct catalog *catalog, struct queue *queue);

/* NULL if it is unknown. */
struct shape *catalog_find_shape(const struct catalog *catalog, int64_t id);

/* True if it changed what a known shape asks for. */
bool shape_put(struct catalog *catalog, struct shape_change change);
void shape_withdraw(struct catalog *catalog, int64_t id);
struct shape *shape_retain(struct shape *shape);

/* The longest that it may run, and by how much that exceeds what it is planned with. */
int64_t shape_walltime(const struct shape *shape);
int64_t shape_overrun(const struct shape *shape);

void catalog_release_shape(struct catalog *catalog, struct shape *shape);

/* Lets catalog_trim drop the shape's cache. Call it once its family keeps its filters compiled. */
void catalog_list_cache(struct catalog *catalog, struct shape *shape);

/* Drops the oldest of those caches, but for `kept`. */
void catalog_trim(struct catalog *catalog, size_t kept);

/* Interned; NULL if it has none. */
const char *shape_preempt_targets(const struct shape *shape);

/* Whether it could outrank any job, and has not given that up. It has had a cache. */
bool shape_may_preempt(const struct shape *shape);

/* One that preemption has stopped, or is stopping, puts its owner over no soft limit. */
static inline bool run_counts_softly(const struct run *run)
{
    return !run->stopping && !run->resuming;
}

static inline bool job_key_equal(struct job_key a, struct job_key b)
{
    return a.job == b.job && a.index == b.index;
}

/* The names of the nodes, as a list. */
void put_nodes(struct writer *out, const char *key, const struct cluster *cluster,
               const node_list *nodes);

/* `text` may be NULL. */
enum pick pick_read(const char *text);

/* From the fields of a `waiting_job`. Members of an unknown shape are left out. */
struct candidate *candidate_read(struct catalog *catalog, const wire_value *message);
void candidate_free(struct catalog *catalog, struct candidate *candidate);

/* NULL unless eligible_time_enable is set. It lies after the members, so as to cost others nothing.
 */
static inline struct accrual *candidate_accrual(struct candidate *candidate)
{
    return candidate->accrues ? (struct accrual *)(candidate->members + candidate->member_count)
                              : NULL;
}

/* NULL if the table, such as the mirror's `candidates` or `upcoming`, lacks it. */
struct candidate *candidate_find(struct candidate *table, struct job_key key);

/* Declares `member`, each of a candidate's in turn. */
#define member_each(member, candidate)                                                             \
    for (__typeof__ (&(candidate)->members[0])(member) = (candidate)->members;                     \
         (member) < (candidate)->members + (candidate)->member_count; (member)++)

void offer_assign(struct offer *offer, const struct offer *other);

/* From a `run` message. NULL if its shape is unknown. */
struct run *run_read(struct catalog *catalog, const wire_value *message);
struct run *run_of_member(const struct member *member, const struct cluster *cluster,
                          const node_list *nodes, int64_t now, int64_t duration);

/* What limits and pools count. */
static inline const props *run_charge(const struct run *run)
{
    return run->charge.count ? &run->charge : &run->shape->resources;
}

static inline bool run_list_has(const run_list *runs, const struct run *run)
{
    vec_each(other, runs)
        if (*other == run)
            return true;
    return false;
}

/* When its walltime is up, and when it is planned to end. */
int64_t run_walltime_end(const struct run *run);
int64_t run_expected_end(const struct run *run);
void catalog_free_run(struct catalog *catalog, struct run *run);
