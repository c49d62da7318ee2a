/* What a command that waits for a job exits with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline int end_shell_status(int64_t exit_status, bool deleted)
{
    enum {
        EXIT_DELETED = 3 /* PBS's */
    };
    return deleted ? EXIT_DELETED : (uint8_t)exit_status;
}
