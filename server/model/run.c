#include "server/model/run.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/model/bill.h"
#include "server/model/shape.h"

bool run_is_active(const struct run *run)
{
    return run && run->state != RUN_WAITING && run->state != RUN_ENDED;
}

bool run_is_under_way(const struct run *run)
{
    return run_is_active(run) && run->state != RUN_PREEMPTING;
}

bool run_is_starting(const struct run *run)
{
    return run->state == RUN_ORDERED || run->state == RUN_PREEMPTING;
}

void run_clear_kept_place(struct run *run)
{
    if (run->kept)
        vec_free(&run->kept->victims);
    free(run->kept);
    run->kept = NULL;
}

static void preemption_free(struct preemption *self)
{
    if (!self)
        return;
    intern_release_all(self->for_id, self->displaced, self->released);
    vec_free(&self->awaited_by);
    free(self);
}

static void recovery_free(struct recovery *self)
{
    if (!self)
        return;
    intern_release(self->failed_hosts);
    vec_free(&self->runs);
    free(self);
}

void run_clear_sites(struct run *run)
{
    run_clear_kept_place(run);
    vec_each(site, &run->sites)
        intern_release(site->vnode);
    vec_free(&run->sites);
    run_hosts_free(run->hosts);
    run->hosts = NULL;
}

void run_free(struct server *server, struct run *run)
{
    intern_release_all(run->boot_id, run->jobdir, run->home, run->deleted_by, run->exceeded,
                       run->note, run->hold_comment);
    props_free(&run->measured);
    retries_free(run->retries);
    recovery_free(run->recovery);
    bill_free(run->bill);
    preemption_free(run->preemption);
    run_clear_sites(run);
    shape_release(server, run->shape);
    free(run);
}

bool run_next_state(enum run_state state, enum run_transition transition, enum run_state *next)
{
#define TO(target) ((target) + 1) /* so that 0 can mean refused */
    static const unsigned char transitions[RUN_STATE_COUNT][RUN_TRANSITION_COUNT] = {
        [RUN_WAITING] = {[RUN_ORDER] = TO(RUN_ORDERED),
                         [RUN_KEEP_PLACE] = TO(RUN_PREEMPTING),
                         [RUN_END] = TO(RUN_ENDED)},
        [RUN_PREEMPTING] = {[RUN_ORDER] = TO(RUN_ORDERED), [RUN_REQUEUE] = TO(RUN_WAITING)},
        [RUN_ORDERED] = {[RUN_CONFIRM] = TO(RUN_RUNNING), [RUN_REQUEUE] = TO(RUN_WAITING)},
        [RUN_RUNNING] = {[RUN_SUSPEND] = TO(RUN_SUSPENDED),
                         [RUN_REQUEUE] = TO(RUN_WAITING),
                         [RUN_END] = TO(RUN_ENDED)},
        [RUN_SUSPENDED] = {[RUN_RESUME] = TO(RUN_RUNNING),
                           [RUN_REQUEUE] = TO(RUN_WAITING),
                           [RUN_END] = TO(RUN_ENDED)},
    };
#undef TO
    if (!transitions[state][transition])
        return false;
    *next = transitions[state][transition] - 1;
    return true;
}

struct run_host *run_host_find(const struct run *run, const char *name)
{
    return run->hosts ? table_find(run->hosts->table, name) : NULL;
}

struct run_host *run_host_add(struct run_hosts *hosts, const char *name)
{
    struct run_host *part = NEW(struct run_host);
    part->name = intern(name);
    part->number = HASH_COUNT(hosts->table);
    HASH_ADD_KEYPTR(hh, hosts->table, part->name, strlen(part->name), part);
    return part;
}

static void run_host_free(struct run_host *part)
{
    intern_release_all(part->name, part->boot_id);
    free(part);
}

void run_hosts_free(struct run_hosts *hosts)
{
    if (!hosts)
        return;
    table_clear(hosts->table, run_host_free);
    intern_release_all(hosts->secret, hosts->tag, hosts->exceeded, hosts->why);
    free(hosts);
}

bool run_host_is_sister(const struct run *run, const struct run_host *part)
{
    return part && part != run->hosts->table;
}

bool run_host_is_live(const struct run_host *part)
{
    return part->state == HOST_ORDERED || part->state == HOST_READY;
}

void retries_forget_nodes(struct retries *retries)
{
    vec_each(start, &retries->nodes) {
        intern_release_all(start->node, start->why);
    }
    vec_free(&retries->nodes);
    retries->repeats = 0;
    retries->until_ms = 0;
    retries->any_suspect = false;
}

void retries_free(struct retries *retries)
{
    if (!retries)
        return;
    retries_forget_nodes(retries);
    intern_release_all(retries->node, retries->why);
    free(retries);
}

bool run_is_set_aside(const struct run *run)
{
    return run &&
           (run->holds || (run->retries && run->retries->set_aside && run->retries->until_ms));
}

bool run_outlasts(const struct run *run, int64_t time)
{
    const char *walltime = props_get(&run->shape->resources, "walltime");
    int64_t paused = run->preemption ? run->preemption->paused : 0;
    return !walltime || run->started + paused + value_amount(TYPE_DURATION, walltime) > time;
}
