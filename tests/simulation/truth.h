/* What users were told and what happened on the nodes, kept apart from what any daemon believes.
 * The promises are judged by this. */
#pragma once

#include "common/pbs/jobid.h"
#include "mom/run_key.h"
#include "tests/simulation/overrides.h"
#include "tests/simulation/world.h"

#define MISSING_FOLDER "/missing"

enum {
    MAX_SUBJOBS = 4,
    MAX_NEEDS = 4,
};

struct run {
    int64_t ordered_step; /* at which its order was committed */
    unsigned nodes;       /* a bit for each */
    bool executed, lost_shepherd;
    bool evicted;   /* its requeueing or deletion by preemption was committed */
    bool completed; /* it exited by itself */
    int64_t exit_status;
    bool accounted; /* by an E or an R record */
};

struct stored_fate {
    bool started, ended, succeeded;
};

struct need {
    struct job *parent;
    int64_t index;
    const char *kind;
};

/* What has an id in the accounting log: a job, an array or a subjob. */
struct unit {
    VEC(struct run) runs;             /* by number, from 1 */
    int64_t member;                   /* that was executed last */
    unsigned failed_on;               /* a bit for each node */
    int64_t requeues;                 /* R records that name preemption */
    int64_t recoveries, memory_kills; /* R records with a retry_cause; those with mem */
    bool executing;
    bool doomed, deleted; /* a qdel was sent; one has succeeded */
    bool held;            /* by a qhold of this subjob that has succeeded */
    bool aborted;         /* by its counterpart, as the database says */
    char last_run_record; /* S, R or E */
    bool has_deletion_record;
    struct stored_fate stored;
};

struct job {
    int64_t id; /* 0 until it is committed */
    char name[16];
    int64_t subjobs; /* 0 unless it is an array */
    bool endless, rerunnable, finish_one, first_success, dependent;
    bool recovers, has_fallback, scavenges; /* see fallbacks.h */
    bool bad;                               /* it can start nowhere until the faults stop */
    struct unit units[1 + MAX_SUBJOBS];
    struct need needs[MAX_NEEDS];
    int need_count;
    bool has_rivals;

    /* By the replies that users got. */
    bool acknowledged, held, seen_finished;
    bool end_followed; /* by an event, or by a listing after events were missed */
    int64_t members, alterations, priority;

    bool busy;              /* with a command that needs to know the fields above */
    bool reshaped;          /* a change to its members was sent */
    bool forced;            /* a qdel -W force was sent */
    bool reserved;          /* it has named a reservation, whose end may delete it */
    int64_t starts_allowed; /* by the hook, less those that were made */
    bool paused;            /* a suspension was asked for */
    bool released;          /* a qrls -h s was sent */
    int refusals_by_nodes;  /* by their hooks */
    int reruns_under_way;
    int64_t last_rerun_step;

    /* By the database. */
    bool finished, drops_subjobs, has_abort_record;
    bool aborted; /* by a dependency */
    int64_t alteration_records, copies;
    uint64_t members_added, members_deleted; /* a bit for each */
};

typedef VEC(struct job *) job_list;

/* In the order in which users began to submit them. */
extern job_list jobs;

struct job *job_add(void);

/* These fail the seed if there is none. */
struct job *job_with_id(int64_t id);
struct job *job_with_name(const char *name);
struct unit *unit_of(struct job *job, int64_t index);
struct run *run_with_key(struct run_key key);

/* By a reboot, or for want of a lease. */
void truth_node_lost_runs(int node);
void truth_node_welcomed(int node);

/* Whether it lost a node or a shepherd. */
bool run_was_harmed(const struct run *run);

/* Whether a qrerun may have met it. */
bool run_was_recalled(const struct job *job, const struct run *run);
