#include "tests/simulation/graphs.h"

#include <inttypes.h>

static const char *const kinds[] = {"after", "afterok", "afternotok", "afterany", "runone"};

/* The latest are the likeliest to be live, and to have other dependents. */
static struct job *draw_parent(const struct job *child)
{
    int64_t count = (int64_t)jobs.count;
    for (int64_t at = count - 2; child->subjobs && at >= 0 && at >= count - 8; at--)
        if (jobs.items[at]->subjobs >= child->subjobs && one_in(2))
            return jobs.items[at];
    return jobs.items[count - 1 - roll(count < 6 || one_in(4) ? count : 6)];
}

char *graphs_draw_needs(struct job *job)
{
    struct buf text = {0};
    for (int64_t left = one_in(2) ? 1 : 1 + roll(MAX_NEEDS); left > 0; left--) {
        struct need need = {draw_parent(job), INDEX_NONE,
                            kinds[one_in(3) ? 3 : roll(COUNT_OF(kinds))]};
        if (!need.parent->acknowledged)
            continue;
        if (job->subjobs && job->subjobs <= need.parent->subjobs && !one_in(4))
            need.kind = "aftercorr";
        else if (text_equal(need.kind, "runone"))
            job->has_rivals = need.parent->has_rivals = need.parent->dependent = true;
        else if (need.parent->subjobs && one_in(2))
            need.index = 1 + roll(need.parent->subjobs);
        int64_t index = need.index < 0 && need.parent->subjobs ? INDEX_ARRAY : need.index;
        AUTO_FREE char *id = jobid_format(need.parent->id, index, "head");
        buf_separate(&text, ",");
        buf_printf(&text, "%s:%s", need.kind, id);
        job->needs[job->need_count++] = need;
    }
    job->dependent = job->need_count > 0;
    return text.data;
}

static void note_aborted_subjobs(struct job *job, const wire_value *record)
{
    AUTO_RANGESET rangeset aborted = {0};
    rangeset_parse(get_text(record, "aborted"), &aborted);
    for (int64_t index = -1; (index = rangeset_next(&aborted, index)) >= 0;)
        unit_of(job, index)->aborted = true;
}

static void note_job(struct job *job, bool finished, const wire_value *record)
{
    const wire_value *array = get(record, "array");
    job->units[0].stored = (struct stored_fate){
        .started = get_int(array, "begun", 0) || get_int(record, "winner", 0),
        .ended = finished,
        .succeeded = !get_int(record, "exit_status", 0) && !get_int(record, "ending", 0)};
    note_aborted_subjobs(job, array);
    job->drops_subjobs = get_int(record, "ending", 0) || get_int(array, "succeeded", 0);
    job->aborted = text_starts_with(get_text(get(record, "attributes"), "comment"),
                                    "Job deleted as result of dependency");
}

static void note_rows(const row_list *rows, bool of_subjobs)
{
    vec_each(row, rows) {
        struct error err;
        struct blob blob = row->blobs[of_subjobs ? 0 : 2];
        struct job *job = job_with_id(row->numbers[0]);
        AUTO_MESSAGE struct message *record = message_decode(blob.data, blob.size, &err);
        if (!of_subjobs)
            note_job(job, row->numbers[1], record->body);
        else if (row->numbers[1] < 0 && record)
            note_aborted_subjobs(job, record->body);
        else if (row->numbers[1] >= 0)
            unit_of(job, row->numbers[1])->stored = (struct stored_fate){
                get_int(record->body, "ever_ran", 0), row->numbers[2],
                !get_int(record->body, "exit_status", 0) && !get_int(record->body, "wish", 0)};
    }
}

/* A subjob that never started has no record. It may have ended if a qdel of it was sent. */
static struct stored_fate fate_of(const struct need *need)
{
    const struct unit *unit = unit_of(need->parent, need->index);
    if (need->index < 0 || unit->runs.count || unit->stored.ended)
        return unit->stored;
    return (struct stored_fate){.ended =
                                    unit->doomed || unit->aborted || need->parent->drops_subjobs};
}

static bool is_met(const struct need *need)
{
    struct stored_fate fate = fate_of(need);
    if (text_equal(need->kind, "after"))
        return fate.started;
    return fate.ended && (text_equal(need->kind, "afterany") ||
                          fate.succeeded == text_equal(need->kind, "afterok"));
}

static bool has_run(const struct job *job)
{
    for (int64_t index = 0; index <= job->subjobs; index++)
        if (job->units[index].runs.count)
            return true;
    return false;
}

static bool has_succeeded(const struct job *job)
{
    return job->units[0].stored.ended && job->units[0].stored.succeeded;
}

static bool is_overridden(const struct job *job)
{
    return job->released || job_was_qrun(job->id);
}

static struct need counterpart(const struct need *need, int64_t index)
{
    return (struct need){need->parent, index, "afterok"};
}

/* Gives whether some subjob's counterpart has failed. */
static bool check_counterparts(const struct job *job, const struct need *need)
{
    bool any_failed = false;
    for (int64_t index = 1; index <= job->subjobs; index++) {
        struct need own = counterpart(need, index);
        require(is_met(&own) || !job->units[index].runs.count || is_overridden(job),
                "subjob %" PRId64 "[%" PRId64 "] starts in spite of aftercorr:%" PRId64, job->id,
                index, need->parent->id);
        any_failed = any_failed || (fate_of(&own).ended && !is_met(&own));
    }
    return any_failed;
}

static void check_aborted_subjobs(const struct job *job)
{
    for (int64_t index = 1; index <= job->subjobs; index++) {
        bool has_cause = !job->units[index].aborted;
        for (const struct need *need = job->needs; need < job->needs + job->need_count; need++) {
            struct need own = counterpart(need, index);
            has_cause = has_cause || (text_equal(need->kind, "aftercorr") && fate_of(&own).ended &&
                                      !is_met(&own));
        }
        require(has_cause,
                "subjob %" PRId64 "[%" PRId64 "] is deleted though its counterparts could succeed",
                job->id, index);
    }
}

static void check_job(const struct job *job)
{
    bool has_cause = job->has_rivals;
    for (const struct need *need = job->needs; need < job->needs + job->need_count; need++) {
        if (text_equal(need->kind, "runone")) {
            require(!has_succeeded(job) || !has_succeeded(need->parent) || is_overridden(job) ||
                        is_overridden(need->parent),
                    "job %" PRId64 " and its rival have both run to their end", job->id);
            continue;
        }
        if (text_equal(need->kind, "aftercorr")) {
            has_cause = check_counterparts(job, need) || has_cause;
            continue;
        }
        require(is_met(need) || !has_run(job) || is_overridden(job),
                "job %" PRId64 " starts in spite of %s:%" PRId64, job->id, need->kind,
                need->parent->id);
        has_cause = has_cause || (fate_of(need).ended && !is_met(need));
    }
    check_aborted_subjobs(job);
    require(!job->aborted || has_cause, "job %" PRId64 " is deleted though its needs could be met",
            job->id);
}

void graphs_check(const struct batch *batch)
{
    note_rows(&batch->tables[TABLE_JOB], false);
    note_rows(&batch->tables[TABLE_SUBJOB], true);
    vec_each(row, &batch->tables[TABLE_JOB])
        check_job(job_with_id(row->numbers[0]));
}
