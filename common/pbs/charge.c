#include "common/pbs/charge.h"

#include <stddef.h>

#include "common/base/decimal.h"
#include "common/pbs/credit.h"
#include "common/pbs/log_fields.h"

/* The end of the year 9999, and a bound on counts too. */
#define LARGEST_NUMBER 253402300799

const char *const label_names[LABEL_COUNT] = {"user", "group", "account", "project", "queue"};

static inline const char *text_of(const struct log_record *record, const char *name)
{
    const char *text = log_record_get(record, name);
    return text ? text : "";
}

int64_t host_slot_cpus(const char *slot)
{
    const char *star = strchr(slot, '*');
    int64_t count = 0;
    bool counted = star && text_to_int(star + 1, &count) && count >= 0 && count <= LARGEST_NUMBER;
    return counted ? count : 1;
}

/* Jobs that asked for `nodes` in old logs tell their cpus no other way. */
static int64_t cpus_of_hosts(const char *hosts)
{
    AUTO_STRINGS strings slots = text_split(hosts, '+');
    int64_t total = 0;
    vec_each(slot, &slots)
        total += host_slot_cpus(*slot);
    return total;
}

static enum end_cause cause_by_status(const struct charge *charge)
{
    if (!charge->ends_job && (!charge->exit_status || charge->exit_status == NO_EXIT_STATUS))
        return END_RERUN;
    return end_cause_of((struct end_facts){.status = charge->exit_status});
}

/* A requeue has the same status whether the node was lost or another job wanted it. */
static enum end_cause read_cause(const struct log_record *record, const struct charge *charge)
{
    const char *name = charge->ends_job ? NULL : log_record_get(record, "retry_cause");
    enum end_cause cause = END_OK;
    if (name && end_cause_parse(name, &cause))
        return cause;
    if (log_record_get(record, "preempted_for"))
        return END_PREEMPT;
    return !charge->ends_job && log_record_get(record, "node_lost") ? END_NODE
                                                                    : cause_by_status(charge);
}

static int64_t error_exit_status(struct log_fields *fields)
{
    const char *text = log_record_get(fields->record, "Exit_status");
    int64_t status = NO_EXIT_STATUS;
    if (text ? !text_to_int(text, &status) : fields->record->type == 'E')
        log_fields_blame(fields, "Exit_status");
    return status;
}

static int64_t read_paid(struct log_fields *fields)
{
    const char *text = log_record_get(fields->record, "charge");
    int64_t paid = UNKNOWN;
    if (text && !credit_parse(text, &paid))
        log_fields_blame(fields, "charge");
    return paid;
}

static void read_times(struct log_fields *fields, struct charge *charge)
{
    int64_t eligible = log_fields_amount(fields, "etime", TYPE_LONG, 0);
    int64_t tries = log_fields_amount(fields, "run_count", TYPE_LONG, 1);
    bool first = tries - log_fields_amount(fields, "failed_starts", TYPE_LONG, 0) <= 1;
    charge->start = log_fields_amount(fields, "start", TYPE_LONG, 0);
    charge->end = log_fields_amount(fields, "end", TYPE_LONG, 0);
    if (!eligible)
        eligible = log_fields_amount(fields, "qtime", TYPE_LONG, 0);
    charge->wait = first && eligible ? charge->start - eligible : UNKNOWN;
    if (first && eligible > charge->start)
        charge->wait = 0;

    /* Walltime leaves out suspensions, but a later run's may include the earlier runs. */
    int64_t span = charge->end > charge->start ? charge->end - charge->start : 0;
    int64_t walltime = log_fields_amount(fields, "resources_used.walltime", TYPE_DURATION, span);
    charge->elapsed = first || walltime < span ? walltime : span;
}

static void read_resources(struct log_fields *fields, struct charge *charge)
{
    charge->ncpus = log_fields_amount(fields, "Resource_List.ncpus", TYPE_LONG, UNKNOWN);
    if (charge->ncpus == UNKNOWN)
        charge->ncpus = cpus_of_hosts(log_record_get(fields->record, "exec_host"));
    charge->ngpus = log_fields_amount(fields, "Resource_List.ngpus", TYPE_LONG, 0);
    charge->asked_walltime =
        log_fields_amount(fields, "Resource_List.walltime", TYPE_DURATION, UNKNOWN);
    charge->asked_memory = log_fields_amount(fields, "Resource_List.mem", TYPE_SIZE, UNKNOWN);
    charge->cput = log_fields_amount(fields, "resources_used.cput", TYPE_DURATION, UNKNOWN);
    charge->used_memory = log_fields_amount(fields, "resources_used.mem", TYPE_SIZE, UNKNOWN);
}

enum charge_result charge_read(const struct log_record *record, struct charge *charge,
                               struct error *err)
{
    bool ends_run = record->type == 'E' || (record->type == 'R' && record->fields.count);
    if (!ends_run || strstr(record->id, "[]"))
        return CHARGE_NONE;
    struct log_fields fields = {.record = record, .largest = LARGEST_NUMBER};
    log_fields_require(&fields, "user");
    log_fields_require(&fields, "end");
    *charge = (struct charge){
        .id = record->id,
        .name = text_of(record, "jobname"),
        .set = text_of(record, "job_set"),
        .record = record,
        .ends_job = record->type == 'E',
        .member = log_fields_amount(&fields, "job_set_member", TYPE_LONG, 0),
        .exit_status = error_exit_status(&fields),
        .paid = read_paid(&fields),
    };
    for (size_t i = 0; i < LABEL_COUNT; i++)
        charge->labels[i] = text_of(record, label_names[i]);
    charge->cause = read_cause(record, charge);
    read_times(&fields, charge);
    read_resources(&fields, charge);
    if (!log_fields_check(&fields, err))
        return CHARGE_DAMAGED;
    return charge->start ? CHARGE_MADE : CHARGE_NONE;
}

#define AT(member) offsetof(struct charge, member)

static const size_t packed_texts[] = {AT(id),
                                      AT(name),
                                      AT(set),
                                      AT(labels[LABEL_USER]),
                                      AT(labels[LABEL_GROUP]),
                                      AT(labels[LABEL_ACCOUNT]),
                                      AT(labels[LABEL_PROJECT]),
                                      AT(labels[LABEL_QUEUE])};
static const size_t packed_numbers[] = {
    AT(start), AT(end),   AT(elapsed), AT(wait),           AT(member),       AT(exit_status),
    AT(ncpus), AT(ngpus), AT(cput),    AT(asked_walltime), AT(asked_memory), AT(used_memory)};

static void pack_text(struct buf *out, const char *text)
{
    buf_add(out, text, strlen(text) + 1);
}

/* Stored rows, and readers of earlier releases, have no fields for the payment and the cause. */
static void pack_type(struct buf *out, const struct charge *charge)
{
    buf_add_char(out, charge->ends_job ? 'E' : 'R');
    if (charge->paid != UNKNOWN)
        decimal_add(out, charge->paid);
    pack_text(out, charge->cause == cause_by_status(charge) ? "" : end_cause_name(charge->cause));
}

/* After the exit status. */
static void unpack_type(const char *type, struct charge *charge)
{
    charge->record = NULL;
    charge->ends_job = *type++ == 'E';
    if (!*type || !text_scan_digits(&type, &charge->paid))
        charge->paid = UNKNOWN;
    if (!*type || !end_cause_parse(type, &charge->cause))
        charge->cause = cause_by_status(charge);
}

void charge_pack(struct buf *out, const struct log_record *record)
{
    struct charge charge;
    struct error err;
    enum charge_result result = charge_read(record, &charge, &err);
    if (result == CHARGE_DAMAGED) {
        error_append(&err, ", in the server's line %.60s", record->line.data);
        pack_text(out, "!");
        pack_text(out, err.text);
    }
    if (result != CHARGE_MADE)
        return;
    pack_type(out, &charge);
    for (size_t i = 0; i < COUNT_OF(packed_texts); i++)
        pack_text(out, *(const char **)((char *)&charge + packed_texts[i]));
    for (size_t i = 0; i < COUNT_OF(packed_numbers); i++) {
        int64_t number = *(int64_t *)((char *)&charge + packed_numbers[i]);
        if (number != NO_EXIT_STATUS)
            decimal_add(out, number);
        buf_add_char(out, '\0');
    }
}

/* These two move `*at` past a field. A NUL lies just before `end`. */
static bool unpack_text(const char **at, const char *end, const char **text)
{
    if (*at == end)
        return false;
    *text = *at;
    *at += strlen(*at) + 1;
    return true;
}

static bool unpack_number(const char **at, const char *end, int64_t *number)
{
    if (*at == end)
        return false;
    bool negative = **at == '-';
    *at += negative;
    *number = NO_EXIT_STATUS;
    if (text_scan_digits(at, number) && negative)
        *number = -*number;
    return !*(*at)++;
}

enum charge_result charge_unpack(struct bytes *packed, struct charge *charge, struct error *err)
{
    if (!packed->size)
        return CHARGE_NONE;
    const char *at = packed->data, *end = at + packed->size, *type = "", *fault = NULL;
    bool whole = !end[-1] && unpack_text(&at, end, &type);
    if (*type == '!')
        whole = unpack_text(&at, end, &fault);
    for (size_t i = 0; whole && !fault && i < COUNT_OF(packed_texts); i++)
        whole = unpack_text(&at, end, (const char **)((char *)charge + packed_texts[i]));
    for (size_t i = 0; whole && !fault && i < COUNT_OF(packed_numbers); i++)
        whole = unpack_number(&at, end, (int64_t *)((char *)charge + packed_numbers[i]));
    *packed = (struct bytes){at, whole ? (size_t)(end - at) : 0};
    if (whole && !fault && *type) {
        unpack_type(type, charge);
        return CHARGE_MADE;
    }
    error_set(err, E_BAD_VALUE, "", "%s", fault ? fault : "a page of the server's runs is damaged");
    return CHARGE_DAMAGED;
}
