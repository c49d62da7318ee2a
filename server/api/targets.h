/* The jobs that a request names. */
#pragma once

#include "common/proto/requests.h"
#include "server/request/request.h"

struct target {
    struct jobid id;
    char *label; /* the id in full, for messages */
    struct job *job;
    bool lacks_brackets; /* an array was named by its number alone */
};

#define AUTO_TARGET __attribute__((cleanup(target_free)))

/* False also while the request waits for history. Free the target either way. */
bool target_find(struct request *request, const char *text, struct target *target,
                 struct error *err);
void target_free(struct target *target);

/* The next subjob after `index` that the target names and its array has, or -1. */
int64_t target_next_subjob(const struct target *target, int64_t index);

/* Sets `index` to the one subjob named, or INDEX_NONE. False for a range or an unknown index. */
bool target_single(const struct target *target, int64_t *index, struct error *err);

/* Whether the caller is the job's owner, an operator or a manager. */
bool may_control(const struct request *request, const struct job *job);

enum target_flag {
    TARGET_SUBJOBS = 1 << 0,  /* subjobs may be named */
    TARGET_FINISHED = 1 << 1, /* so may finished jobs */
    TARGET_REWRITES = 1 << 2, /* each job may take in all of the request */
    TARGET_DELETES = 1 << 3,  /* a damaged job that an operator names is deleted */
    TARGET_STOPS = 1 << 4,    /* it may end runs, so as for a deletion an array needs its [] */
};

typedef bool (*target_action)(struct request *request, const struct target *target,
                              struct error *err);

/* Acts on each of `ids` that the user may control, and replies with the `failures`. Does nothing
 * while the request waits for something. */
void targets_act(struct request *request, target_action act, unsigned flags);

/* As targets_act, without a reply, for an action that only gathers what the real one will need. */
void targets_prepare(struct request *request, target_action prepare, unsigned flags);

/* Finds the member in play that has this number or name. It is NULL if neither is given. */
bool member_named(struct maybe_int named, const char *name, const struct job *job,
                  struct member **member, struct error *err);
