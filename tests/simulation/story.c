#include "tests/simulation/story.h"

#include <inttypes.h>

#include "tests/simulation/agents.h"
#include "tests/simulation/blame.h"
#include "tests/simulation/books.h"
#include "tests/simulation/database.h"
#include "tests/simulation/follower.h"
#include "tests/simulation/head.h"
#include "tests/simulation/hook_workers.h"
#include "tests/simulation/leases.h"
#include "tests/simulation/promises.h"
#include "tests/simulation/scheduler.h"
#include "tests/simulation/shepherds.h"
#include "tests/simulation/site.h"
#include "tests/simulation/users.h"

enum {
    STORM_STEPS = 6000,
    MAX_CALM_STEPS = 100000,
    LONGEST_STEP_MS = 20,
    IDLE_MS = 200,
    CALM_IDLE_MS = 20000,
};

/* An action says whether it found something to do. Each seed sets its own pace for each, so that
 * one has a slow database, another a slow agent, and a third no reboots but many crashes. */

static struct work {
    bool (*act)(void);
    int64_t weight;
} works[] = {
    {head_start, 2},    {head_receive, 20},      {head_collect, 20}, {database_write, 8},
    {database_read, 8}, {scheduler_work, 10},    {agents_work, 15},  {shepherds_work, 8},
    {users_wait, 10},   {hook_workers_work, 10}, {follower_work, 2},
};

static struct upset {
    bool (*act)(void);
    int64_t rarity; /* in steps; 0 for never */
} upsets[] = {
    {network_break, 100},   {network_stall, 300},
    {database_fail, 800},   {head_crash, 500},
    {head_jump_clock, 800}, {scheduler_crash, 600},
    {agents_crash, 400},    {agents_reboot, 1000},
    {shepherds_crash, 800}, {head_crash_between_slices, 15},
};

static void set_pace(void)
{
    static const int64_t factors[] = {1, 4, 4, 16};
    for (size_t i = 0; i < COUNT_OF(works); i++)
        works[i].weight *= any_of(factors);
    for (size_t i = 0; i < COUNT_OF(upsets); i++)
        upsets[i].rarity = one_in(4) ? 0 : upsets[i].rarity * any_of(factors) / 4;
}

/* Draws actions by weight until one does something. False if none can. */
static bool work(void)
{
    int64_t weights[COUNT_OF(works)], total = 0;
    leases_expire();
    for (size_t i = 0; i < COUNT_OF(works); i++)
        total += weights[i] = works[i].weight;
    while (total > 0) {
        size_t i = 0;
        for (int64_t drawn = roll(total); drawn >= weights[i]; i++)
            drawn -= weights[i];
        if (works[i].act())
            return true;
        total -= weights[i];
        weights[i] = 0;
    }
    return false;
}

static void storm(void)
{
    int64_t steps_per_command = 8 + roll(40);
    for (world.step = 1; world.step < STORM_STEPS; world.step++) {
        for (size_t i = 0; i < COUNT_OF(upsets); i++)
            if (upsets[i].rarity && one_in(upsets[i].rarity))
                upsets[i].act();
        if (one_in(steps_per_command))
            users_type();
        world.now_ms += work() ? roll(LONGEST_STEP_MS) : IDLE_MS;
    }
}

static const struct job *unfinished_job(void)
{
    vec_each(job, &jobs)
        if ((*job)->acknowledged && !(*job)->seen_finished)
            return *job;
    return NULL;
}

static void calm(void)
{
    trace("the faults stop");
    world.calm = true;
    for (; world.step < STORM_STEPS + MAX_CALM_STEPS; world.step++) {
        /* Or agents that are refused again and again would keep an outage from ever ending. */
        world.now_ms += roll(LONGEST_STEP_MS);
        if (work())
            continue;
        if (users_are_idle() && !unfinished_job() && !shepherds.count)
            return;
        users_tidy_up();
        leases_skip(CALM_IDLE_MS);
        world.now_ms += CALM_IDLE_MS;
    }
    if (unfinished_job())
        broken("job %" PRId64 " never finishes", unfinished_job()->id);
    if (shepherds.count)
        broken("%s is never forgotten", shepherds.items[0]->name);
    broken("the cluster never comes to rest");
}

void story_play(uint64_t seed, bool tracing)
{
    world_begin(seed, tracing);
    set_pace();
    site_begin();
    blame_begin();
    storm();
    calm();
    follower_close();
    vec_each(job, &jobs) {
        if (!(*job)->acknowledged)
            continue;
        promises_close(*job);
        books_close(*job);
    }
    trace("every promise is kept");
}
