#include "mom/agent/owners.h"

enum {
    FRESH_MS = 1000
};

static void drop_stale(known_owners *known, int64_t now_ms)
{
    while (known->count > 0 && now_ms - known->items[0].since_ms >= FRESH_MS) {
        message_free(known->items[0].frame);
        vec_remove(known, 0);
    }
}

void owners_remember(known_owners *known, struct message *frame, int64_t now_ms)
{
    vec_push(known, (struct known_owner){frame, now_ms});
}

const struct message *owners_recall(known_owners *known, const wire_value *order, int64_t now_ms)
{
    drop_stale(known, now_ms);
    vec_each(entry, known)
        if (text_equal(get_text(entry->frame->body, "owner"), get_text(order, "owner")) &&
            text_equal(get_text(entry->frame->body, "group"), get_text(order, "group")))
            return entry->frame;
    return NULL;
}

void owners_free(known_owners *known)
{
    drop_stale(known, INT64_MAX);
    vec_free(known);
}
