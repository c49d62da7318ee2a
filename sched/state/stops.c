#include "sched/state/stops.h"

#include "common/base/table.h"
#include "sched/state/bookings.h"
#include "sched/state/ranked_runs.h"
#include "sched/state/scavengers.h"

void put_victims(struct writer *out, const char *key, const victim_list *victims)
{
    if (!victims->count)
        return;
    put_list(out, key);
    vec_each(victim, victims)
        PUT_PART(out, NULL, victim, {victim->key, victim->method, victim->rank});
    put_end(out);
}

static void set_stopping(struct mirror *mirror, struct run *run, enum preempt_method method)
{
    bool is_rebooked = run_is_scavenger(run) || run->resuming || mirror->soft_limited;
    ranked_runs_count(mirror, run, -1);
    if (is_rebooked)
        bookings_count_run(mirror, run, -1);
    run->stopping = method;
    if (is_rebooked)
        bookings_count_run(mirror, run, 1);
    ranked_runs_count(mirror, run, 1);
}

void stops_propose(struct mirror *mirror, const victim_list *victims)
{
    vec_each(victim, victims) {
        struct run *run = table_find_key(mirror->runs, victim->key);
        if (!run || run->stopping)
            continue;
        set_stopping(mirror, run, (enum preempt_method)victim->method);
        run->loans++;
        vec_push(&mirror->stopped, run);
    }
}

static bool any_has_yet_to_stop(const struct mirror *mirror, const victim_list *victims)
{
    vec_each(victim, victims) {
        const struct run *run = table_find_key(mirror->runs, victim->key);
        if (run && !run->stopping)
            return true;
    }
    return false;
}

void stops_send(struct mirror *mirror, const victim_list *victims, struct job_key job,
                const char *reservation, struct writer *out)
{
    if (!any_has_yet_to_stop(mirror, victims))
        return;
    BEGIN_MESSAGE(out, stop_plan, {.job = job, .reservation = reservation});
    put_victims(out, KEY(stop_plan, victims), victims);
    frame_end(out);
    vec_push(&mirror->plans, NULL);
    stops_propose(mirror, victims);
}

void stops_forget(struct mirror *mirror)
{
    vec_each(run, &mirror->stopped) {
        struct run *known = table_find_key(mirror->runs, (*run)->key);
        if (known && known == *run)
            set_stopping(mirror, known, PREEMPT_NONE);
        catalog_free_run(&mirror->catalog, *run);
    }
    vec_free(&mirror->stopped);
}
