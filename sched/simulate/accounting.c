/* A PBS accounting log. Its E records hold all that a replay needs. */
#include "common/log_record.h"
#include "common/place.h"
#include "sched/simulate/chunks.h"
#include "sched/simulate/formats.h"

/* Keeps the first field that was wrong, so that a record is checked once. */
struct reading {
    const struct log_record *record;
    const char *wrong;
};

static void object_to(struct reading *reading, const char *name)
{
    reading->wrong = reading->wrong ? reading->wrong : name;
}

/* A field without a fallback, which is -1, must be there. */
static int64_t amount_of(struct reading *reading, const char *name, enum value_type type,
                         int64_t fallback)
{
    const char *text = log_record_get(reading->record, name);
    int64_t amount = fallback;
    if ((!text || value_parse(type, text, &amount)) && amount >= 0 &&
        (type == TYPE_SIZE || amount <= TRACE_MAX_NUMBER))
        return amount;
    object_to(reading, name);
    return 0;
}

static const char *name_of(struct trace *trace, const struct log_record *record, const char *field,
                           const char *fallback)
{
    const char *text = log_record_get(record, field);
    return trace_name(trace, text && *text ? text : fallback);
}

static const char *read_select(struct reading *reading, const char *text, select_spec *select)
{
    const char *place = log_record_get(reading->record, "Resource_List.place");
    struct place parsed;
    struct error err;
    if (!select_parse(text, select, &err))
        object_to(reading, "Resource_List.select");
    if (place && !place_parse(place, &parsed, &err))
        object_to(reading, "Resource_List.place");
    return place ? place : "free";
}

/* Gives the place. Logs from before `select` have `nodes`, or only sums. */
static const char *read_request(struct reading *reading, select_spec *select)
{
    const char *text = log_record_get(reading->record, "Resource_List.select");
    if (text)
        return read_select(reading, text, select);
    int64_t mem = amount_of(reading, "Resource_List.mem", TYPE_SIZE, 0);
    const char *nodes = log_record_get(reading->record, "Resource_List.nodes");
    if (nodes) {
        const char *place = chunks_from_nodes(nodes, mem, select);
        if (!place)
            object_to(reading, "Resource_List.nodes");
        return place;
    }
    struct chunk chunk = {.count = 1};
    chunk_add_amount(&chunk, "ncpus", TYPE_LONG,
                     amount_of(reading, "Resource_List.ncpus", TYPE_LONG, 1));
    chunk_add_amount(&chunk, "mem", TYPE_SIZE, mem);
    vec_push(select, chunk);
    return "pack";
}

static int64_t count_in(const char *vnode, const char *label)
{
    const char *digits = strstr(vnode, label);
    int64_t count = 0;
    if (digits)
        digits += strlen(label);
    return digits && text_scan_digits(&digits, &count) && count <= TRACE_MAX_NUMBER ? count : 0;
}

/* `(a:ncpus=2:mem=1gb)+(b:ncpus=1+c:ngpus=1)` */
static void add_sightings(struct trace *trace, const char *exec_vnode, int64_t start, int64_t end)
{
    AUTO_STRINGS strings vnodes = text_split(exec_vnode, '+');
    vec_each(vnode, &vnodes) {
        char *name = *vnode + strspn(*vnode, "(");
        struct sighting seen = {name, start, count_in(name, ":ncpus="), count_in(name, ":ngpus=")};
        name[strcspn(name, ":)")] = '\0';
        trace_add_sighting(trace, seen, end - start);
    }
}

static void add_job(struct trace *trace, struct reading *reading)
{
    const struct log_record *record = reading->record;
    int64_t queued = amount_of(reading, "qtime", TYPE_LONG, -1);
    int64_t eligible = amount_of(reading, "etime", TYPE_LONG, 0);
    int64_t start = amount_of(reading, "start", TYPE_LONG, 0);
    int64_t end = amount_of(reading, "end", TYPE_LONG, -1);
    if (end < start)
        object_to(reading, "end");
    AUTO_SELECT select_spec select = {0};
    const char *place = read_request(reading, &select);
    struct trace_job job = {
        /* Holds and dependencies are not replayed, so a job arrives when it became eligible. */
        .submitted = eligible ? eligible : queued,
        .runtime = amount_of(reading, "resources_used.walltime", TYPE_DURATION, end - start),
        .walltime = amount_of(reading, "Resource_List.walltime", TYPE_DURATION, 0),
        .queue = name_of(trace, record, "queue", "workq"),
        .owner = name_of(trace, record, "user", "nobody"),
        .group = name_of(trace, record, "group", "nogroup"),
        .project = name_of(trace, record, "project", "_pbs_project_default"),
    };
    if (reading->wrong)
        return;
    if (!start) {
        trace->never_ran++;
        return;
    }
    job.need = trace_need(trace, &select, place, false);
    trace->has_filters |= log_record_get(record, "Resource_List.nfilter") != NULL;
    trace_add_job(trace, job);
    add_sightings(trace, log_record_get(record, "exec_vnode"), start, end);
}

static enum read_result read_accounting(struct trace *trace, struct lines *lines, struct error *err)
{
    AUTO_LOG_RECORD struct log_record record = {0};
    struct reading reading = {.record = &record};
    enum read_result result = log_record_read(lines, &record, err);
    /* An array's own record repeats what those of its subjobs say. */
    if (result != READ_OK || record.type != 'E' || strstr(record.id, "[]"))
        return result;
    add_job(trace, &reading);
    if (!reading.wrong)
        return READ_OK;
    const char *value = log_record_get(&record, reading.wrong);
    return value ? lines_damaged(lines, err, "%s cannot be '%.80s'", reading.wrong, value)
                 : lines_damaged(lines, err, "the E record has no %s", reading.wrong);
}

const struct format accounting_format = {"a PBS accounting log", read_accounting};
