/* PBS's Exit_status for ends that are not the job's own doing. docs/running-jobs.md lists them. */
#pragma once

enum {
    EXIT_STATUS_LOST = -4,
    EXIT_STATUS_RERUN = -11,
    EXIT_STATUS_LAUNCH_REFUSED = -17,
    EXIT_STATUS_DELETED_BY_HOOK = -19,
    EXIT_STATUS_MEMORY = -27,
    EXIT_STATUS_CPUT = -28,
    EXIT_STATUS_WALLTIME = -29,
    EXIT_STATUS_SIGNALLED = 256, /* plus the signal */
    EXIT_STATUS_NEVER_RAN = 265, /* as if killed, which workflow tools read as cancelled */
};
