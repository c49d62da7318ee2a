/* What the commands ask of the server, and what each reply lets its user rely on. */
#pragma once

#include "common/proto/requests.h"
#include "tests/simulation/truth.h"

struct command {
    const struct request *request; /* NULL while the user is idle */
    struct job *job;
    int64_t index; /* of a subjob, or INDEX_NONE */
    int64_t value; /* the request's own */
};

struct request {
    const struct schema *schema;
    void (*write)(struct command *command, struct writer *out);
    void (*replied)(struct command *command, const wire_value *reply); /* may be NULL */
    bool exclusive;                                                    /* it makes the job busy */
};

extern const struct request qmgr, qmgr_import, qmgr_limit, pbs_rsub, pbs_rsub_ordinary, pbs_rdel,
    qsig_suspend, qsig_resume, qrun, qsub, qsub_join, qalter, qalter_members, qhold, qrls, qdel,
    qdel_subjob, qdel_member, qrerun, qstat;
