/* A PBS accounting log. Its E records hold all that a replay needs. */
#include "cmds/simulate/formats.h"
#include "common/base/intern.h"
#include "common/pbs/log_fields.h"
#include "common/pbs/place.h"
#include "sched/simulate/chunks.h"

static const char *name_of(const struct log_record *record, const char *field, const char *fallback)
{
    const char *text = log_record_get(record, field);
    return intern(text && *text ? text : fallback);
}

static const char *read_select(struct log_fields *fields, const char *text, select_spec *select)
{
    const char *place = log_record_get(fields->record, "Resource_List.place");
    struct place parsed;
    struct error err;
    if (!select_parse(text, select, &err))
        log_fields_blame(fields, "Resource_List.select");
    if (place && !place_parse(place, &parsed, &err))
        log_fields_blame(fields, "Resource_List.place");
    return place ? place : "free";
}

/* Gives the place. Logs from before `select` have `nodes`, or only sums. */
static const char *read_request(struct log_fields *fields, select_spec *select)
{
    const char *text = log_record_get(fields->record, "Resource_List.select");
    if (text)
        return read_select(fields, text, select);
    int64_t mem = log_fields_amount(fields, "Resource_List.mem", TYPE_SIZE, 0);
    const char *nodes = log_record_get(fields->record, "Resource_List.nodes");
    if (nodes) {
        const char *place = chunks_from_nodes(nodes, mem, select);
        if (!place)
            log_fields_blame(fields, "Resource_List.nodes");
        return place;
    }
    struct chunk chunk = {.count = 1};
    chunk_add_amount(&chunk, "ncpus", TYPE_LONG,
                     log_fields_amount(fields, "Resource_List.ncpus", TYPE_LONG, 1));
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

static void add_job(struct trace *trace, struct log_fields *fields)
{
    const struct log_record *record = fields->record;
    log_fields_require(fields, "qtime");
    log_fields_require(fields, "end");
    int64_t queued = log_fields_amount(fields, "qtime", TYPE_LONG, 0);
    int64_t eligible = log_fields_amount(fields, "etime", TYPE_LONG, 0);
    int64_t start = log_fields_amount(fields, "start", TYPE_LONG, 0);
    int64_t end = log_fields_amount(fields, "end", TYPE_LONG, 0);
    if (end < start)
        log_fields_blame(fields, "end");
    AUTO_SELECT select_spec select = {0};
    const char *place = read_request(fields, &select);
    struct trace_job job = {
        /* Holds and dependencies are not replayed, so a job arrives when it became eligible. */
        .submitted = eligible ? eligible : queued,
        .runtime = log_fields_amount(fields, "resources_used.walltime", TYPE_DURATION, end - start),
        .walltime = log_fields_amount(fields, "Resource_List.walltime", TYPE_DURATION, 0),
        .soft_walltime = log_fields_amount(fields, "Resource_List.soft_walltime", TYPE_DURATION, 0),
        .queue = name_of(record, "queue", "workq"),
        .owner = name_of(record, "user", "nobody"),
        .group = name_of(record, "group", "nogroup"),
        .project = name_of(record, "project", "_pbs_project_default"),
        .account = name_of(record, "account", NULL),
    };
    if (fields->wrong)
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
    struct log_fields fields = {.record = &record, .largest = TRACE_MAX_NUMBER};
    enum read_result result = log_record_read(lines, &record, err);
    /* An array's own record repeats what those of its subjobs say. */
    if (result != READ_OK || record.type != 'E' || strstr(record.id, "[]"))
        return result;
    add_job(trace, &fields);
    struct error fault;
    return log_fields_check(&fields, &fault) ? READ_OK
                                             : lines_damaged(lines, err, "%s", fault.text);
}

const struct format accounting_format = {"a PBS accounting log", is_job_record, read_accounting};
