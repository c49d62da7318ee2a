/* A cohort is what waits in one queue for one identity with one job priority. Those that differ in
 * nothing else also share a common one. A cohort remembers how limits and pools have refused its
 * jobs, so that one refusal stands for all that ask as much. */
#pragma once

#include "sched/state/index.h"

/* A user, group or project. */
struct account {
    const char *name;       /* interned; the key */
    uint64_t releases;      /* how many of its runs have ended */
    struct cohort *cohorts; /* that it owns, the highest priority first */
    size_t holders;
    UT_hash_handle hh;
};

/* Of jobs that have at least this much of a measure, and would last at least this long. */
struct refusal {
    size_t measure;
    double amount, duration;
    bool of_slots;         /* as well as of starts */
    bool by_runs_alone;    /* so no slot that moves can end it */
    bool of_preemptors;    /* whatever they stop */
    bool of_whole_nodes;   /* whatever they ask for, since they take those */
    unsigned spared_words; /* a bit for each sharing_word that it does not hold for */

    /* It holds until that account's next release, or if there is none, for one pass. */
    const struct account *account;
    uint64_t epoch, moves, count;
};

struct cohort_key {
    struct queue *queue;         /* kept alive by the lanes' shapes */
    struct account *accounts[3]; /* of the owner, group and project; NULL in a common cohort */
    int64_t priority;
    int64_t rota, slotless; /* a common cohort has these too; the second is 0 or 1 */
    const char *targets;    /* its preempt_targets, if it may preempt; kept alive likewise */
};

struct cohort {
    struct cohort_key key;
    uint64_t number;       /* as index.h says; its highest bit sets scavengers apart */
    struct cohort *common; /* NULL in a common cohort */
    size_t holders;
    VEC(struct refusal) refusals;
    struct cohort *prev, *next; /* among its owner's */

    /* See order.h. */
    struct lane *lanes;
    bool outranks;      /* its owner has had a cohort of a lower priority */
    struct cell *index; /* of its lanes, if so */
    uint64_t searched_in;

    /* In that pass, no job of its owner and priority has a turn to lend before this. */
    uint64_t lends_in;
    struct turn lends_from;
    UT_hash_handle hh;
};

/* Zeroed is empty. It owns nothing once every cohort is released. */
struct cohorts {
    struct cohort *by_key;
    struct account *accounts;
    VEC(uint32_t) spare_serials;
    size_t slotless;      /* how many have that in their key */
    uint64_t pass, epoch; /* no refusal outlasts its epoch */
    uint64_t moves;       /* of slots that were laid in their pass */
};

struct cohort *cohort_hold(struct cohorts *cohorts, const struct member *member);
void cohort_release(struct cohorts *cohorts, struct cohort *cohort);

/* The first of the cohorts that have the same owner as this one. */
static inline struct cohort *cohort_highest(const struct cohort *cohort)
{
    return cohort->key.accounts[0]->cohorts;
}

/* `name` is NULL, or the interned name of the cohort's user, group or project whose release ends
 * it. */
void cohort_refuse(const struct cohorts *cohorts, struct cohort *cohort, struct refusal refusal,
                   const char *name);

/* By which the cohort, or its common one, denies all below the cell a start, and with `slots` a
 * slot too; or NULL. `words` has a bit for each sharing_word that they may have. */
const struct refusal *cohort_refusal(const struct cohorts *cohorts, const struct cohort *cohort,
                                     const struct cell *cell, bool slots, unsigned words,
                                     bool preempting);

/* A run of this interned user, group or project has ended. Gives the cohorts that it owns. */
const struct cohort *cohorts_release_name(struct cohorts *cohorts, const char *name);
