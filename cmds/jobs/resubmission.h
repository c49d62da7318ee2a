/* A submission that is made of a recalled job. What was stored ranks as a script's directives do,
 * so the command line's options are laid over it by the same rules. */
#pragma once

#include "common/client/submission.h"
#include "common/proto/recall.h"

struct resubmission {
    struct submission job; /* for put_submission */
    strings arguments;     /* which that borrows */
    bool has_new_members;  /* from the command line, in place of the stored ones */
    bool held_for_members;
};

struct resubmission_terms {
    strings words;       /* qsub's options */
    const char *indices; /* NULL, or the only subjobs to submit */
    char *const *environment;
    const char *directory;
};

/* `again` is zeroed at first. Free it whether or not this succeeds. */
bool resubmission_build(struct resubmission *again, const struct recall_reply *stored,
                        const struct resubmission_terms *terms, struct error *err);

/* Members with scripts of their own must join one by one. The first of these holds the job until
 * they have, unless the user holds it. The second makes them join the job `set`. */
void resubmission_hold(struct resubmission *again);
void resubmission_join(struct resubmission *again, const char *set);

void resubmission_free(struct resubmission *again);

#define AUTO_RESUBMISSION __attribute__((cleanup(resubmission_free)))
