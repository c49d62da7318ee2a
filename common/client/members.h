/* The members of a job set as the server wants them: split at `||`, or each -L laid over the
 * common -l and -q, and one for each step of a range. A plain job has one. */
#pragma once

#include "common/client/job_options.h"

struct member {
    char *queue, *after, *name, *on; /* any may be NULL */
    settings variables;
    settings resources; /* without nfilter */
    strings filters;    /* all that apply */
    bool generated;     /* by a range */
    bool alternative;   /* written beside a || */
    bool own_walltime;  /* which beats the walltime_formula */
};

typedef VEC(struct member) member_list;

#define AUTO_MEMBERS __attribute__((cleanup(members_free)))

/* Notes the servers that they name, and drops a formula that none of them follows. Free `members`
 * whether or not it succeeds. */
bool members_build(struct job_options *options, member_list *members, struct error *err);
void members_free(member_list *members);

void put_members(struct writer *out, const char *key, const member_list *members);
