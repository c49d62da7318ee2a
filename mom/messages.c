#include "mom/messages.h"

#include "common/base/log.h"

bool message_is_sound(const struct message *message)
{
    static const struct schema *const schemas[] = {
        SCHEMA(start_order),   SCHEMA(started_report), SCHEMA(ended_report),
        SCHEMA(forget_order),  SCHEMA(record_header),  SCHEMA(run_owner),
        SCHEMA(run_begun),     SCHEMA(run_progress),   SCHEMA(usage_report),
        SCHEMA(failed_report), SCHEMA(update_order),   SCHEMA(kill_order),
        SCHEMA(clear_order),   SCHEMA(signal_order),   SCHEMA(message_order),
        SCHEMA(peek_order),    SCHEMA(peek_answer),    SCHEMA(stream_order),
        SCHEMA(run_exited),    SCHEMA(failure_reply),  SCHEMA(finished_reply),
        SCHEMA(agent_welcome), SCHEMA(lease_grant),    NULL,
    };
    struct error err;
    bool is_sound = schema_check_among(schemas, message, &err);
    if (!is_sound)
        log_line("ignoring a bad %s: %s", message->op, err.text);
    return is_sound;
}

bool is_outcome(const struct message *message)
{
    return IS_MESSAGE(message, ended_report) || IS_MESSAGE(message, failed_report);
}

void put_frame_copy(struct writer *out, const struct message *message)
{
    frame_begin(out, message->op);
    wire_each(field, as_map(message->body))
        if (!text_equal(wire_key(field), "op"))
            put_value(out, wire_key(field), &field->val);
    frame_end(out);
}
