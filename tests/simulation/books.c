#include "tests/simulation/books.h"

#include <inttypes.h>

#include "tests/simulation/budgets.h"
#include "tests/simulation/fallbacks.h"
#include "tests/simulation/reservations.h"
#include "tests/simulation/site.h"

struct record {
    char type;
    const char *id;
    int64_t job, index;
    strings fields;
};

static const char *field(const struct record *record, const char *name)
{
    vec_each(pair, &record->fields)
        if (text_starts_with(*pair, name) && (*pair)[strlen(name)] == '=')
            return *pair + strlen(name) + 1;
    return "";
}

static int64_t number(const struct record *record, const char *name)
{
    int64_t value = 0;
    require(text_to_int(field(record, name), &value), "a record of %s lacks %s", record->id, name);
    return value;
}

static void require_first(bool seen, const struct record *record)
{
    require(!seen, "the %c record of %s is repeated, or out of turn", record->type, record->id);
}

static void enter_queued(const struct record *record)
{
    struct job *job = job_with_name(field(record, "jobname"));
    if (job->id == record->job &&
        (site_has(FEATURE_ROUTING) || site_has(FEATURE_PREEMPTION) || job->reserved))
        return; /* it has moved */
    require(!job->id, "one qsub has made both job %" PRId64 " and %s", job->id, record->id);
    vec_each(other, &jobs)
        require((*other)->id != record->job, "the id %s is used again", record->id);
    job->id = record->job;
}

static void enter_member(struct job *job, const struct record *record)
{
    uint64_t *seen =
        text_equal(field(record, "event"), "added") ? &job->members_added : &job->members_deleted;
    uint64_t bit = UINT64_C(1) << number(record, "job_set_member");
    require_first(*seen & bit, record);
    *seen |= bit;
    job->copies += *field(record, "copy_of") != '\0';
}

/* A qalter may name another node while the scheduler's proposal is under way. */
static void enter_start(const struct record *record)
{
    static const char key[] = "vnode=";
    const char *asked = strstr(field(record, "Resource_List.select"), key);
    bool is_array = record->index == INDEX_NONE && job_with_id(record->job)->subjobs;
    struct job *job = job_with_id(record->job);
    if (!is_array)
        fallbacks_enter_start(job, unit_of(job, record->index), field(record, "Resource_List.mem"));
    if (!asked || is_array || job_was_misplaced(record->job))
        return;
    AUTO_FREE char *place = xasprintf("(%s:", asked + strlen(key));
    require(text_starts_with(field(record, "exec_vnode"), place),
            "%s asks for %s, and starts on %s", record->id, asked, field(record, "exec_vnode"));
}

/* The run's order may be in the same batch, whose jobs have not been looked at yet. Then nothing
 * was executed. */
static void enter_end(struct unit *unit, const struct record *record)
{
    int64_t run_number = number(record, "run_count");
    if (run_number == 0 || run_number > (int64_t)unit->runs.count)
        return;
    struct run *run = &unit->runs.items[run_number - 1];
    /* Or this is another run of that number, after one that a hook turned away. */
    for (int node = 0; site_withdraws_starts() && node < NODE_COUNT; node++) {
        AUTO_FREE char *chunk = xasprintf("(%s:", node_name(node));
        run->nodes |= strstr(field(record, "exec_vnode"), chunk) ? 1U << node : 0;
    }
    bool excused = run_was_harmed(run) || job_with_id(record->job)->forced;
    require_first(run->accounted, record);
    run->accounted = true;
    require(run->executed || excused, "%s is charged for a run that never began", record->id);
    require(record->type == 'R' || !run->completed || excused ||
                number(record, "Exit_status") == run->exit_status,
            "the E record of %s lacks its true exit status", record->id);
    if (record->type == 'R' || number(record, "Exit_status") == run->exit_status)
        fallbacks_enter_end(job_with_id(record->job), unit, run, record->type,
                            field(record, "retry_cause"));
}

static void enter(const struct record *record)
{
    if (record->type == 'Q')
        enter_queued(record);
    struct job *job = job_with_id(record->job);
    struct unit *unit = unit_of(job, record->index);
    require_first(unit->last_run_record == 'E' || job->units[0].last_run_record == 'E', record);
    if (strchr("SRE", record->type)) {
        require_first((unit->last_run_record == 'S') == (record->type == 'S'), record);
        unit->last_run_record = record->type;
    }
    if (record->type == 'S')
        enter_start(record);
    if (record->type == 'R')
        fallbacks_enter_requeue(job, unit, field(record, "retry_cause"));
    if (strchr("RE", record->type))
        enter_end(unit, record);
    unit->requeues += record->type == 'R' && *field(record, "preempted_for");
    if (strchr("RE", record->type) && *field(record, "exec_vnode"))
        budgets_enter_charge(field(record, "project"), field(record, "charge"),
                             field(record, "Resource_List.ncpus"),
                             field(record, "resources_used.walltime"));
    if (record->type == 'D') {
        require_first(unit->has_deletion_record, record);
        unit->has_deletion_record = true;
    }
    job->has_abort_record |= record->type == 'A' && record->index == INDEX_NONE;
    if (record->type == 'm')
        enter_member(job, record);
    job->alteration_records += record->type == 'a';
}

void books_enter(const char *lines)
{
    AUTO_STRINGS strings all = text_split(lines, '\n');
    vec_each(line, &all) {
        AUTO_STRINGS strings parts = text_split(*line, ';');
        require(parts.count == 4 || (parts.count == 3 && strchr("zr", *parts.items[1])),
                "a record is malformed: %s", *line);
        trace("accounting: %s %s", parts.items[1], parts.items[2]);
        if (strchr("RM", *parts.items[2])) {
            reservations_enter_record(parts.items[2], *parts.items[1]);
            continue;
        }
        struct record record = {*parts.items[1], parts.items[2], 0, INDEX_NONE,
                                text_split(parts.count == 4 ? parts.items[3] : "", ' ')};
        const char *cursor = record.id;
        if (text_scan_digits(&cursor, &record.job) && *cursor++ == '[')
            text_scan_digits(&cursor, &record.index);
        enter(&record);
        strings_free(&record.fields);
    }
}

void books_close(struct job *job)
{
    require(job->alteration_records == job->alterations,
            "job %" PRId64 " has %" PRId64 " records of %" PRId64 " alterations", job->id,
            job->alteration_records, job->alterations);
    int64_t members = job->members + job->copies;
    require(__builtin_popcountll(job->members_added) == (members > 1 ? members : 0),
            "job %" PRId64 " lacks a record for each of its members, or has more", job->id);
    /* A qdel adds nothing to a job that the server is deleting already. */
    require(!job->units[0].deleted || job->units[0].has_deletion_record || job->has_abort_record,
            "job %" PRId64 " lacks its D record", job->id);
    for (int64_t index = 0; index <= job->subjobs; index++) {
        require(job->units[index].last_run_record != 'S', "job %" PRId64 " lacks an E record",
                job->id);
        vec_each(run, &job->units[index].runs)
            require(run->accounted || !run->executed, "a run of job %" PRId64 " has no records",
                    job->id);
    }
}
