/* A run of a job or a subjob, and its table of transitions. A run on several hosts has a run_host
 * for its part on each. */
#pragma once

#include <uthash.h>

#include "common/base/props.h"
#include "common/pbs/exit_status.h"
#include "common/pbs/jobid.h"
#include "common/pbs/retry_causes.h"
#include "common/proto/preempt_method.h"
#include "common/proto/run.h"
#include "server/model/server.h"

/* Records store the numbers of these enums: add to them only at the end. */
enum run_state {
    RUN_WAITING, /* for its next start */
    RUN_ORDERED, /* its node has not confirmed the start */
    RUN_RUNNING,
    RUN_SUSPENDED,
    RUN_ENDED,
    RUN_PREEMPTING, /* it has its nodes, once its victims have stopped */
    RUN_STATE_COUNT,
};

/* What was asked of a run that is under way. */
enum pending_action {
    ACTION_NONE,
    ACTION_RERUN,
    ACTION_DELETE,
};

enum start_failure {
    FAILURE_NODE,  /* that no job could cause */
    FAILURE_OWNER, /* an account or a folder, which this node or every node may lack */
    FAILURE_STAGEIN,
    FAILURE_KILLED,
    FAILURE_HOST, /* one of its several nodes was lost */
    FAILURE_HOOK,
    FAILURE_LAUNCH,    /* no program, or a launch hook: on its last try, that ends the job */
    FAILURE_JOB,       /* that no node could mend */
    FAILURE_LOGIN,     /* its shell ended before its script, when it had counted as started */
    FAILURE_OLD_AGENT, /* that lacks what this job needs, and serves others well */
};

/* Where one chunk is. The slot tells a vnode's chunks apart in exec_host. */
struct site {
    const char *vnode;
    size_t slot;
    bool vacated; /* the run has ended on its host, and not yet on another */
};

/* The latest run of a job or a subjob. Its texts are interned. */
struct run {
    struct job *job; /* NULL for a subjob from history */
    int64_t index, number;
    enum run_state state;
    enum pending_action action;
    int member;        /* 0 while it is not pinned to one */
    int failed_starts; /* `number` counts these too */
    struct shape *shape;
    VEC(struct site) sites;
    struct run_hosts *hosts;  /* NULL unless it is under way on several hosts */
    const char *boot_id;      /* of its first host, when it was ordered */
    bool held_while_starting; /* so its start does not end its holds */
    bool vetted;              /* its order may go out, whatever runjob hooks there are */
    bool ever_ran, forced, maintenance, delivered;
    int64_t started, ended, session, exit_status;
    int64_t eligible_time; /* a subjob's: that of its array when it was placed */
    struct usage usage;
    struct output_span output_span, error_span;
    props measured; /* what hooks add to resources_used */
    const char *jobdir, *home, *deleted_by, *exceeded, *note;
    unsigned holds; /* of one subjob */
    const char *hold_comment;
    struct bill *bill; /* NULL if no budget pays for it, and it has the default price */

    struct kept_place *kept;       /* while it is preempting */
    struct preemption *preemption; /* see server/model/preemption.h */
    int stop_reports;              /* see server/jobs/victims.c; not stored */
    bool listed;                   /* for a moment, among a plan's victims */
    bool lost;                     /* for a moment, while its requeue is reported */

    struct recovery *recovery; /* see server/model/recovery.h; NULL for most */
    struct retries *retries;   /* NULL until a start has failed */
    int64_t hook_ask;          /* the call that is with the runjob hooks, or 0 */
    bool unsaved, order_sent, offered;
    bool in_doubt; /* its start counts for its nodes only once it is past its login */
    int unattended_reports;
    int signals;          /* its owner's signals and messages */
    int64_t signalled_at; /* the second that they count in */
    UT_hash_handle hh;
    struct run *prev, *next; /* among the server's active runs */
};

enum run_transition {
    RUN_ORDER,
    RUN_CONFIRM,
    RUN_SUSPEND,
    RUN_RESUME,
    RUN_REQUEUE,
    RUN_END,
    RUN_KEEP_PLACE,
    RUN_TRANSITION_COUNT,
};

enum run_host_state {
    HOST_WAITING, /* the first, until the others are ready */
    HOST_ORDERED,
    HOST_READY,
    HOST_ENDED,
};

/* What the run comes to once every part has ended. */
enum outcome {
    OUTCOME_NONE,
    OUTCOME_OWN_END,
    OUTCOME_LOST,
    OUTCOME_EXCEEDED, /* a limit, on another node than the first or over all of them */
    OUTCOME_UNSTARTED,
};

struct run_host {
    const char *name, *boot_id; /* its host's; interned */
    enum run_host_state state;
    struct usage usage;

    /* Not stored. */
    int64_t number; /* its place in the table */
    int stop_reports;
    bool order_sent;
    bool unheard;      /* its agent has connected again, and not yet said whether it runs on */
    bool over;         /* it has said that it knows of the end of the job's top process */
    bool cleared;      /* and that nothing is left there */
    int64_t leftovers; /* having killed so many processes */
    UT_hash_handle hh;
};

struct run_hosts {
    struct run_host *table; /* by host, and in the order of the chunks */
    const char *secret;     /* lets a process of the job start tasks */
    const char *tag;        /* gives the job's TMPDIR one name on all nodes */
    bool launched;          /* the first part was ordered */
    enum outcome outcome;
    enum start_failure failure; /* for OUTCOME_UNSTARTED */
    int64_t exit_status;        /* these two for OUTCOME_EXCEEDED */
    const char *exceeded;
    const char *why; /* for the comment */
    int64_t doubted; /* when a sister was lost while the script might have ended, or 0 */

    /* Not stored. */
    int64_t patient_until_ms; /* with a node that is down before the launch */
};

/* Its texts are interned. */
struct failed_start {
    const char *node, *why;
    enum start_failure failure;
};

/* Its failed starts: see server/jobs/retries.h. The texts are interned. */
struct retries {
    VEC(struct failed_start) nodes; /* the latest on each */
    int repeats;                    /* failures on a node that it had failed on before */
    int turned_away;

    /* Of the latest. */
    const char *node, *why;
    enum start_failure failure;
    int member;

    int64_t until_ms; /* it avoids those nodes until then; 0 once that has passed */
    bool set_aside;   /* and every other */
    bool any_suspect; /* it needs nodes on which its owner's other jobs have failed */
    bool last;
};

/* A run that ended for a cause, so that another follows. */
struct earlier_run {
    int64_t number, exit_status;
    enum retry_cause cause;
    int member;
    int next;     /* the member that takes its place. With 0, all are weighed again */
    bool retried; /* by `retry`, not by a written fallback */
};

struct recovery {
    VEC(struct earlier_run) runs;
    const char *failed_hosts; /* interned, and joined by commas */
    bool ordinary_only;       /* it was preempted, and has no retry left */
    bool stranded;            /* only the failed hosts could take it; not stored */
};

/* A run that a plan names. */
struct victim_run {
    struct run_key key;
    enum preempt_method method;
    int64_t rank;
};

typedef VEC(struct victim_run) victim_runs;

/* Of a run that is RUN_PREEMPTING. */
struct kept_place {
    victim_runs victims; /* those that are yet to stop, and perhaps more */
    bool told;           /* they have been ordered to */
    bool forced;         /* by qrun, which overrides holds */

    /* Not stored. */
    bool cleared; /* by the hooks */
    bool to_review;
    int64_t deadline_ms;      /* for the victims */
    int64_t patient_until_ms; /* with a node that is down, or 0 */
};

/* The texts are interned. */
struct preemption {
    /* How it gives way, or last did. A requeued run has this until it has started again. */
    enum preempt_method method;
    bool under_way; /* its nodes have yet to confirm it */
    int64_t time, rank;
    int64_t for_job;    /* or 0 */
    const char *for_id; /* of that job or subjob, or of a reservation. It may be NULL */
    int requeues;       /* of all its runs that had started */

    const char *displaced; /* whom it has itself preempted, in words */

    int64_t suspensions; /* counts the orders, so that a report can say which it has obeyed */
    int64_t suspended_at;
    int64_t paused;       /* seconds, before that */
    const char *released; /* see resource_outlasts_suspension */
    bool resumes;         /* as soon as there is room */

    /* Not stored. */
    VEC(struct run_key) awaited_by; /* runs that are preempting */
    enum preempt_method proposed;   /* for one of those, which hooks have yet to pass */
    bool overdue;                   /* it has not stopped in time */
    bool unreachable;               /* a plan was refused, since a node of it is silent */
    bool held_back;                 /* from resuming, by a reservation */
    int64_t resumes_after;          /* the sync that tells the scheduler of room for it, or 0 */
    bool to_review;                 /* see server/sched/resumption.c */
    int64_t mirrored_cput;
};

/* Whether it has nodes. One that is preempting has, but its job counts it as waiting. */
bool run_is_active(const struct run *run);

/* Whether its nodes may know of it. Both accept NULL. */
bool run_is_under_way(const struct run *run);

/* Whether it has nodes, and its start is not confirmed. */
bool run_is_starting(const struct run *run);

/* With its parts, and what is kept for it. */
void run_clear_sites(struct run *run);
void run_clear_kept_place(struct run *run);
void run_free(struct server *server, struct run *run);

/* False if the transition cannot happen in that state. */
bool run_next_state(enum run_state state, enum run_transition transition, enum run_state *next);

#define each_run_host(item, run)                                                                   \
    for (struct run_host * (item) = (run)->hosts ? (run)->hosts->table : NULL; (item);             \
         (item) = (item)->hh.next)

void run_hosts_free(struct run_hosts *hosts);

/* NULL if the run has no part on the host of this name. */
struct run_host *run_host_find(const struct run *run, const char *name);
struct run_host *run_host_add(struct run_hosts *hosts, const char *name);

/* A part on a host that does not execute the job. False for NULL. */
bool run_host_is_sister(const struct run *run, const struct run_host *part);

/* Whether it was ordered, and has not ended. */
bool run_host_is_live(const struct run_host *part);

/* Whether a subjob is held, or set aside for a while, by itself. `run` may be NULL. */
bool run_is_set_aside(const struct run *run);

void retries_free(struct retries *retries);

void retries_forget_nodes(struct retries *retries);

/* Whether its walltime lets it go on beyond `time`. */
bool run_outlasts(const struct run *run, int64_t time);
