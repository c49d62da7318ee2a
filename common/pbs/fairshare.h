/* Fairshare: a tree of shares, usage that decays, and the factor that they make. An entity is
 * whoever fairshare_entity says is charged. */
#pragma once

#include <uthash.h>

#include "common/base/error.h"
#include "common/base/props.h"
#include "common/base/text.h"
#include "common/pbs/resource.h"

/* Holds the entities that a tree does not name. */
#define SHARE_UNKNOWN "unknown"

/* A job's names. Any may be NULL or empty. */
struct share_names {
    const char *user, *group, *project, *account, *queue;
};

bool share_entity_is_valid(const char *kind);

/* The name that fairshare_entity, `kind`, charges. It may lie in `scratch`. */
const char *share_entity(const char *kind, struct share_names names, struct buf *scratch);

/* Measures of usage that are no resource. */
#define SHARE_BY_PRICE "charge_formula"
#define SHARE_BY_TIME "running job"
#define SHARE_BY_CPU_TIME "used cpu"

/* One of those, or the name of a resource, by fairshare_usage_res or else fairshare_resource. NULL
 * if the first cannot be read. The caller frees it. */
char *share_measure(const char *usage_res, const char *resource);
bool share_measure_is_resource(const char *measure);

/* In resource-seconds. Zeroed is none. */
struct share_usage {
    double amount;
    double rate; /* what its running jobs hold */
    int64_t as_of;
};

/* Decays the amount up to `now`, and adds what ran meanwhile. */
void share_usage_advance(struct share_usage *usage, int64_t now, int64_t half_life);

struct share_account {
    struct share_usage usage;
    size_t runs;
    bool unsaved; /* for the server */
    UT_hash_handle hh;
    char name[];
};

/* An entity's account in a table, which gets it if need be. A NULL name is SHARE_UNKNOWN. An
 * account is freed with free. */
struct share_account *share_account_of(struct share_account **table, const char *name);

/* How fast a run with this Resource_List and this price accrues usage. A size counts in gb. Cpu
 * time is charged only at a run's end. */
double share_rate(const char *measure, const resource_table *resources, const props *resource_list,
                  int64_t price);

/* Counts a run in with a `sign` of 1, or out with -1. Advance the usage first. */
void share_account_book(struct share_account *account, double rate, int sign);

struct share {
    char *path;       /* "physics/alice"; "" for the root */
    const char *name; /* its last part */
    struct share *parent;
    int64_t shares, children_shares;
    double usage; /* with its children's */

    /* Set by share_tree_weigh. */
    double target; /* its part of the whole cluster */
    double burden; /* its part of all usage, drawn towards its parent's */
    double factor; /* 1 without usage, 0.5 on target, and halved for each further target used */
    UT_hash_handle hh;
};

/* Made for one reckoning: read, charge, weigh. A parent comes before its children. */
struct share_tree {
    struct share *root, *by_name;
    struct share *unknown; /* the root, if nothing is listed */
};

#define AUTO_SHARE_TREE __attribute__((cleanup(share_tree_free)))

/* `physics=60,physics/alice=3,bio=40`, or NULL for equal shares. Free the tree either way. */
bool share_tree_read(const char *text, struct share_tree *tree, struct error *err);
void share_tree_free(struct share_tree *tree);

/* An entity that is not listed gets one share of `unknown`. */
void share_tree_charge(struct share_tree *tree, const char *entity, double usage);
void share_tree_weigh(struct share_tree *tree);

/* Reads `text` as share_tree_read does, charges every account, and weighs. */
void share_tree_reckon(struct share_tree *tree, const char *text, struct share_account *accounts);

/* NULL if it is neither listed nor charged. */
struct share *share_find(const struct share_tree *tree, const char *name);

/* What share_tree_weigh would give an entity that share_find does not know. */
struct share share_newcomer(const struct share_tree *tree);
