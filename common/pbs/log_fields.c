#include "common/pbs/log_fields.h"

void log_fields_blame(struct log_fields *fields, const char *name)
{
    if (!fields->wrong)
        fields->wrong = name;
}

int64_t log_fields_parse(struct log_fields *fields, const char *name, const char *text,
                         enum value_type type, int64_t fallback)
{
    int64_t amount = 0;
    if (value_parse(type, text, &amount) && amount >= 0 &&
        (type == TYPE_SIZE || amount <= fields->largest))
        return amount;
    log_fields_blame(fields, name);
    return fallback;
}

bool log_fields_check(const struct log_fields *fields, struct error *err)
{
    if (!fields->wrong)
        return true;
    const char *value = log_record_get(fields->record, fields->wrong);
    if (value)
        return fail_plain(err, E_BAD_VALUE, "%s cannot be '%.80s'", fields->wrong, value);
    return fail_plain(err, E_BAD_VALUE, "the %c record has no %s", fields->record->type,
                      fields->wrong);
}
