/* A job, its members and its runs. A plain job is a set of one. An array is one job, the indices
 * that have not started, and a run for each subjob that is under way. */
#pragma once

#include "common/pbs/policy_words.h"
#include "server/model/depends.h"
#include "server/model/identity.h"
#include "server/model/run.h"
#include "server/model/slices.h"
#include "server/model/subjob_waits.h"

enum job_state {
    JOB_NEW,
    JOB_QUEUED,
    JOB_HELD,
    JOB_WAITING,
    JOB_RUNNING,
    JOB_SUSPENDED,
    JOB_BEGUN,
    JOB_FINISHED,
    JOB_STATE_COUNT,
};

enum hold {
    HOLD_SYSTEM = 1 << 0,
    HOLD_OPERATOR = 1 << 1,
    HOLD_USER = 1 << 2,
};

/* Records store the numbers of the next two: add to them only at the end. */

enum member_state {
    MEMBER_IN_PLAY,
    MEMBER_LOST,       /* another member started */
    MEMBER_WITHDRAWN,  /* by qdel --member */
    MEMBER_REPLACED,   /* by qalter */
    MEMBER_UNUSED,     /* the job ended without it */
    MEMBER_SUPERSEDED, /* its run failed, and a fallback took over. Never in an array */
};

enum job_ending {
    ENDING_NATURAL,
    ENDING_DELETED,
    ENDING_ABORTED, /* by a dependency */
};

struct member {
    int number;
    enum member_state state;
    bool ran;
    bool own_walltime;    /* which the job's formula leaves alone */
    bool under_threshold; /* see server/jobs/threshold.h */
    int turned_away;      /* by hooks, at its start; not stored */
    int copy_of;          /* the written member that a retry has grown it from, or 0 */
    const char *aim;      /* interned; with that, see growth_aim */
    const char *on;       /* interned; the causes of a written fallback, or NULL */
    struct shape *shape;
    struct program *program;
    const char *name, *directory; /* interned, or NULL; see member_directory */
    int64_t after;                /* seconds */
    int64_t since;
    int64_t paused,
        uncounted; /* see server/jobs/eligibility.h: since when, or 0; and the seconds before */
    int64_t rank;  /* 0 for its job's; see member_begin_waiting */
    const char *first_queue; /* interned: the one that it was submitted to */
    const char *last_reason; /* interned: why it was passed over */

    int64_t backoff_until_ms; /* after it was turned away; not stored */
};

/* A deletion or a rerun of many subjobs, which goes on in slices: see server/jobs/delete.h. */
struct stopping {
    rangeset left;
    enum pending_action action;
    const char *by; /* interned */
    bool force;

    /* Not stored. */
    struct work work;
    struct job *job;
};

struct array {
    rangeset submitted, remaining;
    int64_t begun;
    bool failed;                /* a subjob did */
    bool succeeded;             /* under first_success, whatever the others do */
    struct stopping *stopping;  /* NULL unless some subjobs have yet to be stopped */
    struct subjob_waits *waits; /* NULL until a subjob has to wait by itself */
    rangeset aborted;           /* deleted since their counterparts failed */
    int64_t aborted_by;         /* the array of those, or 0 for several */

    /* Not stored. */
    int64_t failed_in_a_row;   /* subjobs that have failed to start since one last did */
    int64_t preempting;        /* runs */
    int64_t reviewed_revision; /* for which those were last looked at */
    bool trouble_mailed;
    struct {
        rangeset dropped; /* out of turn, since `remaining` was last stored apart */
        rangeset aborted; /* since then */
        bool outdated;    /* too many for that */
    } journal;
    struct {
        rangeset unsent, sent, avoiding; /* see server/sched/requeued.h; the last were sent too */
        uint64_t terms;
    } mirror;
};

/* The allocator rounds a size above 320 bytes up to 384, so small fields lie together. */
struct job {
    int64_t id, rank;
    int64_t revision; /* of what the scheduler decides on; not stored */
    enum job_state state;
    unsigned holds;
    unsigned char announced_holds; /* see server/model/holds.h */
    bool erased;                   /* from history, now or when it ends */
    int winner;                    /* the member that a job that is no array started with */
    struct identity owner;         /* interned; `group` is the one that it runs as */
    props attributes;              /* those that were set */
    VEC(struct member) members;
    struct run *runs;
    uint32_t active_runs, waiting_runs;
    struct array *array;
    struct depends *depends;
    struct accrual
        *accrual; /* NULL unless it has had an eligible_time; see server/jobs/accrual.h */
    int64_t created, queued, modified, eligible_ms;

    /* For its files. The texts are interned, and may be NULL. */
    int64_t first_order_ms; /* what has changed since may be its own output */
    const char *home;       /* its owner's, where it was submitted */
    const char *started_as; /* its name, if it was renamed after its start */

    const char *deleted_by;
    int64_t finished, exit_status;
    enum job_ending ending;

    /* Not stored. Each group is written only by the module that it is named after. They lie
     * here because a side table would cost a look-up on every change to a job. */
    struct {
        int strays;
    } after_restore;
    struct {
        struct queue *counted_in;
        int64_t wake_ms;
    } lifecycle;
    struct {
        struct tally *tally;
    } limits;
    struct {
        int64_t deleted_in; /* the serial number of a request, which may name the job twice */
    } control;
    struct {
        bool pending, offered, upcoming;
    } mirror;
    struct {
        bool unsaved;
        bool lists_apart, lists_awaited; /* see server/store/job_lists.h */
    } journal;
    struct {
        bool awaited;
    } request;
    struct {
        unsigned char side; /* of a search for a cycle that has reached it */
    } depend;
    struct {
        uint32_t seat;
        struct lane *lane;
    } backlog;
};

struct job *job_create(const struct identity *owner);
void job_free(struct server *server, struct job *job);

/* With INDEX_NONE, the id of the job itself, array or not. The caller frees it. */
char *job_id(const struct server *server, const struct job *job, int64_t index);

/* What was set, or else the attribute's fallback, or NULL. */
const char *job_attribute(const struct job *job, enum job_attribute attribute);
void job_set_attribute(struct job *job, enum job_attribute attribute, const char *value);

struct run_criteria job_criteria(const struct job *job);
bool job_is_set(const struct job *job);
bool job_has_started(const struct job *job);
struct member *job_member(const struct job *job, int64_t number);
size_t job_members_in_play(const struct job *job);

/* Members other than those that the owner took away. */
size_t job_set_size(const struct job *job);

/* The one that `run` is pinned to, or else the winner, or else the first. `run` may be NULL. */
struct member *job_shown_member(const struct job *job, const struct run *run);

/* The -d with which it joined, or else the job's, or NULL. */
const char *member_directory(const struct job *job, const struct member *member);

/* Makes room, so that adding that many costs one allocation. */
void job_expect_members(struct job *job, size_t more);

/* Takes the holds on its shape and program, and numbers it. */
struct member *job_add_member(struct job *job, struct member member);

struct run *job_run(const struct job *job, int64_t index);
void job_add_run(struct job *job, struct run *run);

/* Counts a run in by its state, or out with a `sign` of -1. */
void job_count_run(const struct run *run, int sign);
int64_t job_preempting_runs(const struct job *job);
void run_forget(struct server *server, struct run *run);

unsigned holds_parse(const char *letters);
const char *holds_format(unsigned holds);

struct run_key run_key_of(const struct run *run);

/* The indices of an array's runs that have not ended, among `named` unless that is NULL. */
rangeset job_live_subjobs(const struct job *job, const rangeset *named);

/* Whether its deletion was acknowledged, and has yet to be carried out. `run` may be NULL. */
bool subjob_awaits_deletion(const struct run *run);
void stopping_free(struct stopping *stopping);

/* Both take subjobs out of an array's `remaining`. The first is false if it was not there, and the
 * second gives those that were. */
bool array_remove(struct job *job, int64_t index);
rangeset array_take(struct job *job, const rangeset *named);

/* Those of `remaining` that have no hold or dependency of their own. */
const rangeset *array_startable(const struct job *job);
struct subjob_waits *waits_of(struct job *job);

/* A subjob's own holds. `run` is its run, or NULL. */
unsigned subjob_holds(const struct job *job, int64_t index, const struct run *run);

/* Whether it waits for its counterpart. The index may be INDEX_NONE. */
bool subjob_is_awaiting(const struct job *job, int64_t index);

struct depends *depends_of(struct job *job);

bool depends_block(const struct job *job);

/* The state that the facts call for. */
enum job_state job_due_state(const struct job *job, int64_t now);
/* Whether a job that is no array has its run under way, and whether anything of a job was ever
 * confirmed to run. */
bool job_is_running(const struct job *job);
bool job_ever_ran(const struct job *job);

char job_state_letter(enum job_state state);

/* The holds that were set, and the one that stands for unmet dependencies and for strays. */
unsigned job_holds(const struct job *job);

/* How many starts its state and max_run_subjobs allow, whatever is left to start. */
int64_t job_room(const struct job *job);

/* How many starts it could take now. `requeued` is a subjob that waits for another run, or NULL
 * for the job itself or its fresh subjobs. */
int64_t job_startable(const struct job *job, const struct run *requeued);

/* The time before which it may not start, or 0. */
int64_t job_execution_time(const struct job *job);

bool job_is_interactive(const struct job *job);

/* Whether only room or time keeps it from starting. */
bool job_is_waiting(const struct job *job);
