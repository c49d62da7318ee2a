#include "cmds/status/tally.h"

#include <inttypes.h>

#include "common/pbs/attribute.h"
#include "common/pbs/duration.h"
#include "common/pbs/end_cause.h"
#include "common/pbs/size.h"
#include "common/render/cells.h"
#include "common/render/values.h"

enum {
    COUNT_WIDTH = 8,
    CAUSE_WIDTH = 9,
    MOST_IDS_SHOWN = 10,
};

static const wire_value *attribute_of(const struct listed_job *job, enum job_attribute which)
{
    return get(job->attributes, job_attributes[which].name);
}

strings tally_attributes(void)
{
    static const enum job_attribute needed[] = {JOB_STATE, JOB_RESOURCES_USED, JOB_ARRAY_INDEX};
    strings names = {0};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        vec_push(&names, xstrdup(job_attributes[needed[i]].name));
    return names;
}

/* The groups stay in the order of their places. */
static struct tally_group *group_for(struct tally *tally, int place, const char *cause,
                                     const char *words)
{
    size_t at = 0;
    for (; at < tally->groups.count && tally->groups.items[at].place <= place; at++)
        if (text_equal(tally->groups.items[at].words, words))
            return &tally->groups.items[at];
    vec_insert(&tally->groups, at,
               ((struct tally_group){.place = place,
                                     .cause = xstrdup(cause),
                                     .words = xstrdup(words),
                                     .is_listed = place != END_OK && place < END_CAUSE_COUNT}));
    return &tally->groups.items[at];
}

static struct tally_group *group_of(struct tally *tally, const struct listed_job *job)
{
    static const struct {
        const char *letters, *name;
    } states[] = {
        {"RBE", "running"}, {"S", "suspended"}, {"H", "held"}, {"W", "waiting"}, {"", "queued"}};
    enum end_cause cause = END_EXIT;
    if (job->cause) {
        end_cause_parse(job->cause, &cause);
        return group_for(tally, (int)cause, job->cause, job->outcome);
    }
    const char *letter = get_text(job->attributes, job_attributes[JOB_STATE].name);
    size_t i = 0;
    while (*states[i].letters && !strpbrk(letter, states[i].letters))
        i++;
    return group_for(tally, END_CAUSE_COUNT + (int)i, states[i].name, states[i].name);
}

static void raise_peak(struct tally_peak *peak, int64_t amount, const char *id)
{
    if (amount < 0 || (peak->id && amount <= peak->amount))
        return;
    free(peak->id);
    *peak = (struct tally_peak){amount, xstrdup(id)};
}

void tally_add(struct tally *tally, const struct listed_job *job)
{
    const wire_value *used = attribute_of(job, JOB_RESOURCES_USED);
    struct tally_group *group = group_of(tally, job);
    struct size memory;
    tally->total++;
    group->count++;
    if (group->is_listed && tally->array)
        rangeset_add(&group->indices, as_int(attribute_of(job, JOB_ARRAY_INDEX), 0));
    else if (group->is_listed)
        vec_push(&group->ids, xstrdup(job->id));
    if (size_parse(get_text(used, "mem"), &memory))
        raise_peak(&tally->memory, memory.bytes, job->id);
    raise_peak(&tally->walltime, value_seconds(get(used, "walltime")), job->id);
}

/* Indices are never cut, since people paste them after -J. */
static void add_members(struct buf *out, const struct tally_group *group)
{
    AUTO_FREE char *indices = rangeset_format(&group->indices);
    buf_add_text(out, indices);
    for (size_t i = 0; i < group->ids.count && i < MOST_IDS_SHOWN; i++)
        buf_printf(out, "%s%s", i ? " " : "", group->ids.items[i]);
    if (group->ids.count > MOST_IDS_SHOWN)
        buf_printf(out, " and %zu more", group->ids.count - MOST_IDS_SHOWN);
}

static void print_group(struct buf *out, const struct tally_group *group, size_t words_width)
{
    buf_printf(out, "%*" PRId64 "  ", COUNT_WIDTH, group->count);
    if (!group->is_listed) {
        buf_printf(out, "%s\n", group->words);
        return;
    }
    cell_whole(out, group->words, words_width + 1);
    cell_whole(out, group->cause, CAUSE_WIDTH);
    add_members(out, group);
    buf_add_char(out, '\n');
}

void tally_print(struct buf *out, const struct tally *tally)
{
    size_t words_width = 0;
    if (tally->array)
        buf_printf(out, "%s: ", tally->array);
    buf_printf(out, "%" PRId64 " %s%s\n", tally->total, tally->array ? "subjob" : "job",
               tally->total == 1 ? "" : "s");
    vec_each(group, &tally->groups)
        widen(&words_width, group->words);
    vec_each(group, &tally->groups)
        print_group(out, group, words_width);
    if (tally->memory.id)
        buf_printf(out, "Peak memory:   %s, in %s\n",
                   size_format((struct size){.bytes = tally->memory.amount, .unit = UNIT_MB}).text,
                   tally->memory.id);
    if (tally->walltime.id)
        buf_printf(out, "Peak walltime: %s, in %s\n", duration_format(tally->walltime.amount).text,
                   tally->walltime.id);
}

static void group_json(struct json *json, const struct tally_group *group)
{
    AUTO_FREE char *indices = rangeset_format(&group->indices);
    json_open(json, NULL, '{');
    json_string(json, "cause", group->cause);
    json_string(json, "outcome", group->words);
    json_int(json, "count", group->count);
    if (*indices)
        json_string(json, "indices", indices);
    if (group->ids.count)
        json_strings(json, "ids", &group->ids);
    json_close(json, '}');
}

void tally_json(struct json *json, const struct tally *tally)
{
    json_open(json, tally->array ? tally->array : "jobs", '{');
    json_int(json, "total", tally->total);
    json_open(json, "outcomes", '[');
    vec_each(group, &tally->groups)
        group_json(json, group);
    json_close(json, ']');
    if (tally->memory.id) {
        json_int(json, "peak_mem_bytes", tally->memory.amount);
        json_string(json, "peak_mem_id", tally->memory.id);
    }
    if (tally->walltime.id) {
        json_int(json, "peak_walltime_seconds", tally->walltime.amount);
        json_string(json, "peak_walltime_id", tally->walltime.id);
    }
    json_close(json, '}');
}

void tally_free(struct tally *tally)
{
    vec_each(group, &tally->groups) {
        free(group->cause);
        free(group->words);
        rangeset_free(&group->indices);
        strings_free(&group->ids);
    }
    vec_free(&tally->groups);
    free(tally->array);
    free(tally->memory.id);
    free(tally->walltime.id);
    *tally = (struct tally){0};
}
