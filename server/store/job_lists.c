#include "server/store/job_lists.h"

#include <inttypes.h>

#include "server/store/fields.h"

enum {
    NUMBERS_EACH = 4,
    KINDS = 8, /* room for those of a dependency */
};

static const struct field array_fields[] = {
    FIELD(array, "begun", begun),
    FIELD(array, "failed", failed),
    FIELD(array, "succeeded", succeeded),
    FIELD(array, "aborted_by", aborted_by),
    {0},
};

static const char *const held_keys[HOLD_KINDS] = {"held_s", "held_o", "held_u"};

static const struct field stopping_fields[] = {
    FIELD(stopping, "action", action),
    FIELD(stopping, "by", by),
    FIELD(stopping, "force", force),
    {0},
};

static void put_ranges(struct writer *out, const char *key, const rangeset *set)
{
    AUTO_FREE char *text = rangeset_format(set);
    put_str(out, key, text);
}

static void put_ranges_if_any(struct writer *out, const char *key, const rangeset *set)
{
    if (set->count)
        put_ranges(out, key, set);
}

static bool get_ranges(const wire_value *map, const char *key, rangeset *set)
{
    return !*get_text(map, key) || rangeset_parse(get_text(map, key), set);
}

/* Those from `first` on that are not met. */
static void put_needs(struct writer *out, const dependency_list *list, size_t first)
{
    put_list(out, "needs");
    for (size_t i = first; i < list->count; i++) {
        struct dependency entry = list->items[i];
        const int64_t numbers[NUMBERS_EACH] = {entry.kind, entry.job, entry.index, entry.state};
        for (size_t j = 0; entry.state != NEED_MET && j < NUMBERS_EACH; j++)
            put_int(out, NULL, numbers[j]);
    }
    put_end(out);
}

static struct dependency dependency_at(wire_list numbers, size_t seat)
{
    const wire_value *own = &numbers.ptr[seat * NUMBERS_EACH];
    return (struct dependency){.kind = (enum depend_kind)as_int(&own[0], 0),
                               .job = as_int(&own[1], 0),
                               .index = (int32_t)as_int(&own[2], 0),
                               .state = (enum need_state)as_int(&own[3], 0),
                               .seat = (unsigned)seat};
}

static void get_needs(const wire_value *map, struct job *job)
{
    wire_list numbers = get_list(map, "needs");
    for (size_t i = 0; i < numbers.size / NUMBERS_EACH; i++)
        depends_add_need(depends_of(job), dependency_at(numbers, i));
}

/* The row apart */

static bool is_outdated(const struct job *job, size_t length)
{
    const struct depends *depends = job->depends;
    size_t changes =
        (job->array ? job->array->journal.dropped.count + job->array->journal.aborted.count : 0) +
        (depends ? depends->needs.count - depends->apart : 0);
    return changes * changes > 4 * length || (depends && depends->outdated) ||
           (job->array && job->array->journal.outdated);
}

static void put_apart(struct writer *out, const struct job *job)
{
    put_map(out, NULL);
    if (job->array) {
        put_str(out, "submitted", job_attribute(job, JOB_ARRAY_SUBMITTED));
        put_ranges(out, "remaining", &job->array->remaining);
        put_ranges_if_any(out, "aborted", &job->array->aborted);
    }
    if (job->depends)
        put_needs(out, &job->depends->needs, 0);
    put_end(out);
}

bool job_lists_row(struct job *job, size_t longest, struct writer *scratch, struct row *row)
{
    struct array *array = job->array;
    struct depends *depends = job->depends;
    size_t length =
        (array ? array->submitted.count + array->remaining.count + array->aborted.count : 0) +
        (depends ? depends->needs.count : 0);
    bool apart = length > longest && !job->finished;
    if (apart == job->journal.lists_apart && !(apart && is_outdated(job, length)))
        return false;
    job->journal.lists_apart = apart;
    if (array) {
        rangeset_free(&array->journal.dropped);
        rangeset_free(&array->journal.aborted);
        array->journal.outdated = false;
    }
    if (depends) {
        depends->apart = apart ? (uint32_t)depends->needs.count : 0;
        depends->outdated = false;
    }
    writer_clear(scratch);
    if (apart)
        put_apart(scratch, job);
    /* A row that has finished is not loaded, and goes with the job's history. */
    *row = (struct row){{job->id, INDEX_LISTS, apart ? 0 : job->modified},
                        {blob_copy(writer_bytes(scratch))}};
    return true;
}

static bool restore_ranges(const wire_value *map, struct job *job)
{
    struct array *array = job->array;
    job_set_attribute(job, JOB_ARRAY_SUBMITTED, get_str(map, "submitted"));
    AUTO_RANGESET rangeset started = array->remaining;
    array->remaining = (rangeset){0};
    if (!rangeset_parse(get_text(map, "submitted"), &array->submitted) ||
        !get_ranges(map, "remaining", &array->remaining) ||
        !get_ranges(map, "aborted", &array->aborted))
        return false;
    indices_remove(&array->remaining, &started);
    indices_remove(&array->remaining, &array->journal.dropped);
    indices_add(&array->aborted, &array->journal.aborted, &array->submitted);
    if (array->waits)
        waits_review(array->waits, &array->remaining, NULL);
    return true;
}

static void restore_needs(const wire_value *map, struct job *job)
{
    struct depends *depends = job->depends;
    dependency_list later = depends->needs;
    depends->needs = (dependency_list){0};
    depends_drop_needs(depends);
    get_needs(map, job);
    depends->apart = (uint32_t)depends->needs.count;
    vec_each(need, &later)
        depends_add_need(depends, *need);
    vec_free(&later);
}

bool job_lists_restore(struct job *job, struct bytes record)
{
    struct error err;
    AUTO_MESSAGE struct message *message = message_decode(record.data, record.size, &err);
    if (!message || !job->journal.lists_awaited)
        return false;
    job->journal.lists_awaited = false;
    if (job->depends)
        restore_needs(message->body, job);
    return !job->array || restore_ranges(message->body, job);
}

/* The job's own record */

static void put_array(struct writer *out, const struct job *job)
{
    const struct array *array = job->array;
    int64_t least = rangeset_next(&array->remaining, -1);
    put_map(out, "array");
    if (job->journal.lists_apart) {
        put_int(out, "least", least < 0 ? RANGESET_MAX_INDEX + INT64_C(1) : least);
        put_ranges(out, "dropped", &array->journal.dropped);
    } else {
        put_ranges(out, "remaining", &array->remaining);
    }
    put_ranges_if_any(out, "aborted",
                      job->journal.lists_apart ? &array->journal.aborted : &array->aborted);
    for (size_t kind = 0; array->waits && kind < HOLD_KINDS; kind++)
        put_ranges_if_any(out, held_keys[kind], &array->waits->held[kind]);
    put_fields(out, array_fields, array);
    if (array->stopping) {
        put_map(out, "stopping");
        put_ranges(out, "left", &array->stopping->left);
        put_fields(out, stopping_fields, array->stopping);
        put_end(out);
    }
    put_end(out);
}

/* Until the row apart is read, `remaining` has the indices below the least that remains. */
static bool get_array(const wire_value *map, struct job *job)
{
    struct array *array = job->array = NEW(struct array);
    get_fields(map, array_fields, array);
    if (get(map, "stopping")) {
        array->stopping = NEW(struct stopping);
        get_fields(get(map, "stopping"), stopping_fields, array->stopping);
        if (!get_ranges(get(map, "stopping"), "left", &array->stopping->left))
            return false;
    }
    if (job->journal.lists_apart) {
        int64_t least = get_int(map, "least", 0);
        AUTO_FREE char *below = xasprintf("0-%" PRId64, least - 1);
        return (!least || rangeset_parse(below, &array->remaining)) &&
               get_ranges(map, "dropped", &array->journal.dropped) &&
               get_ranges(map, "aborted", &array->journal.aborted);
    }
    const char *submitted = job_attribute(job, JOB_ARRAY_SUBMITTED);
    return submitted && rangeset_parse(submitted, &array->submitted) &&
           get_ranges(map, "remaining", &array->remaining) &&
           get_ranges(map, "aborted", &array->aborted);
}

static bool get_held_subjobs(const wire_value *map, struct job *job)
{
    for (size_t kind = 0; kind < HOLD_KINDS; kind++)
        if (get(map, held_keys[kind]) &&
            !get_ranges(map, held_keys[kind], &waits_of(job)->held[kind]))
            return false;
    if (job->array->waits)
        waits_review(job->array->waits, &job->array->remaining, NULL);
    return true;
}

/* Only for show. Each is one number, of its kind, whether it is an array, and the rise in the id.
 */
static void put_dependents(struct writer *out, const struct depends *depends)
{
    dependency_list shown = dependents_list(depends, MAX_SHOWN_DEPENDENTS);
    int64_t id = 0;
    put_list(out, "packed_dependents");
    vec_each(entry, &shown) {
        put_int(out, NULL,
                ((entry->job - id) * 2 + (entry->index == INDEX_ARRAY)) * KINDS + entry->kind);
        id = entry->job;
    }
    put_end(out);
    vec_free(&shown);
}

static void get_dependents(const wire_value *map, dependency_list *shown)
{
    wire_list unpacked = get_list(map, "dependents"); /* of release 0.1 */
    for (size_t i = 0; i < unpacked.size / NUMBERS_EACH; i++)
        vec_push(shown, dependency_at(unpacked, i));
    int64_t id = 0;
    wire_each(item, get_list(map, "packed_dependents")) {
        int64_t number = as_int(item, 0);
        id += number / KINDS / 2;
        vec_push(shown, (struct dependency){id, number / KINDS % 2 ? INDEX_ARRAY : INDEX_NONE,
                                            (enum depend_kind)(number % KINDS),
                                            .seat = (unsigned)shown->count});
    }
}

static void put_depends(struct writer *out, const struct job *job)
{
    put_map(out, "depends");
    put_int(out, "expected", job->depends->expected);
    put_bool(out, "may_be_met", true);
    put_needs(out, &job->depends->needs, job->depends->apart);
    if (job->finished)
        put_dependents(out, job->depends);
    put_end(out);
}

static void get_depends(const wire_value *map, struct job *job)
{
    struct depends *depends = depends_of(job);
    depends->expected = get_int(map, "expected", 0);
    depends->exact = !get_bool(map, "may_be_met");
    get_needs(map, job);
    get_dependents(map, &depends->dependents.of[STAGE_END]);
}

void put_job_lists(struct writer *out, const struct job *job)
{
    AUTO_PROPS props shortened = {0};
    if (job->journal.lists_apart) {
        put_bool(out, "lists_apart", true);
        shortened = props_copy(&job->attributes);
        props_set(&shortened, job_attributes[JOB_ARRAY_SUBMITTED].name, NULL);
    }
    put_props(out, "attributes", job->journal.lists_apart ? &shortened : &job->attributes);
    if (job->array)
        put_array(out, job);
    if (job->depends)
        put_depends(out, job);
}

bool get_job_lists(const wire_value *record, struct job *job)
{
    job->journal.lists_apart = job->journal.lists_awaited = get_bool(record, "lists_apart");
    job->attributes = as_props(get(record, "attributes"));
    if (get(record, "depends"))
        get_depends(get(record, "depends"), job);
    const wire_value *array = get(record, "array");
    return !array || (get_array(array, job) && get_held_subjobs(array, job));
}
