/* One line on standard error, if that is a terminal, which is rewritten as the replays go on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct progress {
    bool visible;
    size_t replay, replay_count; /* from 1 */
    int64_t shown_at;
};

struct progress progress_create(size_t replay_count);
void progress_show(struct progress *progress, size_t jobs_ended, size_t job_count);
void progress_erase(const struct progress *progress);
