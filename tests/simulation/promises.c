#include "tests/simulation/promises.h"

#include <inttypes.h>

#include "common/proto/agent.h"
#include "common/proto/preempt_method.h"
#include "common/proto/requests.h"
#include "tests/simulation/blame.h"
#include "tests/simulation/site.h"

struct tenant {
    const wire_value *order;
    int64_t cpus, memory;
    bool stopped;
};

static VEC(struct tenant) tenants[NODE_COUNT];

static unsigned nodes_of(const wire_value *record)
{
    unsigned nodes = 0;
    wire_each(site, get_list(record, "sites"))
        for (int node = 0; node < NODE_COUNT; node++)
            nodes |= text_equal(as_str(site), node_name(node)) ? 1U << node : 0;
    return nodes;
}

static void preemption_stored(struct job *job, struct unit *unit, const wire_value *record)
{
    const wire_value *fate = get(record, "preemption");
    int64_t method = get_int(fate, "method", PREEMPT_NONE);
    require(!record || get_int(fate, "requeues", 0) == unit->requeues,
            "job %" PRId64 " is let off other runs than preemption has requeued", job->id);
    unit->doomed = unit->doomed || method == PREEMPT_DELETE;
    if (method != PREEMPT_REQUEUE || !get(fate, "under_way"))
        return;
    require(job->rerunnable, "job %" PRId64 " is requeued, and may not be rerun", job->id);
    unit->runs.items[unit->runs.count - 1].evicted = true;
}

/* A start that was committed before a qdel or a qhold may still reach its node. No later one may
 * be made. */
static void run_stored(struct job *job, int64_t index, const wire_value *record)
{
    struct unit *unit = unit_of(job, index);
    /* One that waits for its victims has a number, but is not ordered yet. */
    int64_t number = get_int(record, "number", 0) - (get(record, "kept_place") != NULL);
    if (site_withdraws_starts() && unit->runs.count) {
        struct run *last = &unit->runs.items[unit->runs.count - 1];
        if (record && (int64_t)unit->runs.count > number) {
            require(!last->executed, "job %" PRId64 " has a run withdrawn that began", job->id);
            unit->runs.count--;
        } else if ((int64_t)unit->runs.count == number) {
            last->nodes |= nodes_of(record);
        }
    }
    while ((int64_t)unit->runs.count < number) {
        require(!unit->deleted && !job->units[0].deleted, "job %" PRId64 " starts after its qdel",
                job->id);
        require(!(job->held || unit->held) || job_was_qrun(job->id),
                "job %" PRId64 " starts after its qhold", job->id);
        vec_push(&unit->runs, (struct run){.ordered_step = world.step, .nodes = nodes_of(record)});
    }
    preemption_stored(job, unit, record);
}

static struct message *decode(struct blob record)
{
    struct error err;
    struct message *message = message_decode(record.data, record.size, &err);
    require(message, "a record is malformed: %s", err.text);
    return message;
}

void promises_job_stored(const struct row *row)
{
    struct job *job = job_with_id(row->numbers[0]);
    AUTO_MESSAGE struct message *record = decode(row->blobs[2]);
    require(row->numbers[1] || !job->finished, "job %" PRId64 " comes back to life", job->id);
    job->finished = row->numbers[1] != 0;
    run_stored(job, INDEX_NONE, get(record->body, "run"));
    blame_check_hold(job, INDEX_NONE, get_str(get(record->body, "attributes"), "comment"));
}

void promises_subjob_stored(const struct row *row)
{
    AUTO_MESSAGE struct message *record = decode(row->blobs[0]);
    run_stored(job_with_id(row->numbers[0]), row->numbers[1], record->body);
    blame_check_hold(job_with_id(row->numbers[0]), row->numbers[1],
                     get_str(record->body, "hold_comment"));
}

static int64_t member_of(const wire_value *order)
{
    static const char prefix[] = "PBS_JOB_SET_MEMBER=";
    int64_t member = 1;
    wire_each(setting, as_list(READ(start_order, order).environment))
        if (text_starts_with(as_str(setting), prefix))
            text_to_int(as_str(setting) + strlen(prefix), &member);
    return member;
}

/* On one node, a run that has ended by itself is not run again. */
static bool was_cut_short(const struct run *run)
{
    return run->evicted && (!run->completed || __builtin_popcount(run->nodes) > 1);
}

static void execute(const wire_value *order)
{
    struct run_key key = READ(run_key, order);
    struct run_name name = run_key_name(key);
    struct job *job = job_with_id(key.job);
    struct unit *unit = unit_of(job, key.index);
    struct run *run = run_with_key(key);
    struct bytes script = READ(start_order, order).script;
    require(script.size == strlen(job->name) && memcmp(script.data, job->name, script.size) == 0,
            "run %s has the wrong script", name.text);
    require(!unit->executing, "run %s starts while another of its job runs", name.text);
    /* A subjob leaves a member that the end of its reservation takes away. */
    require(!unit->member || unit->member == member_of(order) || job->finish_one || job->recovers ||
                (job->subjobs && job->reserved),
            "run %s starts a second member of its set", name.text);
    vec_each(other, &unit->runs)
        require(!other->executed ||
                    (other < run && (run_was_recalled(job, other) || was_cut_short(other) ||
                                     (job->recovers && other->completed && other->exit_status) ||
                                     (run_was_harmed(other) && job->rerunnable))),
                "run %s repeats its job for no reason", name.text);
    require(!site_has(FEATURE_HOOKS) || job->starts_allowed-- > 0,
            "run %s starts without leave of the hook", name.text);
    unit->executing = run->executed = true;
    unit->member = member_of(order);
}

static struct tenant tenant_on(int node, const wire_value *order)
{
    struct tenant tenant = {.order = order};
    wire_each(item, as_list(READ(start_order, order).chunks)) {
        struct run_chunk chunk = READ(run_chunk, item);
        if (!text_equal(chunk.node, node_name(node)))
            continue;
        tenant.cpus += chunk.ncpus.value;
        tenant.memory += chunk.mem;
    }
    return tenant;
}

/* qdel -W force gives away the share of a job whose node is silent, before it has ended there. An
 * operator's suspension gives away its cpus before its shepherd has heard, but never its memory. */
static void check_load(int node)
{
    int64_t cpus = 0, memory = 0;
    vec_each(tenant, &tenants[node]) {
        const struct job *job = job_with_id(READ(run_key, tenant->order).job);
        if (job->forced || job_was_qrun(job->id))
            continue;
        cpus += job->paused || tenant->stopped ? 0 : tenant->cpus;
        memory += tenant->memory;
    }
    require(cpus <= NODE_CPUS && memory <= NODE_MEMORY,
            "node %s is overbooked: %" PRId64 " cpus and %" PRId64 " bytes are in use",
            node_name(node), cpus, memory);
}

void promises_processes_began(int node, const wire_value *order)
{
    if (!READ(start_order, order).sister)
        execute(order);
    vec_push(&tenants[node], tenant_on(node, order));
    check_load(node);
}

void promises_processes_stopped(int node, const wire_value *order, bool stopped)
{
    vec_each(tenant, &tenants[node])
        if (tenant->order == order)
            tenant->stopped = stopped;
    check_load(node);
}

void promises_processes_ended(int node, const wire_value *order)
{
    struct run_key key = READ(run_key, order);
    size_t index = 0;
    while (tenants[node].items[index].order != order)
        index++;
    vec_remove(&tenants[node], index);
    if (!READ(start_order, order).sister)
        unit_of(job_with_id(key.job), key.index)->executing = false;
}

static bool is_doomed(const struct job *job, const struct unit *unit)
{
    for (int64_t index = 1; job->first_success && index <= job->subjobs; index++)
        vec_each(run, &job->units[index].runs)
            if (run->completed && run->exit_status == 0)
                return true;
    /* A dependency may still fail after a qrun, also of a rival. */
    return unit->doomed || unit->aborted || job->units[0].doomed || job->reserved ||
           (job->dependent && (job_was_qrun(job->id) || (job->has_rivals && job->aborted)));
}

void promises_killed(struct run_key key)
{
    struct job *job = job_with_id(key.job);
    const struct run *run = run_with_key(key);
    require(run->completed || run->evicted || is_doomed(job, unit_of(job, key.index)) ||
                run_was_recalled(job, run) || run_was_harmed(run),
            "run %s is killed for no reason", run_key_name(key).text);
}

void promises_job_shown(struct job *job, const wire_value *item)
{
    const wire_value *attributes = READ(listed_job, item).attributes;
    const wire_value *priority = get(attributes, "Priority");
    int64_t shown = as_int(priority, 0);
    if (as_str(priority))
        text_to_int(as_str(priority), &shown);
    require(text_equal(get_str(attributes, "Job_Name"), job->name), "job %" PRId64 " is lost",
            job->id);
    require(shown == job->priority, "the qalter of job %" PRId64 " is undone", job->id);
    require(!job->held || strchr(get_text(attributes, "Hold_Types"), 'u'),
            "the qhold of job %" PRId64 " is undone", job->id);
    job->seen_finished = text_equal(get_str(attributes, "job_state"), "F");
}

/* A job that may not be rerun ends with the run that it loses. */
static bool had_its_turn(const struct job *job, const struct unit *unit)
{
    const struct run *last = unit->runs.count ? &unit->runs.items[unit->runs.count - 1] : NULL;
    return last ? last->completed || (run_was_harmed(last) && !job->rerunnable) : job->dependent;
}

void promises_close(struct job *job)
{
    for (int64_t index = job->subjobs ? 1 : 0; index <= job->subjobs; index++)
        require(is_doomed(job, &job->units[index]) || had_its_turn(job, &job->units[index]),
                "job %" PRId64 " has finished without running to its end", job->id);
}
