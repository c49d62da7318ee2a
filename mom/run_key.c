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

void run_frame_begin(struct writer *out, const char *op, struct run_key key)
{
    frame_begin(out, op);
    PUT_FIELDS(out, run_key, key);
}

void put_run_failed(struct writer *out, struct run_key key, const char *cause, const char *text)
{
    run_frame_begin(out, "run.failed", key);
    put_str(out, "cause", cause);
    put_str(out, "text", text);
    frame_end(out);
}

void put_empty_answer(struct writer *out, int64_t ask)
{
    frame_begin(out, "answer");
    put_int(out, "ask", ask);
    put_bytes(out, "data", "", 0);
    frame_end(out);
}

void put_frame_copy(struct writer *out, const struct message *message)
{
    frame_begin(out, message->op);
    wire_map fields = as_map(message->body);
    wire_each(field, fields)
        if (!text_equal(wire_key(field), "op"))
            put_value(out, wire_key(field), &field->val);
    frame_end(out);
}

bool is_outcome(const struct message *message)
{
    return text_equal(message->op, "run.ended") || text_equal(message->op, "run.failed");
}
