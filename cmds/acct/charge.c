#include "cmds/acct/charge.h"

#include "common/duration.h"
#include "common/size.h"

/* The end of the year 9999, and a bound on counts too. */
#define LARGEST_NUMBER 253402300799

const char *const label_names[LABEL_COUNT] = {"user", "group", "account", "project", "queue"};

/* Keeps the first fault, so that a record is read as a flat list of fields. */
struct reader {
    const struct log_record *record;
    struct error *err;
    bool damaged;
};

typedef bool (*parser)(const char *text, int64_t *value);

static bool parse_count(const char *text, int64_t *value)
{
    return text_to_int(text, value) && *value >= 0 && *value <= LARGEST_NUMBER;
}

static bool parse_bytes(const char *text, int64_t *value)
{
    struct size size = {0};
    bool valid = size_parse(text, &size);
    *value = size.bytes;
    return valid;
}

static void blame(struct reader *reader, const char *name, const char *value)
{
    if (reader->damaged)
        return;
    reader->damaged = true;
    if (value)
        error_set(reader->err, E_BAD_VALUE, "", "%s cannot be '%.40s'", name, value);
    else
        error_set(reader->err, E_BAD_VALUE, "", "the record has no %s", name);
}

static int64_t number(struct reader *reader, const char *name, parser parse, int64_t fallback)
{
    const char *text = log_record_get(reader->record, name);
    int64_t value = fallback;
    if (!text || parse(text, &value))
        return value;
    blame(reader, name, text);
    return fallback;
}

static void require(struct reader *reader, const char *name)
{
    if (!log_record_get(reader->record, name))
        blame(reader, name, NULL);
}

static const char *text_of(const struct log_record *record, const char *name)
{
    const char *text = log_record_get(record, name);
    return text ? text : "";
}

/* `a/0*4+b/0` is five. Jobs that asked for `nodes` in old logs tell their cpus no other way. */
static int64_t cpus_of_hosts(const char *hosts)
{
    AUTO_STRINGS strings slots = text_split(hosts, '+');
    int64_t total = 0, count = 0;
    vec_each(slot, &slots) {
        const char *star = strchr(*slot, '*');
        total += star && parse_count(star + 1, &count) ? count : 1;
    }
    return total;
}

static void read_times(struct reader *reader, struct charge *charge)
{
    int64_t eligible = number(reader, "etime", parse_count, 0);
    int64_t tries = number(reader, "run_count", parse_count, 1);
    bool first = tries - number(reader, "failed_starts", parse_count, 0) <= 1;
    charge->start = number(reader, "start", parse_count, 0);
    charge->end = number(reader, "end", parse_count, 0);
    if (!eligible)
        eligible = number(reader, "qtime", parse_count, 0);
    charge->wait = first && eligible ? charge->start - eligible : UNKNOWN;
    if (first && eligible > charge->start)
        charge->wait = 0;

    /* Walltime leaves out suspensions, but a later run's may include the earlier runs. */
    int64_t span = charge->end > charge->start ? charge->end - charge->start : 0;
    int64_t walltime = number(reader, "resources_used.walltime", duration_parse, span);
    charge->elapsed = first || walltime < span ? walltime : span;
}

static void read_resources(struct reader *reader, struct charge *charge)
{
    charge->ncpus = number(reader, "Resource_List.ncpus", parse_count, UNKNOWN);
    if (charge->ncpus == UNKNOWN)
        charge->ncpus = cpus_of_hosts(log_record_get(reader->record, "exec_host"));
    charge->ngpus = number(reader, "Resource_List.ngpus", parse_count, 0);
    charge->asked_walltime = number(reader, "Resource_List.walltime", duration_parse, UNKNOWN);
    charge->asked_memory = number(reader, "Resource_List.mem", parse_bytes, UNKNOWN);
    charge->cput = number(reader, "resources_used.cput", duration_parse, UNKNOWN);
    charge->used_memory = number(reader, "resources_used.mem", parse_bytes, UNKNOWN);
}

enum charge_result charge_read(const struct log_record *record, struct charge *charge,
                               struct error *err)
{
    bool ends_run = record->type == 'E' || (record->type == 'R' && record->fields.count);
    if (!ends_run || strstr(record->id, "[]"))
        return CHARGE_NONE;
    struct reader reader = {record, err, false};
    require(&reader, "user");
    require(&reader, "end");
    if (record->type == 'E')
        require(&reader, "Exit_status");
    *charge = (struct charge){
        .id = record->id,
        .name = text_of(record, "jobname"),
        .set = text_of(record, "job_set"),
        .ends_job = record->type == 'E',
        .member = number(&reader, "job_set_member", parse_count, 0),
        .exit_status = number(&reader, "Exit_status", text_to_int, NO_EXIT_STATUS),
    };
    for (size_t i = 0; i < LABEL_COUNT; i++)
        charge->labels[i] = text_of(record, label_names[i]);
    read_times(&reader, charge);
    read_resources(&reader, charge);
    return reader.damaged ? CHARGE_DAMAGED : charge->start ? CHARGE_MADE : CHARGE_NONE;
}
