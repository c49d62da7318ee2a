/* What failed starts say about nodes. One failure may as well be the job's fault, so it only makes
 * the node suspect. The node rests once the same job, or one like it, has started elsewhere, or at
 * once if no job could be the cause. A rest keeps off the jobs of the owner who met the fault, so
 * that nobody can close a node to others, and everyone's once a second owner has met one.
 * None of this is stored: a new server finds out again. */
#pragma once

#include "server/model/job_walk.h"
#include "server/model/vnode.h"

/* One owner's latest start on one node has failed. Its texts are interned. */
struct node_fault {
    const char *node, *owner, *why;
    enum start_failure failure;
    int rests;          /* so far; 0 while the node is only suspect */
    int64_t until_ms;   /* the end of the rest, or 0 */
    bool serves_others; /* another owner's job has started there since */
    int64_t first_ms, latest_ms;
    int64_t job;  /* that failed last */
    int failures; /* of different jobs or subjobs */
};

struct backoff {
    VEC(struct node_fault) faults;
    strings changed_owners;     /* whose jobs the scheduler must get again */
    struct job_walk offering;   /* which sends those */
    struct job_walk forgetting; /* the failed starts from before a change to the hooks */
    int64_t review_ms;
};

/* The length of a pause that follows `earlier` ones. */
int64_t pause_ms(int earlier);

/* `again` if this job or subjob has failed there before. */
void backoff_note_failure(struct server *server, const struct job *job, struct failed_start start,
                          bool again);

/* The run has started, which clears its nodes for its owner. */
void backoff_note_start(struct server *server, const struct run *run);

/* The job's failure there was the node's fault, or its own. */
void backoff_blame_node(struct server *server, const struct job *job, struct failed_start start);
void backoff_blame_job(struct server *server, const struct job *job, struct failed_start start);

/* Whether the failure is one that the node is known to cause. */
bool node_is_blamed(const struct server *server, const struct job *job, struct failed_start start);

/* Adds the nodes that rest for the job's owner, and with `suspects` those that are suspect. */
void backoff_list(const struct server *server, const struct job *job, bool suspects,
                  strings *nodes);

/* Whether it rests, and has started nobody's job since. */
bool vnode_is_backed_off(const struct server *server, const struct vnode *vnode);

/* Why it rests or last rested, until a job of that owner starts there; or NULL. */
const struct node_fault *node_fault(const struct server *server, const struct vnode *vnode);

/* The node may have been mended, so it is tried at once. */
void backoff_end(struct server *server, struct vnode *vnode);

/* Hooks have changed, so their rejections no longer count. */
void backoff_forget_hooks(struct server *server);

/* Adds sentences for `quiver status` to a list. */
void backoff_put_problems(const struct server *server, struct writer *out);

/* For the nodes' timer. */
void backoff_review(struct server *server);
void backoff_free(struct backoff *backoff);
