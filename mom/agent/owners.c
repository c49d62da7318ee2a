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

const struct message *owners_recall(known_owners *known, const char *owner, const char *group,
                                    int64_t now_ms)
{
    drop_stale(known, now_ms);
    vec_each(entry, known) {
        struct run_owner account = READ(run_owner, entry->frame->body);
        if (text_equal(account.owner, owner) && text_equal(account.group, group))
            return entry->frame;
    }
    return NULL;
}

void owners_free(known_owners *known)
{
    drop_stale(known, INT64_MAX);
    vec_free(known);
}
