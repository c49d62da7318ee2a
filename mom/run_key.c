#include "mom/run_key.h"

#include <inttypes.h>

#include "common/pbs/jobid.h"

struct run_name run_key_name(struct run_key key)
{
    struct run_name name;
    if (key.index == INDEX_NONE)
        snprintf(name.text, sizeof name.text, "%" PRId64 ".%" PRId64, key.job, key.run);
    else
        snprintf(name.text, sizeof name.text, "%" PRId64 "-%" PRId64 ".%" PRId64, key.job,
                 key.index, key.run);
    return name;
}

static bool scan_after(const char **cursor, char mark, int64_t *number)
{
    if (**cursor != mark)
        return false;
    ++*cursor;
    return text_scan_digits(cursor, number);
}

bool run_key_parse(const char *name, struct run_key *key)
{
    const char *cursor = name;
    key->index = INDEX_NONE;
    return text_scan_digits(&cursor, &key->job) &&
           (*cursor == '.' || scan_after(&cursor, '-', &key->index)) &&
           scan_after(&cursor, '.', &key->run) && text_equal(run_key_name(*key).text, name);
}

bool run_key_get(const wire_value *map, struct run_key *key)
{
    struct error err;
    *key = READ(run_key, map);
    return schema_check(SCHEMA(run_key), map, &err) && key->job >= 0 && key->index >= INDEX_NONE &&
           key->run >= 0;
}
